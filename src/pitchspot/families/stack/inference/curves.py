"""From a model's maps of some frames to a row for every frame."""

from collections.abc import Sequence

import numpy as np

from pitchspot.families.stack.config import CELL, StackConfig
from pitchspot.possession.maps import HOLDER

SPARSE = 3  # from this stride on, an event can fall between two scored frames


def read_map(cells: np.ndarray, config: StackConfig, size: tuple[int, int], top: int = 0) -> np.ndarray:
    """The maps of K outputs -> (K, 3): each output's highest logit, and its x and y from 0 to 1.

    The map may leave out the `top` pixels of a picture of `size`.
    """
    logits = cells[: len(config.outputs)].reshape(len(config.outputs), -1)
    rows, columns = np.divmod(logits.argmax(1), cells.shape[2])
    offsets = cells[-2:, rows, columns].T
    if HOLDER in config.auxiliary:
        own = config.outputs.index(HOLDER)
        offsets[own] = cells[-4:-2, rows[own], columns[own]]
    places = (np.stack([columns, rows], 1) + 0.5 + offsets) * CELL + (0, top)
    return np.column_stack([logits.max(1), np.clip(places / size, 0, 1)]).astype(np.float32)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def frames_to_score(wanted: range, stride: int, phase: int = 0) -> range:
    """The frames of one phase from which all of `wanted` can be interpolated."""
    more = stride if stride >= SPARSE else 0
    first = max(wanted.start - more, 0)
    return range(first - (first - phase) % stride, wanted.stop - 1 + stride + more, stride)


class Curve:
    """Interpolates the readings of `frames`, which arrive in any order, for the frames between them.

    Sparse readings are joined by a cubic through their logits. It rises between two high ones, so an event's
    score and time depend little on where it falls in the step. A position is the nearer reading's, since it
    can jump across the picture.
    """

    def __init__(self, frames: range) -> None:
        self.frames = frames
        self._readings: dict[int, np.ndarray] = {}  # by place in `frames`
        self._shifts: dict[int, float] = {}  # likewise
        self._oldest = self._count = 0  # those between are all there

    def put(self, frame: int, reading: np.ndarray) -> None:
        self._readings[self.frames.index(frame)] = reading
        while self._count in self._readings:
            self._count += 1

    def note_shift(self, frame: int, frames_later: float) -> None:
        """Say, before it is put, that a sparse reading is really of a moment a little off its frame."""
        if frame in self.frames:
            self._shifts[self.frames.index(frame)] = frames_later

    @property
    def reached(self) -> int:
        """The first frame whose row is not final yet."""
        stride = self.frames.step
        return self.frames.start + (self._count - 1 - (stride >= SPARSE)) * stride + 1

    def rows(self, wanted: range) -> np.ndarray:
        """(N, K, 3): probability, x and y. Earlier frames will not be asked for again."""
        stride = self.frames.step
        known = np.stack([self._readings[place] for place in range(self._oldest, self._count)])
        place, offset = np.divmod(np.arange(wanted.start, wanted.stop) - self.frames.start, stride)
        around = known[np.clip(place + np.arange(-1, 3)[:, None] - self._oldest, 0, len(known) - 1)]
        share = (offset / stride).astype(np.float32)[:, None]
        rows: np.ndarray = np.where(share[..., None] <= 0.5, around[1], around[2])
        a, b, c, d = around[..., 0]
        if stride >= SPARSE:
            shifts = np.array(
                [[self._shifts.get(n + k, 0) for n in place.tolist()] for k in (0, 1)], np.float32
            )
            share -= (shifts[0, :, None] * (1 - share) + shifts[1, :, None] * share) / stride
            rows[..., 0] = sigmoid(
                b + share / 2 * (c - a + share * (2 * a - 5 * b + 4 * c - d + share * (3 * (b - c) + d - a)))
            )
        else:
            rows[..., 0] = sigmoid(b) + share * (sigmoid(c) - sigmoid(b))
        while self._oldest < min(place[-1], self._count) - 1:
            del self._readings[self._oldest]
            self._shifts.pop(self._oldest, None)
            self._oldest += 1
        return rows


def mean_rows(rows: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """The weighted mean of several curves' rows, with the positions of the one that adds most."""
    each, shares = np.stack(rows), np.array(weights, np.float32)
    weighted = shares[:, None, None] / shares.sum() * each[..., 0]
    mean = np.take_along_axis(each, weighted.argmax(0)[None, ..., None], 0)[0]
    mean[..., 0] = weighted.sum(0)
    return mean
