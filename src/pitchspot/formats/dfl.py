"""Writing the DFL Bundesliga Data Shootout's CSV files, which are also pitchspot's own."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pitchspot.events import COLUMNS, TEXT_COLUMNS, Events, Labels
from pitchspot.files import write_bytes
from pitchspot.formats.fields import field_texts
from pitchspot.formats.table import as_cell, csv_bytes

CLASSES = ("challenge", "play", "throwin")
MARKERS = ("start", "end")

_NUMBER = re.compile(r"-\d+(\.\d+)?")  # safe in a spreadsheet, and of more use there as a number


def events_csv(labels: Labels) -> bytes:
    """Every column of the events, and a start and an end row for each interval. Safe in a spreadsheet."""
    return _csv(labels, [*COLUMNS, *labels.events.extra_columns])


def write_labels(labels: Labels, path: str | Path) -> None:
    """The layout of train.csv, and after it the other columns that hold anything, except the score."""
    events = labels.events
    if "event_attributes" not in events.table:
        events = Events(events.table.assign(event_attributes=""))
    others = [name for name in (*COLUMNS[4:], *events.extra_columns) if name != "event_attributes"]
    header = [*COLUMNS[:3], "event_attributes", *(name for name in others if any(field_texts(events, name)))]
    write_bytes(path, _csv(labels.with_events(events.sorted()), header))


def _csv(labels: Labels, header: Sequence[str]) -> bytes:
    rows = list(zip(*(_cells(labels.events, name) for name in header), strict=True))
    if len(labels.intervals):
        rows = _among_markers(rows, labels.intervals, len(header))
    return csv_bytes([as_cell(str(name)) for name in header], rows)


def _cells(events: Events, name: str) -> list[str]:
    texts = field_texts(events, name)
    if name in COLUMNS and name not in TEXT_COLUMNS:
        return texts
    cells = {text: _cell(text, name) for text in set(texts)}
    return [cells[text] for text in texts]


def _cell(text: str, column: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # the csv module would not quote a lone \r
    if column == "event" and text.lstrip("'").lower() in MARKERS:  # a timeline may have a row called Start
        return f"'{text}"
    return text if column not in COLUMNS and _NUMBER.fullmatch(text) else as_cell(text)


def _among_markers(rows: list[tuple[str, ...]], intervals: pd.DataFrame, width: int) -> list[tuple[str, ...]]:
    """In order of time. At one instant an interval opens before its events and closes after them."""
    starts, ends = (
        [
            (as_cell(video_id), f"{time:.3f}", name, *[""] * (width - 3))
            for video_id, time in intervals[["video_id", name]].to_numpy()
        ]
        for name in MARKERS
    )
    return sorted([*starts, *rows, *ends], key=lambda row: (row[0], float(row[1])))
