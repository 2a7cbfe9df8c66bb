"""By default a run leaves out the replays that are sure, and nothing else."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from stack_weights import flash_weights
from videos import encode

import pitchspot
from pitchspot.grounding.sure import GlanceReader, Glances
from pitchspot.scores import Scores
from pitchspot.video import VideoReader


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return flash_weights(tmp_path_factory.mktemp("run") / "flash.safetensors", width=160, height=128)


def between_wipes(path, start=0.0, end=None):
    reader = VideoReader(path)
    rows = range(round(25 * start), round(25 * end) if end else len(reader))
    scores, cues = (
        Scores("", ("play",), 25, np.zeros((len(rows), 1)), start=start, cut=bool(end)),
        GlanceReader(rows, 25),
    )
    for index, frame in zip(cues.frames, reader.frames_at(reader.times[cues.frames]), strict=True):
        cues.feed(index, frame)
    scores.auxiliary = cues.read(scores)
    glances = Glances(path, scores, scores.times)
    return glances.between_wipes(flashes) if (flashes := glances.flashes()) else []


def camera(seed, seconds, speed=1.0, zoom=1.0):
    """It swings over dots that run on a mottled ground, where something flashes at 1.2 s."""
    ground = np.random.default_rng(seed).integers(0, 150, (9, 40, 3), np.uint8)
    ground, frames = cv2.resize(ground, (1280, 288), interpolation=cv2.INTER_CUBIC), []
    places, speeds = np.random.default_rng(seed).uniform(-1, 1, (2, 60, 2))
    for time in np.arange(0, seconds, speed / 25):
        frame = ground[:, round(40 * time**1.5) :][:, :512].copy()
        for x, y in ((1 + places) * (256, 144) + 30 * speeds * time).round().astype(int).tolist():
            cv2.circle(frame, (x, y), 6, (0, 0, 0), -1)
        if abs(time - 1.2) < 0.14:
            frame[100:170, 200:300] = 255 - 750 * abs(time - 1.2)
        frames.append(cv2.resize(frame[: round(288 / zoom), : round(512 / zoom)], (256, 144)))
    return frames


def test_a_slowed_replay_counts_once_unless_it_is_kept(command, weights):
    encode(Path("match.mp4"), [*camera(0, 3), *camera(0, 2, speed=0.7, zoom=1.2), *camera(1, 1)])
    done = command(
        "predict", "match.mp4", "--weights", weights, "-o", "events.csv", "--save-scores", "scores"
    )
    assert "Left out 1 event in 1 replay." in done.stderr
    assert pd.read_csv("events.csv")["time"].tolist() == pytest.approx([1.2], abs=0.2)
    np.testing.assert_allclose(Scores.load("scores/match.npz").replays, [(3, 5.8)], atol=0.2)

    done = command("predict", "match.mp4", "--weights", weights, "-o", "events.csv", "--keep-replays")
    assert len(pd.read_csv("events.csv")) == 2 and "replay" not in done.stderr
    assert command("predict", "match.mp4", "--keep-replays", "--skip-replays").returncode == 2


def test_a_copy_at_full_speed_is_left_out_only_when_asked(weights, tmp_path):
    video = encode(tmp_path / "twice.mp4", 2 * camera(0, 2.4))
    spotter = pitchspot.Spotter(weights, "cpu")
    found = [spotter.spot(video), spotter.spot(video, skip_replays=True)]
    assert [(len(events), events.attrs["in_replays"]) for events in found] == [(2, 0), (1, 1)]


def wiped(film, path, lengths, missed=()):
    """Scenes of these lengths from two cameras by turns, with a wipe at each change."""
    frames = []
    for number, seconds in enumerate(lengths):
        frames += [frame + np.uint8(25 * (number % 2)) for frame in film.scene(0, seconds, seed=1 + number)]
    for number, time in enumerate(np.cumsum(lengths[:-1])):
        if number not in missed:
            film.add_wipe(frames, time)
    return encode(path, frames)


def test_wipes_pair_by_turns_and_live_play_stays_if_one_is_missed(film, tmp_path):
    lengths = 3, 4, 3, 4, 3
    found = between_wipes(video := wiped(film, tmp_path / "whole.mp4", lengths))
    np.testing.assert_allclose(found, [(3, 7), (10, 14)], atol=0.1)
    assert between_wipes(video, start=5, end=12) == []  # out of one replay, and into the next
    assert between_wipes(wiped(film, tmp_path / "missed.mp4", lengths, missed=[0])) == []


@pytest.mark.parametrize("cause", ["fade", "passer-by", "cutaway"])
def test_what_only_looks_like_two_wipes_drops_nothing(film, tmp_path, cause):
    frames = film.scene(10, 20, pan=0, seed=1)
    if cause != "passer-by":
        frames[75:175] = [frame + 25 for frame in film.scene(30, 34, seed=2)]
    for at in (75, 175):
        if cause == "fade":
            for step in range(-8, 9):
                frames[at + step] = (frames[at + step] * (abs(step) / 9)).astype(np.uint8)
        elif cause == "passer-by":
            film.add_wipe(frames, at / 25)
        else:
            frames[at - 12 : at + 13] = [frame[..., [1, 0, 2]] for frame in film.scene(0, 1, seed=3)]
    assert between_wipes(encode(tmp_path / "live.mp4", frames)) == []


def test_no_real_clip_has_a_sure_replay(shared):
    clips = sorted((shared / "footage" / "videos").glob("*_cuts.mp4"))
    assert clips and not pitchspot.spot(clips, min_score=0.01, effort="quick").attrs["in_replays"]
