"""A decoded frame that is converted only when, and only where, its pixels are asked for."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video.container import Header
from pitchspot.video.scaling import Box, Size, scale

_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_EIGHT_BIT_LUMA = {"nv12", "nv21"} | {
    f"yuv{j}{n}p" for j in ("", "j") for n in (410, 411, 420, 422, 440, 444)
}
_TEN_BIT_LUMA = {"yuv420p10le", "yuv422p10le", "yuv444p10le"}


class Source:
    """An av.VideoFrame, which neighbouring frames of a grid may share."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self._lock = threading.Lock()  # PyAV alters a frame's tags while it converts it
        self._luma: tuple[NDArray[np.uint8], bool] | None = None

    def convert(self, size: Size, pixel_format: str) -> NDArray[np.uint8]:
        converter = _converter(threading.get_ident(), size, pixel_format)
        with self._lock:
            return converter.reformat(self.raw, *size, pixel_format, threads=1).to_ndarray()

    def luma(self) -> tuple[NDArray[np.uint8], bool]:
        """The grey picture as stored, without a copy where possible, and whether it spans 0 to 255."""
        if self._luma is None:
            raw, name = self.raw, self.raw.format.name
            full_range = raw.color_range == _FULL_RANGE or name.startswith("yuvj")
            if name in _EIGHT_BIT_LUMA and raw.planes[0].line_size > 0:
                rows = np.frombuffer(raw.planes[0], np.uint8).reshape(raw.height, -1)
                self._luma = rows[:, : raw.width], full_range
            elif name in _TEN_BIT_LUMA:
                deep = np.frombuffer(raw.planes[0], "<u2").reshape(raw.height, -1)
                self._luma = np.asarray(cv2.convertScaleAbs(deep[:, : raw.width], alpha=1 / 4)), full_range
            else:
                self._luma = self.convert((raw.width, raw.height), "gray"), True
        return self._luma


@lru_cache(maxsize=64)
def _converter(thread: int, size: Size, pixel_format: str) -> Any:
    """Setting one up costs more than using it, and threads cannot share one."""
    from av.video.reformatter import VideoReformatter

    return VideoReformatter()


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
        luma, full_range = self.source.luma()
        picture = scale(self._one_field(luma), size, box)
        if not full_range:
            cv2.addWeighted(picture, 255 / 219, picture, 0, -16 * 255 / 219, dst=picture)
        return self._upright(picture)

    def rgb(self, size: Size | None = None, box: Box | None = None) -> NDArray[np.uint8]:
        """(H, W, 3), otherwise as `grey`."""
        size, box = self._as_stored(size, box)
        if self.source is None:
            return self._upright(np.zeros((*(box or size)[:-3:-1], 3), np.uint8))
        height = self.raw.height if self.raw.interlaced_frame else size[1]
        picture = self.source.convert((size[0], height), "rgb24")
        return self._upright(scale(self._one_field(picture), size, box))

    def _one_field(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """An interlaced frame holds two moments, which would show a moving ball twice."""
        return picture[::2] if self.raw.interlaced_frame else picture

    def _as_stored(self, size: Size | None, box: Box | None) -> tuple[Size, Box | None]:
        width, height = size or (self.header.width, self.header.height)
        for _ in range(self.header.turns):
            box = box and (height - box[1] - box[3], box[0], box[3], box[2])
            width, height = height, width
        return (width, height), box

    def _upright(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if not self.header.turns:
            return picture
        turn = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)[
            self.header.turns - 1
        ]
        return np.asarray(cv2.rotate(picture, turn))
