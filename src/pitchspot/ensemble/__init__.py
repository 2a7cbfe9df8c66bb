"""Boosted selection of models, from the scores that they saved."""

from pitchspot.ensemble.build import build_ensemble
from pitchspot.ensemble.report import Report

__all__ = ["Report", "build_ensemble"]
