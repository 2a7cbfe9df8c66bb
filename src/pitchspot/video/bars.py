"""Finding the black bars round a picture, which would take a model's pixels from the pitch."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.crop import UNCROPPED, Crop
from pitchspot.video.grass import shows_pitch

_BLACK = 16  # levels; a tape's or a sensor's black is not quite 0
_WRITING = 0.2  # the most of a bar that a logo or a caption may cover
_EDGE = (
    0.3  # a bar ends in a straight line, along this much of which the picture begins; a night sky does not
)
_THIN, _LEAST_AREA = 0.03, 0.15  # shares of a side and of the picture


def may_have_bars(picture: NDArray[np.uint8]) -> bool:
    """Whether one small RGB picture leaves room for doubt. A title card says nothing of what follows."""
    dark = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) <= _BLACK
    return not shows_pitch(picture) or any(np.rot90(dark, turn)[0].mean() > 0.5 for turn in range(4))


def inside_bars(pictures: Sequence[NDArray[np.uint8]]) -> Crop:
    """The part that any of these RGB pictures uses. If some show a pitch, only those count.

    With no grass to go by, as in a hall, it must lie in the middle.
    """
    with_pitch = [one for one in pictures if shows_pitch(one)]
    if not (pictures := with_pitch or pictures):
        return UNCROPPED
    brightest = np.max([cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in pictures], axis=0)
    lit = brightest > min(_BLACK, np.quantile(brightest[::4, ::4], 0.95) / 6)
    (top, height), (left, width) = _used(lit.mean(1)), _used(lit.mean(0))
    centred = max(abs(2 * left + width - 1), abs(2 * top + height - 1)) < _THIN
    is_sure = width * height >= _LEAST_AREA and (with_pitch or centred)
    return Crop(left, top, width, height) if is_sure else UNCROPPED


def _used(shares: NDArray[np.float64]) -> tuple[float, float]:
    """The start and length of the picture along one side, from how much of each line is lit."""
    if not shares.any():
        return 0.0, 1.0
    shares = shares / shares.max()
    first, last = _bar(shares) / len(shares), _bar(shares[::-1]) / len(shares)
    return (first, 1 - first - last) if first + last >= _THIN else (0.0, 1.0)


def _bar(shares: NDArray[np.float64]) -> int:
    """The lines of the bar that `shares` begins with."""
    middle = int(np.searchsorted(shares.cumsum(), shares.sum() / 2))
    for line in range(middle, 0, -1):
        is_edge = shares[line] >= _EDGE > shares[line - 1] and shares[max(line - 4, 0)] < _EDGE / 6
        if is_edge and shares[:line].mean() < _WRITING:
            return line
    return 0
