"""Boosted selection of models, from the scores that they saved."""

from pitchspot.ensemble.report import Report, build_ensemble

__all__ = ["Report", "build_ensemble"]
