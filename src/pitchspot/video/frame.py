"""A decoded frame that is converted only when, and only where, its pixels are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video import cuts
from pitchspot.video.colour import BT601, UNSPECIFIED
from pitchspot.video.container import Header
from pitchspot.video.levels import FULL
from pitchspot.video.scaling import Box, Size, scale
from pitchspot.video.source import Source

_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class DeviceLuma(NamedTuple):
    """A grey picture in a GPU's memory, as stored: unsigned, of 8 or 16 bits, and not yet upright."""

    plane: Any  # a DLPack capsule of (H, W), for one use by `torch.from_dlpack` on the default stream
    black: float  # the stated levels, in the plane's own units
    white: float
    interlaced: bool  # only the even rows are to be used
    turns: int  # quarter turns anticlockwise that set it upright
    shift: tuple[float, float]  # where it is to be read from, in shares of its width and height
    used: tuple[slice, slice]  # the rows and columns inside any black bars


class Yuv(NamedTuple):
    """New planes in video's usual range, the colours at half size, and FFmpeg's number for their matrix."""

    luma: NDArray[np.uint8]
    blue: NDArray[np.uint8]
    red: NDArray[np.uint8]
    matrix: int


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a reader's grid. Holding it holds the decoded picture: 3 MB at 1080p.

    A `lost` frame repeats the last good picture of the same read, or is black if there is none.
    """

    index: int  # counted from the start of the video
    time: float
    lost: bool
    source: Source | None
    header: Header
    mend: bool = False  # stretch the grey levels of a dark or flat picture
    neighbours: "tuple[Frame, Frame] | None" = None
    late: float = 0.0  # of a lean stack: the seconds by which its centre is past the nearest picture
    strength: float = 1.0  # of a far neighbour: the share of its difference from the centre that is to count

    @property
    def stack(self) -> "tuple[Frame, Frame, Frame]":
        """This picture between its different neighbours. Equal grey pictures share a `source`."""
        if self.neighbours is None:
            raise ValueError("only frames that were read with neighbours=True have a stack")
        return self.neighbours[0], self, self.neighbours[1]

    def alone(self) -> "Frame":
        """Without its neighbours, so that holding it holds one picture."""
        return replace(self, neighbours=None)

    @property
    def aspect(self) -> float:
        return self.header.width / self.header.height

    @property
    def raw(self) -> Any:
        """The av.VideoFrame as stored, or None. Its own timestamps mean nothing."""
        return self.source and self.source.raw

    def picture(
        self, size: Size | None = None, colour: bool = False, box: Box | None = None
    ) -> NDArray[np.uint8]:
        return self.rgb(size, box) if colour else self.grey(size, box)

    def grey(self, size: Size | None = None, box: Box | None = None) -> NDArray[np.uint8]:
        """(H, W) from 0 to 255: the upright picture at `size`, or the part of that inside `box`."""
        size, box = self._as_stored(size, box)
        if self.source is None:
            return self._upright(np.zeros((box or size)[:-3:-1], np.uint8))
        levels = self.source.stretched_levels() if self.mend else self.source.stated_levels
        picture = scale(self.source.one_field(self.source.luma()), size, box, self.source.shift)
        return self._upright(levels.apply(picture))

    def rgb(self, size: Size | None = None, box: Box | None = None) -> NDArray[np.uint8]:
        """(H, W, 3), otherwise as `grey`."""
        size, box = self._as_stored(size, box)
        if self.source is None:
            return self._upright(np.zeros((*(box or size)[:-3:-1], 3), np.uint8))
        return self._upright(self.source.as_rgb([scale(plane, size, box) for plane in self.source.planes()]))

    def yuv(self, size: Size) -> Yuv:
        """For an encoder, at an even `size`. Most pictures need no conversion for that, only a copy."""
        source, (width, height) = self.source, size
        if source is None or source.hdr or source.stated_levels == FULL:
            planes = np.asarray(cv2.cvtColor(self.rgb(size), cv2.COLOR_RGB2YUV_I420), np.uint8)
            blue, red = planes[height:].reshape(2, height // 2, width // 2)
            return Yuv(planes[:height], blue, red, BT601)
        sizes = [self._as_stored((width // n, height // n), None)[0] for n in (1, 2, 2)]
        luma, blue, red = map(self._upright, map(scale, source.planes(), sizes))
        return Yuv(luma, blue, red, source.matrix if source.raw.colorspace != UNSPECIFIED else UNSPECIFIED)

    def thumbnail(self, size: Size = (64, 36)) -> NDArray[np.uint8]:
        """(H, W, 3): a rough RGB picture, at the cost of its own size: four samples make each pixel."""
        twice = 2 * size[0], 2 * size[1]
        return np.asarray(cv2.resize(self.patch((0, 0, *twice), twice), size))

    @cached_property
    def glance(self) -> NDArray[np.uint8]:
        """What `cuts` compares. Several readers ask for it."""
        return cuts.tiny(self.thumbnail(cuts.SAMPLED))

    def patch(self, box: Box, size: Size | None = None) -> NDArray[np.uint8]:
        """(H, W, 3): `box` of the RGB picture at `size`, at the cost of that part. The edge is repeated."""
        return self.patches([(box, size)])[0]

    def patches(self, parts: Sequence[tuple[Box, Size | None]]) -> list[NDArray[np.uint8]]:
        """`patch` for boxes of one shape, at little more than the cost of one."""
        sizes, boxes = zip(*(self._as_stored(size, box) for box, size in parts), strict=True)
        (width, height), (across, down) = boxes[0][2:], np.transpose(sizes)[..., None]
        if self.source is None:
            return [self._upright(np.zeros((height, width, 3), np.uint8)) for _ in parts]
        left, top = np.transpose(boxes)[:2, :, None]
        rows = _nearest(top + np.arange(height), down, self.source.shape[0])
        columns = _nearest(left + np.arange(width), across, self.source.shape[1])
        picture = self.source.colours(rows & ~1 if self.raw.interlaced_frame else rows, columns)
        return [self._upright(one) for one in picture.reshape(-1, height, width, 3)]

    def device_luma(self) -> DeviceLuma | None:
        """The grey picture where NVDEC left it, or None if it is not on a GPU, or needs more than levels."""
        source = self.source
        if (
            source is None
            or not source.on_gpu
            or source.hdr
            or source.format not in ("nv12", "p010le", "p016le")
        ):
            return None
        black, white = (level * (source.divisor or 1) for level in source.stated_levels)
        # PyAV refuses the stream that `torch.from_dlpack` would pass if it were given the plane itself.
        plane = self.raw.planes[0].__dlpack__()
        interlaced, used = (
            bool(self.raw.interlaced_frame),
            source.crop.slices((self.raw.height, self.raw.width)),
        )
        return DeviceLuma(plane, black, white, interlaced, self.header.turns, source.shift, used)

    def _as_stored(self, size: Size | None, box: Box | None) -> tuple[Size, Box | None]:
        width, height = size or (self.header.width, self.header.height)
        for _ in range(self.header.turns):
            box = box and (height - box[1] - box[3], box[0], box[3], box[2])
            width, height = height, width
        return (width, height), box

    def _upright(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.rotate(picture, _TURNS[self.header.turns])) if self.header.turns else picture


def _nearest(pixels: NDArray[Any], of: NDArray[Any], stored: int) -> NDArray[np.intp]:
    """The stored pixels under these, on a side that has `of` in all."""
    return np.asarray(np.clip((2 * pixels + 1) * stored // (2 * of), 0, stored - 1))
