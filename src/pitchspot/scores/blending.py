"""The weighted mean of several models' scores, at any rates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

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
    # A position can jump across the picture, so take the nearer row's and not a mean.
    positions = np.full((*probabilities.shape, 2), np.nan, np.float32)
    positions[known] = scores.positions[np.where(share <= 0.5, before, after)]
    arrays = probabilities, positions, state
    rest = start, scores.cut, {}, scores.replays, scores.aspect
    return Scores(scores.video_id, scores.classes, rate, *arrays, *rest)


class Blender:
    """Members of one video on one grid, ready to be blended with many sets of weights.

    The grid has the highest rate among the members, unless `rate` is given. `names` are for messages.
    A class that only some members have is the mean of those.
    """

    def __init__(
        self, members: Sequence[Scores], names: Sequence[str] = (), rate: float | None = None
    ) -> None:
        names = names or [f"member {number}" for number in range(1, len(members) + 1)]
        first = members[0]
        for name, member in zip(names, members, strict=True):
            if member.video_id != first.video_id:
                raise WeightsError(f"{name} scored {member.video_id}, but {names[0]} scored {first.video_id}")
        classes = blended_classes(zip(names, (member.classes for member in members), strict=True))
        rate = rate or max(member.rate for member in members)
        start = min(member.start for member in members)
        last = max(member.start + (len(member) - 1) / member.rate for member in members)
        length = max(int(np.floor((last - start) * rate + _ON_ROW)) + 1, 0)
        self.members = [resample(_in_order(member, classes), rate, start, length) for member in members]
        self._gaps = [np.flatnonzero(member.state != SCORED) for member in self.members]
        self._has = np.array([[name in member.classes for name in classes] for member in members], np.float32)

    def probabilities(self, weights: Sequence[float]) -> NDArray[np.float32]:
        """(T, K): in each row, the weighted mean of the members that scored it, or 0 if none did."""
        if min(weights) < 0 or not 0 < sum(weights) < np.inf:
            raise WeightsError("blend weights must be 0 or more, and not all 0")
        total = np.zeros_like(self.members[0].probabilities)
        present = np.zeros(total.shape[::-1], np.float32)
        for member, gaps, has, weight in zip(self.members, self._gaps, self._has, weights, strict=True):
            if weight:
                total += np.float32(weight) * member.probabilities
                without = present[:, gaps]
                present += np.float32(weight) * has[:, None]
                present[:, gaps] = without
        present[present == 0] = 1
        for curve, share in zip(total.T, present, strict=True):
            curve /= share
        return total

    def blend(self, weights: Sequence[float]) -> Scores:
        """The probabilities, each with the position given by the member that adds most to it."""
        probabilities = self.probabilities(weights)
        used = [(member, weight) for member, weight in zip(self.members, weights, strict=True) if weight]
        positions = np.full((*probabilities.shape, 2), np.nan, np.float32)
        strongest = np.full(probabilities.shape, -1.0, np.float32)
        for member, weight in used:
            part = np.float32(weight) * member.probabilities
            better = (part > strongest) & ~np.isnan(member.positions[..., 0])
            np.copyto(strongest, part, where=better)
            np.copyto(positions, member.positions, where=better[..., None])
        states = np.array([member.state for member, _ in used])
        state = np.where((states == SCORED).any(0), SCORED, states.max(0))
        return replace(self.members[0], probabilities=probabilities, positions=positions, state=state)


def blend(
    members: Sequence[Scores], weights: Sequence[float] | None = None, names: Sequence[str] = ()
) -> Scores:
    """The weighted mean of several models' scores for one video; equal weights by default."""
    return Blender(members, names).blend([1.0] * len(members) if weights is None else weights)


def blended_classes(members: Iterable[tuple[str, Sequence[str]]]) -> tuple[str, ...]:
    """The classes of a blend, from each member's name and classes. Members must have one in common."""
    (first, ours), *others = members
    for name, theirs in others:
        if not set(theirs) & set(ours):
            lists = ", ".join(theirs), ", ".join(ours)
            raise WeightsError(f"cannot blend: {name} has classes {lists[0]}, but {first} has {lists[1]}")
    return tuple(dict.fromkeys([*ours, *(one for _, theirs in others for one in theirs)]))


def _in_order(scores: Scores, classes: tuple[str, ...]) -> Scores:
    """A class that the scores lack has a probability of 0 and no position."""
    if scores.classes == classes:
        return scores
    order = [classes.index(name) for name in scores.classes]
    probabilities = np.zeros((len(scores), len(classes)), np.float32)
    positions = np.full((*probabilities.shape, 2), np.nan, np.float32)
    probabilities[:, order], positions[:, order] = scores.probabilities, scores.positions
    return replace(scores, classes=classes, probabilities=probabilities, positions=positions)
