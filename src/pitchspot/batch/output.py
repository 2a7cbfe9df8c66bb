"""A run's output file, which is whole and valid at every moment and grows with the work."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from pitchspot.errors import PitchspotError
from pitchspot.events import Events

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
