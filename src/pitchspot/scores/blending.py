"""The weighted mean of several models' scores, at any rates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import WeightsError
from pitchspot.scores.data import Scores
from pitchspot.scores.storage import SCORED, SKIPPED

_ON_ROW = 1e-4  # a time this close to a row, in rows, is that row's


def resample(scores: Scores, rate: float, start: float, length: int) -> Scores:
    """The same curves on another grid, interpolated between neighbouring scored rows and nothing wider."""
    at = (start - scores.start + np.arange(length) / rate) * scores.rate
    before, after = np.floor(at + _ON_ROW).astype(np.intp), np.ceil(at - _ON_ROW).astype(np.intp)
    beyond = np.pad(scores.state, 1, constant_values=SKIPPED)
    state = np.maximum(beyond.take(before + 1, mode="clip"), beyond.take(after + 1, mode="clip"))
    known = np.flatnonzero(state == SCORED)
    before, after, share = before[known], after[known], (at - before)[known].astype(np.float32)

    probabilities = np.zeros((length, len(scores.classes)), np.float32)
    low, high = scores.probabilities[before], scores.probabilities[after]
    probabilities[known] = low + share[:, None] * (high - low)
    positions: Any = None
    if not np.isnan(scores.positions).all():
        # A position can jump across the picture, so take the nearer row's and not a mean.
        positions = np.full((*probabilities.shape, 2), np.nan, np.float32)
        positions[known] = scores.positions[np.where(share <= 0.5, before, after)]
    arrays: dict[str, Any] = {"probabilities": probabilities, "positions": positions, "state": state}
    return replace(scores, **arrays, rate=rate, start=start, auxiliary={})


class Blender:
    """Members of one video on one grid, ready to be blended with many sets of weights.

    The grid has the highest rate among the members, unless `rate` is given.
    A class or a map that only some members have is the mean of those.
    """

    def __init__(self, members: Sequence[Scores], rate: float | None = None) -> None:
        self._given = members
        self._classes = blended_classes((f"member {n}", one.classes) for n, one in enumerate(members, 1))
        self._maps = list(dict.fromkeys(name for member in members for name in member.maps))

        rate = rate or max(member.rate for member in members)
        start = min(member.start for member in members)
        last = max(member.start + (len(member) - 1) / member.rate for member in members)
        length = max(int(np.floor((last - start) * rate + _ON_ROW)) + 1, 0)
        self._members = [self._on_grid(member, rate, start, length) for member in members]

    def blend(self, weights: Sequence[float]) -> Scores:
        """In each row, the weighted mean of the members that scored it, at the strongest one's place.

        What was read from the picture is taken from the heaviest member that has it.
        """
        if min(weights) < 0 or not 0 < sum(weights) < np.inf:
            raise WeightsError("blend weights must be 0 or more, and not all 0")
        used = [pair for pair in zip(self._members, map(np.float32, weights), strict=True) if pair[1]]
        grid = self._members[0].grid
        probabilities = np.zeros((len(self._classes) + len(self._maps), len(grid)), np.float32)
        present = np.zeros_like(probabilities)
        for member, weight in used:
            scored = weight * (member.grid.state == SCORED)
            for column, curve in zip(member.columns, member.curves, strict=True):
                probabilities[column] += weight * curve
                present[column] += scored
        np.divide(probabilities, present, out=probabilities, where=present > 0)

        states = np.array([member.grid.state for member, _ in used])
        state = np.where((states == SCORED).any(0), SCORED, states.max(0))
        positions, count = _strongest_places(used, probabilities.shape), len(self._classes)
        maps = {
            name: np.column_stack([probabilities[column], positions[column]])
            for column, name in enumerate(self._maps, count)
            if any(column in member.columns for member, _ in used)
        }
        return replace(
            grid,
            classes=self._classes,
            probabilities=probabilities[:count].T,
            positions=positions[:count].swapaxes(0, 1),
            state=state,
            auxiliary=self._readings(weights, grid) | maps,
            replays=[span for member, _ in used for span in member.grid.replays],
        )

    def _on_grid(self, scores: Scores, rate: float, start: float, length: int) -> "_Member":
        maps = scores.maps
        columns = [self._classes.index(name) for name in scores.classes]
        columns += [len(self._classes) + self._maps.index(name) for name in maps]
        if maps:
            values = np.stack(list(maps.values()), 1)
            probabilities = np.concatenate([scores.probabilities, values[..., 0]], 1)
            positions = np.concatenate([scores.positions, values[..., 1:]], 1)
            scores = replace(
                scores, classes=(*scores.classes, *maps), probabilities=probabilities, positions=positions
            )
        grid = resample(scores, rate, start, length)
        places = None if np.isnan(grid.positions).all() else grid.positions.swapaxes(0, 1)
        return _Member(grid, columns, np.ascontiguousarray(grid.probabilities.T), places)

    def _readings(self, weights: Sequence[float], grid: Scores) -> dict[str, np.ndarray]:
        readings: dict[str, np.ndarray] = {}
        for number in np.argsort(weights, kind="stable"):
            one = self._given[number]
            if weights[number] and (one.rate, one.start, len(one)) == (grid.rate, grid.start, len(grid)):
                readings |= one.auxiliary
        return readings


class _Member(NamedTuple):
    """One member's classes and maps on the blend's grid. `columns` are their places among the blend's."""

    grid: Scores
    columns: list[int]
    curves: NDArray[np.float32]  # (K, T)
    places: NDArray[np.float32] | None  # (K, T, 2)


def _strongest_places(used: Sequence[tuple[_Member, np.float32]], shape: tuple[int, ...]) -> np.ndarray:
    placed = [(member, member.places, weight) for member, weight in used if member.places is not None]
    if not placed:
        return np.broadcast_to(np.float32(np.nan), (*shape, 2))
    positions, strongest = np.full((*shape, 2), np.nan, np.float32), np.full(shape, -1.0, np.float32)
    for member, places, weight in placed:
        for column, curve, place in zip(member.columns, member.curves, places, strict=True):
            better = (weight * curve > strongest[column]) & ~np.isnan(place[:, 0])
            np.copyto(strongest[column], weight * curve, where=better)
            np.copyto(positions[column], place, where=better[:, None])
    return positions


def blend(members: Sequence[Scores], weights: Sequence[float] | None = None) -> Scores:
    """The weighted mean of several models' scores for one video; equal weights by default."""
    return Blender(members).blend([1.0] * len(members) if weights is None else weights)


def blended_classes(members: Iterable[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    """The classes of a blend, from each member's name and classes. Members must have one in common."""
    (first, ours), *others = members
    for name, theirs in others:
        if not set(theirs) & set(ours):
            lists = ", ".join(theirs), ", ".join(ours)
            raise WeightsError(f"cannot blend: {name} has classes {lists[0]}, but {first} has {lists[1]}")
    return tuple(dict.fromkeys([*ours, *(one for _, theirs in others for one in theirs)]))
