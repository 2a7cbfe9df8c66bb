"""Events from a table: our CSV and the DFL's, the lists that analysis tools export, and DataFrames."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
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
from pitchspot.formats.header import Header
from pitchspot.formats.table import Block, from_cell, read_blocks
from pitchspot.formats.text import parse_number

log = logging.getLogger(__name__)

_IS_MARKER = "\0marker"  # no file has a column of this name
_HALVES = ("half", "period", "matchperiod")
# A spreadsheet takes a typed 45:10 for hours and minutes, and saves 45:10:00.
_WHOLE_MINUTES = re.compile(r"\s*(\d{1,4}):(\d\d):00(?:[.,]0*)?\s*")
_LONGEST_MATCH_H = 3
_TEXT_MARKER = re.compile(f"'+({'|'.join(MARKERS)})", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """What the caller wants of a table."""

    left_out: Callable[[str], None]  # is told of each span that cannot be read
    need_scores: bool = False
    fps: float | None = None
    sources: bool = True  # whether each event names its row


def read_csv(path: str | Path, reading: Reading) -> Labels:
    """A table without a column of videos is of one video, called as the file is."""
    parts = []
    for block in read_blocks(path, _lacks):
        header = Header(block.header, block.section is not None)
        _check(header, reading, str(path), f"{path} line {block.header_line}")

        def where(row: int, lines: list[int] = block.lines) -> str:
            return f"{path} line {lines[row]}"

        rows = _Rows(header, _cells(block, header, where), where, block.separator == ";", reading)
        parts.append(rows.table(Path(path).stem, block.section))
    if "video_id" not in header.places and not header.is_timeline:
        log.info(f"{path}: has no column video_id, so all its events are taken to be of one video")
    return _labels(parts, header.named, str(path))


def read_frame(frame: pd.DataFrame, name: str, reading: Reading) -> Labels:
    """A DataFrame is read as the CSV file with its columns would be."""
    header = Header([str(column) for column in frame.columns])
    _check(header, reading, name, name)
    cells = [column.astype(object).where(column.notna(), "").tolist() for _, column in frame.items()]
    index = frame.index.tolist()
    rows = _Rows(header, cells, lambda row: f"{name} row {index[row]}", False, reading)
    return _labels([rows.table("video", None)], header.named, name)


def holds_labels(path: str | Path) -> bool:
    """Whether a CSV file has events without scores, or start and end rows, or might but is damaged."""
    found: list[Header] = []

    def lacks(cells: list[str], in_section: bool) -> list[str]:
        if not (header := Header(cells, in_section)).lacks:
            found.append(header)
        return header.lacks

    try:
        for block in read_blocks(path, lacks):
            places = found[-1].places
            if block.rows and not {"score", "event"} <= places.keys():
                return True
            for row in block.rows:
                if not row[places["score"]].strip() or row[places["event"]].strip().lower() in MARKERS:
                    return True
    except FormatError:
        return bool(found)
    return False


def _lacks(cells: list[str], in_section: bool) -> list[str]:
    return Header(cells, in_section).lacks


def _check(header: Header, reading: Reading, name: str, line: str) -> None:
    if header.lacks:
        raise FormatError(f"{name}: no column {', '.join(header.lacks)}; it needs video_id,time,event")
    if repeated := header.repeated():
        raise FormatError(f"{line}: has two {repeated[0]} columns")
    if reading.need_scores and "score" not in header.places and not header.is_timeline:
        raise FormatError(f"{name}: no column score; predictions have video_id,time,event,score")
    if "frame" in header.places and not reading.fps:
        raise FormatError(f"{name}: has frame numbers and no times; give the frame rate with --fps")


def _cells(block: Block, header: Header, where: Where) -> list[list[str]]:
    """By column. Cells past the header's end are the rest of a note that was typed without quotes."""
    width = len(block.header)
    for number, row in enumerate(block.rows):
        if len(row) > width and "".join(row[width:]).strip():
            shifted = row[header.places.get("event", 0)].strip().isdecimal()  # by a decimal comma
            if shifted or width - 1 in header.places.values():
                raise FormatError(f"{where(number)}: has {len(row)} cells, but the header has {width}")
            row[width - 1] = f"{block.separator} ".join(filter(None, row[width - 1 :]))
    cells = [[row[place].strip() for row in block.rows] for place in range(width)]
    return [[from_cell(cell) for cell in column] if "'" in "".join(column) else column for column in cells]


class _Rows:
    """The cells of some rows, by column."""

    def __init__(
        self, header: Header, cells: list[list[Any]], where: Where, decimal_comma: bool, reading: Reading
    ) -> None:
        self._header, self._cells, self._where = header, cells, where
        self._decimal_comma, self._reading = decimal_comma, reading
        self._given = {name: cells[place] for name, place in header.places.items()}

    def table(self, video_id: str, section: str | None) -> pd.DataFrame:
        """As a table of events. Start and end rows are among them, marked as such."""
        count, where, is_timeline = len(self._cells[0]), self._where, self._header.is_timeline
        fields: dict[str, Any] = {"video_id": [video_id] * count, "event": [section] * count}
        fields |= {name: self._given[name] for name in COLUMNS if name in self._given}
        markers = np.zeros(count, bool)
        if not is_timeline:
            markers[:] = [str(name).lower() in MARKERS for name in fields["event"]]
            fields["event"] = parse_each(fields["event"], _class, where)
        optional = is_timeline or not self._reading.need_scores
        if "score" in fields and (optional or markers.any()):
            pairs = zip(fields["score"], markers.tolist(), strict=True)
            fields["score"] = [1.0 if marker or (optional and cell == "") else cell for cell, marker in pairs]
        for name in self._given.keys() & {"time", "start"}:
            _refuse_mangled_clocks(self._given[name], where)
        spans, good = (
            self._spans() if self._given.keys() & {"end", "duration"} else (self._times(), slice(None))
        )
        fields |= spans | self._extras()
        if self._reading.sources or markers.any():
            fields[SOURCE] = [where(row) for row in range(count)]
        table = parse_fields(fields, where, self._decimal_comma, foreign=is_timeline).table
        table[_IS_MARKER] = markers
        return table[good]

    def _times(self) -> dict[str, Any]:
        if "frame" in self._given:
            return {"time": self._numbers("frame", partial(parse_number, what="frame")) / self._reading.fps}
        if "minutes" in self._given:
            seconds = self._seconds("time")
            if (seconds < 60).all():  # or else they count from the start, and the minute is a note
                return {"time": 60 * self._numbers("minutes", partial(parse_number, what="minute")) + seconds}
        moment = self._given.keys() & {"start", "position", "milliseconds"}
        return {"time": self._seconds(*moment)} if moment else {}

    def _spans(self) -> tuple[dict[str, Any], np.ndarray]:
        """The fields that the spans give, and which rows have a span that can be."""
        first = "start" if "start" in self._given else "position"
        start = self._seconds(first)
        end = (
            self._seconds("end", first) if "end" in self._given else start + self._seconds("duration", first)
        )
        good = (start <= end) & (end >= 0) & (end <= MAX_TIME_S)
        for row in np.flatnonzero(~good)[:1]:
            fault = f"{self._where(row)}: {start[row]:g} s to {end[row]:g} s is no stretch of a video"
            others = (~good).sum() - 1
            self._reading.left_out(f"{fault}; left out" + (f", as are {others} more" if others else ""))
        start, end = np.where(good, start.clip(0), 0), np.where(good, end, 0)  # a lead may reach before 0
        middles = ((start + end) / 2).round(6).tolist()
        pairs = zip(self._given.get("time", middles), middles, strict=True)
        times = [middle if own == "" else own for own, middle in pairs]
        return {
            "time": times,
            CLIP_START: [f"{s:.3f}" for s in start],
            CLIP_END: [f"{s:.3f}" for s in end],
        }, good

    def _seconds(self, name: str, unit_of: str | None = None) -> np.ndarray:
        if (unit_of or name) in ("position", "milliseconds"):
            return self._numbers(name, partial(_milliseconds, decimal_comma=self._decimal_comma)) / 1000
        return self._numbers(name, partial(parse_seconds, decimal_comma=self._decimal_comma))

    def _numbers(self, name: str, parse: Callable[[Any], float]) -> np.ndarray:
        return parse_numbers(self._given[name], parse, self._where, -1e15, 1e15)

    def _extras(self) -> dict[str, list[Any]]:
        extras: dict[str, list[Any]] = {}
        read = {place for name, place in self._header.places.items() if name != "minutes"}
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
    is_marker = table.pop(_IS_MARKER).to_numpy(bool)
    events = Events(table[~is_marker] if is_marker.any() else table)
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
