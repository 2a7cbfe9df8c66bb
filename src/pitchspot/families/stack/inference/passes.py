"""Stack models over a stretch of video: who sees which frame, and the mean of their curves."""

import sys
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence

import numpy as np

from pitchspot.families.stack.inference.backend import Backend
from pitchspot.families.stack.inference.curves import Curve
from pitchspot.families.stack.inference.framing import EVERY, MEMORY, Framer, Framing
from pitchspot.families.stack.inference.shots import LeftOut, Shot, Turns
from pitchspot.families.stack.inference.stream import is_needed
from pitchspot.video import Frame
from pitchspot.video.scaling import Size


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
    """Models that are shown the same pictures, at one size or as a `Framer` chooses. Each gets a curve."""

    def __init__(self, turns: Turns, framer: Framer | Size, backend: Backend, live: bool) -> None:
        self._turns, self._backend, self._live = turns, backend, live
        self.outputs = len(turns[0][0].checkpoint.config.outputs)
        self.curves = [Curve(frames) for _, frames in turns]
        self._framer = framer if isinstance(framer, Framer) else None
        self._lag = min(
            model.step for model, _ in turns
        )  # a look can still decide this many frames before it
        self._reach = reach = max(model.reach for model, _ in turns)
        before = (MEMORY + 1) * EVERY if self._framer else reach
        self.frames = range(
            min(own.start for _, own in turns) - before, max(own.stop for _, own in turns) + reach
        )
        self._held: deque[tuple[int, Frame]] = deque()  # those that a new shot would need
        self._converted: deque[tuple[object, Size, np.ndarray]] = deque(maxlen=4)
        self._shots = [
            self._shot(Framing(framer.usual if isinstance(framer, Framer) else framer), -sys.maxsize)
        ]

    def wants(self, index: int) -> bool:
        is_look = self._framer is not None and index % EVERY == 0 and index in self.frames
        return is_look or any(is_needed(index, frames, model.reach) for model, frames in self._turns)

    def feed(self, index: int, frame: Frame) -> None:
        if self._framer:
            while self._held and self._held[0][0] < index - self._lag - self._reach:
                self._held.popleft()
            if index % EVERY == 0:
                self._reframe(
                    self._framer.look(frame, self._grey(frame, self._framer.judged)), index - self._lag
                )
            self._held.append((index, frame))
        for shot in self._shots:
            shot.feed(index, frame)
        while len(self._shots) > 1 and index >= self._shots[1].start + self._reach:
            self._shots.pop(0).finish()

    def finish(self, length: int) -> None:
        for shot in self._shots:
            shot.end_with_video(length)
            shot.finish()

    def _reframe(self, framing: Framing | None, start: int) -> None:
        if framing != self._shots[-1].framing:
            self._shots[-1].end_before(start)
            self._shots.append(self._shot(framing, start))
            for held in self._held:
                self._shots[-1].feed(*held)

    def _shot(self, framing: Framing | None, start: int) -> Shot | LeftOut:
        turns = [(model, frames[bisect_left(frames, start) :]) for model, frames in self._turns]
        if framing is None:
            return LeftOut(turns, self.curves, start, self._lag)
        return Shot(turns, self.curves, start, framing, self._backend, self._live, self._grey)

    def _grey(self, frame: Frame, size: Size) -> np.ndarray:
        """Stacks, shots and looks overlap, and each picture is converted once."""
        for source, its_size, picture in self._converted:
            if source is frame.source and its_size == size:
                return picture
        self._converted.append((frame.source, size, frame.grey(size)))
        return self._converted[-1][2]
