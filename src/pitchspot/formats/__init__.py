"""Files to and from Events and Labels."""

from pitchspot.formats.any_format import (
    Source,
    output_format,
    read_events,
    read_labels,
    read_whole,
    write_events,
)
from pitchspot.formats.dataset import read_dataset

__all__ = [
    "Source",
    "output_format",
    "read_dataset",
    "read_events",
    "read_labels",
    "read_whole",
    "write_events",
]
