"""One decoding pass over a stretch of video, feeding every member."""

import heapq
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pitchspot.inference.effort import Effort
from pitchspot.inference.members import Deferred, Member, View
from pitchspot.scores import LOST, SCORED, Scores, resample
from pitchspot.video import Frame, VideoReader, prefetch, probe, scale

Progress = Callable[[float], None]
PREFETCH = 16  # pictures
HELD_PIXELS = 2048 * 1152  # a model may hold dozens of deferred pictures, so larger ones are shrunk at once
TRIAL_FRAMES = 50


class Feed:
    """One member's share of the pass: the frames on its grid that it is shown, and those it must score."""

    def __init__(
        self, member: Member, view: View, path: Path, start: float, end: float, effort: Effort
    ) -> None:
        self.view = view
        grid = VideoReader(path, fps=view.fps, start=start, end=end)
        context = math.ceil(member.context_s * self.view.fps - 1e-6)
        self.wanted = wanted = grid.indices
        self.shown = range(max(wanted.start - context, 0), min(wanted.stop + context, len(grid.times)))
        if not wanted:
            self.shown = wanted
        self._classes, self._start = member.classes, start
        self.consumer = member.begin(self.shown.start, wanted, self.view, effort)

    def scores(self, video_id: str, lost: Sequence[tuple[float, float]]) -> Scores:
        """The wanted rows, and lost ones after them if the file was cut short."""
        fps = self.view.fps
        first = self.wanted.start if self.wanted else _row(self._start, fps)
        length = max([len(self.wanted), *(_row(end, fps) - first for _, end in lost)])
        probabilities = np.zeros((length, len(self._classes)), np.float32)
        positions = np.full((*probabilities.shape, 2), np.nan, np.float32)
        state = np.where(np.arange(length) < len(self.wanted), SCORED, LOST).astype(np.uint8)
        if self.wanted:
            kept = slice(first - self.shown.start, self.wanted.stop - self.shown.start)
            seen, places = self.consumer.finish()
            probabilities[: len(self.wanted)] = seen[kept]
            if places is not None:
                positions[: len(self.wanted)] = places[kept]
        for begins, ends in lost:
            state[max(_row(begins, fps) - first, 0) : max(_row(ends, fps) - first, 0)] = LOST
        return Scores(video_id, self._classes, fps, probabilities, positions, state, first / fps)


def score_members(
    members: Sequence[Member],
    path: Path,
    video_id: str,
    start: float,
    end: float | None,
    effort: Effort,
    progress: Progress | None = None,
    hwaccel: bool = False,
) -> list[Scores]:
    """Each member's scores for the frames with `start <= time < end`, as a pass over it all would give."""
    end = math.inf if end is None else end
    views = [member.view(probe(path).aspect, effort) for member in members]
    rate, feeds = max(view.fps for view in views), []
    for member, view in zip(members, views, strict=True):
        spare = 1 / view.fps if view.fps < rate else 0  # a slower member's rows must enclose the fastest's
        feeds.append(Feed(member, view, path, max(start - spare, 0), end + spare, effort))
    reader = VideoReader(path, fps=rate, start=start, end=end, hwaccel=hwaccel)
    with closing(prefetch(_pictures(reader, feeds), PREFETCH)) as pictures:
        for seconds, feed, picture in pictures:
            feed.consumer.feed(picture)
            if progress:
                progress(min(max(seconds, start), end))
    parts = [feed.scores(video_id, reader.lost) for feed in feeds]
    grid = max(parts, key=lambda part: part.rate)
    return [part if part.rate == rate else resample(part, rate, grid.start, len(grid)) for part in parts]


def _pictures(reader: VideoReader, feeds: Sequence[Feed]) -> Iterator[tuple[float, Feed, Any]]:
    """Every feed's pictures in order of time. A frame is converted once for each view."""

    def moments(feed: Feed) -> Iterator[tuple[float, Feed]]:
        return ((index / feed.view.fps, feed) for index in feed.shown)

    def merged() -> Iterator[tuple[float, Feed]]:
        return heapq.merge(*map(moments, feeds), key=lambda moment: moment[0])

    latest: dict[View, tuple[float, Any]] = {}
    with closing(reader.frames_at([seconds for seconds, _ in merged()])) as frames:
        for (seconds, feed), frame in zip(merged(), frames, strict=True):
            view = feed.view
            if view not in latest or latest[view][0] != seconds:
                latest[view] = seconds, convert(frame, view)
            yield seconds, feed, latest[view][1]


def convert(frame: Frame, view: View) -> np.ndarray | Deferred:
    if not view.deferred:
        return frame.picture(view.size, view.colour)
    if frame.header.width * frame.header.height <= HELD_PIXELS:
        return frame.grey
    return partial(scale, frame.grey(view.size))


def nvdec_is_faster(path: Path, clock: Callable[[], float] = time.perf_counter) -> bool:
    """Time a video's first frames both ways. Where NVDEC does not work, the reader uses the processor."""
    seconds = []
    for hwaccel in (False, True):
        with closing(VideoReader(path, hwaccel=hwaccel).frames()) as frames:
            next(frames)
            began = clock()
            for frame in islice(frames, TRIAL_FRAMES):
                frame.grey()
            seconds.append(clock() - began)
    return seconds[1] < 0.9 * seconds[0]


def _row(seconds: float, fps: float) -> int:
    """The first row at or after a time."""
    return math.ceil((seconds - 1e-6) * fps)
