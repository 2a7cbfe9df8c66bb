"""One shot: the frames for which the models' framing stays the same, or in which they see nothing."""

import sys
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pitchspot.families.stack.inference.backend import Backend, batch_size
from pitchspot.families.stack.inference.curves import Curve, read_map
from pitchspot.families.stack.inference.framing import Framing
from pitchspot.families.stack.inference.stream import Batching, Model, StackStream
from pitchspot.inference.scorer import NotFiniteError
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

Turns = Sequence[tuple[Model, range]]  # each model, and the frames that it scores
NO_PLAY = -12.0, np.nan, np.nan  # the reading of a shot that is left out: a logit, x and y


class Shot:
    """A stretch of video, from the frame `start`, that keeps one framing."""

    def __init__(
        self,
        turns: Turns,
        curves: Sequence[Curve],
        start: int,
        framing: Framing,
        backend: Backend,
        live: bool,
        grey: Callable[[Frame, Size], np.ndarray],
    ) -> None:
        self.start, self.framing = start, framing
        self._models, self._curves = [model for model, _ in turns], curves
        self._backend, self._grey, device = backend, grey, backend.device
        size, ahead = (1, 0) if live else (batch_size(backend, framing.shape), device.streams)
        batching = Batching(device.workers.submit, size, ahead)
        self.streams = [StackStream(model, batching, frames) for model, frames in turns]
        self._uploaded: deque[tuple[object, Any]] = deque(maxlen=4)
        self._next = [frames.start for _, frames in turns]

    def feed(self, index: int, frame: Frame) -> None:
        for number, stream in enumerate(self.streams):
            if stream.wants(index):
                self._read(number, stream.feed(index, [self._picture(one) for one in frame.stack]))

    def end_before(self, stop: int) -> None:
        for stream in self.streams:
            stream.end_before(stop)

    def end_with_video(self, length: int) -> None:
        for stream in self.streams:
            stream.end_before(length - 1 + stream.frames.step)

    def _picture(self, frame: Frame) -> Any:
        for source, picture in self._uploaded:
            if source is frame.source:
                return picture
        size, top = self.framing
        whole = self._backend.resize(frame, size)
        picture = self._backend.upload(self._grey(frame, size)[top:]) if whole is None else whole[top:]
        self._uploaded.append((frame.source, picture))
        return picture

    def finish(self) -> None:
        for number, stream in enumerate(self.streams):
            self._read(number, stream.finish())

    def _read(self, number: int, maps: Sequence[np.ndarray]) -> None:
        checkpoint = self._models[number].checkpoint
        for cells in maps:
            if not np.isfinite(cells).all():
                raise NotFiniteError(checkpoint, self._backend.precision == "float16")
            self._curves[number].put(self._next[number], read_map(cells, checkpoint.config, *self.framing))
            self._next[number] += self.streams[number].frames.step


class LeftOut:
    """A shot that no model sees."""

    framing = None

    def __init__(self, turns: Turns, curves: Sequence[Curve], start: int, lag: int) -> None:
        self.start, self._lag, self._curves = start, lag, curves
        self._rest = [frames for _, frames in turns]
        self._reading = np.tile(
            np.array(NO_PLAY, np.float32), (len(turns[0][0].checkpoint.config.outputs), 1)
        )

    def feed(self, index: int, frame: Frame) -> None:
        self._fill(index - self._lag)

    def end_before(self, stop: int) -> None:
        self._rest = [frames[: bisect_left(frames, stop)] for frames in self._rest]

    def end_with_video(self, length: int) -> None:
        self._rest = [frames[: bisect_left(frames, length - 1 + frames.step)] for frames in self._rest]

    def finish(self) -> None:
        self._fill(sys.maxsize)

    def _fill(self, stop: int) -> None:
        for number, (curve, frames) in enumerate(zip(self._curves, self._rest, strict=True)):
            self._rest[number] = frames[(count := bisect_left(frames, stop)) :]
            for frame in frames[:count]:
                curve.put(frame, self._reading)
