"""Events from a table: our CSV and the DFL's, the lists that analysis tools export, and DataFrames."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pitchspot.errors import FormatError
from pitchspot.events import COLUMNS, SOURCE, Events, Labels
from pitchspot.formats.dfl import CLASSES, MARKERS
from pitchspot.formats.fields import (
    CLIP_END,
    CLIP_START,
    MAX_TIME_S,
    Where,
    joined,
    own_name,
    parse_each,
    parse_fields,
    parse_numbers,
    parse_seconds,
    parse_text,
    plain,
)
from pitchspot.formats.table import Block, from_cell, read_blocks
from pitchspot.formats.text import parse_number

# The names that a column may have, as `plain` gives them. The first that a table has is used.
_SPELLINGS = {
    "video_id": "videoid video videoname videofile filename file matchid match gameid game timeline",
    "time": "time times seconds timestamp timesec timeseconds eventtime eventsec clicktime click"
    " tiempo zeit temps",
    "event": "event label class code row rowname category eventname eventtype action type tag"
    " evento ereignis categoria categoría kategorie catégorie name",
    "score": "score confidence",
    **{name: plain(name) for name in COLUMNS[4:]},
    "team": "team teamname",
}
# Where there is no time, it follows from these.
_MOMENTS = {
    "milliseconds": "timems timestampms milliseconds",
    "start": "start starttime starts startsec startseconds begin inicio anfang beginn début inizio",
    "position": "position",  # SoccerNet's and Dartfish's: milliseconds, or a clock
    "frame": "frame framenumber frameid",
}
_ENDS = {
    "end": "end endtime ends endsec endseconds stop stoptime fin ende fine",
    "duration": "duration durations",
}
_HALVES = ("half", "period", "matchperiod")
# A spreadsheet takes a typed 45:10 for hours and minutes, and saves 45:10:00.
_WHOLE_MINUTES = re.compile(r"\s*(\d{1,4}):(\d\d):00(?:[.,]0*)?\s*")
_LONGEST_MATCH_H = 3
_TEXT_MARKER = re.compile(f"'+({'|'.join(MARKERS)})", re.IGNORECASE)


def read_csv(
    path: str | Path, need_scores: bool = False, fps: float | None = None, sources: bool = True
) -> Labels:
    """A table without a column of videos is of one video, called as the file is."""
    parts = []
    for block in read_blocks(path, _lacks):
        columns = _Columns(block.header, f"{path} line {block.header_line}", block.section)
        if need_scores and "score" not in columns.places and not columns.is_timeline:
            raise FormatError(f"{path}: no column score; predictions have video_id,time,event,score")

        def where(row: int, lines: list[int] = block.lines) -> str:
            return f"{path} line {lines[row]}"

        cells = _cells(block, columns, where)
        parts.append(
            columns.parse(cells, where, Path(path).stem, block.separator == ";", need_scores, fps, sources)
        )
    return _labels(parts, columns.named, str(path))


def read_frame(frame: pd.DataFrame, name: str, need_scores: bool = False, fps: float | None = None) -> Labels:
    """A DataFrame is read as the CSV file with its columns would be."""
    header = [str(column) for column in frame.columns]
    if missing := _lacks(header, False):
        raise FormatError(f"{name}: no column {', '.join(missing)}; it needs video_id,time,event")
    columns = _Columns(header, name, None)
    if need_scores and "score" not in columns.places:
        raise FormatError(f"{name}: no column score; predictions have video_id,time,event,score")
    cells = [column.astype(object).where(column.notna(), "").tolist() for _, column in frame.items()]
    index = frame.index.tolist()
    part = columns.parse(
        cells, lambda row: f"{name} row {index[row]}", "video", False, need_scores, fps, True
    )
    return _labels([part], columns.named, name)


def holds_labels(path: str | Path) -> bool:
    """Whether a CSV file has events without scores, or start and end rows. Its times are not looked at."""
    for block in read_blocks(path, _lacks):
        places = _places(block.header, block.section is not None)
        if block.rows and not {"score", "event", "time"} <= places.keys():
            return True
        if any(row[places["event"]].strip().lower() in MARKERS for row in block.rows):
            return True
    return False


def _places(header: Sequence[str], in_section: bool) -> dict[str, int]:
    names = [plain(cell) for cell in header]

    def find(columns: dict[str, str]) -> dict[str, int]:
        found = {column: [name for name in text.split() if name in names] for column, text in columns.items()}
        return {column: names.index(spellings[0]) for column, spellings in found.items() if spellings}

    places = find(_SPELLINGS)
    if in_section:  # LongoMatch's Name is the event's own, and its Score is goals
        places = {column: place for column, place in places.items() if column in ("time", "team")}
    moments = find(_MOMENTS)
    if "time" not in places:
        places |= dict(list(moments.items())[:1])
    elif "start" in moments and "videoid" not in names and "end" in find(_ENDS):
        places["start"] = moments["start"]
    if "start" in places or "position" in places:
        places |= dict(list(find(_ENDS).items())[:1])
        if places.get("end_time", -1) == places.get("end"):
            del places["end_time"]
    return places


def _lacks(header: list[str], in_section: bool) -> list[str]:
    places = _places(header, in_section)
    has = {"time": places.keys() & {"time", *_MOMENTS}, "event": in_section or "event" in places}
    return [name for name, found in has.items() if not found]


def _cells(block: Block, columns: "_Columns", where: Where) -> list[list[str]]:
    width = len(block.header)
    for number, row in enumerate(block.rows):
        if len(row) > width and "".join(row[width:]).strip():
            if width - 1 in columns.places.values():
                raise FormatError(f"{where(number)}: has {len(row)} cells, but the header has {width}")
            row[width - 1] = f"{block.separator} ".join(
                filter(None, row[width - 1 :])
            )  # a note without quotes
    cells = [[row[place].strip() for row in block.rows] for place in range(width)]
    return [[from_cell(cell) for cell in column] if "'" in "".join(column) else column for column in cells]


class _Columns:
    """What each column of a header means."""

    def __init__(self, header: Sequence[str], name: str, section: str | None) -> None:
        self.places, self._name, self._section = _places(header, section is not None), name, section
        self._header = [from_cell(cell.strip()) for cell in header]
        names = [plain(cell) for cell in header]
        for column in (*COLUMNS[:6], *_MOMENTS):
            if column in self.places and names.count(names[self.places[column]]) > 1:
                raise FormatError(f"{name}: has two {column} columns")
        self.named = "video_id" in self.places and names[self.places["video_id"]] != "timeline"
        self.is_timeline = section is not None or bool(self.places.keys() & _ENDS.keys())

    def parse(
        self,
        cells: list[list[Any]],
        where: Where,
        video_id: str,
        decimal_comma: bool,
        need_scores: bool,
        fps: float | None,
        sources: bool,
    ) -> pd.DataFrame:
        """The rows as a table of events. Start and end rows are among them, true in the column None."""
        given = {column: cells[place] for column, place in self.places.items()}
        count = len(cells[0])
        fields: dict[str, Any] = {"video_id": [video_id] * count, "event": [self._section] * count}
        fields |= {column: given[column] for column in COLUMNS if column in given}
        markers = [not self.is_timeline and str(name).lower() in MARKERS for name in fields["event"]]
        if not self.is_timeline:
            fields["event"] = parse_each(fields["event"], _class, where)
        if "score" in fields and (any(markers) or not need_scores):
            pairs = zip(fields["score"], markers, strict=True)
            fields["score"] = [
                1.0 if marker or (cell == "" and not need_scores) else cell for cell, marker in pairs
            ]
        fields |= self._times(given, where, decimal_comma, fps) | self._extras(cells)
        if sources or any(markers):
            fields[SOURCE] = [where(row) for row in range(count)]
        table = parse_fields(fields, where, decimal_comma, foreign=self.is_timeline).table
        table[None] = np.array(markers, bool)
        return table

    def _times(
        self, given: dict[str, list[Any]], where: Where, decimal_comma: bool, fps: float | None
    ) -> dict[str, Any]:
        def numbers(column: str, parse: Callable[[Any], float]) -> np.ndarray:
            return parse_numbers(given[column], parse, where, -1e15, 1e15)

        for column in given.keys() & {"time", "start"}:
            _refuse_mangled_clocks(given[column], where)
        seconds = partial(parse_seconds, decimal_comma=decimal_comma)
        in_milliseconds = partial(_milliseconds, decimal_comma=decimal_comma)
        if "frame" in given:
            if not fps:
                raise FormatError(
                    f"{self._name}: has frame numbers and no times; give the frame rate with --fps"
                )
            return {"time": numbers("frame", partial(parse_number, what="frame")) / fps}
        if "milliseconds" in given:
            return {"time": numbers("milliseconds", in_milliseconds) / 1000}
        if not given.keys() & {"start", "position"}:
            return {}
        parse, unit = (seconds, 1) if "start" in given else (in_milliseconds, 1000)
        start = numbers("start" if "start" in given else "position", parse) / unit
        if not given.keys() & _ENDS.keys():
            return {"time": start}
        end = numbers("end", parse) / unit if "end" in given else start + numbers("duration", parse) / unit
        for row in np.flatnonzero((end < start) | (end < 0) | (end > MAX_TIME_S))[:1]:
            raise FormatError(f"{where(row)}: {start[row]:g} s to {end[row]:g} s is no stretch of a video")
        start = start.clip(0)  # a lead may reach back before the video
        middles = ((start + end) / 2).round(6).tolist()
        times = [
            own if own != "" else middle
            for own, middle in zip(given.get("time", middles), middles, strict=True)
        ]
        return {
            "time": times,
            CLIP_START: [f"{at:.3f}" for at in start],
            CLIP_END: [f"{at:.3f}" for at in end],
        }

    def _extras(self, cells: list[list[Any]]) -> dict[str, list[Any]]:
        extras: dict[str, list[Any]] = {}
        for place, (name, column) in enumerate(zip(self._header, cells, strict=True)):
            # A first column without a name holds the row numbers that pandas and R write.
            if place in self.places.values() or not (name or (place and any(column))):
                continue
            name = own_name(name or f"column {place + 1}")
            if name in extras:
                column = [joined(map(str, pair)) for pair in zip(extras[name], column, strict=True)]
            extras[name] = column
        return extras


def _class(cell: Any) -> str:
    """The DFL's names in lower case. An apostrophe marks a class that is only called start or end."""
    name = parse_text(cell, "event")
    if name.lower() in CLASSES + MARKERS:
        return name.lower()
    return name[1:] if _TEXT_MARKER.fullmatch(name) else name


def _milliseconds(cell: Any, decimal_comma: bool) -> float:
    return 1000 * parse_seconds(cell) if ":" in str(cell) else parse_number(cell, "time", decimal_comma)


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


def _labels(parts: list[pd.DataFrame], named: bool, name: str) -> Labels:
    table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    is_marker = table.pop(None).to_numpy(bool)
    events = Events(table[~is_marker])
    _refuse_restarted_clock(events, name)
    return Labels(events, _intervals(table[is_marker]), metric="dfl", named=named)


def _refuse_restarted_clock(events: Events, name: str) -> None:
    """Match data counts from each kick-off, and would put both halves on top of each other."""
    for column in (column for column in events.extra_columns if plain(column) in _HALVES):
        table = events.table[events.table[column].astype(str).str.fullmatch(r"(?i)[12](\.0|h|st.*|nd.*)?")]
        for _, rows in table.groupby("video_id"):
            half = rows[column].astype(str).str[0]
            if rows["time"][half == "2"].min() < rows["time"][half == "1"].max() / 2:
                raise FormatError(
                    f"{name}: its times start again in {column} 2; count them from the start of the video, "
                    "or give each half its own video_id"
                )


def _intervals(markers: pd.DataFrame) -> pd.DataFrame:
    """The k-th start and the k-th end of a video, in order of time, bound a labelled interval."""
    intervals = []
    for video_id, rows in markers.sort_values("time", kind="stable").groupby("video_id"):
        starts, ends = (
            rows.loc[rows["event"] == name, ["time", SOURCE]].to_numpy().tolist() for name in MARKERS
        )
        for index, (end, source) in enumerate(ends):
            if index >= len(starts) or end < starts[index][0]:
                raise FormatError(f"{source}: this end in {video_id} has no start before it")
            intervals.append((video_id, starts[index][0], end, source))
        if len(starts) > len(ends):
            unclosed = next((k for k, (end, _) in enumerate(ends) if starts[k + 1][0] < end), len(ends))
            raise FormatError(f"{starts[unclosed][1]}: this start in {video_id} has no end")
    return pd.DataFrame(intervals, columns=["video_id", "start", "end", SOURCE])
