"""Events from what `predict --save-scores` kept, at any threshold and without a second run."""

import os
from pathlib import Path

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events
from pitchspot.formats.ensemble import ORIGIN_SUFFIX, Ensemble
from pitchspot.formats.selection import id_of_video
from pitchspot.formats.soccernet import RESULTS
from pitchspot.inference import DEFAULT_MIN_SCORE
from pitchspot.scores import SUFFIX, Scores
from pitchspot.unfinished import warn_if_unfinished


def is_saved_scores(source: Path) -> bool:
    if not os.path.isdir(source):
        return source.suffix.lower() == SUFFIX
    return any(source.rglob(f"[!.]*{SUFFIX}")) and not any(source.rglob(RESULTS))


def saved_scores(source: Path) -> dict[str, Path]:
    """The files of a folder of saved scores, or the one file, by video_id."""
    if not os.path.isdir(source):
        return {Scores.load(source).video_id: source}
    warn_if_unfinished(source)
    below = (path.relative_to(source) for path in sorted(source.rglob(f"*{SUFFIX}")))
    shown = [path for path in below if not any(part.startswith(".") for part in path.parts)]
    if not shown:
        raise FormatError(f"{source}: no saved scores there; write them with predict --save-scores")
    return {path.with_suffix("").as_posix(): source / path for path in shown}


def scores_file_of(video: Path, source: Path, video_id: str | None) -> Path:
    """`video_id` may be meant for another of the command's files."""
    files = saved_scores(source)
    return files[id_of_video(video, list(files), source, video_id if video_id in files else None)]


def events_from(file: Path, min_score: float | None) -> Events:
    """The events that `predict --min-score` would have given."""
    from pitchspot.inference.peaks import find_events

    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"--min-score is {min_score:g}, but saved scores run from 0 to 1")
    origin = file.with_name(file.stem + ORIGIN_SUFFIX)  # an ensemble may have tuned how peaks are picked
    radii = Ensemble.load(origin, check=False).radii if origin.is_file() else None
    return find_events(Scores.load(file), DEFAULT_MIN_SCORE if min_score is None else min_score, radii)


def with_weaker(events: Events, video_id: str, file: Path, min_score: float) -> Events:
    """The events, and those of one video's scores that the run's own threshold left out."""
    lowest = events.table["score"].min() if len(events) else 1.0
    if min_score >= lowest or (len(events) and lowest >= 1):  # labels all score 1, and are complete
        return events
    found = events_from(file, min_score).table.assign(video_id=video_id)
    # A file may hold its scores to four places, so its weakest event can be a hair below `lowest`.
    return Events.concat([events, Events(found[found["score"] < lowest - 1e-4])]).sorted()
