"""A run's output file, which is whole and valid at every moment and grows with the work."""

import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from pitchspot.errors import PitchspotError
from pitchspot.events import Events
from pitchspot.formats.ball import write_ball
from pitchspot.possession.maps import BALL
from pitchspot.scores import Scores

log = logging.getLogger(__name__)

WRITING_SHARE = 0.02  # of the run, at most, goes on rewriting the output

Write = Callable[..., None]  # called as write(events, path, video_ids=those that were read)


class Output:
    def __init__(self, path: Path | None, write: Write) -> None:
        self.written = 0  # videos that it holds
        self.error: PitchspotError | None = None  # of the last write
        self._path, self._write = path, write
        self._next = 0.0

    def update(self, found: Callable[[], Mapping[str, Events]], last: bool = False) -> None:
        """Write what has been `found`, by video_id. Until the `last` time, only if that costs little."""
        began = time.monotonic()
        if not self._path or (began < self._next and not last) or not (events := found()):
            return
        try:
            self._write(Events.concat(events.values()).sorted(), self._path, video_ids=list(events))
            self.written, self.error = len(events), None
        except PitchspotError as error:
            self.error = error
        self._next = began + (time.monotonic() - began) / WRITING_SHARE


class BallOutput:
    """The ball's track in each video, written when the run ends."""

    def __init__(self, path: Path, find: Callable[[Scores], pd.DataFrame]) -> None:
        self._path, self._find = path, find
        self._tracks: dict[str, pd.DataFrame] = {}

    def add(self, scores: Scores) -> None:
        if BALL not in scores.auxiliary and not self._tracks:
            log.warning(f"{self._path}: these weights do not look for the ball, so its places are empty")
        self._tracks[scores.video_id] = self._find(scores)

    def write(self) -> None:
        if self._tracks:
            write_ball(pd.concat(track for _, track in sorted(self._tracks.items())), self._path)
