"""The DFL Bundesliga Data Shootout's CSV files, which are also pitchspot's own."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import COLUMNS, Events, Labels
from pitchspot.formats.table import Table, as_cell, from_cell, write_csv
from pitchspot.formats.text import parse_name, parse_number
from pitchspot.times import parse_time

CLASSES = ("challenge", "play", "throwin")
MARKERS = ("start", "end")

_SPELLINGS = {
    "video_id": ("videoid", "video"),
    "time": ("time", "times", "seconds", "timestamp"),
    "event": ("event", "label", "class"),
    "score": ("score", "confidence"),
    "x": ("x",),
    "y": ("y",),
}


def read_predictions(path: str | Path, need_scores: bool = False) -> Events:
    """The events of a CSV file, in its order. Start and end rows are left out."""
    columns: tuple[list[Any], ...] = tuple([] for _ in COLUMNS)
    for _, row in _rows(path, COLUMNS[: 4 if need_scores else 3]):
        if row[2] not in MARKERS:
            for column, value in zip(columns, row, strict=True):
                column.append(value)
    return Events(dict(zip(COLUMNS, columns, strict=True)))


def read_labels(path: str | Path) -> Labels:
    """The k-th start and the k-th end of a video, in order of time, bound a labelled interval."""
    events, sources, spelling = [], [], dict[str, str]()
    markers: dict[str, dict[str, list[tuple[float, int]]]] = {}
    for line, (video_id, time, event, _, x, y) in _rows(path, COLUMNS[:3]):
        if event in MARKERS:
            markers.setdefault(video_id, {"start": [], "end": []})[event].append((time, line))
        else:
            events.append((video_id, time, spelling.setdefault(event.casefold(), event), 1.0, x, y))
            sources.append(f"{path} line {line}")
    intervals = []
    for video_id, found in markers.items():
        starts, ends = sorted(found["start"]), sorted(found["end"])
        for index, (end, line) in enumerate(ends):
            if index >= len(starts) or end < starts[index][0]:
                raise FormatError(f"{path} line {line}: this end in {video_id} has no start before it")
            intervals.append((video_id, starts[index][0], end, f"{path} line {line}"))
        if len(starts) > len(ends):
            unclosed = next((k for k, (end, _) in enumerate(ends) if starts[k + 1][0] < end), len(ends))
            raise FormatError(f"{path} line {starts[unclosed][1]}: this start in {video_id} has no end")
    table = Events.from_rows(events).table.assign(source=sources)
    return Labels(Events(table), pd.DataFrame(intervals, columns=["video_id", "start", "end", "source"]))


def _rows(path: str | Path, needed: tuple[str, ...]) -> Iterator[tuple[int, tuple[Any, ...]]]:
    table = Table(path, _SPELLINGS, needed)
    for line, cells in table:
        comma = table.separator == ";"
        try:
            video_id = sys.intern(from_cell(parse_name(cells["video_id"], "video_id")))
            time = _time(cells["time"], comma)
            event = sys.intern(from_cell(parse_name(cells["event"], "event")))
            if (lower := event.lower()) in CLASSES + MARKERS:
                event = sys.intern(lower)
            scored = event not in MARKERS and (cells.get("score") or "score" in needed)
            score = parse_number(cells["score"], "score", comma) if scored else 1.0
            x, y = _place(cells.get("x", ""), "x"), _place(cells.get("y", ""), "y")
        except (ValueError, UsageError) as error:
            raise FormatError(f"{path} line {line}: {error}") from error
        yield line, (video_id, time, event, score, x, y)


def _time(text: str, decimal_comma: bool) -> float:
    is_number = ":" not in text and not text[-1:].isalpha() and not text.endswith(("'", '"'))
    return parse_number(text, "time", decimal_comma) if is_number else parse_time(text)


def _place(text: str, axis: str) -> float:
    if text.lower() in ("", "nan", "na", "n/a", "null", "none", "-"):
        return math.nan
    if not 0 <= (place := parse_number(text, axis, decimal_comma=True)) <= 1:
        raise ValueError(f"{axis} is {text}, but must be a share of the picture, from 0 to 1")
    return place


def write_predictions(events: Events, path: str | Path) -> None:
    """video_id,time,event,score,x,y, safe to open in a spreadsheet."""
    write_csv(path, COLUMNS, prediction_rows(events))


def prediction_rows(events: Events) -> Iterator[tuple[str, ...]]:
    for video_id, time, event, score, x, y in events.table[list(COLUMNS)].itertuples(index=False):
        yield as_cell(video_id), f"{time:.3f}", as_cell(event), _score(score), _share(x), _share(y)


def write_submission(events: Events, path: str | Path) -> None:
    """Exactly video_id,time,event,score, with every name as it is: Kaggle's scorer reads this one."""
    rows = events.sorted().table[list(COLUMNS[:4])].itertuples(index=False)
    write_csv(
        path, COLUMNS[:4], ((name, f"{time:.3f}", event, _score(score)) for name, time, event, score in rows)
    )


def write_labels(labels: Labels, path: str | Path) -> None:
    """The layout of train.csv, with x and y after it if any event has them."""
    table = labels.events.table
    width = 6 if table["x"].notna().any() else 4
    events = table[["video_id", "time", "event", "x", "y"]].assign(more=table.get("event_attributes", ""))
    # At one instant an interval opens before its events and closes after them.
    rows = [
        (v, t, 1, e, more, _share(x), _share(y)) for v, t, e, x, y, more in events.itertuples(index=False)
    ]
    for video_id, start, end in labels.intervals[["video_id", "start", "end"]].itertuples(index=False):
        rows += [(video_id, start, 0, "start", "", "", ""), (video_id, end, 2, "end", "", "", "")]
    write_csv(
        path,
        ("video_id", "time", "event", "event_attributes", "x", "y")[:width],
        ((as_cell(v), f"{t:.3f}", as_cell(e), *rest)[:width] for v, t, _, e, *rest in sorted(rows)),
    )


def _score(score: float) -> str:
    """Every digit that a model's float32 has, since rounding would tie scores and change the ranking."""
    return np.format_float_positional(np.float32(score), trim="0")


def _share(place: float) -> str:
    return "" if math.isnan(place) else f"{min(max(place, 0), 1):.4f}"
