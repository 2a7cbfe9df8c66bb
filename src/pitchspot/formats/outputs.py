"""What every command asks before it works: may this output be written, and would nothing be lost?"""

import os
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from pitchspot.errors import FormatError, UsageError
from pitchspot.files import check_folder, check_replaceable, refuse_overwrite
from pitchspot.formats import event_tables, soccernet, sportscode
from pitchspot.formats.any_format import LABEL_FILES, output_format
from pitchspot.formats.cameras import CAMERA_LABELS, RESULTS
from pitchspot.formats.games import game_file
from pitchspot.formats.text import read_json, reading
from pitchspot.formats.timeline import check_one_video

_LABEL_NAMES = {name.lower() for name in (*LABEL_FILES, CAMERA_LABELS)}
_READ_FROM_FOLDERS = {name.lower() for name in (soccernet.RESULTS, *RESULTS)}


def check_output(path: str | Path, inputs: Iterable[str | Path | None] = (), *, folder: bool = False) -> None:
    """Raise if `path` is an input, holds labels, is read-only or is no plain file, or could not be made.

    An input may be a folder of predictions. With `folder`, `path` is a folder to write into.
    """
    if folder:
        return check_folder(path)
    sources = [Path(source) for source in inputs if source]
    refuse_overwrite(path, sources)
    real = Path(os.path.realpath(path))
    if real.name.lower() in _READ_FROM_FOLDERS and os.path.exists(real):
        for source in sources:
            if real.is_relative_to(os.path.realpath(source)):
                raise UsageError(f"{path}: the output would overwrite a file of the input {source}")
    check_replaceable(path)
    check_folder(real.parent)
    if os.path.exists(real) and holds_labels(real):
        raise UsageError(f"{path}: holds labels, which are never replaced; choose another name, or delete it")


def check_events_output(
    path: str | Path,
    format: str | None = None,
    video_ids: Collection[str] = (),
    inputs: Iterable[str | Path | None] = (),
) -> None:
    """As `check_output`, and raise whatever `write_events` would raise for these videos."""
    chosen = output_format(path, format)
    if chosen in ("sportscode", "webvtt"):
        check_one_video(path, len(video_ids))
    suffix = Path(path).suffix.lower()
    games = soccernet.games_of(video_ids, path) if chosen == "soccernet" else []
    files = [game_file(path, game, soccernet.RESULTS) for game in games if suffix != ".json"]
    if chosen != "soccernet" or suffix in (".json", ".zip"):
        return check_output(path, inputs)
    check_folder(path)
    sources = list(inputs)
    for file in files:
        check_output(Path(path, file), sources)


def holds_labels(path: Path) -> bool:
    """Whether a file is somebody's labels, in any format that they are read from."""
    suffix = path.suffix.lower()
    try:
        if suffix in (".csv", ".tsv", ".txt", ""):
            return event_tables.holds_labels(path)
        if suffix == ".xml":
            return sportscode.holds_labels(path)
        if suffix == ".zip":
            with reading(path), zipfile.ZipFile(path) as archive:
                return any(PurePosixPath(name).name.lower() in _LABEL_NAMES for name in archive.namelist())
        return suffix in (".json", ".gz") and (
            path.name.lower() in _LABEL_NAMES or _is_labels(read_json(path))
        )
    except FormatError:
        return suffix == ".xml" and path.stat().st_size > 0 and _is_damaged_timeline(path)


def _is_labels(content: object) -> bool:
    if not isinstance(content, list):
        return soccernet.is_labels(content)
    lists = (row.get("events", [row]) for row in content if isinstance(row, dict))
    events = (
        event for found in lists if isinstance(found, list) for event in found if isinstance(event, dict)
    )
    return any(event.keys() & {"label", "event"} and "score" not in event for event in events)


def _is_damaged_timeline(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return b"<instance" in file.read(1 << 16).replace(b"\0", b"").lower()
