"""Where frames come from: a file, or pictures that a program hands over one by one."""

import math
import sys
from collections import deque
from collections.abc import Generator, Iterable
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from pitchspot.crop import UNCROPPED, Crop
from pitchspot.errors import VideoError
from pitchspot.spans import Span
from pitchspot.video import Frame, Recording, VideoReader, cuts, prefetch, scale, stretch_levels
from pitchspot.video.scaling import Box, Size

PREFETCH = 6  # frames, each of which may hold two neighbours
ENDLESS = sys.maxsize
LUMA = np.array([[0.2126, 0.7152, 0.0722]])  # BT.709, as HD files hold it. OpenCV's grey has a brighter red.


class Moment(NamedTuple):
    time: float
    lean: bool = False  # whether its pictures may be a frame off, to save decoding


class Source(Protocol):
    aspect: float
    crop: Crop  # the part of the picture that the frames show

    def length(self, fps: float) -> int:
        """The video's frames on a grid; `ENDLESS` until that is known."""

    def frames_at(self, moments: Iterable[Moment], stacks: bool) -> Generator[Any, None, None]:
        """The `Frame` nearest to each of the ascending moments; with `stacks`, each has a `stack`."""

    def lost(self) -> list[tuple[float, float]]:
        """The damage met so far."""


class FileSource:
    """Decodes on a thread of its own. `options` are a `VideoReader`'s."""

    def __init__(self, video: Recording, span: Span, rate: float, **options: Any) -> None:
        self._video = video
        self._reader = VideoReader(video, fps=rate, start=span.start, end=span.end, **options)
        self._lengths = {rate: len(self._reader.times)}
        self.aspect, self.crop = self._reader.info.aspect, self._reader.crop

    def length(self, fps: float) -> int:
        if fps not in self._lengths:
            self._lengths[fps] = len(VideoReader(self._video, fps=fps).times)
        return self._lengths[fps]

    def frames_at(self, moments: Iterable[Moment], stacks: bool) -> Generator[Frame, None, None]:
        times, lean = np.reshape(list(moments), (-1, 2)).T
        return prefetch(self._reader.frames_at(times, stacks, lean), PREFETCH)

    def lost(self) -> list[tuple[float, float]]:
        return self._reader.lost

    @property
    def decoder(self) -> str:
        """What gave the latest picture."""
        return self._reader.decoder


class ArraySource:
    """Takes no picture before it is needed, since a live camera makes its reader wait."""

    def __init__(self, pictures: Iterable[np.ndarray], fps: float, rate: float) -> None:
        self._pictures, self._fps = iter(pictures), fps
        self._gap = max(math.ceil(fps / rate - 0.5), 1)  # between the pictures of a stack
        self._recent: deque[np.ndarray] = deque(maxlen=2 * self._gap + 1)
        self._count, self._ended = 0, False
        self.error: Exception | None = None  # that ended it, for the caller to raise after the last scores
        self._advance()
        if self._ended:
            raise self.error or VideoError("the source gave no frame")
        height, width = self._recent[0].shape[:2]
        self.aspect, self.crop = width / height, UNCROPPED

    def length(self, fps: float) -> int:
        return max(math.ceil(self._count / self._fps * fps - 0.25), 1) if self._ended else ENDLESS

    def frames_at(self, moments: Iterable[Moment], stacks: bool) -> Generator["ArrayFrame", None, None]:
        for time, _ in moments:
            centre, gap = math.ceil(time * self._fps - 0.5 - 1e-6), stacks * self._gap
            while not self._ended and self._count <= centre + gap:
                self._advance()
            centre = min(centre, self._count - 1)
            before, own, after = (
                self._recent[min(max(centre + step, 0) - self._count, -1)] for step in (-gap, 0, gap)
            )
            yield ArrayFrame(own, (before, after))

    def lost(self) -> list[tuple[float, float]]:
        return []

    def _advance(self) -> None:
        try:
            self._take(np.array(next(self._pictures)))  # a copy, since cameras refill one buffer
        except StopIteration:
            self._ended = True
        except Exception as error:
            self._ended, self.error = True, error

    def _take(self, picture: np.ndarray) -> None:
        if (
            picture.dtype != np.uint8
            or picture.ndim < 2
            or picture.shape[2:] not in ((), (1,), (3,))
            or min(picture.shape[:2]) < 4
        ):
            raise VideoError(
                f"frame {self._count} is {picture.dtype} of shape {picture.shape}; "
                "give uint8 arrays of (height, width) for grey, or (height, width, 3) for RGB"
            )
        self._recent.append(picture[..., 0] if picture.shape[2:] == (1,) else picture)
        self._count += 1


class ArrayFrame(NamedTuple):
    """What scorers and readers use of a `Frame`, for a grey or RGB array."""

    source: np.ndarray
    neighbours: tuple[np.ndarray, ...] = ()
    lost: bool = False
    late: float = 0.0
    strength: float = 1.0

    @property
    def stack(self) -> "tuple[ArrayFrame, ArrayFrame, ArrayFrame]":
        return ArrayFrame(self.neighbours[0]), self, ArrayFrame(self.neighbours[1])

    def alone(self) -> "ArrayFrame":
        return ArrayFrame(self.source)

    @property
    def aspect(self) -> float:
        return self.source.shape[1] / self.source.shape[0]

    def grey(self, size: Size, box: Box | None = None) -> np.ndarray:
        whole: np.ndarray = self.source if self.source.ndim == 2 else cv2.transform(self.source, LUMA)
        return scale(stretch_levels(whole), size, box)

    def rgb(self, size: Size, box: Box | None = None) -> np.ndarray:
        picture = scale(self.source, size, box)
        return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)

    def thumbnail(self, size: Size) -> np.ndarray:
        step = max(min(self.source.shape[1] // size[0], len(self.source) // size[1]) // 2, 1)
        return ArrayFrame(np.ascontiguousarray(self.source[::step, ::step])).rgb(size)

    @property
    def glance(self) -> np.ndarray:
        return cuts.tiny(self.thumbnail(cuts.SAMPLED))

    def patches(self, parts: Iterable[tuple[Box, Size]]) -> list[np.ndarray]:
        return [self.rgb(size, box) for box, size in parts]
