"""How a competition wants its submission laid out, and writing events that way."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pitchspot.errors import FormatError
from pitchspot.events import Events
from pitchspot.formats.dfl import CLASSES
from pitchspot.formats.table import write_csv
from pitchspot.formats.text import listed
from pitchspot.inference import DEFAULT_MIN_SCORE
from pitchspot.kaggle.choices import Choices
from pitchspot.kaggle.columns import Column, find_columns
from pitchspot.kaggle.names import name_classes, name_rows, name_videos
from pitchspot.kaggle.sample import Sample
from pitchspot.kaggle.time_format import VideoFacts


class Layout:
    """A sample's columns, ids, classes and units, for the given videos.

    A sample seldom shows every class. If `maybe_dfl`, one that could be the DFL's has all three of its.
    """

    def __init__(self, sample: Sample, choices: Choices, videos: Mapping[str, Path], maybe_dfl: bool) -> None:
        self.sample, self.source, self.choices = sample, sample.name, choices
        self.videos = {video_id: VideoFacts(path) for video_id, path in videos.items()}
        self.columns = find_columns(sample, choices, self.videos.values())
        self.header = [column.name for column in self.columns]
        self.first = {column.meaning: column for column in reversed(self.columns)}  # by meaning
        cells = {meaning: sample.columns[column.name] for meaning, column in self.first.items()}
        self.classes = [name for name in dict.fromkeys(cells.get("event", ())) if name]
        if maybe_dfl and self.classes and sample.is_dfl:
            self.classes = list(CLASSES)
        self.video_ids = name_videos(videos, cells["video"], choices, sample.name)
        self.row_id, self.first_row = name_rows(cells, choices, sample.name)


class Writer:
    """Writes the events of weights that have `classes`.

    The DFL metric fails if a video has no row. With `fill`, one without events gets a row of score 0.
    """

    def __init__(self, layout: Layout, classes: Sequence[str], fill: bool) -> None:
        self._layout, self._fill = layout, fill
        if "event" not in layout.first and len(classes) > 1:
            if not layout.choices.classes:
                raise FormatError(f"{layout.source}: has no column of classes; choose one with --class")
            self._names = name_classes(
                classes, [*layout.choices.renamed.values()], layout.choices, layout.source
            )
        else:
            self._names = name_classes(classes, layout.classes, layout.choices, layout.source)
        self.left_out = set(classes).difference(self._names)

    def __str__(self) -> str:
        layout = self._layout
        columns = ", ".join(
            f"{column.name} ({column.time_format})" if column.time_format else column.name
            for column in layout.columns
        )
        classes = ", ".join(
            ours if ours == theirs else f"{ours} as {theirs}" for ours, theirs in self._names.items()
        )
        more = f" Left out: {listed(self.left_out)}; --class adds a class." if self.left_out else ""
        return f"Following {layout.source}. Columns: {columns}. Classes: {classes}.{more}"

    def __call__(self, events: Events, path: Path, **_: object) -> None:
        write_csv(path, self._layout.header, self._rows(events), for_excel=False)

    def _rows(self, events: Events) -> Iterator[list[str]]:
        layout = self._layout
        events = events[events.table["event"].isin(self._names)]
        if "score" not in layout.first:  # every row then counts as certain
            events = events.above(DEFAULT_MIN_SCORE)
        if self._fill:
            filler = "play" if "play" in self._names else next(iter(self._names))
            blank = set(layout.videos).difference(events.video_ids)
            events = Events.concat([events, Events.from_rows((one, 0.0, filler, 0.0) for one in blank)])
        ordered = events.sorted().table

        # A coarse unit, or two classes under one name, can make one row of two events. The likelier stays.
        fields = [field for field in ("video", "time", "event") if field in layout.first]
        key = (
            fields if "{n" in layout.row_id else [field for field in fields if f"{{{field}" in layout.row_id]
        )
        best: dict[tuple[str, ...], tuple[float, dict[str, str], list[str]]] = {}
        for event in ordered.to_dict("records"):
            cells = {column.name: self._cell(column, event) for column in layout.columns}
            known = {"event": self._names[event["event"]]} | {
                one: cells[layout.first[one].name] for one in fields
            }
            identity = tuple(known[field] for field in key)
            if identity not in best or event["score"] > best[identity][0]:
                best[identity] = event["score"], known, [*cells.values()]
        for number, (_, known, row) in enumerate(best.values(), layout.first_row):
            if "row" in layout.first:
                row[layout.header.index(layout.first["row"].name)] = layout.row_id.format(n=number, **known)
            yield row

    def _cell(self, column: Column, event: Mapping[str, Any]) -> str:
        video_id, meaning = event["video_id"], column.meaning
        if meaning == "video":
            return self._layout.video_ids[video_id]
        if meaning == "event":
            return self._names[event["event"]]
        value = event.get(meaning.removeprefix("pixel_"))
        if pd.isna(value) or value == "":
            return column.example
        video = self._layout.videos[video_id]
        if column.time_format:
            return column.time_format.write(value, video)
        if meaning == "score":  # every digit, since rounding would tie scores and change their ranking
            return np.format_float_positional(np.float32(value), trim="0")
        if meaning.startswith("pixel_") and video.info:
            side = video.info.width if meaning == "pixel_x" else video.info.height
            return str(min(max(int(value * side), 0), side - 1))
        return value if isinstance(value, str) else f"{min(max(value, 0), 1):.4f}"
