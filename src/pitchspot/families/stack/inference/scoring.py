"""Stack models over a stretch of video: each frame goes to the streams that want it, and rows come out."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pitchspot.families.stack.inference.backend import Backend
from pitchspot.families.stack.inference.curves import SPARSE, Curve, frames_to_score, mean_rows
from pitchspot.families.stack.inference.framing import EVERY, LEAD, Framer, Framing
from pitchspot.families.stack.inference.parts import Part
from pitchspot.families.stack.inference.sights import Sights, head_maps
from pitchspot.families.stack.inference.stream import StackStream, is_needed
from pitchspot.inference.scorer import Ran, Request
from pitchspot.video import Frame, fit_size
from pitchspot.video.scaling import Size


class StackScoring:
    """A `Scoring`. Each part has one curve, and a new stream to fill it whenever its framing changes."""

    needs_stacks = True

    def __init__(self, parts: Sequence[Part], backend: Backend, request: Request, ran: Ran) -> None:
        self._backend, self._request, self._ran = backend, request, ran
        self._wanted = request.wanted  # the rows that have not been given
        self._curves = {part: Curve(frames_to_score(self._wanted, part.stride, part.phase)) for part in parts}
        self.is_lean = all(part.stride >= SPARSE for part in parts)
        able = [part for part in parts if part.model.checkpoint.config.heads]
        self._seeing = max(able, key=lambda part: part.stride, default=None)  # small pictures suit the heads
        self._sights = Sights(request.heads if able else (), request.aspect)
        self._framed = [part for part in parts if part.size is None]
        maps = partial(head_maps, backend, self._seeing.model.network) if self._seeing else None
        self._framer = Framer(parts[0].model.size, request.aspect, maps) if self._framed else None
        self._framing: Framing | None = None  # until the first look
        self._lag = min(part.model.step for part in parts)  # a look frames this many frames before it too
        self._reach = max(part.model.reach for part in parts)
        first = min(curve.frames.start for curve in self._curves.values())
        stop = max(curve.frames.stop for curve in self._curves.values())
        before = LEAD if self._framer else self._reach
        self.frames = range(max(first - before, 0), stop + self._reach)
        self._streams = [
            self._stream(part, first, Framing(fit_size(part.size, request.aspect)))
            for part in parts
            if part.size
        ]
        self._held: deque[tuple[int, Frame]] = deque()  # the frames that a new stream would need
        self._pictures: list[tuple[object, Size, Any]] = []  # those of the latest stack, by source and size

    def wants(self, index: int) -> bool:
        is_look = self._framer is not None and index % EVERY == 0
        return is_look or any(is_needed(index, one.frames, p.model.reach) for p, one in self._curves.items())

    def feed(self, index: int, frame: Frame) -> np.ndarray:
        for part, curve in self._curves.items() if frame.late else ():
            curve.note_shift(index, frame.late * part.model.checkpoint.config.fps)
        if self._framer:
            while self._held and self._held[0][0] < index - self._lag - self._reach:
                self._held.popleft()
            if index % EVERY == 0 and (framing := self._framer.look(index, frame)) != self._framing:
                self._reframe(framing, index - self._lag)
            self._held.append((index, frame))
        self._show(self._streams, index, frame)
        for stream in [one for one in self._streams if one.is_over(index)]:
            self._streams.remove(stream)
            stream.finish()
        return self._rows_until(min(curve.reached for curve in self._curves.values()))

    def finish(self, length: int) -> np.ndarray:
        for stream in self._streams:
            stream.end_before(length - 1 + stream.frames.step)
            stream.finish()
        return self._rows_until(length)

    def seen(self, frames: Sequence[int]) -> dict[str, np.ndarray]:
        return self._sights.take(frames)

    def _stream(self, part: Part, start: int, framing: Framing) -> StackStream:
        curve, sights = self._curves[part], self._sights if part is self._seeing else None
        frames = curve.frames[bisect_left(curve.frames, start) :]
        return StackStream(part.model, self._backend, framing, frames, curve, sights, self._request.live)

    def _reframe(self, framing: Framing, start: int) -> None:
        for stream in self._streams:
            if any(stream.curve is self._curves[part] for part in self._framed):
                stream.end_before(start)
        streams = [self._stream(part, start, framing) for part in self._framed]
        self._streams, self._framing = self._streams + streams, framing
        for held in self._held:
            self._show(streams, *held)

    def _show(self, streams: Sequence[StackStream], index: int, frame: Frame) -> None:
        self._pictures = [kept for kept in self._pictures if any(kept[0] is f.source for f in frame.stack)]
        for stream in streams:
            if stream.wants(index):
                size, top = stream.framing
                centre = self._picture(frame, size)[top:]
                stack = [(self._picture(one, size)[top:], one.strength) for one in frame.stack]
                fade = self._backend.fade
                stream.add(index, [own if share == 1 else fade(own, centre, share) for own, share in stack])
                self._ran.add((stream.model.checkpoint.path.stem, size))

    def _picture(self, frame: Frame, size: Size) -> Any:
        """Stacks overlap and models share them, so each picture is converted once."""
        for source, its_size, picture in self._pictures:
            if source is frame.source and its_size == size:
                return picture
        self._pictures.append((frame.source, size, picture := self._backend.picture(frame, size)))
        return picture

    def _rows_until(self, stop: int) -> np.ndarray:
        wanted = self._wanted[: max(stop - self._wanted.start, 0)]
        self._wanted = self._wanted[len(wanted) :]
        if not wanted:
            return np.empty((0, len(next(iter(self._curves)).model.checkpoint.config.outputs), 3), np.float32)
        rows = [curve.rows(wanted) for curve in self._curves.values()]
        return mean_rows(rows, [part.weight for part in self._curves])
