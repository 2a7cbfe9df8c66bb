"""A run, its saved scores, a stream and an ensemble of one give the same events, under any spelling."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn_match import draw, script_weights
from hypothesis import given
from hypothesis import strategies as st
from videos import encode

import pitchspot
from pitchspot.classes import class_key
from pitchspot.events import Events
from pitchspot.formats import write_events
from pitchspot.formats.ensemble import Ensemble, save_scores
from pitchspot.postprocess.events import events_of
from pitchspot.postprocess.saved import events_from
from pitchspot.postprocess.stream import follow_events
from pitchspot.scores import LOST, SCORED, Scores, blend

SPELLINGS = (
    ("challenge", "Challenges", "PLAYER SUCCESSFUL TACKLE"),
    ("play", "pass", "PASS"),
    ("shot", "Shots", "SHOT"),
    ("throwin", "Throw-in", "THROW IN"),
)
ROWS = 300


def made_up(seed):
    """Crowded peaks, a ball that often runs to the goal, some damage and a replay."""
    rng = np.random.default_rng(seed)
    curves = np.stack([np.convolve(rng.random(ROWS) ** 40, np.hanning(7), "same") for _ in SPELLINGS], 1)
    ball = np.c_[np.full(ROWS, 0.9), np.repeat(rng.choice([0.5, 0.9], ROWS // 15), 15), np.full(ROWS, 0.5)]
    maps = {"ball": ball.astype(np.float32), "goal": np.tile(np.float32([0.9, 0.9, 0.5]), (ROWS, 1))}
    state = np.where(abs(np.arange(ROWS) - rng.integers(ROWS)) < 3, LOST, SCORED)
    curves[state == LOST] = 0
    places, replays = rng.random((ROWS, 4, 2)) / 8, [(start := rng.uniform(0, 10), start + 2)]
    classes = tuple(names[0] for names in SPELLINGS)
    return Scores("m", classes, 25, curves.clip(0, 0.99), places, state, auxiliary=maps, replays=replays)


def assert_same(found, expected, atol=1e-6):
    found, expected = (
        Events(table.assign(event=table["event"].map(class_key))).sorted().table
        for table in (found, expected)
    )
    pd.testing.assert_frame_equal(found, expected, atol=atol, check_dtype=False)


@given(st.integers(0, 999), st.tuples(*map(st.sampled_from, SPELLINGS)), st.integers(3, 40))
def test_any_scores(seed, classes, step):
    expected, scores = events_of(made_up(seed), 0.05).table, replace(made_up(seed), classes=classes)
    assert len(expected) and not expected["time"].between(*scores.replays[0]).any()
    assert_same(events_of(scores, 0.05).table, expected)
    assert_same(events_of(blend([scores], [0.5]), 0.05).table, expected)
    parts = (scores.between(row / 25, (row + step) / 25) for row in range(0, ROWS, step))
    assert_same(Events.concat(follow_events(parts, 0.05)).table, expected)
    with tempfile.TemporaryDirectory() as folder:
        scores.save_in(folder)
        assert_same(events_from(Path(folder, "m.npz"), 0.05).table, expected)


@pytest.mark.parametrize("classes", list(zip(*SPELLINGS, strict=True)))
def test_ensemble_scores_a_candidate_as_evaluate_does(command, classes):
    scores = replace(made_up(1), classes=classes)
    told = events_of(scores, 0.5)
    assert told.table["event"].tolist() != events_of(scores.without(["goal"]), 0.5).table["event"].tolist()
    Path("weights.safetensors").write_text("stand-in")
    save_scores(scores, Path("scores"), Ensemble.of([Path("weights.safetensors")]))
    write_events(told, "truth.csv")
    assert command("evaluate", "truth.csv", "scores").stdout.split()[-1] == "1.000"
    report = command("ensemble", "truth.csv", "scores", "-o", "best.json").stdout
    assert next(line for line in report.splitlines() if line.startswith("ensemble")).split()[1] == "1.0000"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "match.mp4", [draw()] * 50, fps=6.25)


@pytest.mark.parametrize("classes", list(zip(*SPELLINGS, strict=True))[1:])
def test_a_video(command, video, classes, monkeypatch):
    expected = pitchspot.spot(video, script_weights(Path("usual.safetensors"), monkeypatch), device="cpu")
    assert expected["team"].nunique() == 2 and "lost" in set(expected["outcome"])
    weights = script_weights(Path("spelt.safetensors"), monkeypatch, classes=classes)
    Ensemble.of([weights.resolve()]).save(Path("one.json"))

    command("predict", video, "--weights", weights, "-o", "run.csv", "--save-scores", "scores")
    command("predict", video, "--weights", "one.json", "-o", "ensemble.csv")
    command("predict", video, "--weights", weights, "--weights", "usual.safetensors", "-o", "both.csv")
    command("export", "scores", "-o", "saved.csv")
    for name in ("run.csv", "ensemble.csv", "both.csv", "saved.csv"):
        assert_same(pd.read_csv(name), expected, atol=0.006)
    assert_same(pd.DataFrame(pitchspot.Spotter(weights, "cpu").stream(video)), expected)


def test_a_live_source_that_fails_gives_its_last_events_first(tmp_path, monkeypatch):
    spotter = pitchspot.Spotter(script_weights(tmp_path / "script.safetensors", monkeypatch), "cpu")
    frames, events = [draw()] * 110, []

    def camera():
        yield from frames
        raise OSError("unplugged")

    with pytest.raises(OSError, match="unplugged"):
        events.extend(spotter.stream(camera()))
    assert [round(event.time, 1) for event in events] == [0.8, 3.0]
    assert_same(pd.DataFrame(events), pd.DataFrame(spotter.stream(frames)))


def test_scores_that_break_off_give_the_events_that_were_waiting():
    def parts():
        yield made_up(0).between(0, 6)
        raise OSError("damaged")

    found = []
    with pytest.raises(OSError, match="damaged"):
        found.extend(follow_events(parts(), 0.05))
    assert_same(
        Events.concat(found).table, events_of(replace(made_up(0).between(0, 6), cut=False), 0.05).table
    )
