"""Seeing a match through pitchspot's own errors, without rendering it.

A few rendered minutes show what a model made of each situation. Each look of another match then borrows the
errors of a like situation, and goes on along the same stretch while that stays alike, so that errors last as
long as they really do.
"""

from typing import NamedTuple

import numpy as np

from pitchspot.possession.clues import CHEST, CURVES
from pitchspot.possession.maps import HOLDER
from pitchspot.simulation.match import NOBODY
from pitchspot.simulation.truth import Truth

ALIKE = 10  # situations, among which one is drawn
ASTRAY = 1.5  # players' heights from the ball, beyond which a map's place is taken to be on somebody else


class Errors(NamedTuple):
    """Rows in order of time, so that the next row is the next look at the same thing."""

    situations: np.ndarray
    readings: np.ndarray

    def borrow(self, situations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        own, others = situations.astype(np.float32), self.situations.astype(np.float32)
        distances = (others**2).sum(1) - 2 * own @ others.T + (own**2).sum(1)[:, None]
        picks, pick = [], -1
        for row in distances:
            pick = (pick + 1) % len(row)
            if row[pick] > 1.5 * row.min() + 0.15 or rng.random() < 0.05:
                pick = rng.choice(
                    np.argpartition(row + 0.05 * rng.random(len(row), np.float32), ALIKE)[:ALIKE]
                )
            picks.append(pick)
        return np.asarray(self.readings[picks])


def joined(errors: list[Errors]) -> Errors:
    return Errors(*map(np.concatenate, zip(*errors, strict=True)))


def map_errors(truth: Truth, curves: np.ndarray) -> Errors:
    """From the `curves_of` a rendered match's looks."""
    scale = np.array([truth.aspect, 1])
    aims, unit = _aims(truth)
    offsets = (curves[..., 1:] - aims) * scale / unit[:, None, None]
    to_people = (curves[:, :, None, 1:] - truth.people[:, None, :, :2]) * scale / truth.people[:, None, :, 2:]
    nearest = np.linalg.norm(to_people, axis=-1).argmin(-1)[..., None, None]
    readings = np.concatenate(
        [curves[..., :1], offsets, np.take_along_axis(to_people, nearest, 2)[:, :, 0]], -1
    )
    return Errors(_ball_situations(truth), readings)


def misread_maps(truth: Truth, of_maps: Errors, rng: np.random.Generator) -> np.ndarray:
    """The `curves_of` a match that was never rendered."""
    scale, (aims, unit) = np.array([truth.aspect, 1]), _aims(truth)
    borrowed = of_maps.borrow(_ball_situations(truth), rng)
    borrowed[..., [1, 3]] *= rng.choice([-1, 1])
    places = aims + borrowed[..., 1:3] * unit[:, None, None] / scale
    to_people = np.linalg.norm((places[:, :, None] - truth.people[:, None, :, :2]) * scale, axis=-1)
    somebody = np.take_along_axis(truth.people, to_people.argmin(-1)[..., None], 1)
    astray = np.linalg.norm(borrowed[..., 1:3], axis=-1, keepdims=True) > ASTRAY
    places = np.where(astray, somebody[..., :2] + borrowed[..., 3:] * somebody[..., 2:] / scale, places)
    return np.concatenate([borrowed[..., :1], places.clip(0, 1)], -1)


def _aims(truth: Truth) -> tuple[np.ndarray, np.ndarray]:
    """(looks, CURVES, 2): where each map should point; and the height of the player nearest to the ball."""
    rows = np.arange(len(truth.ball))
    to_ball = np.linalg.norm((truth.people[..., :2] - truth.ball[:, None, :2]) * (truth.aspect, 1), axis=-1)
    unit = truth.people[rows, to_ball.argmin(1), 2]
    aims = np.repeat(truth.ball[:, None, :2], len(CURVES), 1)
    holder = _holder_nearby(truth)
    chests = truth.people[rows, holder, :2] + np.outer(unit, (0, CHEST))
    aims[holder != NOBODY, CURVES.index(HOLDER)] = chests[holder != NOBODY]
    return aims, unit


def _holder_nearby(truth: Truth) -> np.ndarray:
    """The holder at this look, or else at the next or the one before."""
    holder = np.pad(truth.holder, 1, "edge")
    now, before, after = holder[1:-1], holder[:-2], holder[2:]
    return np.select([now != NOBODY, after != NOBODY], [now, after], before)


def _ball_situations(truth: Truth) -> np.ndarray:
    lags = truth.times[:, None] - truth.contact_times
    close = np.exp(-((lags / 0.2) ** 2))
    kinds = [1.5 * (close * (truth.contact_events == name)).max(1) for name in CURVES[2:]]
    around = [np.exp(-(((lags - lag) / 0.25) ** 2)).max(1) / 2 for lag in (-0.3, 0.3)]
    held = np.pad(truth.holder != NOBODY, 1, "edge")
    inside = ((truth.ball[:, :2] > 0) & (truth.ball[:, :2] < 1)).all(1)
    reach = np.linalg.norm((truth.people[..., :2] - truth.ball[:, None, :2]) * (truth.aspect, 1), axis=-1)
    crowd = np.exp(-(np.sort(reach / truth.people[..., 2], 1)[:, :2] ** 2))  # whoever may hide the ball
    motion = np.tanh(truth.ball[:, 2] / 2) / 2, np.tanh(truth.ball[:, 3] / 10) / 2
    return np.column_stack(
        [*kinds, *around, held[:-2] * 0.7, held[1:-1], held[2:] * 0.7, 3 * inside, *motion, crowd]
    )
