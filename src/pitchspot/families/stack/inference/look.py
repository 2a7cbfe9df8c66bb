"""The cheap pass's second look: the exact pass on a crop, at a place and moment that the glance chose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pitchspot.families.stack.config import CELL
from pitchspot.families.stack.inference.dense import Rows, interpolate, turns
from pitchspot.families.stack.inference.look_reader import CropReader
from pitchspot.families.stack.inference.runtime import Runtime
from pitchspot.families.stack.inference.track import Model, read_map
from pitchspot.inference.members import Deferred
from pitchspot.video.scaling import Size

LOOK_FRAMES = 4  # a look scores this many frames on each side of a candidate
SPILL = 0.2  # and half a step more towards a neighbouring glance that has this share of its score
SURE = 0.4  # below this, the last model is first asked about one frame, at a fifth of a look's cost
SECONDED = 0.05  # the score with which it lets the look go ahead
AGREED = 0.3, 0.9  # two scores agree if both are below the first, or both above the second


def look_reach(step: int) -> int:
    """The furthest that a look scores from its candidate."""
    return LOOK_FRAMES + step // 2


class Candidate(NamedTuple):
    frame: int
    x: float  # from 0 to 1
    y: float
    before: float  # the glance's scores at this place: a step earlier, on the frame, and a step later
    score: float
    after: float
    by_class: np.ndarray  # the highest of those three, for each class

    def frames(self, step: int) -> range:
        """Those that its look scores."""
        back, on = (
            look_reach(step) if score > SPILL * self.score else LOOK_FRAMES
            for score in (self.before, self.after)
        )
        return range(self.frame - back, self.frame + on + 1)

    def agrees(self, peaks: np.ndarray) -> bool:
        """Whether another model's scores leave no class in doubt, so the glancer need not look again."""
        low, high = AGREED
        both = np.stack([self.by_class, peaks])
        return bool(((both < low).all(0) | (both > high).all(0)).all())


class Look:
    """A crop of `pictures`, which are numbered from `first`.

    Only its middle cells are read: the others lack their surroundings.
    """

    def __init__(
        self, candidate: Candidate, pictures: Sequence[Deferred], first: int, size: Size, crop: int
    ) -> None:
        self._candidate, self._pictures, self._first, self._size = candidate, pictures, first, size
        (left, right), (x0, x1) = crop_span(candidate.x, size[0], crop)
        (top, bottom), (y0, y1) = crop_span(candidate.y, size[1], crop)
        x, y = left * CELL, top * CELL
        self._box = x, y, min(right * CELL, size[0]) - x, min(bottom * CELL, size[1]) - y
        self._middle = np.s_[:, y0 - top : y1 - top, x0 - left : x1 - left]
        self._origin = x0, y0

    def run(self, models: Sequence[Model], runtime: Runtime, wanted: range) -> Rows | None:
        """The rows of the `wanted` frames, or None if a doubtful candidate is not seconded."""
        crops = [runtime.upload(picture(self._size, self._box)) for picture in self._pictures]
        readers = [CropReader(model, crops, self._first) for model in models]
        candidate = self._candidate
        if candidate.score < SURE:
            frame = candidate.frame + (-1 if candidate.before > candidate.after else 1)
            frame = min(max(frame, self._first), self._first + len(crops) - 1)
            if self._read(readers[-1], range(frame, frame + 1))[..., 0].max() < SECONDED:
                return None
        # The verdict rests on the whole look, even at a segment's edge, so that segments join.
        frames = turns(models, candidate.frames(models[0].step))
        readings = [self._read(*one) for one in zip(readers[1:], frames[1:], strict=True)]
        if readings and all(candidate.agrees(reading[..., 0].max(0)) for reading in readings):
            del frames[0]
        else:
            readings.insert(0, self._read(readers[0], frames[0]))
        return interpolate(readings, frames, models[0].checkpoint.config.classes, wanted)

    def _read(self, reader: CropReader, frames: range) -> np.ndarray:
        maps = reader.maps(frames)
        return np.stack([read_map(cells[self._middle], self._size, self._origin) for cells in maps])


def crop_span(at: float, pixels: int, crop: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Along one side of the picture, in cells: the crop round the point `at`, and the part of it to read."""
    cells = -(-pixels // CELL)
    side = min(crop // CELL, cells)
    centre = min(int(at * pixels / CELL), cells - 1)
    start = min(max(round(at * pixels / CELL - side / 2), 0), cells - side)
    return (start, start + side), (max(centre - 1, start), min(centre + 2, start + side))
