"""Events from a table: our CSV and the DFL's, the lists and feeds of other tools, and DataFrames."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pitchspot.errors import FormatError
from pitchspot.events import SOURCE, Events, Labels
from pitchspot.formats.columns import SPELLINGS, plain
from pitchspot.formats.dfl import MARKERS
from pitchspot.formats.fields import check_size
from pitchspot.formats.header import Header
from pitchspot.formats.left_out import LeftOut
from pitchspot.formats.rows import IS_MARKER, Reading, Rows
from pitchspot.formats.table import Block, from_cell, read_blocks

log = logging.getLogger(__name__)

_HALVES = r"(?i)h?1(\.0|h|st.*)?|first.*", r"(?i)h?2(\.0|h|nd.*)?|second.*"


def read_csv(path: str | Path, reading: Reading) -> Labels:
    """A table without a column of videos is of one video, called as the file is."""
    tables, left_out, header, count = [], LeftOut(), None, 0
    for block in read_blocks(path, lambda cells, in_section: Header(cells, in_section).lacks):
        in_section = block.section is not None
        cells = _cells(block, Header(block.header, in_section))
        if header is None or header.cells is not block.header:
            header = Header(block.header, in_section, cells)
            _check(header, reading, str(path), f"{path} line {block.header_line}")
        check_size(count := count + len(block.rows), len(block.header), str(path))
        rows = Rows(header, cells, block.where, block.separator == ";", reading)
        tables.append(rows.table(Path(path).stem, block.section, left_out))
    assert header
    if "video_id" not in header.places and not header.is_timeline:
        log.info(f"{path}: has no column video_id, so all its events are taken to be of one video")
    if header.is_timeline and "time" not in header.times:
        log.info(f"{path}: has spans and no column time, so each event is at the middle of its span")
    return _labels(tables, header, left_out, str(path))


def read_frame(frame: pd.DataFrame, name: str, reading: Reading, video_id: str = "video") -> Labels:
    """A DataFrame is read as the CSV file with its columns would be."""
    cells = [column.astype(object).where(column.notna(), "").tolist() for _, column in frame.items()]
    header, index = Header([str(column) for column in frame.columns], columns=cells), frame.index.tolist()
    _check(header, reading, name, name)
    rows, left_out = Rows(header, cells, lambda row: f"{name} row {index[row]}", False, reading), LeftOut()
    return _labels([rows.table(video_id, None, left_out)], header, left_out, name)


def read_records(records: Sequence[Mapping[str, Any]], name: str, reading: Reading) -> Labels:
    """A JSON object for each row. One within another gives columns such as `type.name`."""
    rows = [dict(_flat(record)) for record in records]
    check_size(len(rows), len(set().union(*rows)), name)
    frame = pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)
    return read_frame(frame, name, reading, Path(name.removesuffix(".gz")).stem)


def _flat(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 3:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _check(header: Header, reading: Reading, name: str, line: str) -> None:
    if header.lacks == ["time"] and not Header(header.cells).lacks:
        raise FormatError(f"{name}: its times are dates; count them from the start of the video")
    if header.lacks:
        raise FormatError(f"{name}: no column {', '.join(header.lacks)}; it needs video_id,time,event")
    if repeated := header.repeated():
        raise FormatError(f"{line}: has two {repeated[0]} columns")
    if reading.need_scores and "score" not in header.places and not header.is_timeline:
        raise FormatError(f"{name}: no column score; predictions have video_id,time,event,score")
    if not reading.fps and any(column.unit is None for column in header.times.values()):
        raise FormatError(f"{name}: has frame numbers and no times; give the frame rate with --fps")
    if header.other_places:
        log.info(
            f"{name}: {', '.join(header.other_places)}: no places in the picture; kept as its own columns"
        )


def _cells(block: Block, header: Header) -> list[list[str]]:
    """By column. Cells past the header's end are the rest of a note that was typed without quotes."""
    width = len(block.header)
    for number, row in enumerate(block.rows):
        if len(row) > width and "".join(row[width:]).strip():
            shifted = row[header.places.get("event", 0)].strip().isdecimal()  # by a decimal comma
            if shifted or width - 1 in header.places.values():
                raise FormatError(f"{block.where(number)}: has {len(row)} cells, but the header has {width}")
            row[width - 1] = f"{block.separator} ".join(filter(None, row[width - 1 :]))
    cells = [[row[place].strip() for row in block.rows] for place in range(width)]
    return [[from_cell(cell) for cell in column] if "'" in "".join(column) else column for column in cells]


def _labels(tables: list[pd.DataFrame], header: Header, left_out: LeftOut, name: str) -> Labels:
    table = pd.concat([part for part in tables if len(part)] or tables[:1], ignore_index=True)
    left_out.report(name, len(table))
    is_marker = table.pop(IS_MARKER).to_numpy(bool)
    events, intervals = Events(table[~is_marker]), _intervals(table[is_marker])
    _refuse_restarted_clock(events, name)
    return Labels(events, intervals, metric="dfl", named=header.named, intact=not left_out.faults)


def _refuse_restarted_clock(events: Events, name: str) -> None:
    """Match data counts from each kick-off, and would put both halves on top of each other."""
    for column in (column for column in events.extra_columns if plain(column) in SPELLINGS["half"]):
        for _, rows in events.table.groupby("video_id"):
            first, second = (rows["time"][rows[column].astype(str).str.fullmatch(half)] for half in _HALVES)
            if second.min() < first.max() / 2:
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
