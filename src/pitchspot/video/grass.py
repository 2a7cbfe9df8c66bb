"""Telling grass by its colour, for what must be known of a video before any model sees it."""

import numpy as np
from numpy.typing import NDArray

_PITCH = 0.05  # of the picture, bars and all


def grass_in(picture: NDArray[np.uint8]) -> NDArray[np.bool_]:
    red, green, blue = np.moveaxis(picture.astype(np.float32), -1, 0)
    return np.asarray((green > 0.97 * red) & (green > 1.2 * blue + 2))


def shows_pitch(picture: NDArray[np.uint8]) -> bool:
    step = max(len(picture) // 64, 1)
    return bool(grass_in(picture[::step, ::step]).mean() > _PITCH)
