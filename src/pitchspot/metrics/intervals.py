"""How far a score could move on other video of the same kind: 95% intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pitchspot.metrics.evaluator import Evaluator, Floats, Indices

STRETCHES = 10  # into which the labelled time is cut, to compare two sets of predictions
_Z = 1.96
_T = 2.262  # Student's, for ten stretches


class Interval(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.3f} to {self.high:.3f}"


class Measured(NamedTuple):
    """A score, and how many labels of each class it rests on."""

    score: float
    labels: tuple[int, ...]

    def __float__(self) -> float:
        return self.score

    def __str__(self) -> str:
        count, interval = sum(self.labels), score_interval(self.score, self.labels)
        return f"{self.score:.4f} on {count} label{'s' * (count != 1)} (95% interval {interval})"


class Predictions(NamedTuple):
    """As an Evaluator takes them."""

    video: Indices
    event: Indices
    time: Floats
    score: Floats


def score_interval(score: float, labels: ArrayLike) -> Interval:
    """Wilson's interval, with the labels as trials. `labels` are counts by class: the rarest weighs most."""
    counts = [count for count in np.ravel(labels).tolist() if count]
    spread = _Z**2 * sum(1 / count for count in counts) / len(counts) ** 2
    middle = (score + spread / 2) / (1 + spread)
    half = math.sqrt(spread * max(score * (1 - score), 0) + spread**2 / 4) / (1 + spread)
    return Interval(max(middle - half, 0.0), min(middle + half, 1.0))


def lead_interval(evaluator: Evaluator, ours: Predictions, theirs: Predictions) -> Interval:
    """Of our score less theirs, by the jackknife: both are scored again without each stretch in turn.

    With fewer than two labels to a stretch, nothing is ruled out.
    """
    labels = evaluator.labels
    table = labels.events.table
    places = _places(evaluator.video_index(table["video_id"]), table["time"].to_numpy())
    scored = np.sort(places[evaluator.class_index(table["event"]) >= 0])
    if len(scored) < 2 * STRETCHES:
        return Interval(-1.0, 1.0)
    firsts = np.arange(1, STRETCHES) * len(scored) // STRETCHES
    edges = (scored[firsts - 1] + scored[firsts]) / 2

    def score_without(stretch: int, rest: Evaluator, found: Predictions) -> float:
        kept = np.searchsorted(edges, _places(found.video, found.time)) != stretch
        return rest.score(*(values[kept] for values in found))

    leads = []
    for stretch in range(STRETCHES):
        others = labels.with_events(labels.events[np.searchsorted(edges, places) != stretch])
        rest = Evaluator(others, evaluator.metric, classes=evaluator.classes)
        leads.append(score_without(stretch, rest, ours) - score_without(stretch, rest, theirs))
    lead = evaluator.score(*ours) - evaluator.score(*theirs)
    half = _T * math.sqrt((STRETCHES - 1) * np.var(leads))
    return Interval(lead - half, lead + half)


def _places(video: Indices, time: Floats) -> Floats:
    """On one axis, video after video."""
    return video * 1e6 + time
