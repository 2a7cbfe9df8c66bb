"""What a stack model should say about a simulated crop, as maps of targets and of their weights."""

from collections.abc import Sequence

import numpy as np

from pitchspot.families.stack.config import CELL, STACKS
from pitchspot.possession.maps import BALL, GOAL, HOLDER
from pitchspot.simulation.crops import Crop
from pitchspot.simulation.match import HALF_LENGTH, HALF_WIDTH

# The map of the grass that is within shooting range. Shots are rare, and every cell of a scene teaches this.
RANGE, RANGE_M = "range", 24.0
LATE_S = (
    0.025  # real labels mark the first frame in which the ball has left, which is this long after contact
)
# A target is 1 within this many seconds of its contact, and then falls to 0 over RAMP_S. A pass that scores
# every fourth frame always meets the flat top, and the slopes on its two sides give the time between frames.
FLAT_S = {"challenge": 0.12}
USUAL_FLAT_S, RAMP_S = 0.065, 0.15
WEIGHTS = {"reception": 0.6, "touch": 0.25, "clearance": 0.5, BALL: 0.35, HOLDER: 0.5, RANGE: 0.12}
VELOCITY_UNIT = 100.0  # pixels a second
# Cells this far from the ball also learn where it is and how it moves. The layers across stacks join only
# the same cell of each, so this is how they see a ball that is several cells away in the next stack.
FAR_CELLS, FAR_WEIGHT = 2.6, 0.15

Targets = dict[str, np.ndarray]


def crop_targets(crop: Crop, outputs: Sequence[str]) -> Targets:
    """`stack_targets`; `events` (2, outputs, h, w): targets, weights; `places` (3, h, w): weight, x, y;
    and `chests`, the same for the chest of the player who has the ball."""
    tile = stack_targets(crop)
    tile |= blank_targets(tile, outputs)
    events, places, ball = tile["events"], tile["places"], crop.ball[len(crop.ball) // 2]
    events[1] = 1
    if GOAL in outputs:
        _mark_goals(events[:, outputs.index(GOAL)], places, crop.goals)
    if BALL in outputs:
        _mark(events[:, outputs.index(BALL)], places, ball, 1.0)
    if HOLDER in outputs and crop.chest is not None:
        _mark(events[:, outputs.index(HOLDER)], tile["chests"], ball, crop.held)
        tile["chests"][1:] += ((crop.chest - ball) / CELL)[:, None, None] * tile["chests"][0]
    if RANGE in outputs:
        events[:, outputs.index(RANGE)] = _in_range(crop.to_pitch, places.shape[1:])
    for name, lag, pixel in sorted(crop.contacts, key=lambda contact: -abs(contact[1])):
        level = min(1 - (abs(lag + LATE_S) - FLAT_S.get(name, USUAL_FLAT_S)) / RAMP_S, 1.0)
        if name in outputs and level > 0:
            _mark(events[:, outputs.index(name)], places, pixel, level)
    events[1] *= np.array([WEIGHTS.get(name, 1.0) for name in outputs], np.float32)[:, None, None]
    return tile


def unrelated_targets(crops: Sequence[Crop], outputs: Sequence[str]) -> Targets:
    """One stack from each of `crops`. They teach what a ball looks like, and nothing about events."""
    frames, ball, velocity = map(
        np.concatenate, zip(*((c.frames, c.ball, c.ball_velocity) for c in crops), strict=True)
    )
    tile = stack_targets(Crop(frames, ball, velocity))
    return tile | blank_targets(tile, outputs)


def blank_targets(tile: Targets, outputs: Sequence[str]) -> Targets:
    shapes = {"events": (2, len(outputs)), "places": (3,), "chests": (3,)}
    return {key: np.zeros((*shape, *tile["ball"].shape[-2:]), np.float32) for key, shape in shapes.items()}


def stack_targets(crop: Crop) -> Targets:
    """`stacks` (5, 3, H, W); `ball` (2, 5, h, w): targets and weights; `motion` (5, 5, h, w): a weight, the
    ball's place from the cell and its velocity."""
    cells = crop.frames.shape[1] // CELL, crop.frames.shape[2] // CELL
    ball, motion = np.zeros((2, STACKS, *cells), np.float32), np.zeros((STACKS, 5, *cells), np.float32)
    ball[1] = 1
    for stack in range(STACKS):
        _mark(ball[:, stack], motion[stack, :3], crop.ball[3 * stack + 1], 1.0, FAR_CELLS)
        motion[stack, 3:] = np.arcsinh(crop.ball_velocity[3 * stack + 1] / VELOCITY_UNIT)[:, None, None]
    return {"stacks": crop.frames.reshape(STACKS, 3, *crop.frames.shape[1:]), "ball": ball, "motion": motion}


def _in_range(to_pitch: np.ndarray | None, cells: tuple[int, ...]) -> np.ndarray:
    """Targets and weights for whether each cell shows grass within shooting range of a goal."""
    if to_pitch is None:
        return np.zeros((2, *cells))
    rows, columns = (np.indices(cells) + 0.5) * CELL
    x, y, depth = np.tensordot(to_pitch, [columns, rows, np.ones(cells)], 1)
    x, y = np.abs([x, y]) / np.maximum(depth, 1e-9)
    on_pitch = (x < HALF_LENGTH) & (y < HALF_WIDTH)
    return np.array([np.clip(0.5 + (RANGE_M - np.hypot(HALF_LENGTH - x, y)) / 12, 0, 1), on_pitch])


def _mark_goals(heat: np.ndarray, offsets: np.ndarray, goals: np.ndarray | None) -> None:
    """A goal can span many cells. Those that show a part of it are excused."""
    if goals is None:
        heat[1] = 0
        return
    rows, columns = (np.indices(heat.shape[1:]) + 0.5) * CELL
    for middle, post in goals:
        across, down = np.abs(post - middle) + CELL / 4
        heat[1, (np.abs(columns - middle[0]) < across) & (np.abs(rows - middle[1]) < down)] = 0
        _mark(heat, offsets, middle, 1.0)


def _mark(heat: np.ndarray, offsets: np.ndarray, pixel: np.ndarray, level: float, far: float = 0.0) -> None:
    """Give the cell that holds `pixel` a target of `level`, and excuse the cells that it is close to.

    `heat` is a map of targets and one of weights; `offsets` is a map of weights and the x and y to the pixel.
    Cells up to `far` away are given those too, with less weight.
    """
    rows, columns = np.indices(heat.shape[1:])
    away = np.stack([pixel[0] / CELL - columns - 0.5, pixel[1] / CELL - rows - 0.5])
    distance = np.abs(away).max(axis=0)
    if distance.min() > 0.55:  # outside the crop
        return
    heat[1, distance < 1.0] = 0
    heat[0, distance <= 0.5], heat[1, distance <= 0.5] = level, 1
    if level > 0.8:
        reached = distance < max(far, 0.9)
        offsets[0, reached] = np.where(distance[reached] < 0.9, 1, FAR_WEIGHT)
        offsets[1:, reached] = away[:, reached]
