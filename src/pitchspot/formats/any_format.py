"""Labels and events in whichever format a path implies, or in a DataFrame."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pitchspot.classes import Role, role_of
from pitchspot.coverage import warn_if_unfinished
from pitchspot.errors import UsageError
from pitchspot.events import SOURCE, Events, Labels
from pitchspot.files import refuse_overwrite, write_bytes
from pitchspot.formats import dfl, e2e_spot, soccernet
from pitchspot.formats.columns import OUTCOMES, outcome_of
from pitchspot.formats.event_tables import read_csv, read_frame, read_records
from pitchspot.formats.games import read_games
from pitchspot.formats.rows import Reading
from pitchspot.formats.sportscode import read_sportscode, write_sportscode
from pitchspot.formats.text import listed, read_json
from pitchspot.formats.timeline import check_one_video
from pitchspot.formats.webvtt import write_webvtt
from pitchspot.times import Time, parse_time

log = logging.getLogger(__name__)

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Events | Labels

LABEL_FILES = (soccernet.BALL_LABELS, soccernet.ACTION_LABELS)
FORMATS = ("csv", "soccernet", "sportscode", "webvtt")
LONGEST_MARGIN_S = 600
_BY_SUFFIX = {
    ".csv": "csv",
    ".json": "soccernet",
    ".zip": "soccernet",
    ".xml": "sportscode",
    ".vtt": "webvtt",
}


def read_labels(source: Source, names: Sequence[str] = LABEL_FILES, *, fps: float | None = None) -> Labels:
    """Labels from CSV, Sportscode XML, E2E-Spot JSON, SoccerNet's file, folder or zip, or a DataFrame.

    `names` are the files looked for in each SoccerNet game, in order of preference. `fps` is for a file that
    has only frame numbers. If a part of the file is left out, that is logged and the result is not `intact`.
    """
    labels = _read(source, names, Reading(fps=fps))
    return labels.with_events(labels.events.in_one_case("event"))


def read_events(source: Source, need_scores: bool = False, *, fps: float | None = None) -> Events:
    """Predictions from whatever `read_labels` takes. Unless `need_scores`, labels will do, and score 1."""
    return read_whole(source, need_scores, fps=fps).events


def read_whole(source: Source, need_scores: bool = False, *, fps: float | None = None) -> Labels:
    """As `read_events`, with all else that the file says, such as its start and end rows."""
    names = (soccernet.RESULTS,) if need_scores else (soccernet.RESULTS, *LABEL_FILES)
    found = _read(source, names, Reading(need_scores, fps, sources=False))
    table = found.events.table
    return found.with_events(Events(table.drop(columns=SOURCE))) if SOURCE in table else found


def name_of(source: Source, otherwise: str) -> str:
    """For messages."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def _read(source: Source, names: Sequence[str], reading: Reading) -> Labels:
    if reading.fps is not None and not (isinstance(reading.fps, int | float) and 0 < reading.fps < math.inf):
        raise UsageError(f"the frame rate must be a number above 0, not {reading.fps!r}")
    if isinstance(source, Labels | Events):
        return source if isinstance(source, Labels) else Labels(source, metric="dfl")
    if isinstance(source, pd.DataFrame):
        return _with_plain_outcomes(read_frame(source, "the DataFrame", reading), "the DataFrame")
    if not isinstance(source, str | os.PathLike):
        raise UsageError(
            f"events and labels are a path, a DataFrame, Events or Labels, not {type(source).__name__}"
        )
    return _with_plain_outcomes(_read_path(Path(source), names, reading), source)


def _read_path(path: Path, names: Sequence[str], reading: Reading) -> Labels:
    need_scores, fps = reading.need_scores, reading.fps
    warn_if_unfinished(path)
    suffix = path.suffix.lower()
    if os.path.isdir(path) or suffix == ".zip":
        return soccernet.parse_games(read_games(path, names), need_scores, fps)
    if suffix == ".xml":
        return read_sportscode(path)
    if suffix not in (".json", ".gz"):
        return read_csv(path, reading)
    content = read_json(path)
    if isinstance(content, dict) and isinstance(content.get("events"), list) and "fps" not in content:
        content = content["events"]  # a feed
    if not isinstance(content, list):
        return soccernet.parse_games([("", str(path), content)], need_scores, fps)
    if content and all(isinstance(row, dict) and "events" not in row for row in content):  # a row each
        return read_records(content, str(path), reading)
    return e2e_spot.parse(content, str(path), need_scores, fps)


def _with_plain_outcomes(labels: Labels, name: object) -> Labels:
    """A shot's or a challenge's outcome keeps the file's word: `Blocked` says more there than `lost`."""
    table = labels.events.table
    roles = table["event"].map({event: role_of(event) for event in labels.events.classes})
    plain = table["outcome"].map({word: outcome_of(word) for word in table["outcome"].unique()})
    keeps_its_word = roles.isin([Role.SHOT, Role.CHALLENGE]) & (table["outcome"].str.lower() != plain)
    outcomes = table["outcome"].where(keeps_its_word, plain)
    if unknown := set(outcomes[roles == Role.PASS]) - {"", *OUTCOMES}:
        log.warning(
            f"{name}: passes with the outcome {listed(map(repr, unknown))} count as neither complete nor lost"
        )
    return labels.with_events(Events(table.assign(outcome=outcomes)))


def output_format(path: str | Path, format: str | None = None) -> str:
    """The format that `write_events` would use, so that a wrong one can be refused before any work."""
    if format is None and Path(path).suffix.lower() not in _BY_SUFFIX:
        raise UsageError(f"{path}: cannot tell the format; end the name in {', '.join(_BY_SUFFIX)}")
    chosen = (format or _BY_SUFFIX[Path(path).suffix.lower()]).lower()
    if chosen not in FORMATS:
        raise UsageError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if _BY_SUFFIX.get(Path(path).suffix.lower(), chosen) != chosen:
        raise UsageError(f"{path}: the name does not fit the format {chosen}")
    return chosen


def parse_margin(value: Time) -> float:
    """A lead or a lag, in seconds."""
    if (seconds := parse_time(value)) > LONGEST_MARGIN_S:
        raise UsageError(f"a lead or lag of {value} is above the limit of {LONGEST_MARGIN_S // 60} minutes")
    return seconds


def write_events(
    events: Source,
    path: str | Path,
    format: str | None = None,
    video_ids: Iterable[str] = (),
    *,
    lead: Time | None = None,
    lag: Time | None = None,
) -> None:
    """Write events, from whatever `read_events` takes, in `format` or the one that the suffix implies.

    `video_ids` are videos that were read, with or without events. `lead` and `lag` are the time before and
    after each event in Sportscode XML and WebVTT. `outputs.py` says beforehand if `path` is safe.
    """
    chosen = output_format(path, format)
    margins = [None if margin is None else parse_margin(margin) for margin in (lead, lag)]
    if margins != [None, None] and chosen not in ("sportscode", "webvtt"):
        raise UsageError(f"{path}: a lead and a lag apply only to .xml and .vtt")
    if isinstance(events, str | os.PathLike):
        refuse_overwrite(path, [Path(events)])
    whole = read_whole(events)
    if chosen == "csv":
        write_bytes(path, dfl.events_csv(whole))
    elif chosen == "soccernet":
        soccernet.write_results(whole.events, path, [*video_ids, *whole.video_ids])
    else:
        check_one_video(path, len(whole.events.video_ids))
        (write_sportscode if chosen == "sportscode" else write_webvtt)(whole.events, path, *margins)
    if chosen != "csv" and len(whole.intervals):
        log.info(
            f"{path}: this format has no start and end rows, so keep the CSV to train on or score against"
        )
