"""What a decoded frame is given to: a model family's scorers, and other readers of frames."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from pitchspot.errors import WeightsError
from pitchspot.inference.hardware import Device
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.scores import Scores
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

Ran = set[tuple[str, Size]]  # the names of models, each with a size of picture that it has been shown


class NotFiniteError(WeightsError):
    """A model's output is not a number. If it worked in `half` precision, float32 is tried next."""

    def __init__(self, checkpoint: Checkpoint, half: bool) -> None:
        super().__init__(f"{checkpoint.path}: the model's output is not finite")
        self.half = half

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return WeightsError, (str(self),)


class Request(NamedTuple):
    """What a scorer is asked for. Frames are numbered on its own grid, from the start of the video."""

    wanted: range  # the frames to score, which may run on past the video's end
    aspect: float  # of the upright picture: width over height
    effort: str
    live: bool = False  # whether rows are needed at once, even at the cost of speed
    heads: tuple[str, ...] = ()  # those that the readers need


class FrameConsumer(Protocol):
    frames: range  # those that it may need: the wanted ones, and their context
    needs_stacks: bool  # whether it reads `frame.stack`: the frame between two neighbours that differ from it

    def wants(self, index: int) -> bool:
        """Whether it needs this one of `frames`. A frame that nothing needs may never be decoded."""


class Scoring(FrameConsumer, Protocol):
    """Scores the wanted frames just as it would in the whole video.

    Rows are float32 (N, outputs, 3): a probability, and x and y from 0 to 1 or NaN. All the calls together
    give one row for each wanted frame, in order. If it has a true `is_lean`, its stacks may be a frame off.
    """

    def feed(self, index: int, frame: Frame) -> np.ndarray:
        """Take the next frame that it wants, and give the rows that have become final."""

    def finish(self, length: int) -> np.ndarray:
        """The rest of the rows, for a video of `length` frames. At least one frame has been fed."""


@runtime_checkable
class Seeing(Protocol):
    """A `Scoring` whose model may have heads for more than events, such as `players` and `pitch`."""

    def seen(self, frames: Sequence[int]) -> dict[str, np.ndarray]:
        """An array for each requested head that it has, with an entry for each of these finished frames."""


class Scorer(Protocol):
    """A model, or several that share the frames between them, loaded on one device."""

    checkpoints: Sequence[Checkpoint]  # the first one's config gives `classes`, `fps` and any `auxiliary`
    runtime: str  # what runs it, such as `torch float16`
    ran: Ran  # it grows with the work

    def cost(self, effort: str) -> float:
        """Its rough time at an effort, where a stack model on every frame at full size takes 1."""

    def begin(self, request: Request) -> Scoring: ...


# A family's `scorer` in the registry. Its checkpoints in one call were given to `--weights` together.
# If its config names a `guide`, it is given that, each checkpoint's share of the result, and the device.
LoadScorers = Callable[[Sequence[Checkpoint], Device], Sequence[Scorer]]


class FrameReader(FrameConsumer, Protocol):
    """Adds arrays to `Scores.auxiliary`, such as replays' cues."""

    @property
    def names(self) -> tuple[str, ...]:
        """Of its arrays."""

    @property
    def heads(self) -> tuple[str, ...]:
        """Those whose arrays `read` finds in the scores, if the model has them. They are not stored."""

    def feed(self, index: int, frame: Frame) -> None:
        """Take the next frame that it wants, on the scores' grid."""

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        """Its arrays for the next rows, whose frames have all been offered to it."""


MakeReader = Callable[[range, float], FrameReader]  # from the wanted rows and their rate


def what_ran(scorers: Iterable[Scorer]) -> str:
    """Such as `b0 at 384x256, 512x320; b1 at 768x448`, or nothing."""
    sizes: dict[str, list[str]] = {}
    for name, (width, height) in sorted(set().union(*(scorer.ran for scorer in scorers))):
        sizes.setdefault(name, []).append(f"{width}x{height}")
    return "; ".join(f"{name} at {', '.join(own)}" for name, own in sizes.items())


def outputs_of(checkpoint: Checkpoint) -> tuple[str, ...]:
    """The classes, then any auxiliary maps."""
    return (*checkpoint.config.classes, *getattr(checkpoint.config, "auxiliary", ()))
