"""One recording and the events that are chosen for it: what `review`, `report` and `clips` start from."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from pitchspot.coverage import covered, lacking, part_note
from pitchspot.errors import UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats import read_whole
from pitchspot.formats.any_format import Source, name_of
from pitchspot.formats.selection import filtered, id_of_video
from pitchspot.match_clock import Half, MatchClock
from pitchspot.possession.names import Teams, named_teams, warn_of_unseen
from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.postprocess.saved import events_from, is_saved_scores, scores_file_of, with_weaker
from pitchspot.spans import describe_spans
from pitchspot.video import VideoReader, find_recordings
from pitchspot.video.find import Paths

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chosen:
    reader: VideoReader  # of the recording's own frames
    labels: Labels  # the events that pass the filters, on the match clock, and the time that is labelled
    unfiltered: Events
    clock: MatchClock
    whole: bool = True  # false if some events could not be read, or lie outside the video
    notes: list[str] = field(default_factory=list)  # warnings for the top of a page
    inputs: list[Path] = field(default_factory=list)  # which no output may replace
    scores_file: Path | None = None  # the saved scores of this video

    def warn_of_damage(self) -> bool:
        """Warn, and return True, if the video has been found damaged."""
        if lost := self.reader.lost:
            log.warning(f"{self.reader.path}: damaged or missing from {describe_spans(lost)}")
        return bool(lost)


class Choice(TypedDict, total=False):
    """The options that `review`, `report` and `clips` share."""

    teams: Teams
    first_half: Half
    second_half: Half
    video_id: str | None
    fps: float | None
    join: bool
    rotate: int | None


def choose_events(
    videos: Paths,
    events: Source,
    *,
    join: bool = False,
    rotate: int | None = None,
    video_id: str | None = None,
    fps: float | None = None,
    scores: Path | None = None,
    teams: Teams = None,
    first_half: Half = None,
    second_half: Half = None,
    min_score: float | None = None,
    classes: Sequence[str] | None = None,
    team: Sequence[str] | None = None,
    outcome: Sequence[str] | None = None,
) -> Chosen:
    """`events` may be saved scores. Saved `scores` beside them add the events that are weaker than theirs.

    `teams` names the teams, and `team` keeps only some.
    """
    reader = _open(videos, join, rotate)
    source, is_file = Path(name_of(events, "the table of events")), isinstance(events, str | os.PathLike)
    scores_file = scores and scores_file_of(reader.path, scores, video_id)
    if is_file and is_saved_scores(source):
        min_score = DEFAULT_MIN_SCORE if min_score is None else min_score
        file = scores_file_of(reader.path, source, video_id)
        given, scores_file = Labels(events_from(file, min(min_score, DEFAULT_MIN_SCORE))), scores_file or file
        own_id = given.video_ids[0] if given.video_ids else ""
    else:
        given = read_whole(events, fps=fps)
        own_id = id_of_video(reader.path, given.video_ids, source, video_id, given.named)
        if scores_file and min_score is not None:
            given = given.with_events(with_weaker(given.events, own_id, scores_file, min_score))
    if min_score is not None and not (0 <= min_score <= 1 or given.events.table["score"].max() > 1):
        raise UsageError(f"--min-score is {min_score:g}, but the scores of {source} run from 0 to 1")

    named = named_teams(given.events.in_one_case("team"), teams)
    unfiltered = named.of_video(own_id)
    warn_of_unseen(teams, unfiltered)
    clock = MatchClock(unfiltered, first_half, second_half, reader.duration)
    wanted = filtered(given.with_events(named), source, classes or (), min_score, team or (), outcome or ())
    kept = wanted.events.of_video(own_id)
    inside = kept.table["time"].between(0, reader.duration + 1e-3)
    if not inside.all():
        times = kept.table["time"][~inside]
        log.warning(
            f"{source}: left out {len(times)} of its events, the first at {times.min():.2f} s, "
            f"because {reader.path} lasts {reader.duration:.2f} s"
        )
    spans = covered(unfiltered.table)
    if spans is None and is_file and lacking(source).keys() & {"", own_id}:  # a file that cannot say which
        spans = []
    sources = [path for path in (source if is_file else None, scores) if path]
    return Chosen(
        reader,
        wanted.of_videos([own_id]).with_events(clock.stamped(kept[inside])),
        unfiltered,
        clock,
        bool(inside.all()) and given.intact,
        [] if spans is None else part_note("These events are", spans, reader.duration),
        [*reader.recording.chapters, *sources],
        scores_file,
    )


def _open(videos: Paths, join: bool, rotate: int | None) -> VideoReader:
    first, *others = find_recordings(videos, join, rotate).values()
    if others:
        raise UsageError(
            f"{first} and {others[0]}: these are {len(others) + 1} videos; give one, "
            "or --join if they are the chapters of one recording"
        )
    return VideoReader(first, fps=None)
