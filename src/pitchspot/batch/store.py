"""Saved work: the pieces of an unfinished run, from which the same command goes on."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Collection, Iterator, Set
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pitchspot.batch.job import Job, Piece
from pitchspot.coverage import work_folder
from pitchspot.errors import FormatError, PitchspotError
from pitchspot.files import write_text
from pitchspot.scores import SUFFIX, Scores
from pitchspot.spans import WHOLE, Span

log = logging.getLogger(__name__)

VERSION = 2  # raise it when the same weights and effort give other scores; else work outlasts an upgrade
FIRST_VERSION = "[0-9a-f]" * 24  # its folders' names, which do not say what video they are for
LOCK = "lock"
FORGOTTEN_S = 30 * 24 * 3600  # the age at which work in the cache folder is deleted


class Store:
    """A folder for each video. A piece's name says what decided its scores, and the stretch that it was for.

    Saving is a courtesy: on a full disk, only the means to resume is lost.
    """

    def __init__(self, folder: Path, fingerprint: str, asked: Span, outdated: Collection[Path] = ()) -> None:
        self._folder, self._fingerprint, self._asked, self._outdated = folder, fingerprint, asked, outdated
        self._stems: dict[str, Path] = {}  # by video_id: its folder, and how its files' names begin
        self._warned = False
        if outdated:
            log.info("The saved work is from an older pitchspot, so the videos are scored again.")

    def load(self, job: Job, efforts: Collection[str], needed: Set[str]) -> list[Piece]:
        """The pieces that have the `needed` arrays. Later ones are filed under the video's state of now."""
        # The change time catches a rewrite that kept the size and put the modification time back.
        changed = [file.stat().st_ctime_ns for file in job.video.chapters]
        place = self._folder / _digest([os.path.realpath(file) for file in job.video.chapters])
        key = _digest((VERSION, self._fingerprint, job.video.stamp, changed))
        self._stems[job.video_id], pieces = place / key, []
        for effort in efforts:
            for file in sorted(place.glob(f"{key}-{effort}-*{SUFFIX}")):
                with suppress(FormatError):
                    if needed <= (scores := Scores.load(file)).auxiliary.keys():
                        pieces.append(Piece(effort, scores))
        if not pieces and any(place.glob(f"*{SUFFIX}")):
            log.info(f"{job.video}: scored again, as it or the weights, options or pitchspot have changed.")
        return pieces

    def save(self, job: Job, piece: Piece) -> None:
        rows = f"{piece.scores.start:09.3f}-{len(piece.scores)}"
        with self._trying():
            piece.scores.save(f"{self._stems[job.video_id]}-{piece.effort}-{rows}-for-{self._asked}{SUFFIX}")

    def load_verdicts(self, job: Job) -> dict[str, bool]:
        """For each scene that has been compared with the play before it, whether it is a replay."""
        try:
            return dict(json.loads(self._stems[job.video_id].with_suffix(".json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def save_verdicts(self, job: Job, verdicts: dict[str, bool]) -> None:
        with self._trying():
            write_text(self._stems[job.video_id].with_suffix(".json"), json.dumps(verdicts))

    def discard(self, video_ids: Collection[str]) -> None:
        """Delete the work for these finished videos. A look at a stretch deletes only its own."""
        places = [self._stems[video_id].parent for video_id in video_ids]
        for place in [*places, *self._outdated] if places else ():
            if self._asked == WHOLE or all(
                file.name.endswith(f"-for-{self._asked}{SUFFIX}") for file in place.glob(f"*{SUFFIX}")
            ):
                shutil.rmtree(place, ignore_errors=True)

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except PitchspotError as error:
            if not self._warned:
                log.warning(f"{error}; if this run is stopped, it will have to start again")
            self._warned = True


@contextmanager
def open_store(output: Path | None, fingerprint: str, asked: Span) -> Iterator[Store]:
    """The work beside `output`, which only one run may use at a time; without one, the user's cache."""
    if output is None:
        yield Store(_cache_folder(), fingerprint, asked)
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
        yield Store(folder, fingerprint, asked, list(folder.glob(FIRST_VERSION)))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        if all(name == LOCK or ".part" in name for name in os.listdir(folder)):  # a kill can leave a part
            shutil.rmtree(folder)


def _cache_folder() -> Path:
    given = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    folder = Path(given or os.path.expanduser("~/.cache")) / "pitchspot" / "unfinished"
    with suppress(OSError):
        for place in folder.iterdir():
            if time.time() - place.stat().st_mtime > FORGOTTEN_S:
                shutil.rmtree(place)
    return folder
