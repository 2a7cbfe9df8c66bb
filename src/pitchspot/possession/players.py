"""Finding players in a colour picture without a network: upright shapes that differ from the ground."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

HEIGHT = 480  # rows of the whole picture that the sizes below are for
HEIGHTS = 16 * 1.25 ** np.arange(9)  # of the players looked for
GROUND_CELL, GROUND_CELLS = 8, 13  # the ground is the median of a square of this many cells
LUMA_WEIGHT = 0.5  # beside chroma; shadows and mown stripes differ in little else
FAINT, CLEAR = 9.0, 24.0  # differences from the ground at which a pixel begins to count, and counts in full
LIT, DARK = 120, 50  # the luma of ground for which those two hold, and a margin for noise in the dark
LEAST_FIT, PLAIN_FIT = 0.15, 0.45  # beyond the second, a player is no likelier for being clearer
SIZE_POWER = 0.3  # a sock or a shirt alone fits too, so the larger shape has the benefit of the doubt
CHEST = 0.14, 0.44, 0.16  # its top and bottom below the head, and half its width, in player's heights
PURE = 0.6  # a faint shirt's pixels differ from the ground by this share of what its clearer ones do
# How far a player usually is from the predicted chest, and from the ball: across and down, in his heights.
MISS, REACH = (0.19, 0.27), (0.4, 0.15)
CHEST_DOWN, BALL_DOWN = 0.1, 0.87  # from the top of his head. Predicted chests are high on real video.
ALOFT = 0.08  # the odds that the ball is not at his feet

_ROWS, _COLUMNS = 10, 4  # of a body in the template, which has a margin of ground all round
# It is the sum of two separable filters, each given across and down: the body less the ground at its sides,
# and less the ground at its ends, so that a line, which goes on, does not fit.
_BODY_AND_SIDES = np.pad(np.ones(_COLUMNS), 2, constant_values=-0.6) / _COLUMNS, np.ones(_ROWS) / _ROWS
_ENDS = np.ones(_COLUMNS) / _COLUMNS, np.pad(np.zeros(_ROWS), 2, constant_values=-0.2)
_AROUND = np.ones((3, 3), np.uint8)


class Player(NamedTuple):
    """In pixels."""

    x: float
    top: float
    height: float
    fit: float  # how much fuller the player's box is than its margin, up to 1
    claim: float  # what players are ranked by


class Scene:
    """A picture of `HEIGHT` rows, or a part of one."""

    def __init__(self, picture: NDArray[np.uint8]) -> None:
        self._picture = picture
        cells = np.ascontiguousarray(picture[::GROUND_CELL, ::GROUND_CELL])
        self._ground = cv2.medianBlur(cells, GROUND_CELLS)
        ground = cv2.resize(cv2.cvtColor(self._ground, cv2.COLOR_RGB2YCrCb), picture.shape[1::-1])
        apart = cv2.absdiff(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb), ground)
        light = cv2.add(cv2.extractChannel(ground, 0), DARK)  # every difference is smaller in shade
        self._apart = cv2.divide(
            cv2.transform(apart, np.array([[LUMA_WEIGHT, 1, 1]])), light, scale=LIT + DARK
        )
        ramp = np.interp(np.arange(256), [FAINT, CLEAR], [0, 1]).astype(np.float32)
        self._shapes = _shapes(cv2.LUT(self._apart, ramp))

    def players(self, most: int) -> list[Player]:
        """The clearest first."""
        return _apart_from_each_other(self._shapes, most)

    def players_at(self, chest: np.ndarray, ball: np.ndarray, most: int) -> list[Player]:
        """Those who could have their chest and the ball at these pixels, the likeliest first.

        One player may be listed at several heights, since a patch cannot tell one tall from two in line.
        """
        x, top, height, fit, _ = self._shapes.T

        def near(pixel: np.ndarray, down: float, spread: tuple[float, float]) -> np.ndarray:
            apart = np.column_stack([x - pixel[0], top + down * height - pixel[1]]) / np.outer(height, spread)
            return np.asarray((1 + (apart**2).sum(1) / 4) ** -2)

        placed = near(chest, CHEST_DOWN, MISS) * (near(ball, BALL_DOWN, REACH) + ALOFT)
        claim = (np.minimum(fit, PLAIN_FIT) / PLAIN_FIT) ** 2 * placed
        shapes = np.column_stack([x, top, height, fit, claim])
        return _apart_from_each_other(shapes, most, unless_taller=1.4)

    def shirt(self, player: Player) -> np.ndarray:
        """(3,): the median RGB of the chest, without the ground that shows round it."""
        top, bottom, side = (player.height * share for share in CHEST)
        chest = _between(player.top + top, player.top + bottom), _between(player.x - side, player.x + side)
        if not len(apart := np.sort(self._apart[chest], None)):
            return self.ground(player)
        cloth = np.sort(
            self._picture[chest][self._apart[chest] >= min(PURE * apart[3 * len(apart) // 4], CLEAR)], 0
        )
        return np.asarray(cloth[len(cloth) // 3 : 2 * len(cloth) // 3 + 1].mean(0))

    def ground(self, player: Player) -> np.ndarray:
        """(3,): the RGB of the ground at a player's feet."""
        row = min(int(player.top + player.height) // GROUND_CELL, len(self._ground) - 1)
        return self._ground[row, min(int(player.x) // GROUND_CELL, self._ground.shape[1] - 1)]


def _shapes(figure: np.ndarray) -> np.ndarray:
    """(N, 5), as `Player`: every place and height at which the template fits better than beside it."""
    rows, columns = figure.shape
    found = []
    for height in HEIGHTS:
        size = max(round(columns * _ROWS / height), 1), max(round(rows * _ROWS / height), 1)
        figure = cv2.resize(figure, size)
        fits = cv2.sepFilter2D(figure, -1, *_BODY_AND_SIDES) + cv2.sepFilter2D(figure, -1, *_ENDS)
        down, across = np.divmod(
            np.flatnonzero((fits > LEAST_FIT) & (fits == cv2.dilate(fits, _AROUND))), size[0]
        )
        x, top, fit = across * columns / size[0], down * rows / size[1] - height / 2, fits[down, across]
        claim = (fit - LEAST_FIT / 2) * (height / HEIGHTS[3]) ** SIZE_POWER
        found.append(np.column_stack([x, top, np.full(len(x), height), fit, claim]))
    return np.concatenate(found)


def _apart_from_each_other(shapes: np.ndarray, most: int, unless_taller: float = np.inf) -> list[Player]:
    shapes = shapes[np.argsort(-shapes[:, -1], kind="stable")]
    players: list[Player] = []
    while len(shapes) and len(players) < most:
        players.append(best := Player(*shapes[0].tolist()))
        x, top, height = shapes.T[:3]
        larger = np.maximum(height, best.height)
        below = np.abs(top + height / 2 - best.top - best.height / 2)
        other_size = larger > unless_taller * np.minimum(height, best.height)
        shapes = shapes[(np.abs(x - best.x) > 0.3 * larger) | (below > 0.55 * larger) | other_size]
    return players


def _between(start: float, end: float) -> slice:
    return slice(max(round(start), 0), max(round(end), 0))
