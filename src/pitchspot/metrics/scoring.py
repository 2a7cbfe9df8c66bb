"""Scoring from files or DataFrames, as `pitchspot evaluate` does."""

import numpy as np

from pitchspot.errors import UsageError
from pitchspot.formats.any_format import Source, name_of, read_events
from pitchspot.metrics.choice import check_metric, choose_labels
from pitchspot.metrics.comparison import TEAM, Comparison, Tolerances, in_seconds
from pitchspot.metrics.evaluator import METRICS, Evaluator, Matches
from pitchspot.metrics.grounding import evaluate_grounding
from pitchspot.metrics.result import Result

GROUNDING = ("grounding-tight", "grounding-loose")
ALL_METRICS = (*METRICS, TEAM, *GROUNDING)


def evaluate(
    truth: Source,
    events: Source,
    metric: str | None = None,
    tolerances: Tolerances = (),
    *,
    count_from: float | None = None,
    fps: float | None = None,
) -> Result:
    """Score predicted events against labels. A labelled class or video that has none counts as missed.

    Args:
        truth: Labels: a file or folder in any format that pitchspot reads, or a DataFrame with the
            columns video_id, time and event.
        events: Predictions, likewise, with a score for each: what `spot` returns, or `predict` writes.
        metric: dfl, ball, team, tight, loose, grounding-tight or grounding-loose. The default is dfl for
            a table, and otherwise the metric of the labels' task.
        tolerances: How far from its label a hit may be, such as "0.5s", in place of the metric's own.
        count_from: Leave predictions below this score out of `counts`. The score always takes all.
        fps: The frame rate, for a file that has only frame numbers.

    Raises:
        PitchspotError: If a file cannot be read, or the two have no video in common.
    """
    if (metric := check_metric(metric, ALL_METRICS)) in GROUNDING:
        if tolerances or count_from is not None or "" in (paths := (name_of(truth, ""), name_of(events, ""))):
            raise UsageError("the grounding metrics take two paths, and no tolerance or lowest score")
        return Result(metric, evaluate_grounding(*paths, metric), {})
    return Comparison(truth, events, metric, tolerances, fps).result(count_from)


def match(truth: Source, events: Source, metric: str | None = None, tolerances: Tolerances = ()) -> Matches:
    """Which predictions are hits and false alarms, and which labels were missed, at the widest tolerance.

    The arguments are those of `evaluate`.
    """
    (labels, metric), predictions = choose_labels(truth, metric), read_events(events)
    if not len(labels.events):
        nothing = np.full(len(predictions), -1, np.intp)
        scored = np.where(labels.covers(predictions), 0, nothing)
        return Matches(nothing, scored, np.full(len(predictions), np.nan), np.zeros(0, bool))
    return Evaluator(labels, metric, in_seconds(tolerances)).match(predictions)
