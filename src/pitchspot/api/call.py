"""One call of `spot` from Python: its arguments checked, and its problems raised or warned of."""

import io
import numbers
import os
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd

from pitchspot.batch.budget import Budget
from pitchspot.batch.progress import ProgressBar
from pitchspot.batch.replays import Dropped
from pitchspot.batch.run import RunOptions, run_videos
from pitchspot.batch.schedule import Progress, SegmentScorer
from pitchspot.batch.writers import BallFile, ScoresFolder, Writer, check_ball_and_scores
from pitchspot.errors import PitchspotError, UsageError
from pitchspot.possession.names import Teams, parse_teams, warn_of_unseen
from pitchspot.spans import span_between
from pitchspot.times import Time, parse_duration
from pitchspot.video import find_recordings

CALL_EXIT_S = 0.3  # of a call's budget, kept back for its events


class SpotOptions(TypedDict, total=False):
    """The keywords that `pitchspot.spot` and `Spotter.spot` share."""

    budget: Time | None
    skip_replays: bool
    keep_replays: bool
    progress: bool | Progress
    rotate: int | None
    join: bool
    teams: Teams
    ball: str | os.PathLike[str] | None
    save_scores: str | os.PathLike[str] | None


def run_call(
    load: Callable[[], SegmentScorer],
    video: Any,
    min_score: float,
    start: Time | None,
    end: Time | None,
    *,
    budget: Time | None = None,
    skip_replays: bool = False,
    keep_replays: bool = False,
    progress: bool | Progress = False,
    rotate: int | None = None,
    join: bool = False,
    teams: Teams = None,
    ball: str | os.PathLike[str] | None = None,
    save_scores: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    limit = Budget() if budget is None else Budget(parse_duration(budget), time.monotonic(), CALL_EXIT_S)
    check_min_score(min_score)
    parse_teams(teams)
    span, videos = span_between(start, end), find_recordings(_paths(video), join, rotate)
    replays = Dropped.of(skip_replays, keep_replays)
    ball_file, scores_folder = (Path(path) if path else None for path in (ball, save_scores))
    check_ball_and_scores(ball_file, scores_folder, videos, ())
    scorer = load()
    writers: list[Writer] = [ScoresFolder(scores_folder, scorer.ensemble)] if scores_folder else []
    writers += [BallFile(ball_file, videos)] if ball_file else []
    with ExitStack() as stack:
        shown = (
            stack.enter_context(closing(ProgressBar(force=True))) if progress is True else progress or None
        )
        options = RunOptions(min_score, span, limit, replays=replays, teams=teams, progress=shown)
        outcome = run_videos(scorer, videos, options, writers, complain=lambda line: None)
    if not outcome.found:
        raise outcome.errors[0] if outcome.errors else PitchspotError(outcome.problems[0])
    for problem in outcome.problems:
        warnings.warn(problem, stacklevel=3)
    warn_of_unseen(teams, events := outcome.events)
    events.table.attrs |= {"problems": outcome.problems, "in_replays": outcome.in_replays}
    return events.table


def _paths(video: Any) -> list[Path]:
    paths = []
    single = isinstance(video, str | bytes | io.IOBase) or not isinstance(video, Iterable)
    for one in [video] if single else video:
        if not isinstance(one, str | os.PathLike):
            raise not_a_path(one)
        paths.append(Path(one))
    if not paths:
        raise UsageError("no video was given")
    return paths


def not_a_path(video: Any) -> UsageError:
    return UsageError(
        f"a video is given by its path, not as {type(video).__name__}; for frames, use `Spotter.stream`"
    )


def check_min_score(min_score: float) -> None:
    if not (isinstance(min_score, numbers.Real) and 0 <= min_score <= 1):
        raise UsageError(f"min_score must be from 0 to 1, not {min_score!r}")
