"""Events as the page's scripts take them. An id comes from the event itself, so it holds from run to run."""

import math
from collections import Counter
from typing import Any

import pandas as pd

from pitchspot.events import Events, Labels

Entry = dict[str, Any]

# For each column of numbers, its field in an entry and its decimals.
NUMBERS = {
    "x": ("x", 4),
    "y": ("y", 4),
    "end_time": ("endTime", 3),
    "end_x": ("endX", 4),
    "end_y": ("endY", 4),
    "pitch_x": ("pitchX", 2),
    "pitch_y": ("pitchY", 2),
    "end_pitch_x": ("endPitchX", 2),
    "end_pitch_y": ("endPitchY", 2),
}
UNDECIDED = "undecided"  # the export's column for how many events were left without a verdict


def entries_of(events: Events, pattern: str = "{time:.3f} {label}") -> list[Entry]:
    """What is unknown is left out, but for x and y. `more` holds the user's own columns."""
    entries, columns = [], events.extra_columns
    seen: Counter[str] = Counter()
    for row in events.table.to_dict("records"):
        entry = {"time": round(row["time"], 3), "label": row["event"], "score": row["score"]}
        seen[name := pattern.format(**entry)] += 1
        more = [(str(c), str(row[c])) for c in columns if pd.notna(row[c]) and row[c] != ""]
        optional = {"team": row["team"], "outcome": row["outcome"], "more": more}
        entry |= {"x": None, "y": None} | {key: value for key, value in optional.items() if value}
        for column, (key, decimals) in NUMBERS.items():
            other_axis = column.translate(str.maketrans("xy", "yx"))
            if not math.isnan(row[column] + row[other_axis]):
                entry[key] = round(row[column], decimals)
        entries.append({"id": f"{name} {seen[name]}", **entry})
    return entries


def undecided_in(events: Events) -> int | None:
    """How many events the review that exported these left without a verdict; None if they do not say."""
    cells = events.texts(UNDECIDED).str.replace(r"[\s.,'](?=\d{3}\b)|[.,]0*$", "", regex=True)  # 1,075 or 7.0
    return max((int(cell) for cell in cells.unique() if cell.isdecimal() and len(cell) < 10), default=None)


def against_truth(entries: list[Entry], events: Events, truth: Labels) -> list[Entry]:
    """Mark the entries of `events`, and add the true events as misses.

    A hit names its `truth`, which names it in `foundBy`; the page lists only one of the two.
    """
    from pitchspot.metrics import match

    if truth.video_ids:  # the two files may call the video by different names
        events = Events(events.table.assign(video_id=truth.video_ids[0]))
    matches = match(truth, events)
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
