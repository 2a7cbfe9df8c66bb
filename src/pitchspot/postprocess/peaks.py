"""The peaks of each class's curve, and one to a contact."""

import functools
import os
import threading
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitchspot.classes import ACTION_RADIUS_S, Role, class_key, radius_of, role_of
from pitchspot.scores import SCORED, Scores

Radii = Mapping[str, float] | float | None  # seconds: by class, one for all, or the defaults

SAME_MOMENT_S = 0.16  # peaks of two classes this close, and at one place, are one contact


class Peaks(NamedTuple):
    """Arrays with an entry for each peak."""

    rows: NDArray[np.int64]
    classes: NDArray[np.int64]  # by number
    times: NDArray[np.float64]
    heights: NDArray[np.float64]
    places: NDArray[np.float32]  # x and y

    def chosen(self, which: np.ndarray) -> "Peaks":
        return Peaks._make(values[which] for values in self)


def radius_in(radii: Radii, name: str) -> float:
    """A class's radius: the one given for it in any spelling, or else its own."""
    if isinstance(radii, int | float):
        return radii
    given = {class_key(other): seconds for other, seconds in (radii or {}).items()}
    return given.get(class_key(name), radius_of(name))


def find_peaks(scores: Scores, min_score: float, radii: Radii = None) -> Peaks:
    """Every peak of at least `min_score`, class by class. Rows that were not scored give none."""
    from pitchspot.postprocess.loops import NOTHING, UNKNOWN, pick_peaks

    scored = scores.state == SCORED
    before, after = (UNKNOWN if cut else NOTHING for cut in (scores.start > 0, scores.cut))
    found = []
    for number, name in enumerate(scores.classes):
        radius = max(1, int(min(radius_in(radii, name) * scores.rate + 1e-6, len(scores))))
        curve = np.where(scored, scores.probabilities[:, number], UNKNOWN)
        padded = np.concatenate([np.full(radius, before), curve, np.full(radius, after)])
        rows, centres = np.empty(len(curve), np.int64), np.empty(len(curve))
        count = pick_peaks(padded, radius, float(min_score), rows, centres)
        found.append((rows[:count], np.full(count, number), centres[:count]))
    rows, classes, centres = map(np.concatenate, zip(*found, strict=True))
    times, heights = scores.start + centres / scores.rate, scores.probabilities[rows, classes].astype(float)
    places = np.ascontiguousarray(scores.positions[rows, classes])
    return _one_to_a_contact(scores, Peaks(rows, classes, times, heights, places))


def _one_to_a_contact(scores: Scores, peaks: Peaks) -> Peaks:
    from pitchspot.postprocess.loops import keep_strongest

    at_the_ball = np.array(
        [role_of(name) != Role.CHALLENGE and radius_of(name) < ACTION_RADIUS_S for name in scores.classes]
    )
    order = np.flatnonzero(at_the_ball[peaks.classes] & ~np.isnan(peaks.places[:, 0]))
    order = order[np.argsort(peaks.rows[order], kind="stable")]
    kept, reach = np.ones(len(peaks.rows), bool), SAME_MOMENT_S * scores.rate + 1e-6
    keep_strongest(order, peaks.rows, peaks.classes, peaks.heights, peaks.places, reach, kept)
    return peaks.chosen(kept)


@functools.cache
def load_in_background() -> None:
    """Load or compile the loops while the caller decodes, so that the first peaks need not wait for numba."""
    nothing = Scores("", ("play",), 1, np.zeros((1, 1), np.float32))
    thread = threading.Thread(target=find_peaks, args=(nothing, 1), name="numba")
    thread.start()
    if hasattr(os, "register_at_fork"):  # a child would wait for ever on the locks that the thread holds
        os.register_at_fork(before=thread.join)
