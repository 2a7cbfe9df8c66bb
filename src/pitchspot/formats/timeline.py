"""What the exports that lie along one video share: spans around events, plain names and colours."""

import re
from pathlib import Path
from typing import NamedTuple

from pitchspot.errors import UsageError
from pitchspot.events import Events

# Told apart on light and on dark, and from the green and red of verdicts.
PALETTE = ("#e8890c", "#3b8df5", "#b765ea", "#12aebd", "#e85fa8", "#93a820", "#a9795a", "#7d7ff2", "#c9a400")
_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+")


class Span(NamedTuple):
    """An event with its lead and lag. Times are in seconds."""

    start: float
    end: float
    time: float
    name: str
    score: float
    x: float
    y: float


def one_line(text: str) -> str:
    """`text` with a space for line breaks and for the characters that XML cannot hold."""
    return _NOT_TEXT.sub(" ", text)


def spans(events: Events, path: str | Path, lead_s: float, lag_s: float) -> list[Span]:
    """One video's events in time order, for the file `path`. No span starts before 0 or is empty."""
    if len(events.video_ids) > 1:
        raise UsageError(
            f"{path}: this format holds one video, but the events are from {len(events.video_ids)}"
        )
    result = []
    for row in events.sorted().table.itertuples():
        start = max(row.time - lead_s, 0.0)
        end = max(row.time + lag_s, start + 0.01)
        result.append(Span(start, end, row.time, one_line(row.event), row.score, row.x, row.y))
    return result
