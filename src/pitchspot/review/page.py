"""One HTML file that holds the page's code and a video's events. Only the video lies outside it."""

import base64
import hashlib
import json
import math
import os
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pitchspot.classes import Role, role_of
from pitchspot.coverage import covered
from pitchspot.errors import FormatError, UsageError
from pitchspot.files import write_text
from pitchspot.formats.dataset import recording_cells
from pitchspot.formats.timeline import PALETTE
from pitchspot.possession.names import kits_of
from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.review.chosen import Chosen
from pitchspot.review.earlier import earlier_reviews
from pitchspot.review.entries import NUMBERS, against_truth, entries_of, undecided_in
from pitchspot.review.names import SHIRTS, TEAM_PALETTE
from pitchspot.review.overlays import Overlays
from pitchspot.review.playable import playable_video
from pitchspot.scores import SCORED, Scores, resample
from pitchspot.video import Recording, VideoReader
from pitchspot.video.clips import frame_rate

MAX_EVENTS = 100_000
MAX_CLASSES = 100  # and teams

_ASSETS = files("pitchspot.review") / "assets"
_DATA_TAG = '<script id="data" type="application/json">'
_UNSEEN = 0xFFFF


def write_page(chosen: Chosen, path: Path, overlays: Overlays, copy: bool = False) -> None:
    """Write the page, and beside it a copy of the video if browsers need one or `copy` asks for it."""
    scores, truth, ball, notes = overlays
    replaced = _data_in(path)
    reader, events, kits = chosen.reader, chosen.labels.events.sorted(), kits_of(chosen.unfiltered)
    key, likely = _key(reader.recording), chosen.unfiltered.above(DEFAULT_MIN_SCORE)
    entries = entries_of(events)
    earlier = earlier_reviews(reader.path, key, entries, replaced) if reader.recording.is_plain else []
    if truth is not None:
        entries = against_truth(entries, events, truth)

    curves = [] if scores is None else _curves(scores)
    classes = sorted({item["label"] for item in (*entries, *curves)})
    teams = sorted({entry["team"] for entry in entries if "team" in entry})
    if len(entries) > MAX_EVENTS or len(classes) > MAX_CLASSES:
        raise FormatError(
            f"{reader.path}: {len(entries):,} events in {len(classes)} classes are above the page's limit of "
            f"{MAX_EVENTS:,} in {MAX_CLASSES}; narrow them with --min-score, or export --classes"
        )
    if len(teams) > MAX_CLASSES:
        raise FormatError(f"{reader.path}: {len(teams):,} teams are above the page's limit of {MAX_CLASSES}")

    data = {
        "key": key,
        "earlier": earlier,
        "video": _video(reader, playable_video(reader, path.parent, copy), path.parent),
        "notes": [*chosen.notes, *notes],
        "halves": _halves(chosen),
        "undecided": undecided_in(events) or 0,
        # Those that --min-score kept off the page are undecided too.
        "unlisted": [
            entry["id"] for entry in entries_of(likely[~likely.table["time"].isin(events.table["time"])])
        ],
        "searched": bool(len(events) and (covered(events.table) or not chosen.notes)),
        "numbers": NUMBERS,
        "challenges": ["challenge", *(name.lower() for name in classes if role_of(name) is Role.CHALLENGE)],
        "classes": classes,
        "palette": PALETTE,
        "teams": [(team, kits.get(team)) for team in teams],
        "shirts": SHIRTS,
        "teamPalette": TEAM_PALETTE,
        "events": entries,
        "curves": curves,
        "ball": None if ball is None else _ball(ball),
        "hasTruth": truth is not None,
    }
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


def _key(recording: Recording) -> str:
    """What the browser keeps the work under. It holds for other events, and if the video is renamed."""
    digest = hashlib.sha256(f"{recording.rotate}".encode())
    for chapter in recording.chapters:
        with chapter.open("rb") as file:
            digest.update(f" {chapter.stat().st_size} ".encode() + file.read(1 << 20))
    return digest.hexdigest()[:16]


def _data_in(page: Path) -> dict[str, Any] | None:
    """The data of the page that is about to be replaced, if there is one."""
    if not page.exists():
        return None
    try:
        data = json.loads(page.read_text(encoding="utf-8").partition(_DATA_TAG)[2].partition("</script>")[0])
    except ValueError:
        data = None
    if not (isinstance(data, dict) and {"key", "events"} <= data.keys()):
        raise UsageError(f"{page}: is not a review page, so it is not replaced; choose another folder")
    return data


def _halves(chosen: Chosen) -> list[Sequence[float] | None]:
    """Each half's start, and its end if that leaves out an event. Otherwise the page works the end out."""
    last = chosen.unfiltered.table["time"].max()
    spans = {half.half: half.span if last > half.span.end else half.span[:1] for half in chosen.clock.halves}
    return [spans.get(1), spans.get(2)]


def _video(reader: VideoReader, playable: Path, folder: Path) -> dict[str, Any]:
    originals = [reader.path] if reader.recording.is_plain else []
    return {
        "id": os.fsencode(reader.path.stem).decode(errors="replace").strip(),
        "name": playable.name,
        "url": _address(playable, folder),
        "sizes": [path.stat().st_size for path in (playable, *originals)],
        "duration": math.floor(reader.duration * 1000 + 1e-6) / 1000,
        "fps": frame_rate(reader),
        "aspect": reader.info.aspect,
        "cells": list(recording_cells(reader.recording).items()),
    }


def _address(video: Path, folder: Path) -> str:
    """A relative address, so that the page and the video can move together."""
    video = video.parent.resolve() / video.name
    if video.anchor != folder.resolve().anchor:  # another drive
        return video.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(video, folder.resolve())).as_posix()))


def _curves(scores: Scores) -> list[dict[str, Any]]:
    """A byte a row for each class, from time 0."""
    rows = max(round(scores.start * scores.rate) + len(scores), 0)
    whole = resample(scores, scores.rate, 0.0, rows)
    levels = np.where((whole.state == SCORED)[:, None], whole.probabilities.clip(0, 1) * 255, 0)
    return [
        {"label": name, "rate": scores.rate, "base64": _base64(curve)}
        for name, curve in zip(scores.classes, levels.round().astype(np.uint8).T, strict=True)
    ]


def _ball(track: pd.DataFrame) -> dict[str, str]:
    """Milliseconds, and places in ten-thousandths of the picture."""
    track = track.sort_values("time")
    places = track[["x", "y"]].to_numpy(float)
    places = np.where(np.isnan(places).any(axis=1, keepdims=True), _UNSEEN, (places * 1e4).round())
    times = (track["time"].to_numpy(float) * 1000).round()
    return {"times": _base64(times.astype("<u4")), "places": _base64(places.astype("<u2"))}


def _base64(values: NDArray[Any]) -> str:
    return base64.b64encode(values.tobytes()).decode()
