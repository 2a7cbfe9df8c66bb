"""`--skip-replays` as part of a run: on the scoring pass, inside the budget, and reported."""

import threading

import cv2
import numpy as np
import pytest
from stack_weights import flash_weights
from videos import encode

from pitchspot import Spotter
from pitchspot.batch.budget import Budget
from pitchspot.batch.replays import Dropped
from pitchspot.batch.run import RunOptions, run_videos
from pitchspot.batch.writers import EventsFile, ScoresFolder
from pitchspot.grounding.likeness import source_of
from pitchspot.grounding.replays import Broadcast
from pitchspot.grounding.scenes import SIZE, Changes
from pitchspot.grounding.sure import GLANCE, Glances
from pitchspot.scores import Scores
from pitchspot.spans import Span
from pitchspot.video import VideoReader


def scene(seed, frames, flash=None):
    """Blocks that drift, and perhaps a flash."""
    blocks = np.random.default_rng(seed).integers(0, 140, (9, 40, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    blocks = cv2.GaussianBlur(blocks, (0, 0), 3)
    pictures = np.stack([blocks[:, at : at + 128] for at in range(frames)])
    for at in range(flash - 3, flash + 4) if flash else ():
        pictures[at, :24, :32] = 255 - 30 * abs(at - flash)
    return pictures


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Live play with an event at 1.2 s, another scene, and the first again with its event at 5.2 s."""
    live = scene(0, 60, flash=30)
    return encode(tmp_path_factory.mktemp("video") / "match.mp4", [*live, *scene(1, 40), *live])


@pytest.fixture(scope="module")
def spotter(tmp_path_factory):
    return Spotter(
        flash_weights(tmp_path_factory.mktemp("run") / "b0.safetensors", width=128, height=96), "cpu"
    )


@pytest.fixture
def compared(monkeypatch):
    """The scenes that were compared with earlier play. The last one is a replay."""
    scenes = []
    monkeypatch.setattr(
        Broadcast, "repeats", lambda self, scene, known: scenes.append(scene) or scene.start > 3
    )
    return scenes


def run(spotter, video, output=None, save_scores=None, **options):
    writers = [
        output and EventsFile(output, ["match"]),
        save_scores and ScoresFolder(save_scores, spotter.ensemble),
    ]
    options = RunOptions(0.5, replays=Dropped.every, **options)
    return run_videos(spotter, {"match": video}, options, [*filter(None, writers)])


def test_the_video_is_decoded_once_and_the_run_says_what_it_left_out(
    spotter, video, compared, monkeypatch, tmp_path
):
    VideoReader(video)  # the look at a few keyframes, for bars and turns, is no pass
    passes, frames_at = [], VideoReader.frames_at
    monkeypatch.setattr(VideoReader, "frames_at", lambda *args: passes.append(1) or frames_at(*args))
    monkeypatch.setattr(Changes, "measure", None)
    outcome = run(spotter, video, save_scores=tmp_path / "scores")
    assert outcome.events.table["time"].tolist() == pytest.approx([1.2], abs=0.05)
    assert (len(passes), compared) == (1, [(4, 6.4)])  # the scene with no event is not worth comparing
    assert outcome.left_out == "Left out 1 event in 1 replay."
    assert not Scores.load(tmp_path / "scores" / "match.npz").auxiliary


def test_the_search_ends_with_the_budget_and_goes_on_next_time(spotter, video, tmp_path, monkeypatch):
    now, released, output = [0.0], threading.Event(), tmp_path / "events.csv"
    monkeypatch.setattr(Broadcast, "repeats", lambda *_: now.insert(0, 1e4) or released.wait(60))
    outcome = run(spotter, video, output=output, budget=Budget(1e4, 0.0, clock=lambda: now[0]))
    released.set()
    assert outcome.problems == [f"{video}: out of time; not checked for replays: 0:04.00 to 0:06.40"]
    assert outcome.unfinished
    monkeypatch.setattr(Broadcast, "repeats", lambda *_: True)
    monkeypatch.setattr(spotter, "score_segment", None)
    outcome = run(spotter, video, output=output)
    assert (len(outcome.events), outcome.problems) == (1, [])


def test_only_a_scene_that_was_seen_before_has_a_source(video):
    changes = Changes.measure(VideoReader(video, SIZE, colour=True), 25)
    assert source_of(changes, Span(4, 6.4)) == pytest.approx((0, 2.4), abs=0.2)
    assert not source_of(changes, Span(2.4, 4))
    live = scene(0, 60)
    slowed = [cv2.resize(picture[10:58, 30:115], SIZE) for picture in live[10:50].repeat(2, 0)]
    found = source_of(Changes.measure([*live, *slowed], 25), Span(2.4, 5.6))
    assert found == pytest.approx((0.4, 2), abs=0.5)  # a steady pan looks the same a little to one side
    assert not source_of(Changes.measure([*live, *slowed[::-1]], 25), Span(2.4, 5.6))


@pytest.mark.parametrize(("second", "read"), [((200, 30, 30), 2), ((30, 30, 200), 0)])
def test_two_flashes_are_decoded_again_only_if_they_share_their_colours(second, read):
    glances = np.full((500, 144, 3), (60, 130, 60), np.uint8)
    glances[100:112, :100], glances[300:312, 44:] = (200, 30, 30), second
    scores = Scores("m", ("play",), 25, np.zeros((500, 1)), auxiliary={GLANCE: glances})
    assert len(Glances("m.mp4", scores, np.array([8.0])).flashes()) == read
