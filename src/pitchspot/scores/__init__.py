"""A video's probabilities and positions over time. Every model family ends here."""

from pitchspot.scores.blending import Blender, blend, blended_classes, resample
from pitchspot.scores.data import Scores, join, row_at
from pitchspot.scores.folders import load_folder
from pitchspot.scores.storage import LOST, SCORED, SKIPPED, SUFFIX

__all__ = [
    "LOST",
    "SCORED",
    "SKIPPED",
    "SUFFIX",
    "Blender",
    "Scores",
    "blend",
    "blended_classes",
    "join",
    "load_folder",
    "resample",
    "row_at",
]
