"""Which picture of a recording is shown at any time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitchspot.video.losses import long_waits
from pitchspot.video.recording import Chapter


class Clock:
    """Pictures are numbered in order of time, and packets as stored, on through the chapters."""

    def __init__(self, chapters: Sequence[Chapter]) -> None:
        self.firsts = np.cumsum([0, *(len(chapter.timeline.times) for chapter in chapters)])  # and the total
        times, packets, steps, gaps = [], [], [], []
        self.seconds = 0.0
        for chapter, first in zip(chapters, self.firsts, strict=False):
            timeline = chapter.timeline
            own = chapter.start + timeline.times[timeline.shown]
            new = own > self.seconds - timeline.step / 2  # the chapter before has shown the others
            if new.any():
                times.append(own[new])
                packets.append(first + timeline.shown[new])
                steps.append(np.full(new.sum(), timeline.step))
                gaps.append(np.append(timeline.loss_follows[new][:-1], timeline.missing > 0))
                self.seconds = chapter.start + timeline.seconds
        self.times: NDArray[np.float64] = np.concatenate(times)  # of the pictures, ascending
        self.packets: NDArray[np.intp] = np.concatenate(packets)  # that hold them
        self.spare = np.concatenate([chapter.timeline.spare for chapter in chapters])[self.packets]
        self._steps = np.concatenate(steps)
        long = long_waits(self.times, self._steps)
        joins = np.cumsum([len(one) for one in times]) - 1
        self._gap_follows = np.concatenate(gaps)
        self._gap_follows[joins] |= long[joins]
        self._gap_follows[-1] = False
        self._pause_follows = long & ~self._gap_follows

    def is_paused(self, times: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether each time lies well inside a wait for which the file is not to blame."""
        before = np.maximum(np.searchsorted(self.times, times) - 1, 0)
        after = np.minimum(before + 1, len(self.times) - 1)
        apart = np.minimum(times - self.times[before], self.times[after] - times)
        return np.asarray(self._pause_follows[before] & (apart > 0.75 * self._steps[before]))

    def grid_length(self, fps: float) -> int:
        return max(int(np.ceil(self.seconds * fps - 0.25)), 1)

    def nearest(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        """The number of the picture shown nearest to each time, the earlier of two.

        A pause holds the picture before it, and a gap gives -1.
        """
        shown = self.times
        after = np.minimum(np.searchsorted(shown, times), len(shown) - 1)
        before = np.maximum(after - 1, 0)
        chosen = np.where(shown[after] - times < times - shown[before] - 1e-6, after, before)
        in_gap = self._gap_follows[before] & (times > shown[before]) & (times < shown[after])
        in_gap &= np.abs(shown[chosen] - times) > 0.75 * self._steps[chosen]
        return np.where(in_gap, -1, np.where(self.is_paused(times), before, chosen))
