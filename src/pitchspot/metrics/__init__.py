"""Scoring events against labels, as the organisers of each task do."""

from pitchspot.metrics.choice import choose_labels, default_metric
from pitchspot.metrics.evaluator import Evaluator, Matches
from pitchspot.metrics.result import Counts, Result
from pitchspot.metrics.scoring import evaluate, match

__all__ = ["Counts", "Evaluator", "Matches", "Result", "choose_labels", "default_metric", "evaluate", "match"]
