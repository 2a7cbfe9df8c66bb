"""What a model family provides so that one decoding pass can feed it beside others."""

from typing import NamedTuple, Protocol

import numpy as np

from pitchspot.inference.effort import Effort


class View(NamedTuple):
    """The pictures that a model wants: upright, 8-bit, (height, width) or, in colour, (height, width, 3)."""

    size: tuple[int, int]  # width, height
    colour: bool
    fps: float


class Consumer(Protocol):
    """One model's pass over one stretch of video."""

    def feed(self, picture: np.ndarray) -> None:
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
