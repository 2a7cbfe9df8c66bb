"""SoccerNet's mean average precision. The order of floating-point operations is the official evaluator's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pitchspot.compiled import compiled

# Whole windows, in seconds.
WIDTHS = {"ball": (1,), "tight": (1, 2, 3, 4, 5), "loose": tuple(range(5, 61, 5))}
RATES = {"ball": 25, "tight": 2, "loose": 2}
_LONGEST_HALF_S = 120 * 60
_THRESHOLDS = np.arange(200) * (1 / 199)
_RECALL_LEVELS = np.arange(11) / 10


def to_frames(times: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
    """The frame of each time, by way of the whole milliseconds that a SoccerNet file would hold."""
    rate = RATES[metric]
    return np.minimum(np.trunc(rate * (np.rint(times * 1000) / 1000)), rate * _LONGEST_HALF_S - 1)


@compiled
def claim(
    truths: NDArray[np.float64],
    places: NDArray[np.float64],
    scores: NDArray[np.float64],
    reach: float,
    claimed: NDArray[np.intp],
) -> None:
    """Each truth in turn claims the best free prediction in reach; `claimed` gets the truth's index.

    `truths` and `places` are sorted frame numbers.
    """
    first = 0
    for j in range(len(truths)):
        while first < len(places) and truths[j] - places[first] > reach:
            first += 1
        best, i = -1, first
        while i < len(places) and places[i] - truths[j] <= reach:
            if claimed[i] < 0 and (best < 0 or scores[i] > scores[best]):
                best = i
            i += 1
        if best >= 0:
            claimed[best] = j


def average_precision(scores: ArrayLike, hits: ArrayLike, truths: int) -> float:
    """The mean, over 11 levels of recall, of the best precision at any of 200 thresholds from 0 to 1."""
    passed = np.searchsorted(_THRESHOLDS, scores, side="right")
    kept, found = (
        np.cumsum(np.bincount(counts, minlength=len(_THRESHOLDS) + 1)[:0:-1])
        for counts in (passed, passed[np.asarray(hits, bool)])
    )
    precision, recall = found / np.maximum(kept, 1), found / max(truths, 1)
    return float(np.where(recall >= _RECALL_LEVELS[:, None], precision, 0).max(axis=1).mean())


def trapezoid(values: Sequence[float]) -> float:
    """The mean over window widths, with half weight for the first and the last."""
    return float(values[0] if len(values) == 1 else np.trapezoid(values) / (len(values) - 1))
