"""Events, the one result type, and Labels, the truth that they are scored against."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

COLUMNS = ("video_id", "time", "event", "score", "x", "y")
_DEFAULTS = {"score": 1.0, "x": np.nan, "y": np.nan}
_TYPES = {"video_id": str, "time": float, "event": str, "score": float, "x": float, "y": float}


class Events:
    """A table of video_id, time, event, score, x and y, in the order given.

    Time is in seconds from the first frame. x and y run from 0 to 1 across the upright picture, and are
    NaN where unknown. A missing score is 1. Other columns are kept after these; events read from a file
    have `source`, which names the file and row.
    """

    def __init__(self, table: pd.DataFrame | dict[str, Any] | None = None) -> None:
        given = pd.DataFrame(columns=COLUMNS) if table is None else pd.DataFrame(table)
        given = given.assign(**{name: value for name, value in _DEFAULTS.items() if name not in given})
        order = [*COLUMNS, *(name for name in given if name not in COLUMNS)]
        self.table: pd.DataFrame = given[order].astype(_TYPES).reset_index(drop=True)

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]]) -> "Events":
        """From tuples of (video_id, time, event), optionally followed by score, x and y."""
        listed = list(rows)
        return cls(pd.DataFrame(listed, columns=COLUMNS[: len(listed[0])]) if listed else None)

    @classmethod
    def concat(cls, parts: Iterable["Events"]) -> "Events":
        tables = [part.table for part in parts if len(part)]
        return cls(pd.concat(tables) if tables else None)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, keep: ArrayLike) -> "Events":
        """The rows where a boolean mask is true."""
        return Events(self.table[np.asarray(keep, dtype=bool)])

    def __repr__(self) -> str:
        return f"Events(\n{self.table}\n)"

    @property
    def video_ids(self) -> list[str]:
        return sorted(self.table["video_id"].unique())

    @property
    def classes(self) -> list[str]:
        return sorted(self.table["event"].unique())

    def of_video(self, video_id: str) -> "Events":
        return self[self.table["video_id"] == video_id]

    def above(self, min_score: float) -> "Events":
        return self[self.table["score"] >= min_score]

    def sorted(self) -> "Events":
        """By video, then time."""
        return Events(self.table.sort_values(["video_id", "time"], kind="stable"))


class Labels:
    """True events, and the stretches of video in which every event was labelled.

    `intervals` is a table of video_id, start and end, closed at both ends. A video that has none is
    labelled throughout. `video_ids` can name such videos when they hold no event either.
    """

    def __init__(
        self,
        events: Events,
        intervals: pd.DataFrame | Iterable[tuple[str, float, float]] = (),
        video_ids: Iterable[str] = (),
    ) -> None:
        if not isinstance(intervals, pd.DataFrame):
            intervals = pd.DataFrame(list(intervals), columns=["video_id", "start", "end"])
        self.events = events
        self.intervals: pd.DataFrame = intervals.astype({"video_id": str, "start": float, "end": float})
        self.intervals = self.intervals.sort_values(["video_id", "start"], ignore_index=True)
        self.video_ids: list[str] = sorted({*video_ids, *events.video_ids, *self.intervals["video_id"]})

    @classmethod
    def concat(cls, parts: Iterable["Labels"]) -> "Labels":
        listed = list(parts)
        intervals = [part.intervals for part in listed if len(part.intervals)]
        return cls(
            Events.concat(part.events for part in listed),
            pd.concat(intervals) if intervals else (),
            [video_id for part in listed for video_id in part.video_ids],
        )

    def of_videos(self, video_ids: Iterable[str]) -> "Labels":
        wanted = set(video_ids).intersection(self.video_ids)
        events = self.events[self.events.table["video_id"].isin(wanted)]
        return Labels(events, self.intervals[self.intervals["video_id"].isin(wanted)], wanted)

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


def within(spans: NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each time, whether it lies in one of the closed (N, 2) `spans`, which may overlap."""
    begun = np.searchsorted(np.sort(spans[:, 0]), times, side="right")
    return begun > np.searchsorted(np.sort(spans[:, 1]), times, side="left")
