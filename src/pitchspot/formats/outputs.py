"""The one check that every output passes before any work.

An output may replace only a file of its own kind that pitchspot could have written, and never an input.
"""

import csv
import os
import re
import zipfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pitchspot.errors import FormatError, UsageError
from pitchspot.files import check_folder, check_replaceable, reading, refuse_overwrite
from pitchspot.formats import cameras, soccernet, sportscode
from pitchspot.formats.any_format import output_format
from pitchspot.formats.dfl import MARKERS
from pitchspot.formats.games import game_file
from pitchspot.formats.timeline import check_one_video
from pitchspot.video.mark import is_ours

PLOT_MARK, SHEET_MARK = "pitchspot plot", "pitchspot contact sheet"  # in those pictures' metadata
_END_BYTES = 1 << 17  # of each end of a file are searched
_READ_FROM_FOLDERS = {name.lower() for name in (soccernet.RESULTS, *cameras.RESULTS)}

Inputs = Iterable[str | Path | None]


class Kind(NamedTuple):
    name: str  # for messages
    suffixes: tuple[str, ...]  # none allows any
    is_ours: Callable[[Path], bool]


def check_output(path: str | Path, kind: Kind, inputs: Inputs = ()) -> None:
    """Raise unless a file of this kind can be written at `path` with nothing lost.

    An input may be a folder of predictions.
    """
    sources = [Path(source) for source in inputs if source]
    refuse_overwrite(path, sources)
    check_replaceable(path)
    if kind.suffixes and Path(path).suffix.lower() not in kind.suffixes:
        raise UsageError(f"{path}: the name of {kind.name} must end in {' or '.join(kind.suffixes)}")
    real = Path(os.path.realpath(path))
    check_folder(real.parent)
    if not os.path.exists(real) or not real.stat().st_size:
        return
    for source in sources if real.name.lower() in _READ_FROM_FOLDERS else ():
        if real.is_relative_to(os.path.realpath(source)):
            raise UsageError(f"{path}: the output would overwrite a file of the input {source}")
    try:
        with reading(path):
            if kind.is_ours(real):
                return
    except (FormatError, csv.Error):
        pass
    raise UsageError(
        f"{path}: is not {kind.name} as pitchspot writes it, so it is never replaced; "
        "choose another name, or delete it"
    )


def check_events_output(
    path: str | Path, format: str | None = None, video_ids: Collection[str] = (), inputs: Inputs = ()
) -> None:
    """As `check_output`, and raise whatever `write_events` would raise for these videos."""
    chosen = output_format(path, format)
    if chosen == "soccernet":
        return check_games_output(path, soccernet.RESULTS, soccernet.games_of(video_ids, path), inputs)
    if chosen != "csv":
        check_one_video(path, len(video_ids))
    check_output(path, {"csv": EVENTS, "sportscode": TIMELINE, "webvtt": SUBTITLES}[chosen], inputs)


def check_games_output(path: str | Path, name: str, games: Collection[str], inputs: Inputs = ()) -> None:
    """For SoccerNet's results, which are one game's .json, or a file of this `name` in a .zip or a folder."""
    suffix, sources = Path(path).suffix.lower(), list(inputs)
    key = "predictions" if name == soccernet.RESULTS else "Replays"
    game = Kind("a game's results", (), _has(rf'\A\{{\s*"UrlLocal": ".*",\s*"{key}"'))
    if suffix == ".json":
        return check_output(path, game, sources)
    files = [game_file(path, one, name) for one in games]
    if suffix == ".zip":
        return check_output(path, Kind("a zip of results", (), lambda zip: _names(zip) <= {name}), sources)
    check_folder(path)
    for file in files:
        check_output(Path(path, file), game, sources)


def _ends(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(_END_BYTES)
        file.seek(max(path.stat().st_size - _END_BYTES, len(head)))
        return head + file.read()


def _has(pattern: str) -> Callable[[Path], bool]:
    return lambda path: bool(re.search(pattern.encode(), _ends(path).removeprefix(b"\xef\xbb\xbf")))


def _names(path: Path) -> set[str]:
    with zipfile.ZipFile(path) as archive:
        return {PurePosixPath(name).name for name in archive.namelist()}


def holds_predictions(path: Path, event: str, score: str, time: str | None = None) -> bool:
    """Whether each row of a CSV file, whose columns have these names, is as `predict` writes it.

    Labels lack scores or have start rows. A file corrected in a spreadsheet has lost the zeros of its `time`.
    """
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return all(
            row[score].strip()
            and row.get(event, "").strip().lower() not in MARKERS
            and (not time or re.fullmatch(r"-?\d+\.\d{3}", row[time]))
            for row in csv.DictReader(file, restval="", strict=True)
        )


def _is_events(path: Path) -> bool:
    has_our_header = _has(r"\Avideo_id,time,event,score,x,y\b")(path)
    return has_our_header and holds_predictions(path, "event", "score", "time")


def _is_timeline(path: Path) -> bool:
    return _has(r"\A<\?xml.*\?>\s*<file>\s*<ALL_INSTANCES")(path) and not sportscode.holds_labels(path)


EVENTS = Kind("a table of predictions", (), _is_events)
TIMELINE = Kind("a timeline", (), _is_timeline)
SUBTITLES = Kind("a list of events", (), _has(r"\AWEBVTT\n\n(\Z|1\n.* --> .*\n.* \(-?\d+\.\d\d\)\n)"))
BALL = Kind("the ball's track", (".csv",), _has(r"\Avideo_id,time,x,y,score\b"))
REPLAYS = Kind("a table of replays", (".csv",), _has(r"\Avideo_id,replay_start,replay_end,time,score\n"))
SCORES = Kind("a video's scores", (".npz",), lambda path: {"header.npy", "state.npy"} <= _names(path))
ENSEMBLE = Kind("an ensemble", (".json",), _has(r'"format":\s*"pitchspot-ensemble"'))
ENSEMBLE_REPORT = Kind("an ensemble's report", (".json",), _has(r'"search_videos":'))
REVIEW = Kind("a review page", (".html",), _has("<title>pitchspot review</title>"))
REPORT = Kind("a report", (".html", ".htm"), _has('content="pitchspot report"|· match report</title>'))
PLOT = Kind("a plot", (".png", ".svg", ".pdf"), _has(PLOT_MARK))
SHEET = Kind("a contact sheet", (".png", ".jpg", ".jpeg"), _has(SHEET_MARK))
CLIP = Kind("a clip or reel", (".mp4",), lambda path: is_ours(path) and _has("Lavf")(path))
