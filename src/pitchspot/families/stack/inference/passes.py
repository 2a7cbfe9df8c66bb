"""Stack models over a stretch of video: who sees which frame, and the mean of their curves."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from pitchspot.families.stack.inference.backend import Backend, batch_size
from pitchspot.families.stack.inference.curves import Curve, read_map
from pitchspot.families.stack.inference.framing import Framing
from pitchspot.families.stack.inference.stream import Batching, Model, StackStream, is_needed
from pitchspot.inference.scorer import NotFiniteError
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

Turns = Sequence[tuple[Model, range]]  # each model, and the frames that it scores


class StackPass:
    """A `ScoringPass`: the weighted mean of every model's curve, with the strongest one's positions."""

    needs_stacks = True

    def __init__(self, parts: Sequence[tuple["SharedPictures", float]], wanted: range) -> None:
        self._parts, self._wanted = [part for part, _ in parts], wanted
        self.frames = range(
            max(min(one.frames.start for one in self._parts), 0), max(one.frames.stop for one in self._parts)
        )
        self._curves = [curve for part in self._parts for curve in part.curves]
        weights = np.array(
            [weight / len(part.curves) for part, weight in parts for _ in part.curves], np.float32
        )
        self._weights = weights[:, None, None] / weights.sum()
        self._none = np.empty((0, self._parts[0].outputs, 3), np.float32)

    def wants(self, index: int) -> bool:
        return any(part.wants(index) for part in self._parts)

    def feed(self, index: int, frame: Frame) -> np.ndarray:
        for part in self._parts:
            if part.wants(index):
                part.feed(index, frame)
        return self._rows_until(min(curve.reached for curve in self._curves))

    def finish(self, length: int) -> np.ndarray:
        for part in self._parts:
            part.finish(length)
        return self._rows_until(length)

    def _rows_until(self, stop: int) -> np.ndarray:
        wanted = self._wanted[: max(stop - self._wanted.start, 0)]
        if not wanted:
            return self._none
        self._wanted = self._wanted[len(wanted) :]
        each = np.stack([curve.rows(wanted) for curve in self._curves])
        weighted = self._weights * each[..., 0]
        rows = np.take_along_axis(each, weighted.argmax(0)[None, ..., None], 0)[0]
        rows[..., 0] = weighted.sum(0)
        return rows


class SharedPictures:
    """Models that are shown the same pictures. Each gets a curve."""

    def __init__(self, turns: Turns, sizes: Sequence[Size], backend: Backend, live: bool) -> None:
        self._turns = turns
        self.outputs = len(turns[0][0].checkpoint.config.outputs)
        self.curves = [Curve(frames) for _, frames in turns]
        self.frames = range(
            min(frames.start - model.reach for model, frames in turns),
            max(frames.stop + model.reach for model, frames in turns),
        )
        self._shot = _Shot(turns, self.curves, Framing(sizes[0]), backend, live)

    def wants(self, index: int) -> bool:
        return any(is_needed(index, frames, model.reach) for model, frames in self._turns if frames)

    def feed(self, index: int, frame: Frame) -> None:
        self._shot.feed(index, frame)

    def finish(self, length: int) -> None:
        for stream in self._shot.streams:
            stream.end_before(length - 1 + stream.frames.step)
        self._shot.finish()


class _Shot:
    """A stretch of video that keeps one framing."""

    def __init__(
        self, turns: Turns, curves: Sequence[Curve], framing: Framing, backend: Backend, live: bool
    ) -> None:
        self._models, self._curves = [model for model, _ in turns], curves
        self._framing, self._backend, device = framing, backend, backend.device
        size, ahead = (1, 0) if live else (batch_size(backend, framing.shape), device.streams)
        batching = Batching(device.workers.submit, size, ahead)
        self.streams = [StackStream(model, batching, frames) for model, frames in turns]
        self._pictures: deque[tuple[object, Any]] = deque(maxlen=4)
        self._next = [frames.start for _, frames in turns]

    def feed(self, index: int, frame: Frame) -> None:
        for number, stream in enumerate(self.streams):
            if stream.wants(index):
                self._read(number, stream.feed(index, [self._picture(one) for one in frame.stack]))

    def _picture(self, frame: Frame) -> Any:
        """Stacks overlap, and each picture is converted and uploaded once."""
        for source, picture in self._pictures:
            if source is frame.source:
                return picture
        size, top = self._framing
        self._pictures.append((frame.source, self._backend.upload(frame.grey(size)[top:])))
        return self._pictures[-1][1]

    def finish(self) -> None:
        for number, stream in enumerate(self.streams):
            self._read(number, stream.finish())

    def _read(self, number: int, maps: Sequence[np.ndarray]) -> None:
        for cells in maps:
            if not np.isfinite(cells).all():
                raise NotFiniteError(self._models[number].checkpoint, self._backend.precision == "float16")
            self._curves[number].put(self._next[number], read_map(cells, *self._framing))
            self._next[number] += self.streams[number].frames.step
