"""Scores, and cutting and joining them in time."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.crop import UNCROPPED, Crop
from pitchspot.errors import FormatError
from pitchspot.files import reading
from pitchspot.scores.storage import DAMAGE, SCORED, SKIPPED, SUFFIX, read_fields, write_fields
from pitchspot.spans import Span, merge_spans

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False)
class Scores:
    """Row `i` belongs to `start + i / rate` seconds. Only SCORED rows hold meaningful values.

    `auxiliary` holds what else is known of each row, and is never listed as events. A model's auxiliary map
    is (T, 3): a probability, x and y.
    """

    video_id: str
    classes: tuple[str, ...]
    rate: float
    probabilities: NDArray[np.float32]  # (T, K)
    positions: NDArray[np.float32] = None  # type: ignore[assignment]  # (T, K, 2): x, y in 0..1, or NaN
    state: NDArray[np.uint8] = None  # type: ignore[assignment]  # (T,); all SCORED by default
    start: float = 0.0
    cut: bool = False  # whether the video goes on after the last row
    auxiliary: dict[str, np.ndarray] = field(default_factory=dict)
    replays: Sequence[Span] = ()  # the stretches in which a broadcast shows play again; they give no events
    aspect: float = 16 / 9  # the width over the height of what the models saw
    crop: Crop = UNCROPPED  # which part of the picture that was; places are shares of the whole

    def __post_init__(self) -> None:
        self.classes, self.replays = tuple(self.classes), tuple(merge_spans(self.replays))
        self.crop = Crop(*map(float, self.crop))
        self.probabilities = np.asarray(self.probabilities, np.float32)
        shape = (len(self.probabilities), len(self.classes))
        if self.positions is None:
            self.positions = np.broadcast_to(np.float32(np.nan), (*shape, 2))
        self.positions = np.asarray(self.positions, np.float32)
        self.state = np.asarray(np.full(shape[0], SCORED) if self.state is None else self.state, np.uint8)
        found = (self.probabilities.shape, self.positions.shape, self.state.shape)
        if found != (shape, (*shape, 2), shape[:1]):
            raise ValueError(f"arrays of shapes {found} do not fit {shape[1]} classes")
        if any(values.shape[:1] != shape[:1] for values in self.auxiliary.values()):
            raise ValueError("an auxiliary array does not have one entry for each row")
        if not (0 < self.rate <= 1000 and np.isfinite(self.start) and 0 < self.aspect < np.inf):
            raise ValueError("the rate, start or aspect is out of range")
        if not (all(0 <= share <= 1 for share in self.crop) and self.crop.width * self.crop.height):
            raise ValueError("the crop is no part of the picture")

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def times(self) -> NDArray[np.float64]:
        """Each row's time, in seconds from the video's first frame."""
        return self.start + np.arange(len(self), dtype=np.float64) / self.rate

    @property
    def end(self) -> float:
        """The time that the next row would have."""
        return self.start + len(self) / self.rate

    @property
    def maps(self) -> dict[str, np.ndarray]:
        """The auxiliary arrays that are a model's maps."""
        arrays = self.auxiliary.items()
        return {name: one for name, one in arrays if one.shape[1:] == (3,) and one.dtype.kind == "f"}

    def every(self, step: int) -> NDArray[np.intp]:
        """Every n-th row, counted from the video's first frame, so that all its stretches agree on them."""
        return np.arange(-round(self.start * self.rate) % step, len(self), step)

    def between(self, start: float, end: float) -> "Scores":
        """The rows with `start <= time < end`."""
        first, stop = (
            row_at(min(max(time, self.start), self.end) - self.start, self.rate) for time in (start, end)
        )
        return replace(
            self,
            probabilities=self.probabilities[first:stop],
            positions=self.positions[first:stop],
            state=self.state[first:stop],
            start=round(self.start + first / self.rate, 9),
            cut=self.cut or stop < len(self),
            auxiliary={name: values[first:stop] for name, values in self.auxiliary.items()},
        )

    def in_crop(self) -> "Scores":
        """With places as the models saw them, as if the picture had no bars."""
        return self if self.crop == UNCROPPED else self._moved(self.crop.inward, UNCROPPED)

    def in_picture(self, crop: Crop) -> "Scores":
        """The other way, for scores that were made of `crop`."""
        return self if crop == UNCROPPED else self._moved(crop.outward, crop)

    def _moved(self, move: Callable[[np.ndarray], np.ndarray], crop: Crop) -> "Scores":
        maps = {
            name: np.column_stack([one[:, 0], move(one[:, 1:])]).astype(one.dtype)
            for name, one in self.maps.items()
        }
        return replace(self, positions=move(self.positions), auxiliary=self.auxiliary | maps, crop=crop)

    def named(self, video_id: str) -> "Scores":
        """The same scores under another video_id."""
        return replace(self, video_id=video_id)

    def without(self, names: Collection[str]) -> "Scores":
        """The same scores without these auxiliary arrays."""
        return replace(
            self, auxiliary={name: one for name, one in self.auxiliary.items() if name not in names}
        )

    def to_frame(self) -> "pd.DataFrame":
        """The probabilities, with a column for each class and time as the index. Unscored rows are NaN."""
        import pandas as pd

        known = np.where((self.state == SCORED)[:, None], self.probabilities, np.nan)
        return pd.DataFrame(known, pd.Index(self.times, name="time"), list(self.classes))

    def spans(self, state: int) -> list[tuple[float, float]]:
        """The runs of rows in a state, as [start, end) in seconds."""
        edges = np.flatnonzero(np.diff(self.state == state, prepend=False, append=False))
        return [(a, b) for a, b in (self.start + edges.reshape(-1, 2) / self.rate).tolist()]

    def save(self, path: str | Path) -> None:
        """Write an `.npz` file, atomically."""
        write_fields(vars(self), path)

    @classmethod
    def load(cls, path: str | Path) -> "Scores":
        """Read what `save` wrote, in this version or an earlier one. It runs no code from the file."""
        with reading(path):
            try:
                scores = cls(**read_fields(path))
            except DAMAGE as error:
                raise FormatError(f"{path}: not a file of pitchspot scores, or damaged") from error
        if not np.isfinite(scores.probabilities[scores.state == SCORED]).all():
            raise FormatError(f"{path}: holds probabilities that are not numbers")
        return scores

    def save_in(self, folder: str | Path) -> None:
        """Save as `folder/<video_id>.npz`, where the commands look for it."""
        self.save(Path(folder) / f"{self.video_id}{SUFFIX}")


def row_at(seconds: float, rate: float) -> int:
    """The first row at or after a time, on a grid that starts at 0."""
    return math.ceil((seconds - 1e-6) * rate)


def join(parts: Sequence[Scores]) -> Scores:
    """Segments of one video, on one grid, as one Scores. Later ones prevail; time between them is skipped."""
    given, parts = parts, [part for part in parts if len(part)] or parts[:1]
    first, last = min(parts, key=lambda part: part.start), max(parts, key=lambda part: part.end)
    if any((part.rate, part.classes) != (first.rate, first.classes) for part in parts):
        raise ValueError("segments differ in rate or classes")
    length = round((last.end - first.start) * first.rate)
    probabilities = np.zeros((length, len(first.classes)), np.float32)
    positions = np.full((*probabilities.shape, 2), np.nan, np.float32)
    state = np.full(length, SKIPPED, np.uint8)
    shared = [name for name in first.auxiliary if all(name in part.auxiliary for part in parts)]
    auxiliary = {
        name: np.zeros_like(first.auxiliary[name], shape=(length, *first.auxiliary[name].shape[1:]))
        for name in shared
    }
    for part in parts:
        rows = np.flatnonzero(part.state != SKIPPED)
        to = rows + round((part.start - first.start) * first.rate)
        probabilities[to], positions[to] = part.probabilities[rows], part.positions[rows]
        state[to] = part.state[rows]
        for name, values in auxiliary.items():
            values[to] = part.auxiliary[name][rows]
    replays = [span for part in given for span in part.replays]
    cut = all(part.cut for part in given if abs(part.end - last.end) < 0.5 / first.rate)
    arrays: dict[str, Any] = {"probabilities": probabilities, "positions": positions, "state": state}
    return replace(first, **arrays, cut=cut, auxiliary=auxiliary, replays=replays)
