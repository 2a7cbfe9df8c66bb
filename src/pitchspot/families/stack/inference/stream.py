"""One stack model streaming over pictures of one size, with every stage computed once and then reused."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from pitchspot.families.stack.config import STACKS, WORK
from pitchspot.families.stack.inference.backend import Backend, Network, Taps, Triple, batch_size
from pitchspot.families.stack.inference.curves import Curve, read_map
from pitchspot.families.stack.inference.framing import Framing
from pitchspot.families.stack.inference.sights import Sights
from pitchspot.inference.scorer import NotFiniteError
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.video.scaling import Size


class Model(NamedTuple):
    checkpoint: Checkpoint
    load: Callable[[Checkpoint], Network]  # which remembers what it has loaded

    @property
    def network(self) -> Network:
        return self.load(self.checkpoint)

    @property
    def size(self) -> Size:
        return self.checkpoint.config.width, self.checkpoint.config.height

    @property
    def work(self) -> int:
        return WORK[self.checkpoint.config.architecture]

    @property
    def step(self) -> int:
        return self.checkpoint.config.step

    @property
    def reach(self) -> int:
        """How far the centres of a prediction's stacks lie on each side of it."""
        return STACKS // 2 * self.step


class _Arriving(NamedTuple):
    head: str | None  # None for the events' own
    frames: Sequence[int]
    maps: Callable[[], np.ndarray]


class Neighbours:
    """Turns a sequence into its triples of items `gap` apart."""

    def __init__(self, gap: int) -> None:
        self._gap = gap
        self._recent: deque[Any] = deque(maxlen=2 * gap + 1)

    def extend(self, items: Iterable[Any]) -> list[Triple]:
        triples: list[Triple] = []
        for item in items:
            self._recent.append(item)
            if len(self._recent) == self._recent.maxlen:
                triples.append((self._recent[0], self._recent[self._gap], item))
        return triples


def is_needed(index: int, frames: range, reach: int) -> bool:
    """Whether a frame is the centre of a stack that predicts one of `frames`, or stands in for one."""
    centres = range(frames.start - reach, frames.stop + reach, frames.step) if frames else frames
    return index in centres or (index == 0 and centres.start < 0 and bool(centres))


class StackStream:
    """Puts the model's reading of each of `frames` on a curve. Their stride must divide the model's step.

    With `sights`, its players head and pitch head fill those from the same features.
    It is given the stacks that it wants. Stills of the first and last pictures stand in beyond the video.
    """

    def __init__(
        self,
        model: Model,
        backend: Backend,
        framing: Framing,
        frames: range,
        curve: Curve,
        sights: Sights | None,
        live: bool,
    ) -> None:
        self.model, self.framing, self.frames, self.curve = model, framing, frames, curve
        self._backend, self._sights = backend, sights
        # How many stacks the backbone takes at a time, and how many batches it runs ahead of their results.
        self._batch, self._ahead = (
            (1, 0) if live else (batch_size(backend, framing.shape), backend.device.streams)
        )
        self._newest: Any = None  # picture
        self._centre = frames.start - model.reach  # of the next stack
        self._unheaded = frames.start  # the frame whose maps are started next
        self._stacks: list[Triple] = []
        self._centres: list[range] = []  # of each; stills are all alike, and share their features
        self._running: deque[tuple[Future[Any], list[range]]] = deque()
        self._to_mix, self._to_head = (Neighbours(model.step // frames.step) for _ in range(2))
        self._arriving: deque[list[_Arriving]] = deque()  # by batch

    def wants(self, index: int) -> bool:
        return is_needed(index, self.frames, self.model.reach)

    def is_over(self, index: int) -> bool:
        """Whether it wants no frame after this one."""
        return not self.frames or index >= self.frames[-1] + self.model.reach

    def end_before(self, stop: int) -> None:
        self.frames = range(self.frames.start, min(self.frames.stop, stop), self.frames.step)

    def add(self, index: int, stack: Triple) -> None:
        self._queue_stills(stack[1], index)
        if index == self._centre:
            self._queue(stack, 1)
        self._newest = stack[2]
        self._collect(self._ahead, 0 if self._backend.device.is_cpu else min(self._ahead, self._batch - 1, 1))

    def finish(self) -> None:
        if self._newest is not None and self.frames:
            self._queue_stills(self._newest, self.frames.stop + self.model.reach)
        self._submit()
        self._collect(0, 0)

    def _queue_stills(self, picture: Any, stop: int) -> None:
        if count := len(range(self._centre, stop, self.frames.step)):
            self._queue([picture] * 3, count)

    def _queue(self, stack: Triple, copies: int) -> None:
        self._stacks.append(stack)
        self._centres.append(range(self._centre, self._centre + copies * self.frames.step, self.frames.step))
        self._centre = self._centres[-1].stop
        if len(self._stacks) == self._batch:
            self._submit()

    def _submit(self) -> None:
        if self._stacks:
            future = self._backend.workers.submit(self.model.network.features, self._stacks)
            self._running.append((future, self._centres))
            self._stacks, self._centres = [], []

    def _collect(self, leave_running: int, leave_arriving: int) -> None:
        """Wait only for old work, so that the device always has newer work to go on with."""
        while len(self._running) > leave_running:
            future, centres = self._running.popleft()
            taps = {
                frame: own for own, frames in zip(future.result(), centres, strict=True) for frame in frames
            }
            self._arriving.append(self._start_heads(taps))
        while len(self._arriving) > leave_arriving:
            for head, frames, arrive in self._arriving.popleft():
                for frame, maps in zip(frames, arrive(), strict=True):
                    self._read(head, frame, maps)

    def _start_heads(self, taps: dict[int, Taps]) -> list[_Arriving]:
        """From the backbone's outputs for the next stacks, by their centres."""
        network, step, started = self.model.network, self.frames.step, []
        to_mix = self._to_mix.extend(own[-1] for own in taps.values())
        if to_mix and (triples := self._to_head.extend(network.mix(to_mix))):
            frames = range(self._unheaded, self._unheaded + len(triples) * step, step)
            started.append(_Arriving(None, frames, network.head(triples)))
            self._unheaded = frames.stop
        if self._sights:
            for head, due in self._sights.due([frame for frame in taps if frame in self.frames]).items():
                started.append(_Arriving(head, due, network.see(head, [taps[frame] for frame in due])))
        return started

    def _read(self, head: str | None, frame: int, maps: np.ndarray) -> None:
        checkpoint = self.model.checkpoint
        if not np.isfinite(maps).all():
            raise NotFiniteError(checkpoint, self._backend.precision == "float16")
        if head is None:
            self.curve.put(frame, read_map(maps, checkpoint.config, *self.framing))
        elif self._sights and frame in self.frames:  # it may have gone to another stream since
            self._sights.put(head, frame, maps, self.framing)
