"""One HTML file that holds the page's code and a video's events. Only the video lies outside it."""

import base64
import hashlib
import json
import math
import os
import re
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from pitchspot.errors import FormatError
from pitchspot.events import Events, Labels
from pitchspot.files import write_text
from pitchspot.formats.timeline import PALETTE
from pitchspot.scores import SCORED, Scores, resample
from pitchspot.video import VideoReader
from pitchspot.video.clips import frame_rate

MAX_EVENTS = 100_000
MAX_CLASSES = 100

_ASSETS = files("pitchspot.review") / "assets"
_DATA_TAG = '<script id="data" type="application/json">'


def page_data(
    reader: VideoReader, events: Events, scores: Scores | None = None, truth: Labels | None = None
) -> dict[str, Any]:
    """What the page shows. `reader` has `fps=None`; the other arguments hold this one video alone."""
    events = events.sorted()
    entries = [{"id": number, **entry} for number, entry in enumerate(_entries(events))]
    # The browser keeps work under this key, so the same video and events find it again from any folder.
    identity = [reader.path.stem, reader.path.stat().st_size, entries]
    key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
    if truth is not None:
        entries = _against_truth(entries, events, truth)

    curves = [] if scores is None else _curves(scores)
    classes = sorted({item["label"] for item in (*entries, *curves)})
    if len(entries) > MAX_EVENTS or len(classes) > MAX_CLASSES:
        raise FormatError(
            f"{reader.path}: {len(entries):,} events in {len(classes)} classes are above the page's limit of "
            f"{MAX_EVENTS:,} in {MAX_CLASSES}; narrow them with --min-score, or export --classes"
        )
    video = {
        "id": reader.path.stem,
        "duration": math.floor(reader.duration * 1000 + 1e-6) / 1000,
        "fps": frame_rate(reader),
        "aspect": reader.info.aspect,
    }
    return {
        "key": key,
        "video": video,
        "classes": classes,
        "palette": PALETTE,
        "events": entries,
        "curves": curves,
        "hasTruth": truth is not None,
    }


def write_page(data: dict[str, Any], video: Path, path: Path) -> None:
    """Write the page with every asset in it. `video` is a file that browsers play."""
    data = {**data, "video": {**data["video"], "url": _address(video, path.parent)}}
    # With no "<" in it, no name can close the element or open a comment.
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    page = _asset("index.html")
    page = re.sub(
        r'<link rel="stylesheet" href="(.+)">', lambda tag: f"<style>\n{_asset(tag[1])}</style>", page
    )
    page = re.sub(r'<script src="(.+)">', lambda tag: f'<script>\n"use strict";\n{_asset(tag[1])}', page)
    write_text(path, page.replace(_DATA_TAG, _DATA_TAG + text))


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _address(video: Path, folder: Path) -> str:
    """A relative address, so that the page and the video can move together."""
    video = video.parent.resolve() / video.name
    if video.anchor != folder.resolve().anchor:  # another drive
        return video.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(video, folder.resolve())).as_posix()))


def _entries(events: Events) -> list[dict[str, Any]]:
    entries = []
    for row in events.table.itertuples():
        x, y = (None, None) if math.isnan(row.x + row.y) else (round(row.x, 4), round(row.y, 4))
        entries.append({"time": round(row.time, 3), "label": row.event, "score": row.score, "x": x, "y": y})
    return entries


def _against_truth(entries: list[dict[str, Any]], events: Events, truth: Labels) -> list[dict[str, Any]]:
    """Give the events their outcomes, and add the true events as misses.

    One that was found has `foundAt`, its finder's score, and is shown only when the filter is above that.
    """
    from pitchspot.metrics import default_metric, match

    if truth.video_ids:  # the two files may call the video by different names
        events = Events(events.table.assign(video_id=truth.video_ids[0]))
    matches = match(truth, events, default_metric(truth))
    # The metric ignores a class that has no label, but to an analyst such an event is a false alarm.
    wrong = truth.covers(events) & ~matches.hits
    marked = [
        {**entry, "outcome": "hit" if hit else "false alarm" if alarm else None}
        for entry, hit, alarm in zip(entries, matches.hits, wrong, strict=True)
    ]
    found_at = {row: entry["score"] for row, entry in zip(matches.truth.tolist(), entries, strict=True)}
    seen: Counter[str] = Counter()
    for row, entry in enumerate(_entries(truth.events)):
        name = f"true {entry['label']} {entry['time']}"
        seen[name] += 1
        finder = {"foundAt": found_at[row]} if row in found_at else {}
        marked.append({**entry, "id": f"{name} {seen[name]}", "score": None, "outcome": "miss", **finder})
    return marked


def _curves(scores: Scores) -> list[dict[str, Any]]:
    """A byte a row for each class, from time 0."""
    rows = max(round(scores.start * scores.rate) + len(scores), 0)
    whole = resample(scores, scores.rate, 0.0, rows)
    levels = np.where((whole.state == SCORED)[:, None], whole.probabilities.clip(0, 1) * 255, 0)
    return [
        {"label": name, "rate": scores.rate, "base64": base64.b64encode(curve.tobytes()).decode()}
        for name, curve in zip(scores.classes, levels.round().astype(np.uint8).T, strict=True)
    ]
