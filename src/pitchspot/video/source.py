"""A decoded picture as it is stored, and the ways to take some of its pixels without converting the rest."""

import copy
import threading
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video.levels import Levels, measure_levels
from pitchspot.video.scaling import Size, scale

OUTLINE = (256, 160)
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
# The formats whose planes are read in place, and what a sample is divided by to leave 8 bits.
_DIVISORS = (
    {f"yuv{j}{n}p": 1 for j in ("", "j") for n in (410, 411, 420, 422, 440, 444)}
    | {f"yuv{n}p10le": 4 for n in (420, 422, 444)}
    | {"nv12": 1, "p010le": 256, "p016le": 256}  # NVDEC's, with the two colours side by side in one plane
)
_RED_AND_BLUE = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # shares of luma, by AVColorSpace: BT.709 and 2020
_BT601 = (0.299, 0.114)


class Source:
    """An av.VideoFrame, which neighbouring frames of a grid may share."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.on_gpu: bool = raw.format.name == "cuda"
        self.format: str = (raw.sw_format if self.on_gpu else raw.format).name
        self.shift = (0.0, 0.0)  # where the grey picture is read from, in shares of its width and height
        self._lock = threading.RLock()  # PyAV alters a frame's tags while it converts it
        self._host = None if self.on_gpu else raw
        self._planes: list[NDArray[Any]] | None = None
        self._luma: NDArray[np.uint8] | None = None
        self._levels: Levels | None = None
        self._sketch: NDArray[np.uint8] | None = None
        self._outline: NDArray[np.float32] | None = None

    def shifted(self, shift: tuple[float, float]) -> "Source":
        other = copy.copy(self)
        other.shift = shift
        return other

    @property
    def divisor(self) -> int | None:
        """What brings a sample to 8 bits, or None if the planes cannot be read in place."""
        return _DIVISORS.get(self.format) if self.raw.planes[0].line_size > 0 else None

    @property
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

    def convert(self, size: Size, pixel_format: str) -> NDArray[np.uint8]:
        converter = _converter(threading.get_ident(), size, pixel_format)
        with self._lock:
            return converter.reformat(self._in_memory(), *size, pixel_format, threads=1).to_ndarray()

    def luma(self) -> NDArray[np.uint8]:
        """The grey picture as stored, without a copy where possible."""
        if self._luma is None:
            if (divisor := self.divisor) is None:
                self._luma = self.convert((self.raw.width, self.raw.height), "gray")
            else:
                luma = self._yuv()[0]
                self._luma = (
                    luma if divisor == 1 else np.asarray(cv2.convertScaleAbs(luma, alpha=1 / divisor))
                )
        return self._luma

    def colours(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.uint8]:
        """(rows, columns, 3): the RGB of the stored pixels where these rows and columns cross."""
        height, width = self.raw.height, self.raw.width
        if (divisor := self.divisor) is None:
            return self.convert((width, height), "rgb24")[np.ix_(rows, columns)]
        samples = cv2.merge(
            [
                plane[rows * plane.shape[0] // height].take(columns * plane.shape[1] // width, 1)
                for plane in self._yuv()
            ]
        )
        rgb = cv2.transform(samples, _to_rgb(self.raw.colorspace, self.stated_levels, divisor))
        return np.asarray(rgb if divisor == 1 else np.minimum(rgb, 255), np.uint8)

    def _in_memory(self) -> Any:
        with self._lock:
            if self._host is None:
                self._host = self.raw.reformat(format=self.format)
            return self._host

    def _yuv(self) -> list[NDArray[Any]]:
        if self._planes is None:
            kind = np.dtype(np.uint8 if self.divisor == 1 else "<u2")
            stored = self._in_memory().planes
            planes = [np.frombuffer(plane, kind).reshape(plane.height, -1) for plane in stored]
            if len(planes) == 2:
                planes[1:] = planes[1][:, 0::2], planes[1][:, 1::2]
            widths = stored[0].width, stored[1].width, stored[1].width
            self._planes = [plane[:, :width] for plane, width in zip(planes, widths, strict=True)]
        return self._planes


@lru_cache
def _fade() -> NDArray[np.float32]:
    return np.asarray(cv2.createHanningWindow(OUTLINE, cv2.CV_32F))


@lru_cache(maxsize=64)
def _converter(thread: int, size: Size, pixel_format: str) -> Any:
    """Setting one up costs more than using it, and threads cannot share one."""
    from av.video.reformatter import VideoReformatter

    return VideoReformatter()


@lru_cache
def _to_rgb(colour_space: int, levels: Levels, divisor: int) -> NDArray[np.float64]:
    """(3, 4): from a pixel's three samples and a 1."""
    red, blue = _RED_AND_BLUE.get(colour_space, _BT601)
    to_red, to_blue, green = 2 * (1 - red), 2 * (1 - blue), 1 - red - blue
    matrix = np.array([[1, 0, to_red], [1, -blue * to_blue / green, -red * to_red / green], [1, to_blue, 0]])
    chroma = 255 / 224 if levels.black else 1
    matrix *= [levels.gain, chroma, chroma]
    return np.column_stack([matrix / divisor, -matrix @ [levels.black, 128, 128]])
