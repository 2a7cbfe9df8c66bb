"""Scores -> Events: one event for each peak of each class's curve."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pitchspot.compiled import compiled
from pitchspot.events import Events
from pitchspot.scores import SCORED, Scores, resample

MIN_SCORE = 0.01
Radii = Mapping[str, float] | float | None  # seconds: by class, one for all, or the defaults

# A radius stays below the shortest real gap between two events of a class. Ball contacts and names that are
# not listed get the first; SoccerNet's actions, which are rare and loosely timed, get the second.
CONTACT_RADIUS = 0.4
ACTION_RADIUS = 3.0
_ACTIONS = (
    "penalty kickoff goal substitution offside shotsontarget shotsofftarget clearance balloutofplay foul "
    "indirectfreekick directfreekick corner yellowcard redcard yellowredcard"
)
_RADII = {"challenge": 0.8, "playersuccessfultackle": 0.8, "throwin": 1.0, "freekick": 1.0, "out": 1.0}
_RADII |= dict.fromkeys(_ACTIONS.split(), ACTION_RADIUS)

_TIMING_LEVEL = 0.7  # a peak is timed half way between the points where it crosses this share of its height
_MISSING = -1.0


def radius_of(name: str, radii: Radii = None) -> float:
    """The seconds on each side of a peak in which no other peak of its class is kept."""
    if isinstance(radii, int | float):
        return radii
    if radii and name in radii:
        return radii[name]
    return _RADII.get("".join(filter(str.isalnum, name.casefold())), CONTACT_RADIUS)


def find_events(scores: Scores, min_score: float = MIN_SCORE, radii: Radii = None) -> Events:
    """Every peak of at least `min_score`, in time order. Rows that were not scored give none."""
    if scores.stride > 1:
        scores = resample(scores, scores.rate, scores.start, len(scores))
    rows, classes, times, heights = find_peaks(scores, min_score, radii)
    order = np.argsort(times, kind="stable")
    x, y = scores.positions[rows[order], classes[order]].T
    return Events(
        {
            "video_id": np.full(len(order), scores.video_id, object),
            "time": times[order],
            "event": np.array(scores.classes, object)[classes[order]],
            "score": heights[order],
            "x": x,
            "y": y,
        }
    )


def find_peaks(
    scores: Scores, min_score: float = MIN_SCORE, radii: Radii = None
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """The same peaks as plain arrays, class by class: row, class number, time and score.

    `scores` must have a stride of 1, as every blend has.
    """
    scored = scores.state == SCORED
    found = []
    for number, name in enumerate(scores.classes):
        curve = np.where(scored, scores.probabilities[:, number], np.float32(_MISSING))
        radius = max(1, int(min(radius_of(name, radii) * scores.rate + 1e-6, len(curve))))
        rows, centres = _peaks(curve, radius, float(min_score))
        times = scores.start + centres / scores.rate
        found.append((rows, np.full(len(rows), number), times, curve[rows].astype(np.float64)))
    rows, classes, times, heights = map(np.concatenate, zip(*found, strict=True))
    return rows, classes, times, heights


@compiled
def _peaks(
    curve: NDArray[np.float32], radius: int, min_score: float
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The row and fractional row of each peak with nothing higher within `radius` rows.

    A plateau is one peak, at its middle. Of equal peaks within the radius, the earliest is kept.
    """
    rows = np.empty(len(curve) // (radius + 1) + 1, np.int64)
    centres = np.empty(len(rows))
    count, last, kept_until = 0, -1, -1
    while last + 1 < len(curve):
        first = last = last + 1
        height = curve[first]
        if not (height >= min_score and height > 0):
            continue
        while last + 1 < len(curve) and curve[last + 1] == height:
            last += 1
        if first > kept_until and _is_highest(curve, first, last, radius):
            low = max(_lowest(curve, first, -1, radius), _lowest(curve, last, 1, radius))
            level = max(_TIMING_LEVEL * height, low)
            rows[count] = (first + last) // 2
            centres[count] = (_crossing(curve, first, -1, level) + _crossing(curve, last, 1, level)) / 2
            count, kept_until = count + 1, last + radius
    return rows[:count], centres[:count]


@compiled
def _is_highest(curve: NDArray[np.float32], first: int, last: int, radius: int) -> bool:
    for distance in range(1, radius + 1):
        if first - distance >= 0 and curve[first - distance] > curve[first]:
            return False
        if last + distance < len(curve) and curve[last + distance] > curve[first]:
            return False
    return True


@compiled
def _lowest(curve: NDArray[np.float32], row: int, direction: int, radius: int) -> float:
    """The lowest value on one side of a peak, as far as the radius, the video's end or a missing row."""
    lowest = curve[row]
    for _ in range(radius):
        row += direction
        if not (0 <= row < len(curve) and curve[row] >= 0):
            break
        lowest = min(lowest, curve[row])
    return lowest


@compiled
def _crossing(curve: NDArray[np.float32], row: int, direction: int, level: float) -> float:
    """The fractional row at which one side of a peak first falls to `level`, which it must reach."""
    if curve[row] <= level:
        return row
    while curve[row + direction] > level:
        row += direction
    return row + direction * (curve[row] - level) / (curve[row] - curve[row + direction])
