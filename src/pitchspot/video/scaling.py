"""The one way that a picture is brought to a model's size, in training and in inference."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, width, height

_WIDESCREEN = 16 / 9
_MARGIN = 2  # source pixels around a crop that the filters reach
_WARP_IS_QUICKER = cv2.getVersionMajor() >= 5  # than resize, whose result it gives to within one level


def fit_size(size: Size, aspect: float, multiple: int = 32) -> Size:
    """The input size for a picture of `aspect` (width / height), for a model that takes 16:9 at `size`.

    It has about as many pixels, and squeezes players and the ball just as 16:9 is squeezed.
    """
    stretch = math.sqrt(aspect / _WIDESCREEN)
    if abs(stretch - 1) < 0.02:
        return size
    stretch = min(max(stretch, 0.25), 4)
    width, height = (
        max(round(side / multiple), 1) * multiple for side in (size[0] * stretch, size[1] / stretch)
    )
    return width, height


def scale(
    picture: NDArray[Any], size: Size, box: Box | None = None, shift: tuple[float, float] = (0, 0)
) -> NDArray[np.uint8]:
    """A new picture of `size`, anti-aliased; or only `box` of it, at the cost of that part alone.

    Where the box overhangs the picture, the edge is repeated. `shift` moves the box by shares of the size.
    """
    if box is None and not any(shift) and picture.shape[1::-1] == tuple(size):
        return picture.copy()
    if any(shift):
        box = box or (0, 0, *size)
    left, top, width, height = box or (0, 0, *size)
    stored_height, skipped = len(picture), 0
    narrower, shorter = _halvings(picture.shape[1], size[0]), _halvings(stored_height, size[1])
    down = (stored_height >> shorter) / size[1]
    y = (top + shift[1] * size[1] + 0.5) * down - 0.5
    rows = _reach(y, height * down, stored_height >> shorter)
    if box and stored_height % (1 << shorter) == 0:  # only then do these rows halve as they do in the whole
        picture, skipped = picture[rows.start << shorter : rows.stop << shorter], rows.start
    for step in range(max(narrower, shorter)):
        # Bilinear sampling at half size is the mean of each pair, and far quicker than INTER_AREA at large.
        picture = cv2.resize(
            picture, (picture.shape[1] >> (step < narrower), len(picture) >> (step < shorter))
        )
    across = picture.shape[1] / size[0]
    if box is None and not (_WARP_IS_QUICKER and picture.ndim == 2 and (across, down) != (1, 1)):
        return np.asarray(cv2.resize(_soften(picture, across, down), size))

    x = (left + shift[0] * size[0] + 0.5) * across - 0.5
    columns = _reach(x, width * across, picture.shape[1])
    to_source = np.array([[across, 0, x - columns.start], [0, down, y - rows.start]])
    part = _soften(picture[rows.start - skipped : rows.stop - skipped, columns], across, down)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(part, to_source, (width, height), None, flags, cv2.BORDER_REPLICATE))


def taps(length: int, target: int, shift: float = 0.0) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """`scale` along one axis, for a GPU: the (target, n) places that each pixel sums, and their weights."""
    halvings = _halvings(length, target)
    halved = length >> halvings
    places, weights = _between(np.arange(target) + shift * target, target, halved)
    if outer := _outer_tap(halved / target):
        places = halved - 1 - np.abs(halved - 1 - np.abs(places[..., None] + [-1, 0, 1]))  # mirrored ends
        weights = weights[..., None] * [outer, 1 - 2 * outer, outer]
    for step in reversed(range(halvings)):
        places, shares = _between(places, length >> (step + 1), length >> step)
        weights = weights[..., None] * shares
    return places.reshape(target, -1), weights.reshape(target, -1).astype(np.float32)


def _between(pixels: NDArray[Any], of: int, stored: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Bilinear sampling: the two stored pixels round each of `pixels`, on a side that has `of` in all."""
    before, share = np.divmod((pixels + 0.5) * stored / of - 0.5, 1)
    places = np.clip(before.astype(np.int64)[..., None] + [0, 1], 0, stored - 1)
    return places, np.stack([1 - share, share], -1)


def _outer_tap(ratio: float) -> float:
    return (ratio - 1) / 4 if ratio > 1.1 else 0.0


def _halvings(length: int, target: int) -> int:
    return max((length // target).bit_length() - 1, 0)


def _reach(start: float, length: float, limit: int) -> slice:
    first = min(max(math.floor(start) - _MARGIN, 0), limit - 1)
    return slice(first, max(math.ceil(start + length) + _MARGIN, first + 1))


def _soften(picture: NDArray[Any], across: float, down: float) -> NDArray[Any]:
    """Blur with three taps, so that shrinking by up to 2 does not make thin lines flicker."""
    widths, sigmas = [1, 1], [0.0, 0.0]
    for axis, ratio in enumerate((across, down)):
        if outer := _outer_tap(ratio):
            widths[axis], sigmas[axis] = 3, math.sqrt(0.5 / math.log((1 - 2 * outer) / outer))
    return picture if widths == [1, 1] else cv2.GaussianBlur(picture, widths, sigmas[0], sigmaY=sigmas[1])
