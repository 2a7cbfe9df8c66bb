"""The exact pass: every frame at full size, with the models taking turns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pitchspot.families.stack.inference.track import Model, Schedule, Track, covering, read_map
from pitchspot.scores import SCORED, SKIPPED, Scores, blend

Rows = tuple[np.ndarray, np.ndarray]  # probabilities (T, K) and positions (T, K, 2)


def turns(models: Sequence[Model], wanted: range) -> list[range]:
    """Each model's frames. In company it scores every second one, unless an odd step needs them all."""
    return [
        covering(wanted, 2 if len(models) > 1 and model.step % 2 == 0 else 1, phase)
        for phase, model in enumerate(models)
    ]


class DensePass:
    """Scores the `wanted` frames from pictures of `size`, numbered from `first`."""

    def __init__(
        self,
        models: Sequence[Model],
        schedule: Schedule,
        upload: Callable[[np.ndarray], Any],
        size: tuple[int, int],
        first: int,
        wanted: range,
    ) -> None:
        self._tracks = [
            Track(model, schedule, frames, first)
            for model, frames in zip(models, turns(models, wanted), strict=True)
        ]
        self._rows = [bytearray() for _ in models]
        self._classes = models[0].checkpoint.config.classes
        self._upload, self._size = upload, size
        self._fed = range(first, first)

    def feed(self, picture: np.ndarray) -> None:
        self._fed = range(self._fed.start, self._fed.stop + 1)
        uploaded = self._upload(picture)
        for track, rows in zip(self._tracks, self._rows, strict=True):
            rows += b"".join(read_map(cells, self._size).tobytes() for cells in track.feed(uploaded))

    def finish(self) -> Rows:
        for track, rows in zip(self._tracks, self._rows, strict=True):
            rows += b"".join(read_map(cells, self._size).tobytes() for cells in track.finish())
        readings = [np.frombuffer(rows, np.float32).reshape(-1, len(self._classes), 3) for rows in self._rows]
        return interpolate(readings, [track.frames for track in self._tracks], self._classes, self._fed)


def interpolate(
    readings: Sequence[np.ndarray], frames: Sequence[range], classes: tuple[str, ...], onto: range
) -> Rows:
    """Blend models' (N, K, 3) readings, each of its own `frames`, into one row for each frame of `onto`."""
    start = min(onto.start, *(own.start for own in frames))
    length = max(onto.stop, *(own[-1] + 1 for own in frames if own), start) - start
    members = []
    for reading, own in zip(readings, frames, strict=True):
        rows, state = np.zeros((length, len(classes), 3), np.float32), np.full(length, SKIPPED, np.uint8)
        at = np.arange(own.start, own.stop, own.step) - start
        rows[at], state[at] = reading, SCORED
        members.append(Scores("", classes, 1.0, rows[..., 0], rows[..., 1:], state, stride=own.step))
    blended, kept = blend(members), slice(onto.start - start, onto.stop - start)
    return blended.probabilities[kept], blended.positions[kept]
