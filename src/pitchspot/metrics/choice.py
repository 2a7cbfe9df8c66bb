"""Which labels a command reads, and which metric scores them: one rule for train, evaluate and ensemble."""

import os
from collections.abc import Sequence
from pathlib import Path

from pitchspot.errors import UsageError
from pitchspot.events import Labels
from pitchspot.formats.any_format import Source, read_labels
from pitchspot.formats.dataset import find_labels
from pitchspot.formats.soccernet import ACTION_CLASSES, ACTION_LABELS, BALL_CLASSES, BALL_LABELS
from pitchspot.metrics.evaluator import METRICS


def choose_labels(truth: Source, metric: str | None = None, fps: float | None = None) -> tuple[Labels, str]:
    """The labels in a file, a dataset's folder or a DataFrame, and `metric` or else their own.

    Where a SoccerNet game has both of its label files, the metric says which is read.
    """
    metric = check_metric(metric, METRICS)
    names = (ACTION_LABELS, BALL_LABELS) if metric in ("tight", "loose") else (BALL_LABELS, ACTION_LABELS)
    if isinstance(truth, str | os.PathLike):
        truth = find_labels(Path(truth))
    labels = read_labels(truth, names, fps=fps)
    return labels, metric or default_metric(labels)


def default_metric(labels: Labels) -> str:
    """`dfl` for a table. For other formats, the metric of the task whose class names the labels use."""
    if labels.metric or len(labels.intervals):
        return labels.metric or "dfl"
    names = set(labels.events.classes)
    if names.intersection(BALL_CLASSES):
        return "ball"
    return "tight" if names.intersection(ACTION_CLASSES) else "dfl"


def check_metric(metric: str | None, known: Sequence[str]) -> str | None:
    if metric and str(metric).lower() not in known:
        raise UsageError(f"unknown metric {metric!r}; choose from {', '.join(known)}")
    return metric.lower() if metric else None
