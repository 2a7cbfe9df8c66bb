"""What runs a stack model on a device."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from pitchspot.inference.hardware import Device
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.threads import Workers
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

MAX_BATCH = 32

Triple = Sequence[Any]  # before, centre and after, in the backend's own kind of array
Taps = Sequence[Any]  # a stack's features come last, after any earlier layers that the heads read


class Network(Protocol):
    """The three stages of a stack model, each with an output for each triple of the stage before."""

    def features(self, stacks: Sequence[Triple]) -> Sequence[Taps]:
        """This is called on one of the backend's `workers`."""

    def see(self, head: str, taps: Sequence[Taps]) -> Callable[[], np.ndarray]:
        """As `head`, for the players head or the pitch head."""

    def mix(self, triples: Sequence[Triple]) -> Sequence[Any]: ...

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        """Start the work. The result waits for it and gives `StackNet.head`'s maps, in float32."""


class Backend(Protocol):
    device: Device
    workers: Workers  # one thread for each of the device's streams
    batch_pixels: int  # the pixels that a batch should hold

    @property
    def precision(self) -> str: ...

    def load(self, checkpoint: Checkpoint) -> Network: ...

    def picture(self, frame: Frame, size: Size) -> Any:
        """`frame.grey(size)`, where the networks can read it."""

    def fade(self, picture: Any, centre: Any, strength: float) -> Any:
        """A picture with only this share of its difference from `centre`."""


def batch_size(backend: Backend, size: tuple[int, ...]) -> int:
    return min(max(backend.batch_pixels // (size[0] * size[1]), 1), MAX_BATCH)
