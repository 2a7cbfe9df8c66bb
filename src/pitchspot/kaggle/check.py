"""What would make a competition refuse or mis-score a submission, found without labels."""

import csv
import logging
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pitchspot.errors import FormatError
from pitchspot.files import reading
from pitchspot.formats.table import MAX_CSV_BYTES
from pitchspot.formats.text import listed
from pitchspot.kaggle.bundle import Bundle
from pitchspot.kaggle.layout import Layout
from pitchspot.kaggle.sample import NO_SAMPLE, read_sample
from pitchspot.kaggle.time_format import TimeFormat

log = logging.getLogger(__name__)


def check_submission(path: Path, layout: Layout) -> tuple[int, list[str]]:
    """The number of rows, and one line for each kind of fault.

    The file is read as a scorer reads it: UTF-8 with commas, the header first, and no other spellings.
    """
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        if path.stat().st_size > MAX_CSV_BYTES:
            raise FormatError(f"{path}: is larger than the limit of {MAX_CSV_BYTES >> 20} MiB for CSV")
        reader = csv.reader(file, strict=True)
        try:
            filled = (row for row in reader if row[1:] or "".join(row).strip())
            header = next(filled, [])
            if sorted(header) != sorted(layout.header):
                found, wanted = ",".join(header)[:200], ",".join(layout.header)
                hint = "" if layout.sample.path else "; give the competition's own with --sample"
                return 0, [f"{path}: the header is {found!r}, but {layout.source} has {wanted!r}{hint}"]
            rows, first, counts = _Rows(layout, header), dict[str, str](), Counter[str]()
            for row in filled:
                for kind, fault in rows.faults(row, reader.line_num):
                    first.setdefault(kind, f"{path} line {reader.line_num}: {fault}")
                    counts[kind] += 1
        except UnicodeDecodeError as error:
            raise FormatError(f"{path}: is not UTF-8 text, which a scorer expects") from error
        except csv.Error as error:
            raise FormatError(f"{path} line {reader.line_num}: is not valid CSV: {error}") from error
    faults = [
        line + (f" (and {counts[kind] - 1} more like it)" * (counts[kind] > 1))
        for kind, line in first.items()
    ]
    if missing := rows.videos.keys() - rows.named:
        faults.append(f"{path}: has no row for {listed(missing)}")
    for video in layout.videos.values():
        if not video.info:
            log.warning(f"{video.path}: cannot be read, so its times were not compared with its length")
    return rows.count, faults


def bundle_of(path: Path) -> Bundle | None:
    """The bundle nearby whose sample has this submission's columns: a rehearsal is checked as it was made."""
    for bundle in Bundle.beside(path):
        with suppress(FormatError):
            wanted = read_sample(bundle.samples[0]) if bundle.samples else NO_SAMPLE
            if read_sample(path).columns.keys() == wanted.columns.keys():
                return bundle
    return None


class _Rows:
    def __init__(self, layout: Layout, header: list[str]) -> None:
        self._layout, self._header = layout, header
        self._classes = {*layout.classes, *layout.choices.renamed.values()}
        self._lines: dict[object, int] = {}  # where each row id, and each event, was first seen
        self.videos = {theirs: layout.videos[ours] for ours, theirs in layout.video_ids.items()}
        self.named: set[str] = set()
        self.count = 0

    def faults(self, row: list[str], line: int) -> Iterator[tuple[str, str]]:
        """(kind, description) for each fault of a row."""
        self.count += 1
        if len(row) != len(self._header):
            yield "cells", f"has {len(row)} cells, but the header has {len(self._header)}"
            return
        cells, first = dict(zip(self._header, row, strict=True)), self._layout.first
        self.named.add(video_id := cells[first["video"].name])
        video = self.videos.get(video_id)
        event: list[object] = [video_id]
        for column in self._layout.columns:
            name, meaning, cell = column.name, column.meaning, cells[column.name]
            what = f"the {name} {cell[:60]!r}"
            if meaning in ("time", "event"):
                event.append(column.time_format.read(cell) if column.time_format else cell)
            if not cell:
                if column.example or meaning in ("row", "video", "time", "event", "score"):
                    yield f"{name} empty", f"the {name} is empty"
            elif meaning == "video" and not video:
                yield name, f"{what} is none of the videos, which are {listed(self.videos, 3)}"
            elif meaning == "event" and self._classes and cell not in self._classes:
                yield name, f"{what} is not one of {listed(self._classes, 20)}; --class allows another"
            elif meaning == "row" and (seen := self._lines.setdefault(cell, line)) != line:
                yield name, f"{what} is on line {seen} too"
            elif meaning == "score" and math.isnan(TimeFormat().read(cell)):
                yield name, f"{what} is not a number"
            elif column.time_format and math.isnan(number := column.time_format.read(cell)):
                yield name, f"{what} is no time in {column.time_format}"
            elif (
                column.time_format
                and meaning == "time"
                and video
                and not column.time_format.is_within(number, video)
            ):
                length = f", which lasts {video.info.duration:.2f} s" if video.info else ""
                yield f"{name} outside", f"{what}, in {column.time_format}, is outside {video_id}{length}"
        if (seen := self._lines.setdefault(tuple(event), line)) != line:
            yield "duplicate", f"repeats the video, time and class of line {seen}"
