"""Labels and events in whichever format a path implies."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pitchspot.errors import UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats import dfl, e2e_spot, soccernet
from pitchspot.formats.games import read_games
from pitchspot.formats.sportscode import read_sportscode, write_sportscode
from pitchspot.formats.text import read_json
from pitchspot.formats.webvtt import write_webvtt

LABEL_FILES = (soccernet.BALL_LABELS, soccernet.ACTION_LABELS)
FORMATS = ("csv", "soccernet", "sportscode", "webvtt")
_BY_SUFFIX = {
    ".csv": "csv",
    ".json": "soccernet",
    ".zip": "soccernet",
    ".xml": "sportscode",
    ".vtt": "webvtt",
}


def _kind(path: Path) -> str:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip":
        return "tree"
    return {".json": "json", ".gz": "json", ".xml": "xml"}.get(suffix, "csv")


def read_labels(path: str | Path, names: Sequence[str] = LABEL_FILES) -> Labels:
    """DFL CSV, Sportscode XML, E2E-Spot JSON, or SoccerNet's: one file, a folder or a zip.

    `names` are the files looked for in each SoccerNet game, in order of preference.
    """
    kind = _kind(path := Path(path))
    if kind == "csv":
        return dfl.read_labels(path)
    if kind == "xml":
        return Labels(read_sportscode(path))
    if kind == "tree":
        return soccernet.parse_labels(read_games(path, names))
    if isinstance(content := read_json(path), list):
        return e2e_spot.parse(content, str(path))
    return soccernet.parse_labels([("", str(path), content)])


def read_events(path: str | Path, need_scores: bool = False) -> Events:
    """Predictions in any format of `read_labels`. Unless `need_scores`, a file of labels will do."""
    kind = _kind(path := Path(path))
    if kind == "csv":
        return dfl.read_predictions(path, need_scores)
    if kind == "xml":
        return read_sportscode(path)
    if kind == "tree":
        return soccernet.parse_results(read_games(path, [soccernet.RESULTS]))
    if isinstance(content := read_json(path), list):
        return e2e_spot.parse(content, str(path), need_scores).events
    if isinstance(content, dict) and "annotations" in content and not need_scores:
        return soccernet.parse_labels([("", str(path), content)]).events
    return soccernet.parse_results([("", str(path), content)])


def output_format(path: str | Path, format: str | None = None) -> str:
    """The format that `write_events` would use, so that a wrong one can be refused before any work."""
    if format is None and Path(path).suffix.lower() not in _BY_SUFFIX:
        raise UsageError(f"{path}: cannot tell the format; end the name in {', '.join(_BY_SUFFIX)}")
    chosen = (format or _BY_SUFFIX[Path(path).suffix.lower()]).lower()
    if chosen not in FORMATS:
        raise UsageError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if _BY_SUFFIX.get(Path(path).suffix.lower(), chosen) != chosen:
        raise UsageError(f"{path}: the name does not fit the format {chosen}")
    return chosen


def write_events(
    events: Events, path: str | Path, format: str | None = None, video_ids: Iterable[str] = ()
) -> None:
    """Write in `format`, or the one that the suffix implies. `video_ids` are the videos that were read."""
    chosen = output_format(path, format)
    if chosen == "soccernet":
        soccernet.write_results(events, path, video_ids)
    elif chosen == "sportscode":
        write_sportscode(events, path)
    elif chosen == "webvtt":
        write_webvtt(events, path)
    else:
        dfl.write_predictions(events, path)
