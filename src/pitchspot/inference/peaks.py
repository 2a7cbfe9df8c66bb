"""Scores -> Events, for every caller: one event for each peak of a class's curve, and one to a contact."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from pitchspot.events import Events
from pitchspot.possession.goalbound import LOOKAHEAD_S, tells_shots, with_shots_told
from pitchspot.scores import SCORED, Scores, join, resample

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
_RADII["shot"] = 1.0  # its arrival at the keeper or the net looks like another
_RADII |= dict.fromkeys(_ACTIONS.split(), ACTION_RADIUS)

# Peaks of two classes this close are one contact. A challenge is no contact, and can come with one.
SAME_MOMENT_S = 0.16
SAME_PLACE = 0.06  # of the picture's width and height
_CHALLENGES = ("challenge", "playersuccessfultackle")

_TIMING_LEVEL = 0.7  # a peak is timed half way between the points where it crosses this share of its height
_NOTHING, _UNKNOWN = np.float32(-1), np.float32(-2)  # a row beyond the video, and one that was not scored

Peaks = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]


def radius_of(name: str, radii: Radii = None) -> float:
    """The seconds on each side of a peak in which no other peak of its class is kept."""
    if isinstance(radii, int | float):
        return radii
    if radii and name in radii:
        return radii[name]
    return _RADII.get(_key(name), CONTACT_RADIUS)


def margin_of(classes: Collection[str], radii: Radii = None) -> float:
    """The seconds on each side of a peak whose scores decide whether it is an event, and its time."""
    return float(_margins(classes, radii).max())


def _margins(classes: Collection[str], radii: Radii) -> NDArray[np.float64]:
    """For each class. A challenge need not wait to see whether a kick was a shot."""
    usual = max(radius_of(name, radii) for name in classes)
    kicks = (
        max(radius_of("play", radii), radius_of("shot", radii)) + LOOKAHEAD_S if tells_shots(classes) else 0
    )
    return (
        np.array([usual if _key(name) in _CHALLENGES else max(usual, kicks) for name in classes])
        + SAME_MOMENT_S
    )


def find_events(scores: Scores, min_score: float = MIN_SCORE, radii: Radii = None) -> Events:
    """Every peak of at least `min_score`, in time order. Rows that were not scored give none."""
    if scores.stride > 1:
        scores = resample(scores, scores.rate, scores.start, len(scores))
    scores = with_shots_told(scores)
    return _as_events(scores, find_peaks(scores, min_score, radii))


class PeakFollower:
    """`find_events` of consecutive parts, each event as soon as it is final. Only a few seconds are held."""

    def __init__(self, min_score: float, radii: Radii = None) -> None:
        self.margin_s = 0.0  # by which an event comes later than its row
        self._min_score, self._radii = min_score, radii
        self._held: list[Scores] = []
        self._reached = -np.inf  # the peaks that are more than their margin before this have been given

    def take(self, part: Scores) -> Events | None:
        """The events that the next part makes final, if there are any."""
        scores, margins = join([*self._held, part]), _margins(part.classes, self._radii)
        reached = scores.end - 0.5 / scores.rate if part.cut else np.inf
        told, self.margin_s = with_shots_told(scores), float(margins.max())
        peaks = find_peaks(told, self._min_score, self._radii)
        on_row, margin = scores.times[peaks[0]], margins[peaks[1]]
        new = (on_row >= self._reached - margin) & (on_row < reached - margin)
        self._held, self._reached = [scores.between(reached - 4 * self.margin_s, np.inf)], reached
        return _as_events(told, _chosen(peaks, new)) if new.any() else None


def find_peaks(scores: Scores, min_score: float = MIN_SCORE, radii: Radii = None) -> Peaks:
    """The events as plain arrays, class by class: row, class number, time and score.

    `scores` must have a stride of 1, as every blend has.
    """
    scored = scores.state == SCORED
    before, after = (_UNKNOWN if cut else _NOTHING for cut in (scores.start > 0, scores.cut))
    found = []
    for number, name in enumerate(scores.classes):
        radius = max(1, int(min(radius_of(name, radii) * scores.rate + 1e-6, len(scores))))
        curve = np.where(scored, scores.probabilities[:, number], _UNKNOWN)
        padded = np.concatenate([np.full(radius, before), curve, np.full(radius, after)])
        first, last = _tops(padded, radius, float(min_score))
        centres = _centres(padded, first, last, radius) - radius
        rows = (first + last) // 2 - radius
        times = scores.start + centres / scores.rate
        found.append((rows, np.full(len(rows), number), times, curve[rows].astype(np.float64)))
    rows, classes, times, heights = map(np.concatenate, zip(*found, strict=True))
    return _one_to_a_contact(scores, (rows, classes, times, heights))


def _tops(curve: NDArray[np.float32], radius: int, min_score: float) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row of each peak with nothing higher within `radius`, by which `curve` is padded.

    A plateau is one peak. Of equal peaks within the radius, the earliest is kept. One that touches unscored
    time is not known to be a peak: it may be a slope.
    """
    highest, width = curve, 1
    while width < 2 * radius + 1:
        step = min(width, 2 * radius + 1 - width)
        highest, width = np.maximum(highest[:-step], highest[step:]), width + step
    top = np.flatnonzero(curve[radius:-radius] == highest) + radius
    top = top[(curve[top].astype(np.float64) >= min_score) & (curve[top] > 0)]
    apart = np.diff(top, prepend=-2, append=len(curve) + 2) > 1
    first, last = top[apart[:-1]], top[apart[1:]]
    sides = np.stack([curve[first - 1], curve[last + 1]])
    kept = ((sides < curve[first]) & (sides != _UNKNOWN)).all(0)
    first, last = first[kept], last[kept]
    kept, until = np.ones(len(first), bool), -1
    for tied in (np.flatnonzero(first[1:] <= last[:-1] + radius) + 1).tolist():
        until = last[tied - 1] + radius if kept[tied - 1] else until
        kept[tied] = first[tied] > until
    return first[kept], last[kept]


def _centres(curve: NDArray[np.float32], first: np.ndarray, last: np.ndarray, radius: int) -> np.ndarray:
    """Each peak's fractional row: half way between the points where its two sides fall to one level."""
    reach = np.arange(radius + 1)[:, None]
    sides = np.stack([curve[first - reach], curve[last + reach]], 1)  # (distance, side, peak)
    if sides.min(initial=0) < 0:  # a side ends at the first row that has no score
        sides[np.logical_or.accumulate(sides < 0)] = np.inf
    level = np.maximum(_TIMING_LEVEL * curve[first], sides.min(0).max(0))
    fallen = (sides <= level).argmax(0)[None]
    low, high = (np.take_along_axis(sides, at, 0)[0] for at in (fallen, np.maximum(fallen - 1, 0)))
    back, on = fallen[0] - (level - low) / np.where(high > low, high - low, 1)
    return (first - back + last + on) / 2


def _one_to_a_contact(scores: Scores, peaks: Peaks) -> Peaks:
    """Without each peak that has a stronger one of another class at the same moment and place."""
    rows, classes, _, heights = peaks
    contacts = [
        n
        for n, name in enumerate(scores.classes)
        if _key(name) not in _CHALLENGES and radius_of(name) < ACTION_RADIUS
    ]
    places = scores.positions[rows, classes]
    order = np.flatnonzero(np.isin(classes, contacts) & ~np.isnan(places[:, 0]))
    order = order[np.argsort(rows[order], kind="stable")]
    kept = np.ones(len(rows), bool)
    for gap in range(1, len(order)):
        one, other = order[:-gap], order[gap:]
        if not (near := rows[other] - rows[one] <= SAME_MOMENT_S * scores.rate + 1e-6).any():
            break
        one, other = one[near], other[near]
        same = (classes[one] != classes[other]) & (np.abs(places[one] - places[other]).max(1) <= SAME_PLACE)
        kept[np.where(heights[one] < heights[other], one, other)[same]] = False
    return _chosen(peaks, kept)


def _chosen(peaks: Peaks, which: np.ndarray) -> Peaks:
    rows, classes, times, heights = peaks
    return rows[which], classes[which], times[which], heights[which]


def _as_events(scores: Scores, peaks: Peaks) -> Events:
    rows, classes, times, heights = _chosen(peaks, np.argsort(peaks[2], kind="stable"))
    x, y = scores.positions[rows, classes].T
    names = np.array(scores.classes, object)[classes]
    video_ids = np.full(len(rows), scores.video_id, object)
    return Events({"video_id": video_ids, "time": times, "event": names, "score": heights, "x": x, "y": y})


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
