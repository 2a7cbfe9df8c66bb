"""A decoded picture as it is stored, and the ways to take some of its pixels without converting the rest."""

import copy
import threading
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.crop import UNCROPPED, Crop
from pitchspot.video import colour
from pitchspot.video.levels import Levels, measure_levels
from pitchspot.video.scaling import scale

OUTLINE = (256, 160)
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
# The formats whose planes are read in place, and what a sample is divided by to leave 8 bits.
_DIVISORS = (
    {f"yuv{j}{n}p": 1 for j in ("", "j") for n in (410, 411, 420, 422, 440, 444)}
    | {f"yuv{n}p10le": 4 for n in (420, 422, 444)}
    | {"nv12": 1, "p010le": 256, "p016le": 256}  # NVDEC's, with the two colours side by side in one plane
)


class Source:
    """An av.VideoFrame, which neighbouring frames may share. Only `crop` of it, as stored, is read."""

    def __init__(self, raw: Any, crop: Crop = UNCROPPED) -> None:
        self.raw, self.crop = raw, crop
        self.hdr, self.matrix = colour.hdr_curve(raw), colour.matrix_of(raw)
        self.on_gpu: bool = raw.format.name == "cuda"
        self.format: str = (raw.sw_format if self.on_gpu else raw.format).name
        self.shift = (0.0, 0.0)  # where the grey picture is read from, in shares of its width and height
        self._lock = threading.RLock()  # PyAV alters a frame's tags while it converts it
        self._planes: list[NDArray[Any]] | None = None
        self._luma: NDArray[np.uint8] | None = None
        self._levels: Levels | None = None
        self._sketch: NDArray[np.uint8] | None = None
        self._outline: NDArray[np.float32] | None = None

    def shifted(self, shift: tuple[float, float]) -> "Source":
        other = copy.copy(self)
        other.shift = shift
        return other

    @cached_property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.crop.slices((self.raw.height, self.raw.width))
        return rows.stop - rows.start, columns.stop - columns.start

    @cached_property
    def divisor(self) -> int | None:
        """What brings a sample to 8 bits, or None if the planes cannot be read in place."""
        return _DIVISORS.get(self.format) if self.raw.planes[0].line_size > 0 else None

    @cached_property
    def stated_levels(self) -> Levels:
        """The black and white of `luma`, as the file states them."""
        full = self.raw.color_range == _FULL_RANGE or self.format.startswith("yuvj") or not self.divisor
        return Levels(0, 255) if full else Levels(16, 235)

    def stretched_levels(self) -> Levels:
        """The same, or narrower if the picture is dark or flat."""
        if self._levels is None:
            self._levels = measure_levels(self.luma(), self.stated_levels)
        return self._levels

    def sketch(self) -> NDArray[np.uint8]:
        """A tiny grey likeness with stretched levels, for telling whether anything has moved."""
        if self._sketch is None:
            small = cv2.resize(cv2.resize(self.luma(), (320, 180)), (160, 90))
            self._sketch = self.stretched_levels().apply(np.asarray(small))
        return self._sketch

    def outline(self) -> NDArray[np.float32]:
        """A small grey likeness that fades out at its edges, for finding how far the camera has moved."""
        if self._outline is None:
            small = scale(self.luma(), OUTLINE).astype(np.float32)
            self._outline = (small - small.mean()) * _fade()
        return self._outline

    def luma(self) -> NDArray[np.uint8]:
        """The grey picture as stored, without a copy where possible."""
        if self._luma is None:
            luma = self._as_bytes(self._yuv()[0])
            table = colour.grey_table(self.hdr, self.stated_levels) if self.hdr else None
            self._luma = luma if table is None else np.asarray(cv2.LUT(luma, table))
        return self._luma

    def planes(self) -> list[NDArray[np.uint8]]:
        """Luma and the two colours, not yet tone-mapped. Of an interlaced frame, one field."""
        return [self.one_field(self._as_bytes(plane)) for plane in self._yuv()]

    def one_field(self, plane: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """An interlaced frame holds two moments, which would show a moving ball twice."""
        return plane[::2] if self.raw.interlaced_frame else plane

    def colours(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.uint8]:
        """(N * H, W, 3): the RGB of the stored pixels where (N, H) rows cross (N, W) columns, in N strips."""
        (height, width), samples = self.shape, []
        for plane in self._yuv():
            strips = zip(rows * plane.shape[0] // height, columns * plane.shape[1] // width, strict=True)
            samples.append(np.concatenate([plane[down].take(across, 1) for down, across in strips]))
        return self.as_rgb(samples)

    def as_rgb(self, planes: list[NDArray[Any]]) -> NDArray[np.uint8]:
        """From this picture's samples, in three planes of one size."""
        divisor = 1 if planes[0].dtype == np.uint8 else self.divisor
        rgb = cv2.transform(cv2.merge(planes), colour.to_rgb(self.matrix, self.stated_levels, divisor))
        picture = np.asarray(rgb if divisor == 1 else np.minimum(rgb, 255), np.uint8)
        return colour.toned_rgb(picture, self.hdr) if self.hdr else picture

    def _as_bytes(self, plane: NDArray[Any]) -> NDArray[np.uint8]:
        if plane.dtype == np.uint8:
            return plane
        return np.asarray(cv2.convertScaleAbs(plane, alpha=1 / (self.divisor or 1)))

    def _yuv(self) -> list[NDArray[Any]]:
        with self._lock:
            if self._planes is None:
                self._planes = [plane[self.crop.slices(plane.shape)] for plane in self._whole_planes()]
            return self._planes

    def _whole_planes(self) -> list[NDArray[Any]]:
        raw = self.raw.reformat(format=self.format) if self.on_gpu else self.raw
        if not self.divisor:  # no matrix changes but RGB's, so the file's tag cannot make this fail
            same = {"src_colorspace": "itu601", "dst_colorspace": "itu601", "dst_color_range": _FULL_RANGE}
            raw = _converter(threading.get_ident()).reformat(raw, format="yuv444p", threads=1, **same)
        kind, stored = np.dtype(np.uint8 if (self.divisor or 1) == 1 else "<u2"), raw.planes
        planes = [np.frombuffer(plane, kind).reshape(plane.height, -1) for plane in stored]
        if len(planes) == 2:
            planes[1:] = planes[1][:, 0::2], planes[1][:, 1::2]
        widths = stored[0].width, stored[1].width, stored[1].width
        return [plane[:, :width] for plane, width in zip(planes, widths, strict=True)]


@lru_cache
def _fade() -> NDArray[np.float32]:
    return np.asarray(cv2.createHanningWindow(OUTLINE, cv2.CV_32F))


@lru_cache(maxsize=64)
def _converter(thread: int) -> Any:
    """Setting one up costs more than using it, and threads cannot share one."""
    from av.video.reformatter import VideoReformatter

    return VideoReformatter()
