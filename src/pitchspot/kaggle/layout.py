"""How a competition wants its submission laid out, and writing events that way."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from pitchspot.errors import FormatError
from pitchspot.events import Events
from pitchspot.files import write_bytes
from pitchspot.formats.dfl import CLASSES
from pitchspot.formats.fields import field_texts
from pitchspot.formats.outputs import holds_predictions
from pitchspot.formats.table import csv_bytes
from pitchspot.formats.text import listed
from pitchspot.kaggle.choices import Choices
from pitchspot.kaggle.columns import Column, find_columns
from pitchspot.kaggle.names import name_classes, name_rows, name_videos
from pitchspot.kaggle.sample import Sample
from pitchspot.kaggle.time_format import VideoFacts
from pitchspot.possession.outcomes import COLUMNS as PLAY_COLUMNS
from pitchspot.postprocess import DEFAULT_MIN_SCORE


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

    @property
    def needs_play(self) -> bool:
        """Whether a column is one of those that reading the play fills."""
        return not self.first.keys().isdisjoint(PLAY_COLUMNS)

    def could_have_made(self, path: Path) -> bool:
        """Whether a file is an earlier submission. With no column of scores, labels would look the same."""
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            header = next(csv.reader(file))
        if header != self.header or "sample" in path.name.lower():
            return False
        event, score = (self.first[one].name if one in self.first else "" for one in ("event", "score"))
        return "submission" in path.name.lower() or bool(score and holds_predictions(path, event, score))


class Writer:
    """Writes the events of weights that have `classes`.

    The DFL metric fails if a video has no row, so one without events gets a row of score 0.
    """

    def __init__(self, layout: Layout, classes: Sequence[str]) -> None:
        self._layout = layout
        shown = layout.classes
        if "event" not in layout.first and len(classes) > 1:
            shown = [*layout.choices.renamed.values()]
            if not shown:
                raise FormatError(f"{layout.source}: has no column of classes; choose one with --class")
        self._names = name_classes(classes, shown, layout.choices, layout.source)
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
        write_bytes(path, csv_bytes(self._layout.header, self._rows(events), for_excel=False))

    def _rows(self, events: Events) -> Iterable[Sequence[str]]:
        layout = self._layout
        events = events[events.table["event"].isin(self._names)]
        if "score" not in layout.first:  # every row then counts as certain
            events = events.above(DEFAULT_MIN_SCORE)
        filler = "play" if "play" in self._names else next(iter(self._names))
        blank = set(layout.videos).difference(events.video_ids)
        events = Events.concat([events, Events.from_rows((one, 0.0, filler, 0.0) for one in blank)])
        events = events.sorted()
        table = pd.DataFrame(
            {column.name: self._cells(column, events) for column in layout.columns}, dtype=object
        )
        fields = pd.DataFrame({field: table[layout.first[field].name] for field in ("video", "time")})
        fields["event"] = events.table["event"].map(self._names)

        # A coarse unit, or two classes under one name, can make one row of two events. The likelier stays.
        key = [field for field in fields if field in layout.first]
        if "{n" not in layout.row_id:
            key = [field for field in key if f"{{{field}" in layout.row_id]
        likeliest_first = events.table["score"].sort_values(ascending=False, kind="stable").index
        kept = ~fields.loc[likeliest_first].duplicated(key or None).sort_index().to_numpy()
        table, fields = table[kept].copy(), fields[kept]
        if "row" in layout.first:
            table[layout.first["row"].name] = [
                layout.row_id.format(n=number, video=video, time=time, event=event)
                for number, (video, time, event) in enumerate(fields.to_numpy().tolist(), layout.first_row)
            ]
        return table.to_numpy().tolist()

    def _cells(self, column: Column, events: Events) -> list[str]:
        layout, meaning, table = self._layout, column.meaning, events.table
        if meaning in ("row", "copy"):
            return [column.example] * len(table)
        if meaning == "video":
            return table["video_id"].map(layout.video_ids).tolist()
        if meaning == "event":
            return table["event"].map(self._names).tolist()
        field = meaning.removeprefix("pixel_")
        if not column.time_format and field == meaning:
            return [text or column.example for text in field_texts(events, field)]
        write = column.time_format.write if column.time_format else partial(_pixel, field)
        return [
            column.example if math.isnan(value) else write(value, layout.videos[video_id])
            for video_id, value in zip(table["video_id"].tolist(), table[field].tolist(), strict=True)
        ]


def _pixel(axis: str, share: float, video: VideoFacts) -> str:
    side = (video.info.width if axis == "x" else video.info.height) if video.info else 1
    return str(min(max(int(share * side), 0), side - 1))
