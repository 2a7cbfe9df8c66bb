"""Scoring events against labels, as the organisers of each task do."""

from pitchspot.metrics.choice import choose_labels, default_metric
from pitchspot.metrics.evaluator import METRICS, Evaluator, Matches, Result, evaluate, match

__all__ = [
    "METRICS",
    "Evaluator",
    "Matches",
    "Result",
    "choose_labels",
    "default_metric",
    "evaluate",
    "match",
]
