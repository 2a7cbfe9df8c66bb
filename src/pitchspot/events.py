"""Events, the one result type, and Labels, the truth that they are scored against."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pitchspot.errors import FormatError
from pitchspot.spans import subtract_spans, within

PITCH_COLUMNS = ("pitch_x", "pitch_y", "end_pitch_x", "end_pitch_y")
COLUMNS = (
    *("video_id", "time", "event", "score", "x", "y"),
    *("team", "outcome", "end_time", "end_x", "end_y", *PITCH_COLUMNS),
)
TEXT_COLUMNS = ("video_id", "event", "team", "outcome")
SOURCE = "source"  # the column that names a label's file and row, for messages; it is never written
KIT = "kit"  # the column that keeps the colour of a team that has been named
DOUBT_S = 1.0  # on each side of a dropped label

_DEFAULTS = {name: "" if name in TEXT_COLUMNS else np.nan for name in COLUMNS[4:]} | {"score": 1.0}


class Events:
    """A table of events, in the order given. `table` is the DataFrame, and has these columns:

    - video_id; time, in seconds from the first frame; event, the class; score, 1 if none was given;
    - x and y, from 0 to 1 across the upright picture;
    - team; outcome, `complete` or `lost`; end_time, end_x and end_y: when and where a pass arrived;
    - pitch_x, pitch_y, end_pitch_x and end_pitch_y: the same places in metres on a 105 by 68 pitch, from the
      left goal line and the far touchline as the main camera sees them.

    An unknown number is NaN, and unknown text is "". Other columns are kept after these.
    """

    def __init__(self, table: pd.DataFrame | dict[str, Any] | None = None) -> None:
        given = pd.DataFrame(columns=COLUMNS[:3]) if table is None else pd.DataFrame(table)
        if missing := [name for name in COLUMNS[:3] if name not in given]:
            raise FormatError(f"the table of events has no column {', '.join(missing)}")
        self.table: pd.DataFrame = _in_shape(given).reset_index(drop=True)

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]]) -> "Events":
        """From tuples of (video_id, time, event), optionally followed by the next columns in their order."""
        listed = list(rows)
        return cls(pd.DataFrame(listed, columns=COLUMNS[: len(listed[0])]) if listed else None)

    @classmethod
    def concat(cls, parts: Iterable["Events"]) -> "Events":
        """The rows of all the parts, one after another."""
        tables = [part.table for part in parts if len(part)]
        return cls(pd.concat(tables, ignore_index=True) if tables else None)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, keep: ArrayLike) -> "Events":
        """The rows where a boolean mask is true."""
        return self._of_rows(self.table[np.asarray(keep, dtype=bool)])

    def __repr__(self) -> str:
        return f"Events(\n{self.table}\n)"

    @property
    def video_ids(self) -> list[str]:
        """The videos that have an event, sorted."""
        return sorted(self.table["video_id"].unique())

    @property
    def classes(self) -> list[str]:
        """The classes that have an event, sorted."""
        return sorted(self.table["event"].unique())

    @property
    def teams(self) -> list[str]:
        """The teams that have an event, sorted."""
        return sorted(filter(None, self.table["team"].unique()))

    @property
    def extra_columns(self) -> list[str]:
        """The user's own columns, which travel with the events into every file that can hold them."""
        return [name for name in self.table.columns[len(COLUMNS) :] if name != SOURCE]

    def texts(self, name: str) -> pd.Series:
        """An extra column as text, whatever case and spacing its name has. Empty cells if there is none."""
        alike = [other for other in self.extra_columns if "_".join(str(other).casefold().split()) == name]
        column = self.table[name if name in alike else alike[0]] if alike else pd.Series("", self.table.index)
        return column.astype(object).where(column.notna(), "").astype(str)

    def of_video(self, video_id: str) -> "Events":
        """The events of one video."""
        return self[self.table["video_id"] == video_id]

    def by_team(self, name: str) -> pd.Series:
        """Whether each event is by the team of this name or, if none has it, by the one in this kit."""
        named = self.table["team"].str.casefold() == name.casefold()
        return named if named.any() else self.texts(KIT).str.casefold() == name.casefold()

    def above(self, min_score: float) -> "Events":
        """The events that score at least this much."""
        return self[self.table["score"] >= min_score]

    def in_one_case(self, column: str) -> "Events":
        """With names that differ only in letter case, such as `Red` and `red`, spelt as the first is."""
        first: dict[str, str] = {}
        usual = {name: first.setdefault(name.casefold(), name) for name in self.table[column].unique()}
        return Events(self.table.assign(**{column: self.table[column].map(usual)}))

    def sorted(self) -> "Events":
        """By video, then time."""
        return self._of_rows(self.table.sort_values(["video_id", "time"], kind="stable"))

    def _of_rows(self, table: pd.DataFrame) -> "Events":
        """Rows of our own table are in shape already."""
        events = copy.copy(self)
        events.table = table.reset_index(drop=True)
        return events


def _in_shape(given: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name in COLUMNS:
        column = given[name] if name in given else pd.Series(_DEFAULTS[name], given.index)
        if name in TEXT_COLUMNS:
            columns[name] = (
                column.astype(object).where(column.notna(), "") if column.hasnans else column
            ).astype(str)
        else:
            try:
                columns[name] = column.astype(float)
            except (TypeError, ValueError) as error:
                raise FormatError(f"the column {name} of the table of events must hold numbers") from error
    return pd.DataFrame(columns | {name: given[name] for name in given if name not in COLUMNS})


class Labels:
    """True events, and the stretches of video in which every event was labelled.

    `intervals` is a table of video_id, start and end, closed at both ends. A video that has none is
    labelled throughout. `video_ids` can name such videos when they hold no event either.

    Readers set the rest. `metric` is the one that the labels' format implies, if it does. `halves` are both
    halves of each SoccerNet game: one without events is not trained on, but its predictions are scored.
    `named` is false for a file of one match whose video may be called anything, such as a timeline.
    `intact` is false if a part of the file could not be read.
    """

    def __init__(
        self,
        events: Events | pd.DataFrame,
        intervals: pd.DataFrame | Iterable[tuple[str, float, float]] = (),
        video_ids: Iterable[str] = (),
        metric: str | None = None,
        halves: Iterable[str] = (),
        named: bool = True,
        intact: bool = True,
    ) -> None:
        if not isinstance(intervals, pd.DataFrame):
            intervals = pd.DataFrame(list(intervals), columns=["video_id", "start", "end"])
        self.events = events if isinstance(events, Events) else Events(events)
        self.intervals: pd.DataFrame = intervals.astype({"video_id": str, "start": float, "end": float})
        self.intervals = self.intervals.sort_values(["video_id", "start"], ignore_index=True)
        self.video_ids: list[str] = sorted({*video_ids, *self.events.video_ids, *self.intervals["video_id"]})
        self.metric, self.halves, self.named, self.intact = metric, frozenset(halves), named, intact

    def __repr__(self) -> str:
        counts = len(self.events), len(self.intervals), len(self.video_ids)
        return "Labels({} events, {} intervals, {} videos)".format(*counts)

    @classmethod
    def concat(cls, parts: Iterable["Labels"]) -> "Labels":
        """The events, intervals and videos of all the parts."""
        listed = list(parts)
        intervals = [part.intervals for part in listed if len(part.intervals)]
        return cls(
            Events.concat(part.events for part in listed),
            pd.concat(intervals) if intervals else (),
            [video_id for part in listed for video_id in part.video_ids],
        )

    def of_videos(self, video_ids: Iterable[str]) -> "Labels":
        """The labels of these videos alone."""
        asked = set(video_ids)
        wanted = asked.intersection(self.video_ids)
        events = self.events[self.events.table["video_id"].isin(wanted)]
        intervals = self.intervals[self.intervals["video_id"].isin(wanted)]
        return Labels(events, intervals, wanted, self.metric, self.halves & asked, intact=self.intact)

    def with_events(self, events: Events) -> "Labels":
        """The same labelled time, holding other events."""
        return self._with(events=events)

    def keeping(self, kept: ArrayLike) -> "Labels":
        """The events where a mask is true. The time round a dropped event is no longer labelled.

        Otherwise it would count as background. A class that is dropped whole does no such harm.
        """
        kept, table = np.asarray(kept, bool), self.events.table
        dropped = ~kept & table["event"].isin(table["event"][kept]).to_numpy()
        intervals = []
        for video_id, own in self.intervals.groupby("video_id"):
            of_video = (table["video_id"] == video_id).to_numpy()
            times = table["time"].to_numpy()[of_video & dropped]
            others = np.sort([-np.inf, *table["time"][of_video & kept], np.inf])
            after = np.searchsorted(others, times)
            starts = np.maximum(times - DOUBT_S, (others[after - 1] + times) / 2)
            ends = np.minimum(times + DOUBT_S, (times + others[after]) / 2)
            spans = own[["start", "end"]].to_numpy()
            rest = subtract_spans(spans, zip(starts, ends, strict=True)) if len(times) else spans
            intervals += [(video_id, start, end) for start, end in rest]
        return self._with(events=self.events[kept], intervals=intervals)

    def _with(self, **changes: Any) -> "Labels":
        return Labels(**vars(self) | changes)

    def spans(self, video_id: str) -> NDArray[np.float64]:
        """(N, 2) starts and ends of a video's labelled time; [[0, inf]] if it is labelled throughout."""
        spans = self.intervals.loc[self.intervals["video_id"] == video_id, ["start", "end"]].to_numpy(float)
        return spans if len(spans) or video_id not in self.video_ids else np.array([[0.0, np.inf]])

    def covers(self, events: Events) -> NDArray[np.bool_]:
        """For each of `events`, whether it lies in labelled time."""
        covered = np.zeros(len(events), dtype=bool)
        times = events.table["time"].to_numpy()
        rows_of = events.table.groupby("video_id").indices
        for video_id in rows_of.keys() & self.video_ids:
            covered[rows_of[video_id]] = within(self.spans(video_id), times[rows_of[video_id]])
        return covered
