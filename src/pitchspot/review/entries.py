"""Events as the page's scripts take them. An id comes from the event itself, so it holds from run to run."""

import math
from collections import Counter
from typing import Any

import pandas as pd

from pitchspot.events import Events, Labels

Entry = dict[str, Any]


def entries_of(events: Events, pattern: str = "{time:.3f} {label}") -> list[Entry]:
    """What is unknown is left out, but for the place. `more` holds the user's own columns."""
    entries, columns = [], events.extra_columns
    seen: Counter[str] = Counter()
    for row in events.table.to_dict("records"):
        x, y = _place(row["x"], row["y"])
        entry = {"time": round(row["time"], 3), "label": row["event"], "score": row["score"], "x": x, "y": y}
        seen[name := pattern.format(**entry)] += 1
        end_x, end_y = _place(row["end_x"], row["end_y"])
        optional = {
            "team": row["team"] or None,
            "outcome": row["outcome"] or None,
            "endTime": None if math.isnan(row["end_time"]) else round(row["end_time"], 3),
            "endX": end_x,
            "endY": end_y,
            "more": [(str(c), str(row[c])) for c in columns if pd.notna(row[c]) and row[c] != ""] or None,
        }
        known = {key: value for key, value in optional.items() if value is not None}
        entries.append({"id": f"{name} {seen[name]}", **entry, **known})
    return entries


def against_truth(entries: list[Entry], events: Events, truth: Labels) -> list[Entry]:
    """Mark the entries of `events`, and add the true events as misses.

    A hit names its `truth`, which names it in `foundBy`; the page lists only one of the two.
    """
    from pitchspot.metrics import default_metric, match

    if truth.video_ids:  # the two files may call the video by different names
        events = Events(events.table.assign(video_id=truth.video_ids[0]))
    matches = match(truth, events, default_metric(truth))
    misses = [
        {**entry, "score": None, "mark": "miss"} for entry in entries_of(truth.events, "true {label} {time}")
    ]
    # The metric ignores a class that has no label, but to an analyst such an event is a false alarm.
    marks = [
        {"mark": "hit", "truth": misses[row]["id"]} if hit else {"mark": "false alarm"} if covered else {}
        for hit, row, covered in zip(matches.hits, matches.truth, truth.covers(events), strict=True)
    ]
    for entry, hit, row in zip(entries, matches.hits, matches.truth, strict=True):
        if hit:
            misses[row]["foundBy"] = entry["id"]
    return [entry | mark for entry, mark in zip(entries, marks, strict=True)] + misses


def _place(x: float, y: float) -> tuple[float, float] | tuple[None, None]:
    return (None, None) if math.isnan(x + y) else (round(x, 4), round(y, 4))
