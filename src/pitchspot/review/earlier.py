"""Where version 1 of the page kept its work: under a key made from the video and the whole list of events."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from pitchspot.classes import class_key
from pitchspot.events import Events
from pitchspot.review.entries import Entry, entries_of

_FIELDS = ("time", "label", "score", "x", "y")


def earlier_reviews(
    video: Path, key: str, entries: list[Entry], replaced: dict[str, Any] | None
) -> list[dict[str, Any]]:
    """Version 1's key for these entries, and its keys and events on the `replaced` page of the same video.

    The page looks for work under each key. Without `events`, the events are the page's own.
    """
    reviews = []
    if replaced and replaced["key"] == key:
        reviews = [review for review in replaced["earlier"] if "events" in review]
    elif replaced and "earlier" not in replaced:
        listed = [entry for entry in replaced["events"] if isinstance(entry["id"], int)]
        if replaced["key"] == _key(video, listed):
            reviews = [{"key": replaced["key"], "events": _respelled(listed, entries)}]
    same_events = _key(video, entries)
    return reviews if any(r["key"] == same_events for r in reviews) else [*reviews, {"key": same_events}]


def _key(video: Path, entries: list[Entry]) -> str:
    listed = [
        {"id": number} | {name: entry[name] for name in _FIELDS} for number, entry in enumerate(entries)
    ]
    return hashlib.sha256(json.dumps([video.stem, video.stat().st_size, listed]).encode()).hexdigest()[:16]


def _respelled(listed: list[Entry], entries: list[Entry]) -> list[Entry]:
    """Version 1's entries with today's ids, and with the spelling that each class has on the new page."""
    spelling = {class_key(entry["label"]): entry["label"] for entry in entries}
    labels = [spelling.get(class_key(old["label"]), old["label"]) for old in listed]
    table = pd.DataFrame(listed, columns=["time", "score", "x", "y"])
    return entries_of(Events(table.assign(video_id="", event=labels)))
