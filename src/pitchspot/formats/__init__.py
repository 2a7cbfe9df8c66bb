"""Files to and from Events and Labels."""

from pitchspot.formats.any_format import FORMATS, output_format, read_events, read_labels, write_events
from pitchspot.formats.dataset import Dataset, read_dataset
from pitchspot.formats.dfl import write_submission

__all__ = [
    "FORMATS",
    "Dataset",
    "output_format",
    "read_dataset",
    "read_events",
    "read_labels",
    "write_events",
    "write_submission",
]
