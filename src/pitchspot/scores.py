"""Scores: a video's per-class probabilities and positions over time. Every model family ends here."""

import json
import math
import zipfile
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import FormatError, WeightsError
from pitchspot.files import atomic

if TYPE_CHECKING:
    import pandas as pd

SCORED, SKIPPED, LOST = 0, 1, 2
FORMAT_VERSION = 2  # version 1 lacks `cut` and `auxiliary`
SUFFIX = ".npz"
MAX_BYTES = 2 << 30  # unpacked; twelve hours of 17 classes at 60 rows a second take a quarter of this
_ON_ROW = 1e-4  # a time this close to a row, in rows, is that row's


@dataclass(eq=False)
class Scores:
    """Row `i` belongs to `start + i / rate` seconds. Only SCORED rows hold meaningful values.

    A model that scores every n-th row leaves the others SKIPPED and sets `stride=n`, and blending then
    fills them. Longer runs of skipped rows, and lost rows, are never filled.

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
    stride: int = 1
    cut: bool = False  # whether the video goes on after the last row
    auxiliary: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.classes = tuple(self.classes)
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
        if not (0 < self.rate <= 1000 and np.isfinite(self.start) and self.stride >= 1):
            raise ValueError("the rate, start or stride is out of range")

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
        header = {
            "format_version": FORMAT_VERSION,
            "video_id": self.video_id,
            "classes": self.classes,
            "rate": float(self.rate),
            "start": float(self.start),
            "stride": int(self.stride),
            "cut": bool(self.cut),
            "auxiliary": list(self.auxiliary),
        }
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(
                file,
                header=json.dumps(header),
                probabilities=self.probabilities,
                positions=self.positions,
                state=self.state,
                **{f"auxiliary_{n}": one for n, one in enumerate(self.auxiliary.values())},  # type: ignore[arg-type]
            )

    @classmethod
    def load(cls, path: str | Path) -> "Scores":
        """Read what `save` wrote. It runs no code from the file."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise FormatError(f"{path}: unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
            with np.load(path, allow_pickle=False) as arrays:
                header = dict(json.loads(arrays["header"].item()))
                if (version := header.pop("format_version")) not in (1, FORMAT_VERSION):
                    raise FormatError(f"{path}: scores of format version {version}; upgrade pitchspot")
                names = enumerate(header.get("auxiliary", ()))
                header["auxiliary"] = {name: arrays[f"auxiliary_{number}"] for number, name in names}
                scores = cls(**header, **{n: arrays[n] for n in ("probabilities", "positions", "state")})
        except OSError as error:
            raise FormatError(f"{path}: {error.strerror or error}") from error
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            MemoryError,
            TypeError,
            ValueError,
        ) as error:
            raise FormatError(f"{path}: not a file of pitchspot scores, or damaged") from error
        if not np.isfinite(scores.probabilities[scores.state == SCORED]).all():
            raise FormatError(f"{path}: holds probabilities that are not numbers")
        return scores

    def save_in(self, folder: str | Path) -> None:
        """Save as `folder/<video_id>.npz`, where `load_folder` finds it."""
        self.save(Path(folder) / f"{self.video_id}{SUFFIX}")


def row_at(seconds: float, rate: float) -> int:
    """The first row at or after a time, on a grid that starts at 0."""
    return math.ceil((seconds - 1e-6) * rate)


def load_folder(folder: str | Path) -> dict[str, Scores]:
    """Every saved Scores below a folder, by video_id."""
    found: dict[str, Scores] = {}
    for path in sorted(Path(folder).rglob(f"[!.]*{SUFFIX}")):
        scores = Scores.load(path)
        if found.setdefault(scores.video_id, scores) is not scores:
            raise FormatError(f"{folder}: holds two sets of scores for the video {scores.video_id}")
    if not found:
        raise FormatError(
            f"{folder}: no saved scores ({SUFFIX}) there; write them with predict --save-scores"
        )
    return found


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
        probabilities[to], positions[to], state[to] = (
            part.probabilities[rows],
            part.positions[rows],
            part.state[rows],
        )
        for name, values in auxiliary.items():
            values[to] = part.auxiliary[name][rows]
    stride = max(part.stride for part in parts)
    cut = all(part.cut for part in given if abs(part.end - last.end) < 0.5 / first.rate)
    arrays = probabilities, positions, state
    return Scores(first.video_id, first.classes, first.rate, *arrays, first.start, stride, cut, auxiliary)


def resample(scores: Scores, rate: float, start: float, length: int) -> Scores:
    """The same curves on another grid, interpolated across the stride and nothing wider."""
    at = (start - scores.start + np.arange(length) / rate) * scores.rate
    scored = np.flatnonzero(scores.state == SCORED)
    lost = np.concatenate([[0], np.cumsum(scores.state == LOST)])  # lost rows before each row
    around = np.clip([np.floor(at + _ON_ROW), np.ceil(at - _ON_ROW) + 1], 0, len(scores)).astype(np.intp)
    state = np.where(lost[around[1]] > lost[around[0]], LOST, SKIPPED).astype(np.uint8)
    probabilities = np.zeros((length, len(scores.classes)), np.float32)
    positions: Any = None
    if len(scored):
        before = scored[np.maximum(np.searchsorted(scored, at + _ON_ROW) - 1, 0)]
        after = scored[np.minimum(np.searchsorted(scored, at - _ON_ROW), len(scored) - 1)]
        known = (before - _ON_ROW <= at) & (at <= after + _ON_ROW)
        known &= (after - before <= scores.stride) & (lost[after] == lost[before])
        state[known] = SCORED
        share = ((at - before) / np.maximum(after - before, 1)).astype(np.float32)[:, None]
        low, high = scores.probabilities.take(before, 0), scores.probabilities.take(after, 0)
        probabilities = np.where(known[:, None], low + share * (high - low), np.float32(0))
        if not np.isnan(scores.positions).all():
            # A position can jump across the picture, so take the nearer row's and not a mean.
            positions = scores.positions.take(np.where(share[:, 0] <= 0.5, before, after), 0)
            positions[~known] = np.nan
    return Scores(
        scores.video_id, scores.classes, rate, probabilities, positions, state, start, cut=scores.cut
    )  # type: ignore[arg-type]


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
