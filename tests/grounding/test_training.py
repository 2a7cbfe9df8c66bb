import csv
import logging
import re
import shutil

import numpy as np
import pytest
import torch
from stack_weights import random_weights
from torchvision.models.video import swin3d_t
from typer.testing import CliRunner
from videos import encode

import pitchspot
from pitchspot.cli.app import app
from pitchspot.errors import FormatError, UsageError, WeightsError
from pitchspot.events import Events, Labels
from pitchspot.families.faster_tad.detector import Detector, replay_feature
from pitchspot.families.faster_tad.features import frames_of, open_stream, read_streams
from pitchspot.families.faster_tad.network import FasterTad, FasterTadConfig
from pitchspot.families.faster_tad.task import DetectorTask, VariedTask, example_of
from pitchspot.families.swin.network import Swin, SwinConfig
from pitchspot.families.swin.task import STYLES, cut_clips
from pitchspot.formats.cameras import CameraScene, Link, write_scenes
from pitchspot.formats.soccernet import ACTION_LABELS, write_labels
from pitchspot.grounding import Span
from pitchspot.grounding.recordings import Recording, labelled_recordings, split_recordings
from pitchspot.metrics.grounding import evaluate_grounding
from pitchspot.models.checkpoint import load_model, save_model

QUICK = {"device": "cpu", "workers": 0}


def camera_scenes(replays):
    """From (start, end, the action's time) for each replay."""
    scenes = []
    for start, end, time in replays:
        scenes.append(CameraScene(1, 0, start, int(start), "Main camera center", "logo", False, None))
        link = Link("Foul", 1, time, int(time))
        scenes.append(CameraScene(1, start, end, int(end), "Main behind the goal", "logo", True, link))
    return scenes


def feature_game(folder, name, seed, count):
    """Each minute holds one action of each of three kinds; only the replay's features say which is shown."""
    rng = np.random.default_rng(seed)
    rows, replays = rng.normal(0, 0.1, (count * 2 * 70, 6)), []
    for begin in range(0, count * 70, 70):
        times = begin + rng.permutation([3, 21, 39]) + rng.integers(0, 14, 3)
        for kind, time in enumerate(times):
            rows[2 * time : 2 * time + 6, kind] += 1
        shown = rng.integers(3)
        rows[2 * (begin + 60) : 2 * (begin + 66), 3 + shown] += 1
        replays.append((begin + 60.0, begin + 66.0, float(times[shown])))
    write_scenes(folder, {name: camera_scenes(replays)})
    np.save(folder / name / "1_made.npy", rows.astype(np.float32))
    return folder


def losses(run, name):
    with (run / f"{name}.log.csv").open() as file:
        return [float(row["loss"]) for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("untrained") / "faster-tad.safetensors"
    save_model(FasterTad(FasterTadConfig(("made.npy@2",), (6,), hidden=16, proposals=8)), path)
    return path


def test_faster_tad_learns_to_use_the_replay_on_held_out_features(untrained, tmp_path):
    data, test = feature_game(tmp_path / "data", "a", 0, 40), feature_game(tmp_path / "test", "b", 1, 12)
    options = {
        "features": "made.npy",
        "negatives": 2,
        "init": untrained,
        "batch": 6,
        "lr": 0.03,
        "steps": 140,
    }
    pitchspot.train(data, tmp_path / "run", model="faster-tad", **options, **QUICK)
    done = CliRunner().invoke(app, ["ground", str(test), f"--weights={tmp_path}/run", f"-o{tmp_path}/out"])
    assert done.exit_code == 0, done.output
    # A model that ignored the replay would find the three actions and score about a third.
    assert evaluate_grounding(test, tmp_path / "out", "grounding-tight") > 0.7


def test_swin_path_from_video_to_answer(tmp_path, caplog):
    frames = np.full((200, 32, 32, 3), 60, np.uint8)  # 40 s
    actions = [(4.0, "Foul"), (14.0, "Corner"), (24.0, "Foul")]
    for time, name in actions:
        frames[int(5 * time) : int(5 * time) + 12, ..., int(name == "Foul")] = 220
    data, run = tmp_path / "data", tmp_path / "run"
    for game in "ab":
        encode(data / game / "1_224p.mkv", frames, fps=5)
        write_scenes(data, {game: camera_scenes([(32.0, 36.0, 14.0)])})
        write_labels(Labels(Events.from_rows((f"{game}/1", *a) for a in actions)), data, ACTION_LABELS)
    torch.manual_seed(0)
    tiny = tmp_path / "tiny.safetensors"
    save_model(Swin(SwinConfig(("x",), 1, frames=4, size=16, embedding=32, depths=(1, 1))), tiny)

    for name, classes in (("swin-6s", 18), ("swin-3s", 35)):
        (weights,) = pitchspot.train(
            data, tmp_path / name, model=name, init=tiny, batch=4, lr=5e-3, steps=20, **QUICK
        )
        assert len(load_model(weights).config.classes) == classes
        log = losses(tmp_path / name, name)
        assert np.mean(log[-5:]) < 0.7 * log[0]

    caplog.set_level(logging.INFO, "pitchspot")
    options = {"model": "faster-tad", "small": True, "batch": 2}
    pitchspot.train(data, run, features=[tmp_path / name for name in STYLES], steps=1, **options)
    assert re.search(
        r"offset prior to .* on the \d+ validation replays? .*95% interval 0\.\d+ to", caplog.text
    )
    recording, trained = (
        Recording.of_video("match", data / "b" / "1_224p.mkv"),
        load_model(run / "faster-tad.safetensors"),
    )
    streams = [open_stream(str(tmp_path / name), tmp_path / "first cache", "cpu") for name in STYLES]
    expected = [Detector(trained, streams).trace(recording, replay) for replay in (Span(32, 36), Span(2, 5))]
    for name in STYLES:
        shutil.rmtree(tmp_path / name)  # the run keeps its own copies
    detector = Detector.load(run, tmp_path / "cache", "cpu")
    for replay, moments in zip((Span(32, 36), Span(2, 5)), expected, strict=True):
        assert (
            detector.trace(recording, replay) == moments == sorted(moments, key=lambda moment: -moment.score)
        )
        assert moments and all(0 <= time < replay.start for time, _ in moments)
    (weights,) = pitchspot.train(data, run, steps=2, **options)
    assert "from step 1" in caplog.text and load_model(weights).config.streams == trained.config.streams


def test_the_default_swin_fits_torchvisions_kinetics_weights():
    with torch.device("meta"):
        ours, theirs = Swin(SwinConfig(("x",), 6)).backbone.state_dict(), swin3d_t().state_dict()
    assert {name: value.shape for name, value in ours.items()} == {
        name: value.shape for name, value in theirs.items() if not name.startswith("head.")
    }


def test_the_label_styles_cut_the_papers_clips(tmp_path):
    video = encode(tmp_path / "v.mp4", np.zeros((30, 16, 16), np.uint8), fps=1)
    spans = {}
    for style in STYLES.values():
        for clip in cut_clips(style, video, [(10.0, "Goal"), (12.0, "PASS")]):
            spans[style.classes[clip.label]] = (
                clip.centre - style.seconds / 2,
                clip.centre + style.seconds / 2,
            )
    start, end = spans.pop("background")
    assert end <= 7 or start >= 13
    assert spans == {"Goal": (8, 14), "Goal (before)": (7, 10), "Goal (after)": (10, 13)}


def test_a_synthetic_positive_pastes_the_target_where_its_label_says(tmp_path):
    np.save(tmp_path / "1_clock.npy", np.arange(800.0)[:, None])
    recording, stream = Recording("1", None, tmp_path / "1"), open_stream("clock.npy@4", tmp_path, "cpu")
    task = DetectorTask([stream], [example_of(recording, Span(150, 155), 130.0)], [], 1, 2, 0)
    assert [kind for _, _, kind in task.epoch] == ["real", "synthetic", "empty"] * 2
    for kind in ("real", "synthetic"):
        ticks, (start, end) = task.sample(0, 0, kind, np.random.default_rng(0))
        assert ticks[round(64 * start) : round(64 * end), 0].tolist() == list(range(520, 532))
    assert not np.isin(task.sample(0, 0, "empty", np.random.default_rng(0))[0], range(520, 532)).any()


def test_varied_windows_start_anywhere_and_replays_are_swapped_only_within_an_action(tmp_path):
    np.save(tmp_path / "1_clock.npy", np.arange(1600.0)[:, None])
    recording, stream = Recording("1", None, tmp_path / "1"), open_stream("clock.npy@4", tmp_path, "cpu")
    shown = {150: "Foul", 250: "Corner", 350: "Foul"}
    examples = [example_of(recording, Span(at, at + 5), at - 20.0, name) for at, name in shown.items()]
    task, rng, starts = VariedTask([stream], examples, [], 1, 2, 0), np.random.default_rng(0), set()
    for _ in range(40):
        ticks, (start, end) = task.sample(0, 0, "synthetic", rng)
        assert (np.diff(ticks[:, 0]) == 1).all()
        assert ticks[round(64 * start) : round(64 * end), 0].tolist() == list(range(520, 532))
        assert not np.isin(task.sample(0, 0, "empty", rng)[0], range(520, 532)).any()
        starts.add(start)
    assert len(starts) > 20
    assert {int(task.replay(0, rng)[0] / 4) // 5 * 5 for _ in range(40)} == {150, 350}


def test_a_replays_parts_are_in_order_however_short_it_is(tmp_path):
    np.save(tmp_path / "1_clock.npy", np.arange(80.0)[:, None] * (1, -1))
    recording, streams = Recording("1", None, tmp_path / "1"), [open_stream("clock.npy@4", tmp_path, "cpu")]
    assert replay_feature(streams, recording, Span(5, 7), 1).tolist() == [23.5, -23.5]
    assert replay_feature(streams, recording, Span(5, 7), 2).tolist() == [21.5, -21.5, 25.5, -25.5]
    assert replay_feature(streams, recording, Span(5, 5.1), 2).tolist() == [20, -20, 20, -20]


def test_no_moment_lies_inside_another_replay(untrained, tmp_path):
    (recording,) = labelled_recordings(feature_game(tmp_path, "a", 0, 1))
    detector, replay = Detector.load(untrained, tmp_path, "cpu"), recording.replays[0]
    assert min(time for time, _ in detector.trace(recording, replay)) < 30
    assert min(time for time, _ in detector.trace(recording, replay, [Span(0, 30), replay])) >= 30
    assert detector.trace(recording, replay, [Span(0, 60)]) == []


def test_the_default_streams_are_the_measured_ones_from_video_to_answer(broadcast, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    write_scenes(data, {"a": camera_scenes([(19.0, 22.0, 3.0)])})
    shutil.copy(broadcast.path, data / "a" / "1_144p.mp4")
    (weights,) = pitchspot.train(data, run, model="faster-tad", small=True, batch=2, steps=2, **QUICK)
    model, (recording,) = load_model(weights), labelled_recordings(data)
    assert (model.config.streams, model.config.replay_parts, model.config.surroundings) == (
        ("motion", "grass"),
        4,
        True,
    )
    streams = [open_stream(name, tmp_path / "other cache", "cpu") for name in ("motion", "grass")]
    first_window = read_streams(streams, recording, np.arange(64))
    np.testing.assert_allclose(model.feature_mean, first_window.mean(0), atol=1e-4)
    moments = Detector.load(run, run / "cache", "cpu").trace(recording, Span(19, 22))
    assert moments and moments == Detector(model, streams).trace(recording, Span(19, 22))


def test_a_backbones_features_are_extracted_only_where_needed_and_cached(broadcast, tmp_path, monkeypatch):
    weights, cache = random_weights(tmp_path / "b0.safetensors"), tmp_path / "cache"
    stream, recording = open_stream(f"{weights}@64x32", cache, "cpu"), Recording.of_video("v", broadcast.path)
    first = stream.read(recording, np.arange(40, 50))
    (block,) = cache.rglob("*.npz")
    assert first.shape == (10, stream.width(recording))
    assert first.std(0).max() > 0
    block.write_bytes(b"damaged")
    mended, cached = (open_stream(f"{weights}@64x32", cache, "cpu") for _ in range(2))
    np.testing.assert_array_equal(mended.read(recording, np.arange(40, 50)), first)
    monkeypatch.setattr(cached.extractor.model, "features", None)
    np.testing.assert_array_equal(cached.read(recording, np.arange(40, 50)), first)


def test_a_stack_is_three_consecutive_frames_even_on_a_tick_between_two():
    frames = frames_of(np.arange(20_000), np.arange(-1, 2) / 25)
    assert frames[2].tolist() == [12, 13, 14]
    assert (np.diff(frames) == 1).all()


@pytest.mark.parametrize(("name", "expected"), [("ResNET_TF2.npy", 5), ("baidu_soccer_embeddings.npy", 2.5)])
def test_stored_features_are_read_at_their_own_rate(tmp_path, name, expected):
    np.save(tmp_path / f"2_{name}", np.arange(20.0)[:, None])
    recording = Recording.of_video("half", tmp_path / "2_720p.mkv")
    assert open_stream(name, tmp_path, "cpu").read(recording, np.array([10])) == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.zeros((140, 9)), "made.npy have 9 channels, but the model takes 6"),
        (np.zeros(140), "not .time, channels. numbers"),
        (np.full((140, 6), np.nan), "not finite"),
        (np.array([[{}]]), "not a whole .npy file of numbers"),
    ],
)
def test_wrong_features_are_refused_with_the_cause(untrained, tmp_path, rows, cause):
    np.save(feature_game(tmp_path, "a", 0, 1) / "a" / "1_made.npy", rows)
    (recording,) = labelled_recordings(tmp_path)
    with pytest.raises(FormatError, match=cause):
        Detector.load(untrained, tmp_path, "cpu").trace(recording, recording.replays[0])


def test_a_spotters_weights_are_not_taken_for_a_faster_tad(tmp_path):
    with pytest.raises(WeightsError, match="give it as --spotter"):
        Detector.load(random_weights(tmp_path / "b0.safetensors"), tmp_path, "cpu")


def test_validation_holds_out_whole_games(tmp_path):
    halves = [Recording(f"league/{game}/{half}", None, tmp_path) for game in "abc" for half in (1, 2)]
    assert split_recordings(halves, [])[1] == halves[2:4]
    assert split_recordings(halves, ["c"]) == (halves[:4], halves[4:])
    with pytest.raises(UsageError, match="no such video"):
        split_recordings(halves, ["d"])
