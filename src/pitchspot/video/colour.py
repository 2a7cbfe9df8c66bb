"""From a file's stored samples to ordinary RGB: its matrix, and tone mapping for HDR."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.video.levels import Levels

# FFmpeg's numbers for matrices, transfer curves and primaries.
BT709, UNSPECIFIED, BT601, BT2020 = 1, 2, 6, 9
_PQ, _HLG = 16, 18
_RED_AND_BLUE = {BT709: (0.2126, 0.0722), BT601: (0.299, 0.114), BT2020: (0.2627, 0.0593)}  # shares of luma
_FROM_2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_WHITE_NITS = 203  # a white shirt in HDR, by ITU-R BT.2408
_KNEE = 0.75  # of that white; brighter light is squeezed into what is left
_STEPS, _BRIGHTEST = 4096, 4.0  # of the table from light to levels


def matrix_of(raw: Any) -> int:
    """A tag that no camera writes, such as YCgCo, is taken for a slip and read as no tag is."""
    if raw.colorspace in _RED_AND_BLUE:
        return int(raw.colorspace)
    return BT2020 if hdr_curve(raw) else BT601


def hdr_curve(raw: Any) -> int | None:
    """HLG or PQ. On an 8-bit picture that is not in BT.2020, such a tag is a slip."""
    stored = raw.sw_format if raw.format.name == "cuda" else raw.format
    wide = BT2020 in (raw.colorspace, raw.color_primaries) or stored.components[0].bits > 8
    return int(raw.color_trc) if raw.color_trc in (_PQ, _HLG) and wide else None


@lru_cache
def to_rgb(matrix: int, levels: Levels, divisor: int) -> NDArray[np.float64]:
    """(3, 4): from a pixel's three samples and a 1."""
    red, blue = _RED_AND_BLUE[matrix]
    to_red, to_blue, green = 2 * (1 - red), 2 * (1 - blue), 1 - red - blue
    mix = np.array([[1, 0, to_red], [1, -blue * to_blue / green, -red * to_red / green], [1, to_blue, 0]])
    chroma = 255 / 224 if levels.black else 1
    mix *= [levels.gain, chroma, chroma]
    return np.column_stack([mix / divisor, -mix @ [levels.black, 128, 128]])


def toned_rgb(picture: NDArray[np.uint8], curve: int) -> NDArray[np.uint8]:
    """An HDR picture as an ordinary screen would best show it."""
    light, levels = _rgb_tables(curve)
    steps = cv2.transform(cv2.LUT(picture, light), _FROM_2020)
    return levels.take(np.asarray(steps, np.uint16), mode="clip")


@lru_cache
def grey_table(curve: int, levels: Levels) -> NDArray[np.uint8]:
    """The same for luma, from and to `levels`."""
    signal = np.clip((np.arange(256) - levels.black) * levels.gain / 255, 0, 1)
    return np.rint(levels.black + _shown(_light(signal, curve)) / levels.gain).astype(np.uint8)


@lru_cache
def _rgb_tables(curve: int) -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
    light = np.minimum(_light(np.arange(256) / 255, curve), _BRIGHTEST) * _STEPS
    levels = _shown(np.arange(_BRIGHTEST * _STEPS) / _STEPS)
    return np.rint(light).astype(np.uint16), np.rint(levels).astype(np.uint8)


def _light(signal: NDArray[np.float64], curve: int) -> NDArray[np.float64]:
    """In whites, by the curves of ITU-R BT.2100; HLG as on a screen of 1,000 nits."""
    if curve == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    return np.asarray(nits / _WHITE_NITS)


def _shown(light: NDArray[np.float64]) -> NDArray[np.float64]:
    over = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
    return np.asarray(255 * (np.minimum(light, _KNEE) + (1 - _KNEE) * over / (1 + over)) ** (1 / 2.4))
