"""What a model family provides so that one decoding pass can feed it beside others."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from pitchspot.inference.effort import Effort
from pitchspot.video.scaling import Box, Size

# Gives a grey picture at any size, or a box (left, top, width, height) of it at that size.
Deferred = Callable[[Size, Box | None], np.ndarray]


class View(NamedTuple):
    """The pictures that a model wants: upright, 8-bit, (height, width) or, in colour, (height, width, 3)."""

    size: Size
    colour: bool
    fps: float
    deferred: bool = False  # each comes as a `Deferred`, for a model that looks at only a few of its pixels


class Consumer(Protocol):
    """One model's pass over one stretch of video."""

    def feed(self, picture: Any) -> None:
        """Take the next picture on the view's grid. Others may share it, so leave it unchanged."""

    def finish(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Probabilities (T, K) for the T >= 1 pictures fed, and positions (T, K, 2) from 0 to 1 if known."""


class Member(Protocol):
    """A model, or several that share the frames between them, loaded on one device."""

    classes: tuple[str, ...]
    context_s: float  # how much video it needs before and after a segment, to score it as a whole run would

    def view(self, aspect: float, effort: Effort) -> View:
        """The pictures wanted from a video whose upright width over height is `aspect`."""

    def begin(self, first: int, wanted: range, view: View, effort: Effort) -> Consumer:
        """Start a pass whose first picture is number `first` on the view's grid, from the video's start.

        Only the rows of `wanted` are kept. The other pictures are context.
        """
