"""Saved work: the pieces of an unfinished run, from which the same command goes on."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pitchspot import __version__
from pitchspot.batch.job import Job, Piece
from pitchspot.errors import FormatError, PitchspotError
from pitchspot.files import write_text
from pitchspot.scores import SUFFIX, Scores
from pitchspot.unfinished import NOTE, work_folder

log = logging.getLogger(__name__)

LOCK = "lock"
VERDICTS = "replays.json"
FORGOTTEN_S = 30 * 24 * 3600  # the age at which work in the cache folder is deleted


class Store:
    """A folder for each video, named by a hash of all that decides its scores: other settings find nothing.

    Saving is a courtesy: on a full disk, only the means to resume is lost.
    """

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._folder, self._fingerprint = folder, fingerprint
        self._places: dict[Job, Path] = {}
        self._warned = False

    def load(self, job: Job, efforts: Collection[str]) -> list[Piece]:
        """Call this before reading a video: its pieces will be filed under the state that it is in now."""
        # The change time catches a rewrite that kept the size and put the modification time back.
        changed = [file.stat().st_ctime_ns for file in job.video.chapters]
        identity = ascii((__version__, self._fingerprint, job.video.stamp, changed))
        self._places[job] = place = self._folder / hashlib.sha256(identity.encode()).hexdigest()[:24]
        pieces = []
        for effort in efforts:
            for file in sorted(place.glob(f"{effort}-*{SUFFIX}")):
                with suppress(FormatError):
                    pieces.append(Piece(effort, Scores.load(file)))
        return pieces

    def save(self, job: Job, piece: Piece) -> None:
        with self._trying():
            name = f"{piece.effort}-{piece.scores.start:09.3f}-{len(piece.scores)}{SUFFIX}"
            piece.scores.save(self._places[job] / name)

    def load_verdicts(self, job: Job) -> dict[str, bool]:
        """For each scene that has been compared with the play before it, whether it is a replay."""
        try:
            return dict(json.loads((self._places[job] / VERDICTS).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def save_verdicts(self, job: Job, verdicts: dict[str, bool]) -> None:
        with self._trying():
            write_text(self._places[job] / VERDICTS, json.dumps(verdicts))

    def mark(self, lacks: str | None) -> None:
        """Say what the output lacks, or with None that the run has finished and its work can go."""
        if lacks is None:
            for place in self._places.values():
                shutil.rmtree(place, ignore_errors=True)

    @property
    def was_unfinished(self) -> bool:
        """Whether the output that is there now comes from a run that did not finish."""
        return False

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except PitchspotError as error:
            if not self._warned:
                log.warning(f"{error}; if this run is stopped, it will have to start again")
            self._warned = True


class _OutputStore(Store):
    """Lies beside an output, which it marks as unfinished."""

    def mark(self, lacks: str | None) -> None:
        if lacks is not None:
            with self._trying():
                write_text(self._folder / NOTE, lacks + "\n")
            return
        (self._folder / NOTE).unlink(missing_ok=True)
        for entry in self._folder.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            elif entry.name != LOCK:
                entry.unlink()

    @property
    def was_unfinished(self) -> bool:
        return (self._folder / NOTE).exists()


@contextmanager
def open_store(output: Path | None, fingerprint: str) -> Iterator[Store]:
    """The work beside `output`, which only one run may use at a time; without one, the user's cache."""
    if output is None:
        yield Store(_cache_folder(), fingerprint)
        return
    from filelock import FileLock, Timeout

    folder = work_folder(output)
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(_remove_if_empty, folder)
            stack.enter_context(FileLock(folder / LOCK, timeout=0))
        except Timeout:
            stack.pop_all()
            raise PitchspotError(
                f"{output}: another run is writing it; wait, or name another output"
            ) from None
        except NotImplementedError:
            pass  # this file system has no locks
        except OSError as error:
            raise PitchspotError(f"{output}: cannot write: {error.strerror or error}") from error
        yield _OutputStore(folder, fingerprint)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        if set(os.listdir(folder)) <= {LOCK}:
            shutil.rmtree(folder)


def _cache_folder() -> Path:
    given = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    folder = Path(given or os.path.expanduser("~/.cache")) / "pitchspot" / "unfinished"
    with suppress(OSError):
        for place in folder.iterdir():
            if time.time() - place.stat().st_mtime > FORGOTTEN_S:
                shutil.rmtree(place)
    return folder
