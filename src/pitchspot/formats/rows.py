"""The events in some rows of a table, whose header has been understood."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pitchspot.classes import Role, role_of
from pitchspot.errors import FormatError
from pitchspot.events import COLUMNS, SOURCE
from pitchspot.formats.columns import PERIOD_ROW, TOTAL_ROW, own_name, plain
from pitchspot.formats.dfl import CLASSES, MARKERS
from pitchspot.formats.fields import (
    CLIP_END,
    CLIP_START,
    MAX_TIME_S,
    Where,
    is_missing,
    joined,
    or_missing,
    parse_each,
    parse_fields,
    parse_numbers,
    parse_seconds,
    parse_text,
)
from pitchspot.formats.header import Header
from pitchspot.formats.left_out import LeftOut
from pitchspot.formats.table import from_cell
from pitchspot.formats.text import parse_number

IS_MARKER = "\0marker"  # the column that marks start and end rows; no file has one of this name

# A spreadsheet takes a typed 45:10 for hours and minutes, and saves 45:10:00.
_WHOLE_MINUTES = re.compile(r"\s*(\d{1,4}):(\d\d):00(?:[.,]0*)?\s*")
_LONGEST_MATCH_H = 3
_TEXT_MARKER = re.compile(f"'+({'|'.join(MARKERS)})", re.IGNORECASE)
_THOUSANDS = [re.compile(rf"[1-9]\d{{0,2}}([{mark}'\s]\d{{3}})+") for mark in ",."]  # by decimal_comma
_NUMBERED = re.compile(r"(.*?\S)\s?(?:\(\d+\)|#\d+|\s(\d+))")


@dataclass(frozen=True)
class Reading:
    """What the caller wants of a table."""

    need_scores: bool = False
    fps: float | None = None
    sources: bool = True  # whether each event names its row


class Rows:
    """`cells` are by column."""

    def __init__(
        self, header: Header, cells: list[list[Any]], where: Where, decimal_comma: bool, reading: Reading
    ) -> None:
        self._header, self._cells, self._where = header, cells, where
        self._decimal_comma, self._reading = decimal_comma, reading
        self._given = {name: cells[place] for name, place in header.places.items()}
        self._bad_spans: dict[int, str] = {}
        self._early: list[int] = []  # the rows that end before the video starts

    def table(self, video_id: str, section: str | None, left_out: LeftOut) -> pd.DataFrame:
        """As a table of events. Start and end rows are among them, marked as such."""
        count, is_timeline = len(self._cells[0]), self._header.is_timeline
        fields: dict[str, Any] = {name: self._given[name] for name in COLUMNS if name in self._given}
        fields["event"] = [section] * count if section else self._classes()
        videos = set(map(str, fields.get("video_id", [video_id]))) - {""}
        if len(videos) == 1:  # it may have been typed once, at the top
            fields["video_id"] = [*videos] * count
        markers = np.isin([str(name).lower() for name in fields["event"]], () if is_timeline else MARKERS)
        if "score" in fields:
            blank = 1.0 if is_timeline or not self._reading.need_scores else ""
            pairs = zip(fields["score"], markers.tolist(), strict=True)
            fields["score"] = [1.0 if marker else blank if cell == "" else cell for cell, marker in pairs]
        if "blank is complete" in self._given:
            fields["outcome"] = list(map(_or_complete, fields.get("outcome", [""] * count), fields["event"]))
        fields |= self._times() | self._extras()

        rows = np.flatnonzero(self._usable(fields, left_out)).tolist()
        if len(rows) < count:
            fields = {name: [column[row] for row in rows] for name, column in fields.items()}

        def where(row: int) -> str:
            return self._where(rows[row])

        if not is_timeline:
            fields["event"] = parse_each(fields["event"], _class, where)
        if self._reading.sources or markers.any():
            fields[SOURCE] = list(map(self._where, rows))
        table = parse_fields(fields, where, self._decimal_comma, foreign=is_timeline).table
        return table.assign(**{IS_MARKER: markers[rows]})

    def _classes(self) -> list[Any]:
        """A tagging tool numbers the name that it gives each event. That name stands in for a blank class."""
        if "name" not in self._given:
            return self._given["event"]
        names = [str(name) for name in self._given["name"]]
        found = [_NUMBERED.fullmatch(name) for name in names]
        # Zone 1 and Zone 2 may be classes. A bare number counts the events only if no name comes twice.
        counted = all(found) and len(set(names)) == len(names)
        bare = list(names)
        for row, one in enumerate(found):
            if one and (counted or not one[2]):
                bare[row] = one[1]
        if self._header.name_of("event") == "name":
            return bare
        if not self._header.is_timeline:  # there, a name may be a player's
            return self._given["event"]
        pairs = zip(self._given["event"], bare, found, strict=True)
        return [name if event == "" and one else event for event, name, one in pairs]

    def _usable(self, fields: dict[str, Any], left_out: LeftOut) -> np.ndarray:
        usable = np.ones(len(fields["event"]), bool)
        usable[self._early] = False
        left_out.early += [str(fields["event"][row]) for row in self._early]
        if self._header.name_of("event").startswith("behavio") and "status" in self._given:
            usable &= np.array(self._given["status"], str) != "STOP"
        if len(usable) > 1 and TOTAL_ROW.fullmatch(plain(str(self._cells[0][-1]))):
            left_out.totals.append(self._where(len(usable) - 1))
            usable[-1] = False
        if self._header.is_timeline:
            for row, (name, time) in enumerate(zip(fields["event"], fields["time"], strict=True)):
                if time >= 0 and PERIOD_ROW.fullmatch(plain(str(name))):
                    left_out.period_marks.append(str(name))
                    usable[row] = False
        blank = {name: [cell == "" for cell in fields[name]] for name in COLUMNS[:4] if name in fields}
        blank["time"] = np.isnan(fields["time"]).tolist()
        for row in np.flatnonzero(usable & np.any(list(blank.values()), 0)).tolist():
            name = next(name for name, cells in blank.items() if cells[row])
            fault = self._bad_spans.get(row, f"the {name} is empty")
            left_out.faults.append(f"{self._where(row)}: {fault}")
            usable[row] = False
        return usable

    def _times(self) -> dict[str, Any]:
        """The fields that the row's times give. A row without a usable time gets NaN."""
        given = self._given
        first = next((name for name in ("start", "position") if name in given), "time")
        start = self._seconds(first)
        if not given.keys() & {"end", "duration"}:
            return {"time": start}
        end = self._seconds("end") if "end" in given else start + self._seconds("duration")
        if self._header.is_feed:
            return {"time": start, "end_time": np.where(end > start, end, np.nan).tolist()}

        bad = (end < start) | (end > MAX_TIME_S)
        self._early = np.flatnonzero((end < 0) & ~bad).tolist()
        for row in np.flatnonzero(bad).tolist():
            self._bad_spans[row] = f"{start[row]:g} s to {end[row]:g} s is no stretch of a video"
        own = self._seconds("time") if "time" in given else np.full(len(start), np.nan)
        middle = np.where(np.isnan(end), start, ((start + end) / 2).round(6).clip(0))
        # A lead may reach back before the video, and a point has no clip.
        clips = (np.where(end > start, times.clip(0), np.nan) for times in (start, end))
        texts = [["" if math.isnan(time) else f"{time:.3f}" for time in times] for times in clips]
        times = np.where(bad | (end < 0), np.nan, np.where(np.isnan(own), middle, own))
        return {"time": times, CLIP_START: texts[0], CLIP_END: texts[1]}

    def _seconds(self, name: str) -> np.ndarray:
        place, unit, minutes = self._header.times[name]
        _refuse_mangled_clocks(self._cells[place], self._where)
        in_one = unit or 1 / (self._reading.fps or 1)

        def in_units(cell: Any) -> float:
            if in_one == 1 or ":" in str(cell):
                return parse_seconds(cell, self._decimal_comma) / in_one
            return parse_number(cell, "time", self._decimal_comma)

        cells = self._cells[place]
        if in_one < 1:  # milliseconds and frames are whole, so a mark among their digits groups thousands
            grouped = _THOUSANDS[self._decimal_comma]
            cells = [re.sub(r"\D", "", str(cell)) if grouped.fullmatch(str(cell)) else cell for cell in cells]
        seconds = self._numbers(cells, in_units)
        if in_one != 1:
            return (seconds * in_one).round(9)
        if minutes is None or (seconds >= 60).any():  # they count from the start, and the minute is a note
            return seconds
        return seconds + 60 * self._numbers(self._cells[minutes], partial(parse_number, what="minute"))

    def _numbers(self, cells: list[Any], parse: Callable[[Any], float]) -> np.ndarray:
        return parse_numbers(cells, or_missing(math.nan, parse), self._where, -1e15, 1e15)

    def _extras(self) -> dict[str, list[Any]]:
        extras: dict[str, list[Any]] = {}
        read = self._header.consumed
        for place, (cell, column) in enumerate(zip(self._header.cells, self._cells, strict=True)):
            name = from_cell(cell.strip())
            # A first column without a name holds the row numbers that pandas and R write.
            if place in read or not (name or (place and any(column))):
                continue
            name = own_name(name or f"column {place + 1}")
            if name in extras:
                column = [joined(map(str, pair)) for pair in zip(extras[name], column, strict=True)]
            extras[name] = column
        return extras


def _or_complete(outcome: Any, name: Any) -> Any:
    return "complete" if is_missing(outcome) and role_of(str(name)) == Role.PASS else outcome


def _class(cell: Any) -> str:
    """The DFL's names in lower case. An apostrophe marks a class that is only called start or end."""
    name = parse_text(cell, "event")
    if name.lower() in CLASSES + MARKERS:
        return name.lower()
    return name[1:] if _TEXT_MARKER.fullmatch(name) else name


def _refuse_mangled_clocks(cells: list[Any], where: Where) -> None:
    clocks = [(row, cell) for row, cell in enumerate(cells) if isinstance(cell, str) and cell.count(":") == 2]
    whole = [(row, match) for row, cell in clocks if (match := _WHOLE_MINUTES.fullmatch(cell))]
    for row, match in whole:
        hours = int(match[1])
        if hours >= MAX_TIME_S // 3600 or (hours >= _LONGEST_MATCH_H and len(whole) == len(clocks)):
            raise FormatError(
                f"{where(row)}: the time {match[0]} is {hours} hours in, so a spreadsheet may have taken "
                f"{match[1]}:{match[2]} for hours and minutes; "
                f"write {hours}m{match[2]}s, or {hours}h{match[2]}m"
            )
