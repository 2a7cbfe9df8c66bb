"""Noticing a camera that was mounted upside down or on its side."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video.grass import grass_in
from pitchspot.video.scaling import scale

_SIDE = 32
_BAND = 3  # rows; the stands often fill no more than the top tenth
_BAR = 8  # rows and columns with nothing brighter are black bars
_MOSTLY_GRASS, _NO_GRASS = 0.75, 0.15
_FIGURES_AT = 640  # pixels along the picture's longer side
_FEWEST_FIGURES = 10
_STANDING, _NEARER = 0.4, 0.1  # the agreement, from -1 to 1, from which each sign counts


class Turn(NamedTuple):
    degrees: int = 0  # clockwise, to set the picture upright
    sure: bool = True


def needed_turn(pictures: Sequence[NDArray[np.uint8]]) -> Turn:
    """Grass along the top or a side suggests a turn. It may be trees, so the players decide."""
    turns = [turn_by_grass(picture) for picture in pictures]
    best = max((0, 90, 180, 270), key=turns.count)
    if not best or 3 * turns.count(best) < len(turns):
        return Turn()
    figures = [_figures(np.rot90(picture, -best // 90)) for picture in pictures]
    if sum(map(len, figures)) < _FEWEST_FIGURES:
        return Turn(best, sure=False)
    widths, heights, _ = np.concatenate(figures).T
    sign = (
        _lower_are_taller(figures) / _NEARER if best == 180 else np.sign(heights - widths).mean() / _STANDING
    )
    return Turn() if sign <= -1 else Turn(best, sure=sign >= 1)


def turn_by_grass(picture: NDArray[np.uint8]) -> int | None:
    """None unless grass lines one edge of an RGB picture and not the opposite one."""
    picture = scale(picture, (_SIDE, _SIDE))
    lit = picture.max(axis=2) > _BAR
    if not lit.any():
        return None
    grass = grass_in(picture[lit.any(axis=1)][:, lit.any(axis=0)])
    # The share of grass along the edge that each turn would bring to the bottom.
    shares = [float(np.rot90(grass, -turn)[-_BAND:].mean()) for turn in range(4)]
    best = max(range(4), key=lambda turn: shares[turn] - shares[turn - 2])
    return 90 * best if shares[best] > _MOSTLY_GRASS and shares[best - 2] < _NO_GRASS else None


def _figures(picture: NDArray[np.uint8]) -> NDArray[np.int32]:
    """(N, 3): the width, height and lowest row of each solid, oblong patch in the grass."""
    width, height = (max(side * _FIGURES_AT // max(picture.shape), 1) for side in picture.shape[1::-1])
    other: np.ndarray = (~grass_in(scale(np.ascontiguousarray(picture), (width, height)))).view(np.uint8)
    other = cv2.morphologyEx(other, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))  # not lines
    other = cv2.morphologyEx(other, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))  # shirt and shorts
    left, top, across, down, area = cv2.connectedComponentsWithStats(other)[2][1:].T
    short, long = np.sort([across, down], 0)
    inside = (left > 0) & (top > 0) & (left + across < width) & (top + down < height)
    shaped = (
        (long >= 1.4 * short)
        & (long <= 4 * short)
        & (long < 100)
        & (area >= np.maximum(16, 0.35 * short * long))
    )
    return np.column_stack([across, down, top + down])[inside & shaped]


def _lower_are_taller(figures: Sequence[NDArray[np.int32]]) -> float:
    """From -1 to 1, over the pairs in each picture that stand well apart. Nearer players are lower."""
    votes = []
    for one in figures:
        _, taller, lower = (values[:, None] - values for values in one[one[:, 1] > one[:, 0]].T)
        votes += np.sign(taller[lower > _FIGURES_AT / 20]).tolist()
    return float(np.mean(votes)) if len(votes) >= _FEWEST_FIGURES else 0.0
