"""What `review`, `clips` and `export` share: choosing events from a file, and reporting on the video."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.times import format_time

if TYPE_CHECKING:
    from pitchspot.events import Labels
    from pitchspot.video import VideoReader

log = logging.getLogger(__name__)

EventsFile = Annotated[
    Path,
    typer.Argument(help="Predictions or labels: CSV, SoccerNet JSON or Sportscode XML. Or saved scores."),
]
Classes = Annotated[
    list[str] | None,
    typer.Option("--classes", "--class", metavar="NAMES", help="Only these classes, such as pass,throw-in."),
]
Teams = Annotated[list[str] | None, typer.Option("--team", metavar="NAME", help="Only this team's events.")]
Outcomes = Annotated[
    list[str] | None,
    typer.Option("--outcome", metavar="NAME", help="Only the passes that were lost, or complete."),
]
MinScore = Annotated[
    float | None,
    typer.Option(
        metavar="SCORE",
        help=f"Only events with at least this score. From saved scores, {DEFAULT_MIN_SCORE} by default.",
    ),
]
VideoId = Annotated[
    str | None, typer.Option(metavar="ID", help="Which of the file's videos to take the events of.")
]
Fps = Annotated[
    float | None, typer.Option(metavar="RATE", help="The frame rate, for a file that has only frame numbers.")
]


def read_source(
    source: Path,
    min_score: float | None,
    fps: float | None,
    problems: list[str],
    teams: str | None = None,
    receptions: bool = False,
) -> "Labels":
    """All that a file of events holds, or the events that saved scores give at `min_score`.

    `teams` is a `--teams` value. `receptions` lists those of saved scores too.
    """
    from pitchspot.events import Events, Labels
    from pitchspot.formats import read_whole
    from pitchspot.possession.names import named_teams
    from pitchspot.postprocess.saved import events_from, is_saved_scores, saved_scores

    if not is_saved_scores(source):
        whole = read_whole(source, fps=fps, problems=problems)
        return whole.with_events(named_teams(whole.events, teams)) if teams else whole
    files = saved_scores(source)
    found = (events_from(file, min_score, teams, receptions) for file in files.values())
    return Labels(Events.concat(found), video_ids=files)


def finish(reader: "VideoReader", whole: bool) -> None:
    """Exit 1 if events were left out or the video was found damaged."""
    if lost := reader.lost:
        seconds = sum(end - start for start, end in lost)
        log.warning(
            f"{reader.path}: {seconds:.1f} s of it is damaged or missing, first at {format_time(lost[0][0])}"
        )
    if lost or not whole:
        raise typer.Exit(1)
