"""One stack model streaming over consecutive pictures, with every stage computed once and then reused."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from pitchspot.errors import WeightsError
from pitchspot.families.stack.config import CELL, STACKS
from pitchspot.families.stack.inference.runtime import Network, Triple
from pitchspot.models.checkpoint import Checkpoint


class NotFiniteError(WeightsError):
    """A model's output overflowed, or is not a number."""


class Model(NamedTuple):
    checkpoint: Checkpoint
    network: Network

    @property
    def step(self) -> int:
        return self.checkpoint.config.step

    @property
    def reach(self) -> int:
        """How many frames a prediction needs on each side."""
        return STACKS // 2 * self.step + 1

    def checked(self, maps: np.ndarray) -> np.ndarray:
        if not np.isfinite(maps).all():
            raise NotFiniteError(f"{self.checkpoint.path}: the model's output is not finite")
        return maps


class Schedule(NamedTuple):
    """How backbone passes run: where, how many at a time, and how far ahead of their results."""

    submit: Callable[..., Future[Any]]
    batch: int
    ahead: int


def covering(wanted: range, stride: int, phase: int = 0) -> range:
    """The frames of one phase that `wanted` lies between, so that all of it can be interpolated."""
    return range(wanted.start - (wanted.start - phase) % stride, wanted.stop - 1 + stride, stride)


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


class Track:
    """Gives the model's map for each of `frames`, whose stride must divide the model's step.

    Pictures are numbered from `first`. The first and last stand in for any that are needed beyond them.
    """

    def __init__(self, model: Model, schedule: Schedule, frames: range, first: int) -> None:
        self.frames = frames
        self._model, self._schedule = model, schedule
        self._newest = first - 1
        self._pictures: deque[Any] = deque(maxlen=3)
        self._centre = frames.start - (model.reach - 1)  # of the next stack
        self._stacks: list[Triple] = []
        self._copies: list[int] = []  # stacks beyond the ends are all alike, and share one pass
        self._running: deque[tuple[Future[Any], list[int]]] = deque()
        self._to_mix, self._to_head = (Neighbours(model.step // frames.step) for _ in range(2))
        self._arriving: deque[Callable[[], np.ndarray]] = deque()

    def feed(self, picture: Any) -> list[np.ndarray]:
        """Take the next picture, and return the maps that have become ready."""
        self._newest += 1
        self._pictures.append(picture)
        self._stack_until(self._newest)
        return self._collect(self._schedule.ahead, 1)

    def finish(self) -> list[np.ndarray]:
        """The remaining maps. `frames` is cut to those that cover the pictures fed."""
        start, stop, stride = self.frames.start, self.frames.stop, self.frames.step
        self.frames = range(start, min(stop, self._newest + stride), stride)
        self._stack_until(self.frames.stop + self._model.reach)
        self._submit()
        return self._collect(0, 0)

    def _stack_until(self, stop: int) -> None:
        stop = min(stop, self.frames.stop + self._model.reach - 1)
        oldest = self._newest - len(self._pictures) + 1
        while self._centre < stop:
            numbers = (min(max(self._centre + offset, oldest), self._newest) for offset in (-1, 0, 1))
            stack = [self._pictures[number - oldest] for number in numbers]
            self._centre += self.frames.step
            if self._stacks and all(a is b for a, b in zip(stack, self._stacks[-1], strict=True)):
                self._copies[-1] += 1
                continue
            if len(self._stacks) == self._schedule.batch:
                self._submit()
            self._stacks.append(stack)
            self._copies.append(1)

    def _submit(self) -> None:
        if self._stacks:
            future = self._schedule.submit(self._model.network.features, self._stacks)
            self._running.append((future, self._copies))
            self._stacks, self._copies = [], []

    def _collect(self, leave_running: int, leave_arriving: int) -> list[np.ndarray]:
        """Wait only for old work, so that the device always has newer work to go on with."""
        network = self._model.network
        while len(self._running) > leave_running:
            future, copies = self._running.popleft()
            features = [x for x, count in zip(future.result(), copies, strict=True) for _ in range(count)]
            if triples := self._to_head.extend(network.mix(self._to_mix.extend(features))):
                self._arriving.append(network.head(triples))
        maps: list[np.ndarray] = []
        while len(self._arriving) > leave_arriving:
            maps.extend(self._model.checked(self._arriving.popleft()()))
        return maps


def read_map(cells: np.ndarray, size: tuple[int, int], origin: tuple[int, int] = (0, 0)) -> np.ndarray:
    """A (K + 2, h, w) map -> (K, 3): each class's probability, and its x and y from 0 to 1.

    The map may be part of the whole, from the cell `origin` of a picture of `size`.
    """
    logits = cells[:-2].reshape(len(cells) - 2, -1)
    rows, columns = np.unravel_index(logits.argmax(1), cells.shape[1:])
    places = np.stack([columns, rows], 1) + origin + 0.5 + cells[-2:, rows, columns].T
    return np.column_stack([sigmoid(logits.max(1)), np.clip(places * CELL / size, 0, 1)]).astype(np.float32)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))
