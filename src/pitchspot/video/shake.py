"""Steadying a hand-held camera, by moving a stack's outer pictures onto its centre."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from pitchspot.video.frame import Frame
from pitchspot.video.source import OUTLINE, Source

# Shifts are shares of the picture's width and height.
_JERK = 0.002  # the usual change of shift from one picture to the next, above which a camera shakes
_FEWEST = 5  # pictures; one or two jerks may be a cut
_FURTHEST = 0.08
_SURE = 0.1  # the least share of the correlation in its peak; a cut gives less


def shows_shake(frames: Sequence[Frame]) -> bool:
    """Whether consecutive pictures move unevenly. A pan, however fast, does not."""
    sources = [frame.source for frame in frames if frame.source]
    if len(sources) < _FEWEST:
        return False
    jerks = np.diff([_shift(*pair) for pair in pairwise(sources)], axis=0)
    return bool(np.median(np.hypot(*jerks.T)) > _JERK)


def steadied(neighbour: Frame, centre: Frame) -> Frame:
    """The neighbour, with its grey picture's background where the centre's is."""
    if neighbour.source is centre.source or not (neighbour.source and centre.source):
        return neighbour
    return replace(neighbour, source=neighbour.source.shifted(_shift(centre.source, neighbour.source)))


def _shift(start: Source, end: Source) -> tuple[float, float]:
    (across, down), peak = cv2.phaseCorrelate(start.outline(), end.outline())
    shift = across / OUTLINE[0], down / OUTLINE[1]
    return shift if peak >= _SURE and np.hypot(*shift) <= _FURTHEST else (0.0, 0.0)
