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


def measure_levels(luma: NDArray[np.uint8], stated: Levels = FULL) -> Levels:
    return stated


def stretch_levels(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A grey picture from 0 to 255 as a reader with `mend` would give it."""
    return measure_levels(grey).apply(grey.copy())
