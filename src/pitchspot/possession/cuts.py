"""Where the picture jumps, so that nothing is followed from one side to the other."""

import numpy as np

from pitchspot.possession.maps import looks
from pitchspot.possession.reader import CHANGE
from pitchspot.scores import SCORED, Scores

SUDDEN, LEAST_CHANGE = (
    2.0,
    8,
)  # times the change at the quieter of the looks beside it, and levels beyond that


def shot_numbers(scores: Scores) -> np.ndarray:
    """For each row, a number that goes up at every cut, and through time that was not scored."""
    breaks = scores.state != SCORED
    if CHANGE in scores.auxiliary and len(rows := looks(scores)):
        change = np.pad(scores.auxiliary[CHANGE][rows].astype(float), 1, "edge")
        quieter, busier = np.sort([change[:-2], change[2:]], 0)  # a close-up changes fast all through
        breaks[rows] |= change[1:-1] > np.maximum(SUDDEN * quieter + LEAST_CHANGE, busier)
    return np.cumsum(breaks)
