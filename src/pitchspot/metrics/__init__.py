"""Scoring events against labels, as the organisers of each task do."""

from pitchspot.metrics.evaluator import METRICS, Evaluator, Matches, Result, default_metric, evaluate, match

__all__ = ["METRICS", "Evaluator", "Matches", "Result", "default_metric", "evaluate", "match"]
