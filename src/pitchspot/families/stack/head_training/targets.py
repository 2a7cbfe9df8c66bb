"""What each head's map should hold for an example, and the loss of a map that does not."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.families.stack import heads
from pitchspot.families.stack.heads import STRIDE
from pitchspot.pitch.markings import beyond_lines, marked_points, project
from pitchspot.simulation.camera import Fisheye

# A cell holds a player or a line surely within the first of these distances, and not beyond the second.
PLAYER_PIXELS, LINE_PIXELS = (4.0, 8.0), (3.5, 6.5)
VERGE_M = 3.0  # beyond the lines, which still counts as the pitch
GRASS_SHARE = 0.2  # of the cells with no line are asked for their place at each step


def player_targets(people: np.ndarray, cells: tuple[int, int]) -> Tensor:
    """(h, w, 5): whether a player is there, that answer's weight, and the nearest one's offset and height."""
    people = np.vstack([people, (-1e3, -1e3, 1, 1)])
    offsets = people[:, :2] - _centres(cells)[:, :, None]
    reach = np.maximum(people[:, 2] / (2 * heads.USUAL_HEIGHT), 1)
    distances = np.hypot(offsets[..., 0], offsets[..., 1]) / reach
    nearest, distance = distances.argmin(2), distances.min(2)
    offset = np.take_along_axis(offsets, nearest[..., None, None], 2)[:, :, 0] / STRIDE
    there, counted = np.interp(distance, PLAYER_PIXELS, (1, 0)), people[nearest, 3]
    height = np.log(np.maximum(people[nearest, 2], 1) / heads.USUAL_HEIGHT)
    return torch.tensor(np.dstack([there * counted, np.maximum(counted, there == 0), offset, height])).half()


def pitch_targets(from_pitch: np.ndarray, lens: Fisheye | None, cells: tuple[int, int]) -> Tensor:
    """(h, w, 6): whether the pitch is there, and a line; the offset to that line; and the place in metres."""
    targets = np.zeros((*cells, 6))
    if not from_pitch.any():
        return torch.tensor(targets).half()
    centres = lens.bent(_centres(cells), undo=True) if lens else _centres(cells)
    places = np.nan_to_num(project(np.linalg.inv(from_pitch), centres), nan=-1e3).clip(-1e3, 1e3)
    targets[..., 0], targets[..., 4:] = beyond_lines(places) < VERGE_M, places
    marks = marked_points(0.08)
    pixels = project(from_pitch, marks)
    spots = (lens.bent(pixels) if lens else pixels) / STRIDE - 0.5
    seen = ((spots > -0.5) & (spots < np.subtract(cells[::-1], 0.5))).all(1)
    near = (np.floor(spots[seen, None]) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])).reshape(-1, 2)
    near = near.clip(0, np.subtract(cells[::-1], 1)).astype(int)
    offsets, marks = spots[seen].repeat(4, 0) - near, marks[seen].repeat(4, 0)
    there = np.interp(np.hypot(*offsets.T) * STRIDE, LINE_PIXELS, (1, 0))
    order = np.flatnonzero(there)[np.argsort(np.hypot(*offsets[there > 0].T))]
    best = order[np.unique(near[order] @ (1, cells[1]), return_index=True)[1]]
    targets[near[best, 1], near[best, 0], 1:] = np.column_stack([there[best], offsets[best], marks[best]])
    return torch.tensor(targets).half()


def _centres(cells: tuple[int, int]) -> np.ndarray:
    return (np.indices(cells)[::-1].transpose(1, 2, 0) + 0.5) * STRIDE


def player_loss(maps: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """Both have their channels last."""
    there = targets[..., 0]
    found, wanted = maps[there > 0], targets[there > 0]
    errors = (found[:, 1:] - wanted[:, 2:]).abs() * wanted[:, :1].sqrt()
    logits = maps[..., heads.PLAYER]
    terms = {
        "player": functional.binary_cross_entropy_with_logits(
            logits, there, targets[..., 1], reduction="sum"
        ),
        "centre": errors[:, :2].sum(),
        "height": 1.5 * errors[:, 2].sum(),
    }
    return {name: term / (there.sum() + 10) for name, term in terms.items()}


def pitch_loss(maps: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """As `player_loss`."""
    ground, line = targets[..., 0], targets[..., 1]
    asked = (line > 0) | (ground * torch.rand_like(ground) > 1 - GRASS_SHARE)
    found, wanted = maps[asked], targets[asked]
    offsets = (found[:, heads.TO_LINE] - wanted[:, 2:4]).abs() * wanted[:, 1:2]
    along = _place_loss(found[:, heads.X], wanted[:, 4], heads.ALONG)
    across = _place_loss(found[:, heads.Y], wanted[:, 5], heads.ACROSS)
    return {
        "ground": 2 * functional.binary_cross_entropy_with_logits(maps[..., heads.GROUND], ground),
        "line": 10 * functional.binary_cross_entropy_with_logits(maps[..., heads.LINE], line),
        "offset": 2 * offsets.sum() / (line.sum() + 10),
        "place": 0.7 * (along + across) / (len(found) + 10),
    }


def _place_loss(logits: Tensor, metres: Tensor, knots: np.ndarray) -> Tensor:
    """The two knots round a place share its odds."""
    between = ((metres - knots[0]) / heads.KNOT_M).clamp(0, len(knots) - 1.001)[:, None]
    odds = logits.log_softmax(1).gather(1, between.long() + torch.arange(2))
    return -torch.lerp(odds[:, :1], odds[:, 1:], between.frac()).sum()
