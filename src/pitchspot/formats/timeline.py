"""What timelines share, in any format: spans around events, row names and colours."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.formats.fields import CLIP_END, CLIP_START
from pitchspot.messages import one_line

# Told apart on light and on dark, and from the green and red of verdicts.
PALETTE = ("#e8890c", "#3b8df5", "#b765ea", "#12aebd", "#e85fa8", "#93a820", "#a9795a", "#7d7ff2", "#c9a400")
_IN_WORDS = {"play": "pass", "throwin": "throw-in"}


class Clip(NamedTuple):
    """An event with its lead and lag, in seconds. `name` is its team, if known, and its class."""

    start: float
    end: float
    name: str
    score: float


def row_name(team: str, event: str) -> str:
    """After a team, the DFL's classes are in an analyst's words: `Sevilla pass`."""
    return one_line(f"{team} {_IN_WORDS.get(event, event)}" if team else event)


def check_one_video(path: str | Path, count: int) -> None:
    if count > 1:
        raise UsageError(f"{path}: this format holds one video, not {count}; write a .csv")


def clips_of(events: Events, lead_s: float | None, lag_s: float | None, usual_s: float) -> list[Clip]:
    """None starts before 0 or is empty. Without a lead or lag, an event keeps the one that it came with."""
    table = events.table
    times = table["time"]
    start = times - (usual_s if lead_s is None else lead_s)
    end = times + (usual_s if lag_s is None else lag_s)
    if CLIP_START in table and CLIP_END in table:
        first, last = (pd.to_numeric(table[name], errors="coerce") for name in (CLIP_START, CLIP_END))
        fits = (first <= times + 1e-3) & (times - 1e-3 <= last)  # or else the event has been moved
        start, end = start.mask(fits & (lead_s is None), first), end.mask(fits & (lag_s is None), last)
    start = start.clip(lower=0)
    end = end.clip(lower=start + 0.01)
    names = map(row_name, table["team"], table["event"])
    return [Clip(*row) for row in zip(start, end, names, table["score"], strict=True)]
