"""Files to and from Events and Labels."""

from pitchspot.formats.any_format import (
    FORMATS,
    Source,
    output_format,
    read_events,
    read_labels,
    read_whole,
    write_events,
)
from pitchspot.formats.dataset import Dataset, read_dataset
from pitchspot.formats.outputs import check_events_output, check_output

__all__ = [
    "FORMATS",
    "Dataset",
    "Source",
    "check_events_output",
    "check_output",
    "output_format",
    "read_dataset",
    "read_events",
    "read_labels",
    "read_whole",
    "write_events",
]
