"""Where the picture jumps, so that nothing is followed from one side to the other."""

import numpy as np

from pitchspot.possession.maps import LOOKS_A_SECOND, looks
from pitchspot.possession.reader import CHANGE
from pitchspot.scores import SCORED, Scores
from pitchspot.video.cuts import is_cut


def scene_numbers(scores: Scores) -> np.ndarray:
    """For each row, a number that goes up at every cut, and through time that was not scored."""
    breaks = scores.state != SCORED
    if CHANGE in scores.auxiliary and len(rows := looks(scores)):
        breaks[rows] |= is_cut(scores.auxiliary[CHANGE][rows], LOOKS_A_SECOND)
    return np.cumsum(breaks)
