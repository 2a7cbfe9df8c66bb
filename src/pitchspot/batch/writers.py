"""What takes a run's results: a file of events, a file of the ball's track, and a folder of scores.

A run that does not finish replaces no finished result.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import pandas as pd

from pitchspot.batch.results import NOT_ENDED, Result
from pitchspot.coverage import COVERS, lacking, mark_lacking, scored_time, stamped
from pitchspot.errors import FormatError, PitchspotError
from pitchspot.events import Events
from pitchspot.files import check_folder
from pitchspot.formats import outputs, read_events, write_events
from pitchspot.formats.ball import read_ball, write_ball
from pitchspot.formats.ensemble import Ensemble, origin_path, save_scores
from pitchspot.formats.soccernet import RESULTS
from pitchspot.possession.maps import BALL
from pitchspot.postprocess.ball import find_ball
from pitchspot.scores import SUFFIX, Scores
from pitchspot.spans import subtract_spans

log = logging.getLogger(__name__)

WRITING_SHARE = 0.02  # of the run, at most, goes on rewriting an output
KEPT = "still holds an earlier run's finished result; delete it, or name another, to have this run's"


class Writer(Protocol):
    path: Path

    def take(self, result: Result) -> None: ...

    def close(self) -> list[str]:
        """Write what is left. Return a line for each thing that could not be written, or was not."""


class _GrowingFile:
    """One file for all the videos, which is valid at every moment, and marked until it lacks nothing."""

    def __init__(self, path: Path, video_ids: Collection[str]) -> None:
        self.path, self.written = path, 0  # the videos that it holds of this run
        self._lacks = dict.fromkeys(video_ids, NOT_ENDED)
        self._tables: dict[str, pd.DataFrame] = {}
        self._refused: set[str] = set()
        self._was_finished = _is_written(path) and not lacking(path)
        self._begun = False
        self._next = 0.0  # the earliest time for another write

    def begin(self) -> None:
        """Make an empty file if there is none. If that cannot work, the run fails before the work."""
        if not (self._begun or _is_written(self.path)):
            mark_lacking(self.path, self._lacks)
            self._write([], list(self._lacks))
        self._begun = True

    def take(self, result: Result) -> None:
        if result.is_draft:
            self.begin()
        elif result.lacks:
            self._lacks[result.video_id] = result.lacks
        else:
            del self._lacks[result.video_id]
            self._refused |= {result.video_id} if result.scores is None else set()
        if result.scores is not None and (table := self._table(result, result.scores)) is not None:
            self._tables[result.video_id] = table
            if not self._was_finished and (began := time.monotonic()) >= self._next:
                with suppress(PitchspotError):  # the last write will say why
                    self._save()
                self._next = began + (time.monotonic() - began) / WRITING_SHARE

    def close(self) -> list[str]:
        if not self._tables:
            return []
        if self._was_finished and (self._lacks or self._would_lose_a_video()):
            return [f"{self.path}: {KEPT}"]
        try:
            self._save()
        except PitchspotError as error:
            return [f"{error}; it holds {self.written} of {len(self._tables)} videos"]
        return []

    def _save(self) -> None:
        """Whenever it is killed, the mark claims no more than the file holds."""
        if self._lacks:
            mark_lacking(self.path, lacking(self.path) | self._lacks)
        self._write([table for _, table in sorted(self._tables.items())], list(self._tables))
        self.written = len(self._tables)
        mark_lacking(self.path, self._lacks)

    def _would_lose_a_video(self) -> bool:
        try:
            return bool(self._refused) and not self._refused.isdisjoint(self._earlier_ids())
        except FormatError:  # a format that is only written
            return False

    def _table(self, result: Result, scores: Scores) -> pd.DataFrame | None:
        raise NotImplementedError

    def _write(self, tables: list[pd.DataFrame], video_ids: list[str]) -> None:
        raise NotImplementedError

    def _earlier_ids(self) -> Iterable[str]:
        raise NotImplementedError


class EventsFile(_GrowingFile):
    """`write` is called as `write(events, path, video_ids=those that were read)`."""

    def __init__(
        self, path: Path, video_ids: Collection[str], write: Callable[..., None] = write_events
    ) -> None:
        super().__init__(path, video_ids)
        self._write_events = write

    def _table(self, result: Result, scores: Scores) -> pd.DataFrame:
        return stamped(result.events.table, scored_time(scores))

    def _write(self, tables: list[pd.DataFrame], video_ids: list[str]) -> None:
        events = Events.concat(map(Events, tables))
        if not len(events) and any(COVERS in table for table in tables):
            events = Events(events.table.assign(**{COVERS: ""}))
        self._write_events(events, self.path, video_ids=video_ids)

    def _earlier_ids(self) -> Iterable[str]:
        return read_events(self.path).video_ids


class BallFile(_GrowingFile):
    def _table(self, result: Result, scores: Scores) -> pd.DataFrame | None:
        if result.is_draft:
            return None
        if BALL not in scores.auxiliary and not self._tables:
            log.warning(f"{self.path}: these weights do not look for the ball, so its places are empty")
        return stamped(find_ball(scores), scored_time(scores))

    def _write(self, tables: list[pd.DataFrame], video_ids: list[str]) -> None:
        write_ball(pd.concat(tables) if tables else pd.DataFrame({"video_id": []}), self.path)

    def _earlier_ids(self) -> Iterable[str]:
        return read_ball(self.path)["video_id"].unique()


class ScoresFolder:
    """A file for each video, with a note of the `origin` of its scores."""

    def __init__(self, path: Path, origin: Ensemble) -> None:
        self.path, self._origin = path, origin
        self._problems: list[str] = []

    def take(self, result: Result) -> None:
        if result.is_draft or result.scores is None:
            return
        file = self.path / f"{result.video_id}{SUFFIX}"
        with suppress(FormatError):  # there is no earlier file
            if result.lacks and subtract_spans(scored_time(Scores.load(file)), scored_time(result.scores)):
                return self._problems.append(f"{file}: {KEPT}")
        try:
            save_scores(result.scores, self.path, self._origin)
        except PitchspotError as error:
            self._problems.append(str(error))

    def close(self) -> list[str]:
        return self._problems


def check_ball_and_scores(
    ball: Path | None, scores: Path | None, video_ids: Collection[str], inputs: Collection[str | Path]
) -> None:
    """Before any work."""
    if ball:
        outputs.check_output(ball, outputs.BALL, inputs)
    if scores:
        check_folder(scores)
        for video_id in video_ids:
            outputs.check_output(scores / f"{video_id}{SUFFIX}", outputs.SCORES, inputs)
            outputs.check_output(origin_path(scores, video_id), outputs.ENSEMBLE)


def _is_written(output: Path) -> bool:
    return any(output.rglob(RESULTS)) if output.is_dir() else output.exists() and output.stat().st_size > 0
