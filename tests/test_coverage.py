"""Whether a result is whole, and which time it covers, is known for each video and travels with it."""

import math
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import flash_video, flash_weights

from pitchspot.coverage import covered, stamped
from pitchspot.events import Events
from pitchspot.inference.local import LocalScorer
from pitchspot.spans import WHOLE, Span

PART = "partial, covering only 0:00.00 to 0:02.00 of the video"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    flash_video(folder / "match.mp4", [(10, 0.3, 0.4), (100, 0.7, 0.6)], frames=125, size=(160, 90))
    shutil.copy(folder / "match.mp4", folder / "other.mp4")
    flash_weights(folder / "flash.safetensors", width=160, height=128)
    (folder / "labels.csv").write_text("video_id,time,event\nmatch,0.4,play\nmatch,4,play\n")
    return folder


@pytest.fixture
def predict(command, inputs):
    shutil.copytree(inputs, ".", dirs_exist_ok=True)
    return lambda *arguments: command("predict", *arguments, "--weights", "flash.safetensors")


@pytest.fixture
def match_fails_at_two_seconds(monkeypatch):
    score = LocalScorer.score_segment

    def failing(self, video, span, *others):
        yield from score(self, video, Span(0, 2) if video.path.stem == "match" else span, *others)
        if video.path.stem == "match":
            raise MemoryError

    monkeypatch.setattr(LocalScorer, "score_segment", failing)


def report(command, video, events):
    assert command("report", video, events, "-o", "report.html").returncode == 0
    return Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["events.csv", "events.json", "events.xml"])
def test_a_stretch_says_so_wherever_its_file_goes(command, predict, name):
    assert predict("match.mp4", "--end", 2, "-o", name).returncode == 0
    moved = shutil.move(name, f"match{Path(name).suffix}")
    assert PART in report(command, "match.mp4", moved)
    assert "does not cover 1 of the labels" in command("evaluate", "labels.csv", moved).stderr
    assert "covers only a part" in command("export", moved, "-o", "again.csv").stderr
    assert PART in report(command, "match.mp4", "again.csv")


def test_so_does_one_with_no_event_and_not_one_that_holds_the_whole_video(command, predict):
    predict("match.mp4", "--start", 1, "--end", 2, "-o", "events.csv")
    assert "partial, covering only a part" in report(command, "match.mp4", "events.csv")
    predict("match.mp4", "--end", 60, "-o", "events.csv")
    assert "covers" not in Path("events.csv").read_text(encoding="utf-8")


def test_only_the_unfinished_match_of_a_season_is_called_partial(
    command, predict, match_fails_at_two_seconds
):
    assert predict("match.mp4", "other.mp4", "-o", "events.csv").returncode == 1
    assert PART in report(command, "match.mp4", "events.csv")
    assert "are partial" not in report(command, "other.mp4", "events.csv")


def test_partial_scores_and_ball_stay_partial_after_another_run(command, predict, match_fails_at_two_seconds):
    predict("match.mp4", "-o", "first.csv", "--save-scores", "scores", "--ball", "ball.csv")
    assert predict("other.mp4", "-o", "second.csv", "--save-scores", "scores").returncode == 0
    assert PART in report(command, "match.mp4", "scores")
    assert "are partial" not in report(command, "other.mp4", "scores")
    said = command("review", "match.mp4", "labels.csv", "--scores", "scores", "--ball", "ball.csv").stderr
    assert f"The score curves are {PART}" in said
    assert "ball.csv: unfinished (" in said and "The ball's track is partial" in said


def test_the_closing_line_says_what_ran(predict):
    *_, last = predict("match.mp4", "--effort", "exact", "--device", "cpu").stderr.splitlines()
    assert "play), with effort exact: flash at 160x128; " in last
    assert last.endswith(" on cpu.")


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=9, unique=True))
def test_covered_time_reads_back(hundredths):
    times = [number / 100 for number in sorted(hundredths)] + [math.inf]
    spans = list(map(Span, times[::2], times[1::2]))
    table = stamped(Events.from_rows([("match", 1.0, "play")]).table, spans)
    assert covered(table) == (None if spans == [WHOLE] else spans)
