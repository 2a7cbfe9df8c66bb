"""Where the picture jumps to another scene, which is what one camera shows between two cuts."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

SAMPLED, TINY = (32, 18), (16, 9)
_COUNTED = 0.75  # of the picture; the part that changes most may be a caption
_REACH_S = 0.2  # long enough to span the repeated frames of slow motion
# A cut changes this many times more than the quieter side of it and than the busier, and some levels more.
_OVER_QUIETER, _OVER_BUSIER, _LEAST = 2.0, 1.2, 2.0


def tiny(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """What is compared of an RGB picture, which may itself be as small as `SAMPLED`."""
    return np.asarray(cv2.resize(picture, TINY, interpolation=cv2.INTER_AREA))


def change(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The levels by which two `tiny` pictures differ, or each pair in two arrays of them."""
    gaps = np.abs(after.astype(np.int16) - before).mean(-1).reshape(*after.shape[:-3], TINY[0] * TINY[1])
    return np.asarray(np.sort(gaps)[..., : round(_COUNTED * gaps.shape[-1])].mean(-1))


def is_cut(changes: ArrayLike, rate: float) -> NDArray[np.bool_]:
    """Which of consecutive changes, `rate` a second, are cuts. A close-up changes fast all through.

    The last is judged by those before it alone, so a live stream need not wait.
    """
    changes, reach = np.asarray(changes, float), max(round(_REACH_S * rate), 1)
    if not len(changes):
        return np.zeros(0, bool)
    near = sliding_window_view(np.pad(changes, reach, "reflect"), 2 * reach + 1)
    quieter, busier = np.sort([near[:, :reach].max(1), near[:, reach + 1 :].max(1)], 0)
    return np.asarray(changes > np.maximum(_OVER_QUIETER * quieter + _LEAST, _OVER_BUSIER * busier))
