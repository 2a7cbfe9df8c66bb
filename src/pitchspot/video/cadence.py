"""Three different pictures around a moment, at any frame rate.

A model finds motion by comparing a picture with its neighbours on a 25 fps grid. In slower video, or where
a faster file repeats pictures, a neighbour on that grid is often the same picture, and nothing seems to move.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video.frame import Frame

PROBE_PICTURES = 9  # 25 fps inside 30 repeats every sixth
_LONGEST_REPEAT_S = 0.11
_FURTHEST_S = 0.5  # beyond this there is no neighbour
# The largest change in a sketch: compression alters a repeat by up to 12, and a running player by 30 or more.
_STILL = 16
_JUMP = 3  # slow movement grows a step at a time, but the end of a repeat is a jump

Stack = tuple[Frame, Frame, Frame]


class StackPlan:
    """The pictures that the stacks around `centres` may need, and then the choice among them.

    Pictures are numbered by their place in `times`, and a centre of -1 has none. A neighbour is the picture
    nearest to `spacing` away, but never the centre. If the video `repeats`, those beyond it are held ready.
    """

    def __init__(
        self, times: NDArray[np.float64], centres: NDArray[np.intp], spacing: float, repeats: bool
    ) -> None:
        self._centres = centres
        real = centres[centres >= 0]
        last = len(times) - 1
        later = _candidates(times, real, spacing, repeats)
        earlier = _candidates(-times[::-1], last - real, spacing, repeats)
        self._sides = [([last - n for n in back], list(on)) for back, on in zip(earlier, later, strict=True)]
        others = {number for sides in self._sides for side in sides for number in side}
        self.needed = np.array(sorted(others.union(real.tolist())), np.intp)

    def stacks(self, pictures: Iterator[Frame]) -> Iterator[Stack | None]:
        """One for each centre, from the `needed` pictures, whose `index` is their number."""
        held: dict[int, Frame] = {}
        sides, newest = iter(self._sides), -1
        # An uneven rate can make a later stack reach further back than this one.
        oldest = iter(np.minimum.accumulate([back[-1] for back, _ in self._sides][::-1])[::-1].tolist())
        for centre in self._centres.tolist():
            if centre < 0:
                yield None
                continue
            (back, on), keep = next(sides), next(oldest)
            held = {number: frame for number, frame in held.items() if number >= keep}
            while newest < on[-1]:
                frame = next(pictures)
                held[newest := frame.index] = frame
            own = held[centre]
            yield _neighbour(own, [held[n] for n in back]), own, _neighbour(own, [held[n] for n in on])


def shows_repeats(frames: Sequence[Frame]) -> bool:
    """Whether one of consecutive pictures repeats the one before, while others move."""
    changes = [_change(*pair) for pair in pairwise(frames) if not (pair[0].lost or pair[1].lost)]
    return any(still <= _STILL and _is_jump(still, moved) for still, moved in pairwise(changes))


def without_repeats(frames: Sequence[Frame]) -> list[Frame]:
    readable = [frame for frame in frames if not frame.lost]
    return readable[:1] + [later for earlier, later in pairwise(readable) if _change(earlier, later) > _STILL]


def _candidates(
    times: NDArray[np.float64], centres: NDArray[np.intp], spacing: float, repeats: bool
) -> list[range]:
    """For each centre, the later pictures that may be its neighbour, best first; else the centre itself."""
    last, own = len(times) - 1, times[centres]
    beyond = np.minimum(np.searchsorted(times, own + spacing), last)
    first = beyond - (own + spacing - times[beyond - 1] < times[beyond] - own - spacing + 1e-3)
    first = np.minimum(np.maximum(first, centres + 1), last)
    first = np.where(times[first] - own > _FURTHEST_S, centres, first)
    stop = np.searchsorted(times, own + _LONGEST_REPEAT_S) if repeats else first
    return list(map(range, first.tolist(), np.maximum(stop, first + 1).tolist()))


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
