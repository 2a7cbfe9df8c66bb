"""How much grass a picture shows, from where down, and how tall its players are."""

import math
from typing import NamedTuple

import cv2
import numpy as np

THUMBNAIL = 64, 36
GRASS_HSV = (24, 28, 25), (90, 255, 255)
LEAST_GRASS = 0.15  # of the picture, to tell where the pitch begins
SHRINK = 4  # smoothness is judged on a picture this many times smaller, which also removes noise
SMOOTH = 14  # grey levels between the darkest and brightest of nine neighbours
STANDS_OUT = 24  # grey levels between a player and the ground round them
FEWEST_FIGURES = 3
HEADROOM = 1.5  # players' heights above the pitch, for those on the far line and a ball in the air


class View(NamedTuple):
    grass: float  # its share of the picture
    horizon: float = 0.0  # the share of the height above which there is no play; 0 if in doubt
    player: float = math.nan  # the nearer players' height in pixels, if enough of them are seen


def measure_view(grey: np.ndarray, colours: np.ndarray) -> View:
    """From a grey picture of about 512x320 and its RGB `THUMBNAIL`. Only the horizon needs a green pitch."""
    colours = cv2.medianBlur(colours, 3)
    grass = cv2.inRange(cv2.cvtColor(colours, cv2.COLOR_RGB2HSV), *np.array(GRASS_HSV)) > 0
    small = cv2.resize(grey, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
    smooth = (
        cv2.morphologyEx(cv2.medianBlur(small, 3), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= SMOOTH
    )
    top = _first_pitch_row(grass, smooth)
    if len(heights := _figure_heights(grey, small, smooth, top)) < FEWEST_FIGURES:
        return View(float(grass.mean()))
    player = float(np.quantile(heights, 0.7))  # many are only a shirt or a leg
    return View(
        float(grass.mean()), max(top * SHRINK - max(HEADROOM * player, heights.max()), 0) / len(grey), player
    )


def _first_pitch_row(grass: np.ndarray, smooth: np.ndarray) -> int:
    """Of `smooth`. Even ground beyond the grass may be pitch in glare or under snow, so it counts too."""
    if grass.mean() < LEAST_GRASS:
        return 0
    grass = cv2.resize(grass.view(np.uint8), smooth.shape[::-1], interpolation=cv2.INTER_NEAREST)
    lawn = cv2.morphologyEx(grass & smooth, cv2.MORPH_OPEN, np.ones((3, 7), np.uint8))  # not a green crowd
    solid = cv2.morphologyEx(grass, cv2.MORPH_OPEN, np.ones((3, 31), np.uint8))  # bold stripes are not smooth
    top = int(np.argmax((lawn.mean(1) >= 0.1) | (solid.mean(1) >= 0.6)))
    above = smooth[:top][::-1].mean(1) >= 0.6
    # The edge of a shadow is a few rough rows.
    begins = int(above[:4].argmax()) if above[:4].any() else top
    return top if begins == top else top - begins - int(np.append(above[begins:], False).argmin())


def _figure_heights(grey: np.ndarray, small: np.ndarray, smooth: np.ndarray, top: int) -> np.ndarray:
    """In pixels. A player is an upright patch that stands out, with smooth ground on both sides."""
    ground = cv2.medianBlur(np.ascontiguousarray(small[::2, ::2]), 5)
    apart = cv2.absdiff(grey, cv2.resize(ground, grey.shape[::-1]))[top * SHRINK :] > STANDS_OUT
    figures = cv2.morphologyEx(apart.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 1), np.uint8))  # not lines
    figures = cv2.morphologyEx(figures, cv2.MORPH_CLOSE, np.ones((5, 1), np.uint8))  # shirt and shorts
    left, upper, width, height, area = cv2.connectedComponentsWithStats(figures)[2][1:].T
    upright = (height >= 1.3 * width) & (height <= 6 * width) & (width >= 2) & (area >= 0.3 * width * height)
    row = np.minimum(top + (upper + height // 2) // SHRINK, len(smooth) - 1)
    sides = np.clip([left // SHRINK - 3, (left + width) // SHRINK + 3], 0, smooth.shape[1] - 1)
    return height[upright & (height >= 6) & smooth[row, sides].all(0)]
