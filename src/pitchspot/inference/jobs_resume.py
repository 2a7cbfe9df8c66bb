"""Finished videos' scores, kept beside the output until the run ends, so that a killed run can go on."""

import hashlib
import shutil
from pathlib import Path

from pitchspot.errors import FormatError
from pitchspot.scores import SUFFIX, Scores


class Finished:
    """Scores are filed under a hash of all that decides them, so other settings simply find nothing."""

    def __init__(self, output: Path, settings: object) -> None:
        output = output.resolve()
        self._folder = output.parent / f".{output.name}.resume"
        self._settings = settings
        self._files: dict[str, Path] = {}

    def load(self, video_id: str, video: Path) -> Scores | None:
        """Call this before reading a video: its scores will be filed under the state it is in now."""
        stat = video.stat()
        # The change time catches a rewrite that kept the size and put the modification time back.
        identity = (
            self._settings,
            video_id,
            video.resolve(),
            stat.st_size,
            stat.st_mtime_ns,
            stat.st_ctime_ns,
        )
        self._files[video_id] = self._folder / (hashlib.sha256(ascii(identity).encode()).hexdigest() + SUFFIX)
        try:
            return Scores.load(self._files[video_id])
        except FormatError:
            return None

    def save(self, scores: Scores) -> None:
        scores.save(self._files[scores.video_id])

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
