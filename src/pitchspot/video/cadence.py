"""Three different pictures around a moment, at any frame rate.

A model finds motion by comparing a picture with its neighbours on a 25 fps grid. In slower video, or where
a faster file repeats pictures, a neighbour on that grid is often the same picture, and nothing seems to move.
A *lean* stack may take pictures that are a frame off, so that spare ones need not be decoded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video.clock import Clock
from pitchspot.video.frame import Frame

PROBE_PICTURES = 9  # 25 fps inside 30 repeats every sixth
_LONGEST_REPEAT_S = 0.11
_FURTHEST_S = 0.5  # beyond this there is no neighbour
# The largest change in a sketch: compression alters a repeat by up to 12, and a running player by 30 or more.
_STILL = 16
_JUMP = 3  # slow movement grows a step at a time, but the end of a repeat is a jump
# In frames, with a little slack: how far a lean stack's centre may move, and its neighbours be from it.
_LEAN_SHIFT, _LEAN_GAP = 1.08, 2.13
_MOST_SHIFTS = 5  # pictures
_SPARE_COST = 10  # of decoding a spare picture, where being a frame off costs 1

Stack = tuple[Frame, Frame, Frame]


class _Side(NamedTuple):
    numbers: list[int]  # the pictures that may be a centre's neighbour, best first; else the centre itself
    strength: float


class StackPlan:
    """The pictures that the stacks around `centres` may need, and then the choice among them.

    Pictures are numbered as the clock has them, and a centre of -1 has none. A neighbour is the picture
    nearest to `spacing` away, but never the centre. If the video `repeats`, those beyond it are held ready.
    `lean` says which of the stacks may be lean.
    """

    def __init__(
        self, clock: Clock, centres: NDArray[np.intp], lean: NDArray[np.bool_], spacing: float, repeats: bool
    ) -> None:
        real, lean = centres[centres >= 0], lean[centres >= 0]
        real[lean] = _lean_centres(clock, real[lean], spacing)
        self._centres = centres.copy()
        self._centres[centres >= 0] = real
        self.lateness: list[float] = (clock.times[self._centres] - clock.times[centres]).tolist()
        earlier, later = (_candidates(clock, real, lean, way, spacing, repeats) for way in (-1, 1))
        self._sides = list(zip(earlier, later, strict=True))
        others = {number for sides in self._sides for side in sides for number in side.numbers}
        self.needed = np.array(sorted(others.union(real.tolist())), np.intp)

    def stacks(self, pictures: Iterator[Frame]) -> Iterator[Stack | None]:
        """One for each centre, from the `needed` pictures, whose `index` is their number."""
        held: dict[int, Frame] = {}
        sides, newest = iter(self._sides), -1
        # An uneven rate can make a later stack reach further back than this one.
        furthest = [back.numbers[-1] for back, _ in self._sides]
        oldest = iter(np.minimum.accumulate(furthest[::-1])[::-1].tolist())
        for centre in self._centres.tolist():
            if centre < 0:
                yield None
                continue
            (back, on), keep = next(sides), next(oldest)
            held = {number: frame for number, frame in held.items() if number >= keep}
            while newest < on.numbers[-1]:
                frame = next(pictures)
                held[newest := frame.index] = frame
            before, after = (
                replace(_neighbour(held[centre], [held[n] for n in side.numbers]), strength=side.strength)
                for side in (back, on)
            )
            yield before, held[centre], after


def shows_repeats(frames: Sequence[Frame]) -> bool:
    """Whether one of consecutive pictures repeats the one before, while others move."""
    changes = [_change(*pair) for pair in pairwise(frames) if not (pair[0].lost or pair[1].lost)]
    return any(still <= _STILL and _is_jump(still, moved) for still, moved in pairwise(changes))


def without_repeats(frames: Sequence[Frame]) -> list[Frame]:
    readable = [frame for frame in frames if not frame.lost]
    return readable[:1] + [later for earlier, later in pairwise(readable) if _change(earlier, later) > _STILL]


def _candidates(
    clock: Clock, centres: NDArray[np.intp], lean: NDArray[np.bool_], way: int, spacing: float, repeats: bool
) -> list[_Side]:
    """For each centre, its earlier side if `way` is -1, and its later one if it is 1."""
    usual = _usual(clock, centres, way, spacing)
    firsts = np.where(lean, _lean(clock, centres, usual, way, spacing), usual)
    gaps = np.maximum(np.abs(clock.times[np.array([usual, firsts])] - clock.times[centres]), spacing)
    ends = np.searchsorted(clock.times, clock.times[centres] + way * _LONGEST_REPEAT_S) - (way < 0)
    sides = []
    for first, end, share in zip(firsts.tolist(), ends.tolist(), (gaps[0] / gaps[1]).tolist(), strict=True):
        beyond = range(first + way, end if repeats else first, way)
        sides.append(_Side([first, *(n for n in beyond if share == 1 or not clock.spare[n])], share))
    return sides


def _usual(clock: Clock, centres: NDArray[np.intp], way: int, spacing: float) -> NDArray[np.intp]:
    times, last, own = clock.times, len(clock.times) - 1, clock.times[centres]
    beyond = np.clip(np.searchsorted(times, own + way * spacing) - (way < 0), 0, last)
    misses = np.abs(times[np.clip([beyond - way, beyond], 0, last)] - own - way * spacing)
    steps = way * (beyond - centres) - (misses[0] < misses[1] + 1e-3)
    first = np.clip(centres + way * np.maximum(steps, 1), 0, last)
    return np.where(np.abs(times[first] - own) > _FURTHEST_S, centres, first)


def _lean(
    clock: Clock, centres: NDArray[np.intp], usual: NDArray[np.intp], way: int, spacing: float
) -> NDArray[np.intp]:
    """The first picture from the `usual` neighbour on that is not spare, if one is near enough."""
    best = usual
    for step in reversed(range(_MOST_SHIFTS + 1)):
        other = np.clip(usual + way * step, 0, len(clock.times) - 1)
        is_near = np.abs(clock.times[other] - clock.times[centres]) <= _LEAN_GAP * spacing
        best = np.where(is_near & ~clock.spare[other], other, best)
    return best


def _lean_centres(clock: Clock, centres: NDArray[np.intp], spacing: float) -> NDArray[np.intp]:
    """Near each centre, the one whose stack has the fewest spare pictures, and then is the least off."""
    near = np.clip(centres[:, None] + np.arange(-_MOST_SHIFTS, _MOST_SHIFTS + 1), 0, len(clock.times) - 1)
    shifts = np.abs(clock.times[near] - clock.times[centres, None]) / spacing
    costs = np.where(shifts <= _LEAN_SHIFT, _SPARE_COST * clock.spare[near] + 0.9 * shifts, np.inf)
    for way in (-1, 1):
        first = _lean(clock, near, usual := _usual(clock, near, way, spacing), way, spacing)
        costs += _SPARE_COST * clock.spare[first] + np.abs(clock.times[first] - clock.times[usual]) / spacing
    return np.asarray(near[np.arange(len(near)), costs.round(3).argmin(1)])


def _neighbour(centre: Frame, candidates: Sequence[Frame]) -> Frame:
    if not (readable := [] if centre.lost else [frame for frame in candidates if not frame.lost]):
        return centre
    if len(readable) > 1 and (still := _change(centre, readable[0])) <= _STILL:
        for frame in readable[1:]:
            if _is_jump(still, moved := _change(centre, frame)):
                return frame
            still = moved
    return readable[0]


def _is_jump(still: float, moved: float) -> bool:
    return moved > max(_STILL, _JUMP * still)


def _change(one: Frame, other: Frame) -> float:
    assert one.source and other.source
    return cv2.norm(one.source.sketch(), other.source.sketch(), cv2.NORM_INF)
