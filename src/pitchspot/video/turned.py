"""Noticing a camera that was mounted upside down or on its side."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from pitchspot.video.grass import grass_in
from pitchspot.video.scaling import scale

WEIGHTS = Path(__file__).with_name("turned.safetensors")  # made by scripts/fit_turned.py
PATCH = 16  # pixels along a side of a figure's picture
TURNS = (0, 90, 180, 270)

_SIDE = 32
_BAND = 3  # rows; the stands often fill no more than the top tenth
_BAR = 8  # rows and columns with nothing brighter are black bars
_MOSTLY_GRASS, _NO_GRASS = 0.75, 0.15
_FIGURES_AT = 960  # pixels along the picture's longer side
_MOST_FIGURES = 40  # of each picture
_FIGURE_VOTE, _GRASS_VOTE = 3.0, 12.0  # the most that each counts, in logits
_DOUBT, _SURE = 10.0, 20.0  # a turn's lead over upright, and its lead over every other turn
_AGREEMENT = 0.4  # from 0, for votes that cancel out, to 1


class Turn(NamedTuple):
    degrees: int = 0  # clockwise, to set the picture upright
    sure: bool = True


def needed_turn(pictures: Sequence[NDArray[np.uint8]]) -> Turn:
    """Each figure on the grass votes, and so does grass along one edge, though that may be trees."""
    if not pictures:
        return Turn()
    figures, weights = np.concatenate([figures_in(picture) for picture in pictures]), _shipped_weights()
    logits = np.array([uprightness(np.rot90(figures, -turn // 90, (1, 2)), weights) for turn in TURNS])
    by_grass = [turn_by_grass(picture) for picture in pictures]
    grass_votes = [_GRASS_VOTE * by_grass.count(turn) / len(pictures) for turn in TURNS]
    votes = np.column_stack([(logits - logits.max(0)).clip(min=-_FIGURE_VOTE), grass_votes])
    best = int(votes.sum(1).argmax())
    margins = votes[best] - votes
    # One odd kit can mislead in every picture, so a lead counts only if most of the votes agree.
    leads = margins.sum(1) * (margins.sum(1) >= _AGREEMENT * np.abs(margins).sum(1))
    return Turn(TURNS[best], bool(np.delete(leads, best).min() >= _SURE)) if leads[0] >= _DOUBT else Turn()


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


def figures_in(picture: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(N, PATCH, PATCH, 2): each thing that stands on the grass, as its lightness and colour against it."""
    width, height = (max(side * _FIGURES_AT // max(picture.shape), 1) for side in picture.shape[1::-1])
    picture = scale(np.ascontiguousarray(picture), (width, height))
    other: np.ndarray = (~grass_in(picture)).view(np.uint8)
    other = cv2.morphologyEx(other, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))  # not lines
    other = cv2.morphologyEx(other, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))  # shirt and shorts
    boxes = cv2.connectedComponentsWithStats(other)[2][1:]
    figures: list[np.ndarray] = []
    for left, top, across, down, area in sorted(boxes.tolist(), key=lambda box: -box[4]):
        long = max(across, down)
        inside = 0 < left < width - across and 0 < top < height - down
        if inside and 8 <= long < 200 and area >= 0.1 * long**2 and len(figures) < _MOST_FIGURES:
            side, centre = round(1.4 * long) + 6, (left + (across - 1) / 2, top + (down - 1) / 2)
            patch = scale(cv2.getRectSubPix(picture, (side, side), centre), (PATCH, PATCH)).astype(np.float32)
            patch -= np.median(patch, (0, 1))
            figure = np.dstack([patch.mean(2), patch.std(2)])
            figures.append(figure / (figure.std((0, 1)) + 2))
    return np.array(figures, np.float32).reshape(-1, PATCH, PATCH, 2)


def uprightness(figures: Any, weights: Mapping[str, Any]) -> Any:
    """(N,): a logit for each figure. The same code is trained on PyTorch's tensors."""
    hidden = figures.reshape(-1, 2 * PATCH**2) @ weights["hidden"] + weights["bias"]
    return hidden.clip(min=0) @ weights["out"]


@cache
def _shipped_weights() -> dict[str, np.ndarray]:
    return {name: one.astype(np.float32) for name, one in safetensors.numpy.load_file(WEIGHTS).items()}
