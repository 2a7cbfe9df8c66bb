"""The DFL competition's average precision."""

import numpy as np
from numpy.typing import NDArray

from pitchspot.compiled import compiled

TOLERANCES = {"play": (0.15, 0.20, 0.25, 0.30, 0.35), "throwin": (0.15, 0.20, 0.25, 0.30, 0.35)}
# The competition's for challenges. It suits users' own classes too, which are seldom timed to the frame.
OTHER_TOLERANCES = (0.3, 0.4, 0.5, 0.6, 0.7)


@compiled
def claim(
    truths: NDArray[np.float64],
    times: NDArray[np.float64],
    following: NDArray[np.intp],
    first: NDArray[np.intp],
    stop: NDArray[np.intp],
    tolerance: float,
    claimed: NDArray[np.intp],
) -> None:
    """Each prediction in turn claims the nearest free truth; `claimed` gets its index.

    Prediction `i` may claim among the sorted `truths[first[i]:stop[i]]`, and lies just before `following[i]`.
    """
    taken = np.zeros(len(truths), np.bool_)
    for i in range(len(times)):
        j = following[i]
        while j > first[i] and times[i] - truths[j - 1] < tolerance:
            j -= 1
        nearest = tolerance
        while j < stop[i] and truths[j] - times[i] < tolerance:
            repeat = j > first[i] and truths[j] == truths[j - 1]  # of identical rows only one can be claimed
            if not taken[j] and not repeat and abs(truths[j] - times[i]) < nearest:
                nearest, claimed[i] = abs(truths[j] - times[i]), j
            j += 1
        if claimed[i] >= 0:
            taken[claimed[i]] = True


def precision_recall(
    scores: NDArray[np.float64], hits: NDArray[np.bool_], truths: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """After each step of falling `scores`; equal scores are one step."""
    ends = np.flatnonzero(np.diff(scores, append=-np.inf))
    found = np.cumsum(hits)[ends]
    return found / (ends + 1), found / max(truths, 1)


def average_precision(scores: NDArray[np.float64], hits: NDArray[np.bool_], truths: int) -> float:
    precision, recall = precision_recall(scores, hits, truths)
    return float((np.diff(recall, prepend=0) * precision).sum())
