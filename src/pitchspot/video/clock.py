"""Which picture of a recording is shown at any time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitchspot.video.recording import Chapter

LONGEST_HOLD_S = 1.0  # a longer wait for the next picture is a lost span, not a variable frame rate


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
                gaps.append(np.append(np.zeros(new.sum() - 1, bool), timeline.missing > 0))
                self.seconds = chapter.start + timeline.seconds
        self.times: NDArray[np.float64] = np.concatenate(times)  # of the pictures, ascending
        self.packets: NDArray[np.intp] = np.concatenate(packets)  # that hold them
        self._steps = np.concatenate(steps)
        waits = np.diff(self.times, append=self.times[-1])
        self._gap_follows = np.concatenate(gaps) | (waits > np.maximum(LONGEST_HOLD_S, 3 * self._steps))
        self._gap_follows[-1] = False

    def grid_length(self, fps: float) -> int:
        return max(int(np.ceil(self.seconds * fps - 0.25)), 1)

    def nearest(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        """The number of the picture shown nearest to each time, the earlier of two; -1 in a gap."""
        shown = self.times
        after = np.minimum(np.searchsorted(shown, times), len(shown) - 1)
        before = np.maximum(after - 1, 0)
        chosen = np.where(shown[after] - times < times - shown[before] - 1e-6, after, before)
        in_gap = self._gap_follows[before] & (times > shown[before]) & (times < shown[after])
        in_gap &= np.abs(shown[chosen] - times) > 0.75 * self._steps[chosen]
        return np.where(in_gap, -1, chosen)
