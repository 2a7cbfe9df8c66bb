"""A stand-in for the models, with a clock of its own, for testing runs over real files."""

import math
import threading

import numpy as np
from videos import numbered_video

from pitchspot.batch.budget import Budget
from pitchspot.batch.run import RunOptions, run_videos
from pitchspot.batch.writers import EventsFile, ScoresFolder
from pitchspot.formats import write_events
from pitchspot.formats.ensemble import Ensemble, EnsembleMember
from pitchspot.scores import LOST, Scores, row_at
from pitchspot.video import VideoReader, find_videos

RATE = 5
PACES = {"best": 2.0, "usual": 0.2, "lowest": 0.1}
HEIGHTS = {"best": 0.9, "usual": 0.8, "lowest": 0.7}


class Metronome:
    """Sees a play at 2 s and every 4 s after, whose score tells the effort, and moves its own clock on.

    `before` is called with the video's name and each second that is about to be scored. The run hears of each
    second before the next begins, so that what it decides does not depend on how threads are scheduled.
    """

    rate, margin_s, effort, fingerprint, workers = RATE, 0.6, "usual", "weights", 1
    ensemble = Ensemble((EnsembleMember("metronome", 1.0, (), ()),))
    readers = ()

    def __init__(self, before=lambda name, second: None):
        self.before, self.now, self.scored = before, 0.0, []
        self.paces, self.costs = dict(PACES), {"best": 1.0, "usual": 0.15, "lowest": 0.06}
        self._heard, self._done_s = threading.Condition(), None

    def run(
        self,
        videos,
        output=None,
        budget=math.inf,
        min_score=0.5,
        write=write_events,
        save_scores=None,
        **options,
    ):
        limit = Budget(budget, self.now, 0.0, lambda: self.now)
        self.output = output and EventsFile(output, videos, write)
        writers = filter(None, [self.output, save_scores and ScoresFolder(save_scores, self.ensemble)])
        return run_videos(
            self, videos, RunOptions(min_score, budget=limit, progress=self._turn, **options), [*writers]
        )

    def score_segment(self, video, span, effort, readers, stop):
        length = len(VideoReader(video, fps=RATE).times)
        first, last = row_at(span.start, RATE), min(row_at(min(span.end, 1e9), RATE), length)
        reader = VideoReader(video, fps=RATE, start=span.start, end=span.end)
        frames = list(reader.frames())
        for at in range(0, max(len(frames), 1), RATE):
            second, part = (first + at) / RATE, frames[at : at + RATE]
            self.before(video.path.stem, second)
            self.scored.append((video.path.stem, second, effort))
            self.now += self.paces[effort] * len(part) / RATE
            curve = [[HEIGHTS[effort] * max(1 - abs(frame.index % 20 - 10) / 4, 0)] for frame in part]
            state, cut = [LOST * frame.lost for frame in part], min(first + at + RATE, last) < length
            done_s = self._done_s
            yield Scores("", ("play",), RATE, np.reshape(curve, (-1, 1)), state=state, start=second, cut=cut)
            if at + RATE < len(frames):
                self._wait_to_be_heard(done_s, stop)

    def seconds(self, name=None, effort=None):
        return sum(name in (None, one) and effort in (None, used) for one, _, used in self.scored)

    def _turn(self, done_s, total_s):
        with self._heard:
            self._done_s = done_s
            self._heard.notify_all()

    def _wait_to_be_heard(self, done_s, stop):
        with self._heard:
            while self._done_s == done_s and not stop.is_set():
                self._heard.wait(0.05)


def failing(at, error):
    """A Metronome that raises on reaching (video, second)."""

    def before(name, second):
        if (name, math.floor(second)) == at:
            raise error

    return Metronome(before)


def make_videos(folder, names, seconds):
    for name in names:
        numbered_video(folder / f"{name}.mp4", RATE * seconds, fps=RATE, size=(32, 32), gop=10)
    return find_videos(folder)


def times(events, video_id):
    return events.of_video(video_id).table["time"].round(2).tolist()
