"""Fitting the pitch to one picture, and checking the fit against the lines."""

from typing import NamedTuple

import numpy as np


class Sighting(NamedTuple):
    """Points that a network takes to be on the pitch, and roughly where."""

    points: np.ndarray  # (N, 2), as shares of the picture
    places: np.ndarray  # (N, 2) metres
    spreads: np.ndarray  # (N, 2): how unsure it is of those, in metres
    on_line: np.ndarray  # (N,): whether the point is on one of the pitch's lines
    size: tuple[int, int]  # of the picture that the network was shown
    top: int  # the rows of that which were left out
    aspect: float  # as the picture is displayed
