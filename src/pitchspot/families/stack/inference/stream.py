"""One stack model streaming over pictures of one size, with every stage computed once and then reused."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from pitchspot.families.stack.config import STACKS
from pitchspot.families.stack.inference.backend import Network, Triple
from pitchspot.models.checkpoint import Checkpoint


class Model(NamedTuple):
    checkpoint: Checkpoint
    network: Network

    @property
    def step(self) -> int:
        return self.checkpoint.config.step

    @property
    def reach(self) -> int:
        """How far the centres of a prediction's stacks lie on each side of it."""
        return STACKS // 2 * self.step


class Batching(NamedTuple):
    """How backbone passes run: where, how many at a time, and how many batches ahead of their results."""

    submit: Callable[..., Future[Any]]
    size: int
    ahead: int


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
    """Gives the model's map for each of `frames`, whose stride must divide the model's step.

    It is fed the stacks that it wants. Stills of the first and last pictures stand in beyond the video.
    """

    def __init__(self, model: Model, batching: Batching, frames: range) -> None:
        self.frames = frames
        self._model, self._batching = model, batching
        self._newest: Any = None  # picture
        self._centre = frames.start - model.reach  # of the next stack
        self._stacks: list[Triple] = []
        self._copies: list[int] = []  # stills are all alike, and share one pass
        self._running: deque[tuple[Future[Any], list[int]]] = deque()
        self._to_mix, self._to_head = (Neighbours(model.step // frames.step) for _ in range(2))
        self._arriving: deque[Callable[[], np.ndarray]] = deque()

    def wants(self, index: int) -> bool:
        return is_needed(index, self.frames, self._model.reach)

    def end_before(self, stop: int) -> None:
        self.frames = range(self.frames.start, min(self.frames.stop, stop), self.frames.step)

    def feed(self, index: int, stack: Triple) -> list[np.ndarray]:
        """Take the next stack, and return the maps that have become ready."""
        self._add_stills(stack[1], index)
        if index == self._centre:
            self._add(stack, 1)
        self._newest = stack[2]
        return self._collect(self._batching.ahead, min(self._batching.ahead, self._batching.size - 1, 1))

    def finish(self) -> list[np.ndarray]:
        """The remaining maps."""
        if self._newest is not None and self.frames:
            self._add_stills(self._newest, self.frames.stop + self._model.reach)
        self._submit()
        return self._collect(0, 0)

    def _add_stills(self, picture: Any, stop: int) -> None:
        if count := len(range(self._centre, stop, self.frames.step)):
            self._add([picture] * 3, count)

    def _add(self, stack: Triple, copies: int) -> None:
        self._stacks.append(stack)
        self._copies.append(copies)
        self._centre += copies * self.frames.step
        if len(self._stacks) == self._batching.size:
            self._submit()

    def _submit(self) -> None:
        if self._stacks:
            future = self._batching.submit(self._model.network.features, self._stacks)
            self._running.append((future, self._copies))
            self._stacks, self._copies = [], []

    def _collect(self, leave_running: int, leave_arriving: int) -> list[np.ndarray]:
        """Wait only for old work, so that the device always has newer work to go on with."""
        network = self._model.network
        while len(self._running) > leave_running:
            future, copies = self._running.popleft()
            features = [x for x, count in zip(future.result(), copies, strict=True) for _ in range(count)]
            to_mix = self._to_mix.extend(features)
            if to_mix and (triples := self._to_head.extend(network.mix(to_mix))):
                self._arriving.append(network.head(triples))
        maps: list[np.ndarray] = []
        while len(self._arriving) > leave_arriving:
            maps.extend(self._arriving.popleft()())
        return maps
