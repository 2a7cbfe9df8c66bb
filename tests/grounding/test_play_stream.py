import csv
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from typer.testing import CliRunner
from videos import encode

import pitchspot
from pitchspot.cli.app import app
from pitchspot.errors import UsageError
from pitchspot.families.faster_tad import speeds
from pitchspot.families.faster_tad.detector import Detector
from pitchspot.families.faster_tad.sight import NEAREST, NUMBERS, WIDTH, Sight, camera_row
from pitchspot.formats.cameras import CameraScene, Link, write_scenes
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.tracing import Grounder
from pitchspot.models.checkpoint import find_weights, load_model
from pitchspot.simulation import draw_camera
from pitchspot.simulation.dataset import film_match
from pitchspot.video.decoder import Decoder

LIVE_S, SHOWN_S = 12, 4.5


def random_sight(rng, looks=20):
    curves, players = rng.uniform(0.1, 0.9, (looks, 9, 3)), rng.uniform(0.1, 0.9, (looks, NEAREST, 4))
    return Sight.of(curves, players, rng.normal(0, 0.01, (looks, 4)), 16 / 9)


def test_a_mirror_and_a_zoom_only_turn_the_arrows_round():
    sight = random_sight(np.random.default_rng(0))
    other = Sight(sight.curves * (1, -2, 2), sight.players * (1, -2, 2, 2), sight.camera * (1, -2, 2, 1))
    signs = np.append(np.ones(NUMBERS), np.resize([-1, 1], WIDTH - NUMBERS))
    np.testing.assert_allclose(other.features() * signs, sight.features(), atol=1e-3)


def test_a_ball_at_rest_does_not_move_when_the_camera_does():
    sight = random_sight(np.random.default_rng(0), 2)
    back = np.array([[0.9, 0, 0.1], [0, 0.9, 0.02], [0, 0, 1]])
    sight.curves[:, 0, 1:] = (np.array([back @ (0.7, 0.3, 1), (0.7, 0.3, 1)])[:, :2] - 0.5) * (16 / 9, 1)
    sight.camera[1] = camera_row(back, 16 / 9)
    on_the_grass, camera, in_the_picture = sight.features()[1, speeds.MOVING].reshape(3, 2)
    assert on_the_grass == pytest.approx(0, abs=1e-5)
    assert min(abs(camera[0]), abs(in_the_picture[0])) > 0.02


@pytest.mark.parametrize("number", range(len(speeds.SPEEDS)))
def test_the_true_speed_gives_the_live_plays_clock_and_pace(number):
    true, watched = speeds.SPEEDS[number], []
    for own, reach in zip(speeds.GROUPS[:, 1], speeds.reaches(30), strict=True):
        watched.append(np.full((2 * reach + 1, WIDTH), true / own))
        watched[-1][:, 0] = np.arange(-reach, reach + 1) * true / own
    rows = speeds.at_every_speed(watched)[number, 1:-1]
    assert rows[:, 0] == pytest.approx(np.arange(1 - speeds.REACH, speeds.REACH), abs=1e-4)
    assert rows[:, speeds.MOVING] == pytest.approx(1)


@pytest.fixture(scope="module")
def other_angle(tmp_path_factory):
    """Live play, and then 4 s of it at half speed from a closer camera, mirrored."""
    live = film_match(5, LIVE_S, (512, 288))
    close = replace(live, camera=draw_camera(np.random.default_rng(0), "close"))
    frames = [one for times in np.arange(LIVE_S * 25).reshape(-1, 10) / 25 for one in live.render(times)]
    for times in np.arange(-50, 50).reshape(-1, 10) / 25:
        frames += [cv2.flip(one, 1) for one in close.render(SHOWN_S + times) for _ in range(2)]
    return encode(tmp_path_factory.mktemp("other angle") / "match.mp4", frames)


def test_the_shipped_weights_trace_another_cameras_replay_and_keep_what_they_saw(
    other_angle, tmp_path, monkeypatch
):
    command = ["ground", str(other_angle), "--weights", "faster-tad", f"--cache={tmp_path}"]
    done = CliRunner().invoke(app, command)
    assert done.exit_code == 0, done.output
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert float(row["replay_start"]) == pytest.approx(LIVE_S, abs=0.1)
    assert float(row["time"]) == pytest.approx(SHOWN_S, abs=1)
    monkeypatch.setattr(Decoder, "pictures", None)
    again = CliRunner().invoke(app, [*command, f"--replay={row['replay_start']}-{row['replay_end']}"])
    assert again.stdout == done.stdout


def test_finding_replays_rides_on_the_pass_that_watches_the_play(broadcast, tmp_path, monkeypatch):
    decoded, pictures = [], Decoder.pictures
    detector = Detector.load(Path("faster-tad"), tmp_path, "cpu")
    monkeypatch.setattr(
        Decoder, "pictures", lambda self, wanted: decoded.extend(wanted) or pictures(self, wanted)
    )
    ((_, traced),) = Grounder(detector).ground([Recording.of_video("match", broadcast.path)])
    np.testing.assert_allclose([replay for replay, _ in traced], broadcast.replays, atol=0.15)
    assert all(0 <= moments[0].time < replay.start for replay, moments in traced)
    live = np.bincount(decoded)[25:170]
    assert live.min() == 1
    assert (live > 1).sum() < 5  # opening a video looks at a few frames, for bars and turns


def test_the_shipped_weights_are_small():
    assert sum(file.stat().st_size for file in find_weights("faster-tad")) < 7e6


def test_the_simulator_trains_the_matcher_and_the_detector(tmp_path):
    (weights,) = pitchspot.train("sim", tmp_path, model="faster-tad", steps=160, batch=4, device="cpu")
    with (tmp_path / "faster-tad.log.csv").open() as file:
        log = np.array([[float(row["matching"]), float(row["proposal"])] for row in csv.DictReader(file)])
    assert (log[-5:].mean(0) < 0.85 * log[:3].mean(0)).all()
    with torch.no_grad():
        chances = load_model(weights).matcher(torch.zeros(1, 3, WIDTH), torch.zeros(1, 9, 33, WIDTH))
    assert float(chances.exp().sum()) == pytest.approx(1, abs=1e-4)


def test_labelled_games_cannot_train_the_play_stream(broadcast, tmp_path):
    link = Link("Foul", 1, 3.0, 3)
    live = CameraScene(1, 0, 19, 19, "Main camera center", "logo", False, None)
    write_scenes(tmp_path, {"a": [live, CameraScene(1, 19, 22, 22, "Other", "logo", True, link)]})
    shutil.copy(broadcast.path, tmp_path / "a" / "1_144p.mp4")
    with pytest.raises(UsageError, match="only from `sim`"):
        pitchspot.train(tmp_path, tmp_path / "run", model="faster-tad", init="faster-tad")
