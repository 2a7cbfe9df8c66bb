import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from videos import encode, number_of, numbered_video

import pitchspot
from pitchspot.api.spotter import Spotter
from pitchspot.errors import UsageError, WeightsError
from pitchspot.events import Events, Labels
from pitchspot.families.e2e import grid, simulated
from pitchspot.families.e2e.config import E2EConfig
from pitchspot.families.e2e.recipe import E2ERecipe
from pitchspot.families.e2e.task import E2ETask, clip_targets, jitter
from pitchspot.formats import soccernet
from pitchspot.formats.ensemble import Ensemble
from pitchspot.metrics import evaluate
from pitchspot.models.checkpoint import load_model
from pitchspot.training.dataset import LabelledSet, LabelledVideo
from pitchspot.training.loading import load_labelled

TINY = {"size": (58, 32), "clip_length": 12, "batch": 2}


def labelled(events, spans=((0, 4),), path=None, video_id="v"):
    """Four seconds of video, with events given as (frame, class)."""
    frames, kinds = np.array(events, int).reshape(-1, 2).T
    nowhere = np.full((len(frames), 2), np.nan)
    return LabelledVideo(video_id, path, 4.0, 16 / 9, frames / 25, kinds, nowhere, np.array(spans, float))


@pytest.mark.parametrize(
    ("events", "stride", "delta", "expected"),
    [
        ([(15, 0)], 1, 2, "0001111100"),
        ([(19, 1)], 2, 5, "0022222000"),
        ([(19, 1)], 2, 4, "0022222000"),
        ([(19, 1)], 2, 2, "0002220000"),
        ([(9, 0), (21, 1)], 1, 2, "1100000002"),  # centres just outside the clip
        ([(13, 0), (16, 1)], 1, 2, "0111222220"),  # the later event overwrites
    ],
)
def test_an_event_labels_its_step_and_those_within_delta(events, stride, delta, expected):
    targets = clip_targets(labelled(events), 10 + stride * np.arange(10), E2EConfig(stride=stride), delta)
    assert "".join(map(str, targets.argmax(1))) == expected
    assert (targets.sum(1) == 1).all()


def test_clips_are_drawn_from_labelled_time_and_line_up_with_their_targets(tmp_path):
    path = numbered_video(tmp_path / "v.mp4", 100, size=(160, 160))
    video = replace(labelled([(6, 0), (60, 1)], [(0, 1), (2.2, 2.6)], path), aspect=16 / 9)
    task = E2ETask(E2EConfig(width=80, height=80, steps=8, stride=2), [video], 0, 80, 1, 0)
    rng, starts = np.random.default_rng(0), set()
    for _ in range(40):
        clip, targets = task.sample(rng)
        frames = number_of(clip[-1]) - 2 * np.arange(8)[::-1]
        starts.add(frames[0])
        assert [number_of(picture) if picture.any() else None for picture in clip] == [
            frame if frame >= 0 else None for frame in frames
        ]
        inside = (frames <= 25) | ((frames >= 55) & (frames <= 65))
        assert targets.sum(1).tolist() == inside.tolist()
        assert targets[:, 1].tolist() == np.isin(frames, [5, 6]).tolist()
        assert targets[:, 2].tolist() == np.isin(frames, [59, 60]).tolist()
    assert -4 <= min(starts) < 0 < 50 < max(starts) <= 55


def test_with_a_focus_crops_roam_the_middle_square_and_never_leave_it(tmp_path):
    picture = np.zeros((108, 192), np.uint8)
    picture[30:78, 72:120] = 100
    picture[30:32, 72:120] = picture[30:78, 118:120] = 250
    video = labelled([], path=encode(tmp_path / "v.mkv", [picture] * 100))
    task = E2ETask(E2EConfig(width=192, height=108, steps=4, focus=48), [video], 0, 40, 1, 0)
    rng = np.random.default_rng(0)
    crops = np.stack([task.sample(rng)[0][2, ..., 1] for _ in range(40)])
    assert crops.min() > 50
    assert 0 < (crops[:, 0, 20] > 200).sum() < 40
    assert 0 < (crops[:, 20, -1] > 200).sum() < 40


@pytest.mark.parametrize(
    ("options", "message"),
    [({"focus": 225}, "focus must be from 32 to .* 224"), ({"focus": 64, "crop": 80}, "to --focus, 64")],
)
def test_a_focus_must_fit_between_the_crop_and_the_picture(options, message):
    with pytest.raises(UsageError, match=message):
        E2ERecipe(**options)


def test_augmentation_varies_between_clips_and_not_within_one():
    rng = np.random.default_rng(0)
    clip = rng.integers(256, size=(1, 16, 16, 3), dtype=np.uint8).repeat(4, 0)
    drawn = [jitter(clip, rng) for _ in range(30)]
    assert all((one == one[0]).all() for one in drawn)
    assert len({one.tobytes() for one in drawn}) > 15
    assert any(np.array_equal(one, clip) or np.array_equal(one, clip[:, :, ::-1]) for one in drawn)


def test_the_defaults_and_the_schedule_are_the_papers():
    recipe = E2ERecipe()
    config, plain = recipe.config(("PASS",)), recipe.loop_options()
    assert (recipe.crop_side, recipe.batch, config.steps, config.hop, plain.steps) == (224, 8, 100, 50, 62500)
    assert [plain.rate(0, done) for done in (0, 0.03, 0.515, 1)] == pytest.approx([1e-5, 1e-3, 5e-4, 0])
    assert {E2ERecipe(swa=True).loop_options().rate(0, done) for done in (0.42, 0.99)} == {5e-4}


@pytest.mark.parametrize("name", grid.GRIDS)
def test_no_two_candidates_of_a_grid_learn_the_same(name, tmp_path):
    recipes = grid.GRIDS[name].plan(tmp_path)
    assert len({(one.model, one.stride, one.delta // one.stride, one.swa) for one in recipes}) == len(recipes)
    assert len(recipes) == {"paper": 16, "two-core": 6, "backbones": 2}[name]


def test_a_backbones_first_candidate_trains_longest_and_starts_the_others(tmp_path):
    planned = grid.GRIDS["two-core"].plan(tmp_path, 10, 1600, ["regnet-gsm"])
    assert [(one.steps, one.budget) for one in planned] == [(60, 600), (10, 100), (10, 100)] * 2
    assert [one.lr for one in planned] == pytest.approx([4e-4, 1.2e-4, 1.2e-4] * 2)
    b2, regnet = (
        str(tmp_path / f"{name}-s2-d4" / f"{name}.safetensors") for name in ("b2-gsm", "regnet-gsm")
    )
    assert [one.init for one in planned] == [None, b2, b2, None, regnet, regnet]
    assert [one.from_scratch for one in planned] == [False, False, False, True, False, False]

    planned = grid.GRIDS["paper"].plan(tmp_path, 10, 1600)
    assert {(one.steps, one.budget, one.lr, one.init) for one in planned} == {(10, 100, 1e-3, None)}


def test_a_grid_splits_by_match():
    halves = [f"{game}/{half}" for game in "abcde" for half in (1, 2)]
    data = LabelledSet(("PASS",), tuple(labelled([(5, 0)], video_id=half) for half in halves))
    assert grid.choose_split(data, (), ()) == (["d/1", "d/2"], ["e/1", "e/2"])
    assert grid.choose_split(data, ["e"], ()) == (["e/1", "e/2"], ["d/1", "d/2"])
    many = replace(data, videos=tuple(labelled([(5, 0)], video_id=f"{game}/1") for game in "abcdefghij"))
    assert grid.choose_split(many, (), ()) == (["g/1", "h/1"], ["i/1", "j/1"])
    assert grid.choose_split(many, (), (), most=1) == (["i/1"], ["j/1"])
    with pytest.raises(UsageError, match="both name a/1"):
        grid.choose_split(data, ["a"], ["a/1"])
    with pytest.raises(UsageError, match="three matches or more"):
        grid.choose_split(replace(data, videos=data.videos[:4]), (), ())


def test_a_failed_download_stops_a_grid_before_it_starts(monkeypatch, tmp_path):
    def offline(*args, **options):
        raise OSError("no network")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(WeightsError, match=r"regnety_008.*--from-scratch trains regnet-gsm"):
        grid.fetch_backbones(grid.GRIDS["backbones"].plan(tmp_path, from_scratch=["b2-gsm"]), tmp_path)


@pytest.fixture(scope="module")
def flashes(tmp_path_factory):
    """Three games in SoccerNet's layout, where a pass is a bright flash and a drive a dark one."""
    folder, rng, rows = tmp_path_factory.mktemp("flashes"), np.random.default_rng(0), []
    for game, length in [("a", 200), ("b", 60), ("c", 60)]:
        pictures = rng.integers(110, 146, (length, 36, 64), np.uint8)
        for number, frame in enumerate(range(8, length - 5, 14)):
            pictures[frame - 2 : frame + 3] = (250, 50)[number % 2]
            rows.append((f"{game}/1", frame / 25, ("PASS", "DRIVE")[number % 2]))
        encode(folder / game / "1_224p.mkv", pictures)
    soccernet.write_labels(Labels(Events.from_rows(rows)), folder)
    return folder


@pytest.fixture(scope="module")
def trained(flashes, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    options = {"delta": 2, "swa": True, "from_scratch": True, "steps": 30, "device": "cpu", "workers": 0}
    train, held_out = load_labelled(flashes, classes=("PASS", "DRIVE")).split(["b"])
    (weights,) = pitchspot.train(
        train.labels, run, videos=flashes, model="regnet-gsm", classes="PASS,DRIVE", **options, **TINY
    )
    return weights, held_out


def test_the_loss_falls_and_the_model_spots_events_in_another_video(trained):
    weights, held_out = trained
    losses = pd.read_csv(weights.with_suffix(".log.csv"))["loss"]
    assert losses[-6:].mean() < 0.6 * losses[:3].mean()
    spotter, (video,) = Spotter(weights, "cpu"), held_out.videos
    events = spotter.events(spotter.scores(video.path, video_id=video.video_id), 0.5)
    assert evaluate(held_out.labels, events, "dfl").score > 0.9


def test_the_averaged_models_batch_norms_are_measured_again(trained):
    assert load_model(trained[0]).backbone.stem.bn.num_batches_tracked == 24


def test_other_classes_keep_the_rows_that_the_starting_model_knows(trained):
    recipe, old = E2ERecipe(model="regnet-gsm", init=str(trained[0])), load_model(trained[0])
    new = recipe.starting_model(recipe.config(("shot", "drive")))
    assert torch.equal(new.classifier.weight[[0, 2]], old.classifier.weight[[0, 2]])
    assert torch.equal(new.gru.weight_hh_l0, old.gru.weight_hh_l0)


def test_the_grid_trains_scores_and_ensembles_and_then_does_only_what_is_left(flashes, tmp_path, capsys):
    from pitchspot.cli.grid import grid as command

    def run():
        options = {"size": "58x32", "clip_length": 24, "batch": 1, "steps": 1, "device": "cpu", "workers": 0}
        scratch = ["b2-gsm", "regnet-gsm"]
        command(str(flashes), tmp_path, "backbones", from_scratch=scratch, as_json=True, **options)
        return json.loads(capsys.readouterr().out)

    report = run()
    assert [row["name"] for row in report["candidates"]] == ["b2-gsm-s2-d4", "regnet-gsm-s2-d4"]
    assert (report["search_videos"], report["held_out_videos"]) == (["b/1_224p"], ["c/1_224p"])
    assert report["metric"] == "ball"
    assert Ensemble.load(tmp_path / "ensemble.json").members[0].name == report["members"][0]["name"]

    def ages():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/**/*.*")}

    before, lost = ages(), tmp_path / "regnet-gsm-s2-d4" / "scores" / "c" / "1_224p.npz"
    lost.unlink()
    assert run() == report
    assert {path.name for path, age in ages().items() if age != before[path]} == {
        lost.name,
        "1_224p.weights.json",
    }


def test_simulated_close_views_are_a_ball_dataset_that_is_made_once(tmp_path, monkeypatch):
    monkeypatch.setattr(simulated, "SIZE", (64, 36))
    folder = simulated.simulate_close_views(tmp_path, 2, 8, 0)
    data = load_labelled(folder, classes=simulated.CLASSES)
    assert (data.metric, data.labels.events.classes) == ("ball", ["DRIVE", "PASS"])
    assert [video.duration for video in data.videos] == pytest.approx([8, 8])
    ages = [video.path.stat().st_mtime_ns for video in data.videos]
    simulated.simulate_close_views(tmp_path, 2, 8, 0)
    assert [video.path.stat().st_mtime_ns for video in data.videos] == ages
