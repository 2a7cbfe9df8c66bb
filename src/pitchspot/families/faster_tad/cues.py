"""Features that need no weights: how the camera moves, and where the grass is.

Every camera follows the ball, so these say much the same of an action from any side of the pitch. None of
them changes when the picture is mirrored.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video.grass import grass_in

SIZE = (320, 180)
GRASS_SIZE = (160, 90)
GAP_S = 0.16  # between the two pictures that motion is measured on
STILL = 0.01  # picture widths a second; speeds are linear below this and logarithmic above
FEWEST_POINTS = 8
GRASS_ROWS = 6

_POINTS = np.mgrid[10 : SIZE[0] : 20, 10 : SIZE[1] : 20].reshape(2, -1).T.astype(np.float32)

Pictures = NDArray[np.uint8]


def motion(pair: Pictures) -> list[float]:
    """From two grey pictures: the camera's speed, pan, tilt and zoom, and what moves besides the camera."""
    before, after = pair
    moved, status, _ = cv2.calcOpticalFlowPyrLK(before, after, _POINTS, _POINTS.copy(), winSize=(15, 15))
    tracked = np.flatnonzero(status)
    warp, agreeing = np.eye(2, 3), 0.0
    if len(tracked) >= FEWEST_POINTS:
        fitted, inliers = cv2.estimateAffine2D(
            _POINTS[tracked], moved[tracked], ransacReprojThreshold=1.0, maxIters=100
        )
        if fitted is not None and inliers.sum() >= FEWEST_POINTS:
            warp, agreeing = np.asarray(fitted, float), float(inliers.mean())
    centre = np.divide(SIZE, 2)
    pan, tilt = (warp @ (*centre, 1) - centre) / SIZE[0] / GAP_S
    zoom = (warp[0, 0] + warp[1, 1] - 2) / 4 / GAP_S  # as a speed at the picture's side
    speeds = np.arcsinh(np.array([np.hypot(pan, tilt), abs(pan), abs(tilt), tilt, zoom]) / STILL)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    steadied = cv2.warpAffine(after, warp, SIZE, before.copy(), flags, cv2.BORDER_TRANSPARENT)
    changed = cv2.absdiff(before, steadied) > 24
    return [*speeds, agreeing, *(np.log(_middle(changed, share).mean() + 1e-3) for share in (0.2, 0.5, 1))]


def grass(pictures: Pictures) -> list[float]:
    """From one RGB picture: the share of grass in each band of it, and how much stands on the grass."""
    green = grass_in(pictures[0]) * np.uint8(255)
    pitch = cv2.medianBlur(cv2.medianBlur(green, 5), 5)  # without its players and lines
    left, middle, right = cv2.resize(pitch, (3, GRASS_ROWS), interpolation=cv2.INTER_AREA).T / 255
    standing = pitch > green
    crowding = [np.log(_middle(standing, share).mean() + 1e-3) for share in (0.2, 0.5, 1)]
    return [*middle, *np.minimum(left, right), *np.maximum(left, right), *crowding]


def _middle(picture: NDArray, share: float) -> NDArray:
    top, left = (round(side * (1 - share) / 2) for side in picture.shape)
    return picture[top : picture.shape[0] - top, left : picture.shape[1] - left]


class Cue(NamedTuple):
    measure: Callable[[Pictures], list[float]]
    width: int
    size: tuple[int, int]
    offsets: tuple[float, ...]  # seconds from a tick to each picture that it is measured on
    colour: bool


CUES = {
    "motion": Cue(motion, 9, SIZE, (-GAP_S / 2, GAP_S / 2), colour=False),
    "grass": Cue(grass, 3 * GRASS_ROWS + 3, GRASS_SIZE, (0.0,), colour=True),
}
