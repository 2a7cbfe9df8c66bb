"""Events from what `predict --save-scores` kept, at any threshold and without a second run."""

import os
from pathlib import Path

import pandas as pd

from pitchspot.coverage import COVERS, scored_time, stamped
from pitchspot.errors import UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats.ensemble import ORIGIN_SUFFIX, Ensemble
from pitchspot.formats.selection import id_of_video
from pitchspot.formats.soccernet import RESULTS
from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.postprocess.events import events_of
from pitchspot.scores import SUFFIX, Scores
from pitchspot.scores.folders import files_in


def is_saved_scores(source: Path) -> bool:
    if not os.path.isdir(source):
        return source.suffix.lower() == SUFFIX
    return any(source.rglob(f"[!.]*{SUFFIX}")) and not any(source.rglob(RESULTS))


def saved_scores(source: Path) -> dict[str, Path]:
    """The files of a folder of saved scores, or the one file, by video_id."""
    if not os.path.isdir(source):
        return {Scores.load(source).video_id: source}
    return files_in(source)


def scores_file_of(video: Path, source: Path, video_id: str | None) -> Path:
    """`video_id` may be meant for another of the command's files."""
    files = saved_scores(source)
    return files[id_of_video(video, list(files), source, video_id if video_id in files else None)]


def events_from(
    file: Path, min_score: float | None, teams: str | None = None, receptions: bool = False
) -> Events:
    """The events that `predict --min-score` would have given."""
    if min_score is not None and not 0 <= min_score <= 1:
        raise UsageError(f"--min-score is {min_score:g}, but saved scores run from 0 to 1")
    origin = file.with_name(file.stem + ORIGIN_SUFFIX)  # an ensemble may have tuned how peaks are picked
    radii = Ensemble.load(origin, check=False).radii if origin.is_file() else None
    least = DEFAULT_MIN_SCORE if min_score is None else min_score
    scores = Scores.load(file)
    return Events(stamped(events_of(scores, least, radii, teams, receptions).table, scored_time(scores)))


def all_events_from(
    source: Path, min_score: float | None, teams: str | None = None, receptions: bool = False
) -> Labels:
    """`events_from` each file of a folder, with the ids of the videos that have none."""
    files = saved_scores(source)
    found = (events_from(file, min_score, teams, receptions) for file in files.values())
    return Labels(Events.concat(found), video_ids=files)


def with_weaker(events: Events, video_id: str, file: Path, min_score: float) -> Events:
    """The events, and those of one video's scores that the run's own threshold left out."""
    lowest = events.table["score"].min() if len(events) else 1.0
    if min_score >= lowest or (len(events) and lowest >= 1):  # labels all score 1, and are complete
        return events
    found = events_from(file, min_score).table.assign(video_id=video_id).drop(columns=COVERS, errors="ignore")
    found["team"] = found["team"].replace(_own_names(events.of_video(video_id), found))
    # A file may hold its scores to four places, so its weakest event can be a hair below `lowest`.
    return Events.concat([events, Events(found[found["score"] < lowest - 1e-4])]).sorted()


def _own_names(events: Events, found: pd.DataFrame) -> dict[str, str]:
    """What the events call each team that the same moments in `found` call by its colour."""
    ours, theirs = (
        table[table["team"] != ""].assign(time=table["time"].round(2))[["time", "team"]].dropna()
        for table in (events.table, found)
    )
    pairs = theirs.merge(ours, on="time").value_counts(["team_x", "team_y"], ascending=True)
    return dict(pairs.index)
