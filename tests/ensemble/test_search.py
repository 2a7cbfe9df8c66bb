import json
import shutil

import numpy as np
import pytest

from pitchspot.ensemble import build_ensemble
from pitchspot.errors import FormatError, UsageError, WeightsError
from pitchspot.events import Events, Labels
from pitchspot.formats.dfl import write_labels
from pitchspot.formats.ensemble import Ensemble, save_scores
from pitchspot.metrics import evaluate
from pitchspot.postprocess.events import events_of
from pitchspot.scores import Scores, blend, load_folder

VIDEOS = ("a", "b", "c")
TIMES = np.arange(2, 60, 2.0)
FRAMES = np.arange(25 * 62)
LABELS = Labels(
    Events.from_rows((video, time, "play") for video in VIDEOS for time in TIMES),
    [(video, 0, 62) for video in VIDEOS],
)


def bumps(times, height=0.8, width=3):
    return (height * np.exp(-0.5 * ((FRAMES[:, None] - 25 * np.asarray(times)) / width) ** 2)).max(1)


def candidate(folder, curve, videos=VIDEOS, name="play", rate=25):
    """Saved scores, one curve for all videos or one for each, made by a stand-in weights file."""
    weights = folder.with_suffix(".safetensors")
    weights.parent.mkdir(exist_ok=True)
    weights.write_text(folder.name)
    for video in videos:
        own = curve[video] if isinstance(curve, dict) else curve
        scores = Scores(video, (name,), rate, own[:, None])
        save_scores(scores, folder, Ensemble.of([weights]))
    return folder


@pytest.fixture
def folders(tmp_path):
    """Two models that find different events, and one that only raises false alarms."""
    return [
        candidate(tmp_path / "noise", bumps(TIMES + 1, 1.0)),
        candidate(tmp_path / "early", bumps(TIMES[np.arange(29) % 3 < 2], 0.6)),
        candidate(tmp_path / "late", bumps(TIMES[2::3], 0.6), name="PASS"),
    ]


def test_the_command_joins_the_models_that_help_and_reports_held_out_videos(cli, folders, tmp_path):
    write_labels(LABELS, tmp_path / "truth.csv")
    done = cli("ensemble", tmp_path / "truth.csv", *folders, "-o", tmp_path / "out" / "best.json", "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["search_videos"], report["held_out_videos"]) == (["a", "b"], ["c"])
    assert [member["name"] for member in report["members"]] == ["early", "late"]
    assert report["members"][1]["gain"] == pytest.approx(9 / 29)
    assert report["best_single"]["held_out"] == pytest.approx(20 / 29)
    assert report["ensemble"]["held_out"] == pytest.approx(1)
    assert report["plain_average"]["held_out"] < 0.7
    assert report["random_peaks"]["held_out"] < 0.5
    assert "beats the best single model" in report["verdict"]

    ensemble = Ensemble.load(tmp_path / "out" / "best.json")
    assert [member.files[0].name for member in ensemble.members] == ["early.safetensors", "late.safetensors"]
    assert sum(member.weight for member in ensemble.members) == pytest.approx(1)


@pytest.mark.parametrize("metric", ["dfl", "ball", "tight", "loose"])
def test_the_reported_score_is_what_the_saved_ensemble_gets(tmp_path, metric):
    rng = np.random.default_rng(0)
    folders = []
    for number, rate in enumerate([25, 25, 25, 50]):
        curves = {
            video: bumps(TIMES + rng.normal(0, 0.15, 29), rng.random(29) * 0.6)
            + 0.3 * rng.random(len(FRAMES))
            for video in VIDEOS
        }
        curves = {video: curve.repeat(rate // 25) for video, curve in curves.items()}
        folders.append(candidate(tmp_path / f"m{number}", curves, rate=rate))
    ensemble, report = build_ensemble(LABELS, folders, metric, ["b"], tune_radius=True)
    assert len(ensemble.members) > 1
    members = [load_folder(tmp_path / member.name)["b"] for member in ensemble.members]
    events = events_of(blend(members, [member.weight for member in ensemble.members]), radii=ensemble.radii)
    assert report.ensemble.held_out == pytest.approx(evaluate(LABELS.of_videos("b"), events, metric).score)


def test_a_candidate_with_shots_joins_one_without(tmp_path):
    """Its strongest passes are shots too, and a contact is one event."""
    curves = np.stack([bumps(TIMES[:20], 0.6), bumps(TIMES[:5], 0.9)], 1)
    (weights := tmp_path / "pair.safetensors").write_text("pair")
    for video in VIDEOS:
        scores = Scores(video, ("play", "shot"), 25, curves, np.full((*curves.shape, 2), 0.5))
        save_scores(scores, tmp_path / "pair", Ensemble.of([weights]))
    ensemble, report = build_ensemble(
        LABELS, [candidate(tmp_path / "late", bumps(TIMES[17:])), tmp_path / "pair"]
    )
    assert [member.name for member in ensemble.members] == ["pair", "late"]
    members = [load_folder(tmp_path / member.name)["c"] for member in ensemble.members]
    events = events_of(blend(members, [member.weight for member in ensemble.members]))
    assert report.ensemble.held_out == pytest.approx(evaluate(LABELS.of_videos("c"), events, "dfl").score)
    assert report.ensemble.held_out == pytest.approx(24 / 29)


def test_a_blend_is_scored_as_predict_would_score_it_with_the_maps_that_tell_shots(tmp_path):
    """Neither model can tell a shot alone: one sees the ball and the other the goal."""
    shots = TIMES[1::4]
    flight = np.interp(FRAMES / 25, np.add.outer(shots, [0, 0.8, 1.3]).ravel(), [0.5, 0.9, 0.5] * len(shots))
    sure, middle = np.ones(len(FRAMES)), np.full(len(FRAMES), 0.5)
    maps = {"ball": np.c_[sure, flight, middle], "goal": np.c_[sure, 0.9 * sure, middle]}
    curves = np.c_[bumps(TIMES), 0 * sure]
    for name, values in maps.items():
        (weights := tmp_path / f"{name}.safetensors").write_text(name)
        for video in VIDEOS:
            scores = Scores(video, ("play", "shot"), 25, curves, auxiliary={name: values.astype(np.float32)})
            save_scores(scores, tmp_path / name, Ensemble.of([weights]))
    kinds = np.where(np.isin(TIMES, shots), "shot", "play")
    labels = Labels(Events.from_rows((v, *row) for v in VIDEOS for row in zip(TIMES, kinds, strict=True)))

    ensemble, report = build_ensemble(labels, [tmp_path / name for name in maps])
    assert len(ensemble.members) == 2
    assert report.best_single.held_out < 0.5
    assert report.ensemble.held_out == pytest.approx(1)


def test_no_more_is_claimed_than_the_held_out_labels_support(tmp_path):
    solid = candidate(tmp_path / "solid", bumps(TIMES[:20]))
    _, report = build_ensemble(LABELS, [solid, candidate(tmp_path / "one more", bumps(TIMES[20:21]))])
    assert report.verdict.startswith("On 29 labels of held-out videos the ensemble leads")
    assert report.verdict.endswith("by 0.0345, which could be luck.")
    assert report.ensemble.held_out_interval == pytest.approx((0.543, 0.853), abs=1e-3)  # Wilson's, 21 of 29
    assert "0.7241  0.543 to 0.853" in str(report)

    few = [candidate(tmp_path / f"finds {first}", bumps(TIMES[first : first + 1])) for first in (0, 1)]
    _, report = build_ensemble(LABELS, few)
    assert report.ensemble.held_out > report.best_single.held_out
    assert "no better than chance" in report.verdict


def test_a_gain_that_does_not_carry_over_is_called_out(tmp_path):
    lucky = {"a": bumps(TIMES[20:]), "b": bumps(TIMES[20:]), "c": bumps(TIMES + 1)}
    folders = [candidate(tmp_path / "solid", bumps(TIMES[:20])), candidate(tmp_path / "lucky", lucky)]
    _, report = build_ensemble(LABELS, folders)
    assert report.ensemble.search > report.best_single.search
    assert "no better than the best single model, solid" in str(report)
    assert "No video was held out" in str(build_ensemble(LABELS, folders, hold_out=())[1])


def test_a_tuned_radius_removes_echoes(tmp_path):
    heights = np.linspace(0.4, 0.9, len(TIMES))
    folder = candidate(tmp_path / "echo", bumps(TIMES, heights) + bumps(TIMES + 0.72, 0.9 * heights))
    ensemble, report = build_ensemble(LABELS, [folder], tune_radius=True)
    assert ensemble.radii == {"play": 0.8}
    assert report.candidates[0].held_out < 0.9 < report.ensemble.held_out


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"name": "Goal"}, r"odd: its scores for \w have the classes Goal, but .*noise has play"),
        ({"videos": "ab"}, r"odd: has no scores for c, which .*noise has"),
        ({"videos": "xy"}, r"odd: none of its videos \(x, y\) is in the labels \(a, b, c\)"),
        ({"curve": bumps(TIMES)[:500]}, r"odd: its scores for \w run from 0 to 20 s, but those in .*noise"),
    ],
)
def test_scores_that_do_not_fit_the_others_are_named(folders, tmp_path, odd, message):
    with pytest.raises(FormatError, match=message):
        build_ensemble(LABELS, [*folders, candidate(tmp_path / "odd", **{"curve": bumps(TIMES)} | odd)])


def test_other_wrong_input_is_named(folders, tmp_path):
    with pytest.raises(FormatError, match="gone: no such folder"):
        build_ensemble(LABELS, [*folders, tmp_path / "gone"])
    with pytest.raises(FormatError, match="has the classes shot, but the labels have play"):
        build_ensemble(LABELS, [candidate(tmp_path / "shots", bumps(TIMES), name="shot")])
    with pytest.raises(UsageError, match="noise: given twice"):
        build_ensemble(LABELS, [*folders, folders[0]])
    with pytest.raises(UsageError, match="--hold-out z: no such video"):
        build_ensemble(LABELS, folders, hold_out=["z"])
    with pytest.raises(UsageError, match="--hold-out holds out every video"):
        build_ensemble(LABELS, folders, hold_out=VIDEOS)


def test_the_output_never_replaces_another_kind_of_file(cli, folders, tmp_path):
    (labels := tmp_path / "Labels-ball.json").write_text('{"annotations": []}')
    done = cli("ensemble", tmp_path, *folders, "-o", labels)
    assert (done.returncode, labels.read_text()) == (2, '{"annotations": []}')


def test_an_ensemble_moves_with_its_members_and_names_one_that_is_missing_or_changed(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    folders = [candidate(here / "early", bumps(TIMES[:20])), candidate(here / "late", bumps(TIMES[15:]))]
    build_ensemble(LABELS, folders)[0].save(here / "best.json")
    shutil.move(here, there)
    assert Ensemble.load(there / "best.json").members[1].files == ((there / "late.safetensors").resolve(),)
    (there / "late.safetensors").write_text("trained further")
    with pytest.raises(WeightsError, match="the member late has changed"):
        Ensemble.load(there / "best.json")
    (there / "late.safetensors").unlink()
    with pytest.raises(WeightsError, match=r"the member late is missing: .*late.safetensors"):
        Ensemble.load(there / "best.json")


def test_scores_from_elsewhere_can_be_searched_but_not_run(folders, tmp_path, caplog):
    (folders[1] / "a.weights.json").unlink()
    build_ensemble(LABELS, folders)[0].save(tmp_path / "best.json")
    assert "early: does not say which weights" in caplog.text
    with pytest.raises(WeightsError, match="the member early cannot run"):
        Ensemble.load(tmp_path / "best.json")


def test_out_of_fold_scores_stand_for_all_their_models(tmp_path):
    for video in VIDEOS:
        scores = load_folder(candidate(tmp_path / f"fold-{video}", bumps(TIMES), video))[video]
        save_scores(scores, tmp_path / "run", Ensemble.of([tmp_path / f"fold-{video}.safetensors"]))
    ensemble, _ = build_ensemble(LABELS, [tmp_path / "run"])
    found = {member.files[0].stem: member.weight for member in ensemble.members}
    assert found == pytest.approx({"fold-a": 1 / 3, "fold-b": 1 / 3, "fold-c": 1 / 3})


HEAD = '{"format": "pitchspot-ensemble", "version": '


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a valid ensemble file"),
        ("[" * 10**5, "not a valid ensemble file"),
        (" " * 2**21, "too large"),
        ('{"annotations": []}', "not an ensemble file"),
        (HEAD + "4}", "ensemble format 4; this pitchspot reads up to 3"),
        (HEAD + "1}", "lacks the key 'members'"),
        (HEAD + '1, "members": []}', "from 1 to 100 members"),
        (HEAD + '1, "members": [{"name": "m", "weight": NaN, "files": []}]}', "the weight of m must be"),
    ],
    ids=range(8),
)
def test_a_bad_ensemble_file_gets_its_cause(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(WeightsError, match=f"bad.json: .*{message}"):
        Ensemble.load(tmp_path / "bad.json")
