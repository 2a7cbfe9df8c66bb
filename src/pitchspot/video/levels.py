"""Black and white: from a file's stated range to 0 to 255, stretched if the picture is dark or flat."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray


class Levels(NamedTuple):
    """The values that become 0 and 255."""

    black: float
    white: float

    @property
    def gain(self) -> float:
        return 255 / (self.white - self.black)

    def apply(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Change `picture` in place, and return it."""
        if self != FULL:
            cv2.addWeighted(picture, self.gain, picture, 0, -self.black * self.gain, dst=picture)
        return picture


FULL = Levels(0, 255)

SAMPLE = (160, 90)
_BAR = 4  # darker pixels are not counted, since they may be black bars
# For each measure: the level below which stretching begins, where it is complete, and what it then becomes.
_BRIGHTNESS = (100, 70, 145)  # the mean of the brightest quarter; at least 110 in ordinary football
_CONTRAST = (24, 16, 40)  # the fourth-power spread, in which lines and players count; ordinarily 30 or more
_MOST_GAIN, _MOST_CONTRAST_GAIN = 6, 3
_HIGHLIGHTS = 0.03  # brightening stops when this share of the picture is white on average
_GRASS = 120


def measure_levels(luma: NDArray[np.uint8], stated: Levels = FULL) -> Levels:
    """The levels to show a picture with: `stated` itself, unless it is dark or flat.

    They depend on this picture alone, so it does not matter where reading began. They are made of means
    and ramps, with no step anywhere, so that like pictures get like levels and nothing flickers.
    """
    sample = cv2.resize(luma, SAMPLE, interpolation=cv2.INTER_NEAREST)
    counts = cv2.calcHist([sample], [0], None, [256], [0, 256]).ravel()[::-1].astype(np.float64)
    values = (np.arange(255, -1, -1) - stated.black) * stated.gain
    counts[values < _BAR] = 0
    if not counts.any():
        return stated
    shares = counts / counts.sum()
    above, sums = np.append(0, shares.cumsum()), np.append(0, (shares * values).cumsum())
    brightest = np.array([0.25, _HIGHLIGHTS])
    brightness, highlights = np.interp(brightest, above, sums) / brightest
    mean = sums[-1]

    gain = max(min(_gain(brightness, *_BRIGHTNESS), 255 / highlights, _MOST_GAIN), 1)
    spread = gain * (shares @ np.square(np.square(values - mean))) ** 0.25
    extra = min(_gain(max(spread, 1), *_CONTRAST), _MOST_CONTRAST_GAIN, _MOST_GAIN / gain)
    if gain * extra == 1:
        return stated
    new_mean = _GRASS + (gain * mean - _GRASS) / extra
    black = stated.black + (mean - new_mean / (gain * extra)) / stated.gain
    return Levels(float(black), float(black + 255 / (gain * extra * stated.gain)))


def _gain(level: float, begins: float, complete: float, target: float) -> float:
    return 1 + (target / level - 1) * min(max((begins - level) / (begins - complete), 0), 1)


def stretch_levels(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A grey picture from 0 to 255 as a reader with `mend` would give it."""
    return measure_levels(grey).apply(grey.copy())
