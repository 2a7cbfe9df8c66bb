"""What `review`, `clips` and `export` share: choosing events from a file, and reporting on the video."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.errors import UsageError
from pitchspot.times import format_time, parse_time

if TYPE_CHECKING:
    from pitchspot.events import Events
    from pitchspot.video import VideoReader

LONGEST_MARGIN_S = 600

EventsFile = Annotated[
    Path, typer.Argument(help="Predictions or labels: CSV, SoccerNet JSON or Sportscode XML.")
]
Classes = Annotated[
    list[str] | None, typer.Option("--classes", "--class", help="Only these classes, such as play,throwin.")
]
MinScore = Annotated[float | None, typer.Option(help="Only events with at least this score.")]
VideoId = Annotated[str | None, typer.Option(help="Which of the file's videos to take the events of.")]


def warn(message: str) -> None:
    print(f"pitchspot: {message}", file=sys.stderr)


def parse_margin(text: str) -> float:
    """A lead or a lag, in seconds."""
    if (seconds := parse_time(text)) > LONGEST_MARGIN_S:
        raise UsageError(f"a lead or lag of {text} is above the limit of {LONGEST_MARGIN_S // 60} minutes")
    return seconds


def events_in(
    reader: "VideoReader",
    source: Path,
    video_id: str | None,
    classes: list[str] | None,
    min_score: float | None,
) -> "tuple[Events, bool]":
    """The chosen events of the reader's video, and whether all of them lay inside it."""
    from pitchspot.formats import read_events
    from pitchspot.review.selection import filtered, id_of_video

    events = read_events(source)
    chosen = id_of_video(reader.path, events.video_ids, source, video_id)
    events = filtered(events, source, classes or (), min_score).of_video(chosen)
    inside = events.table["time"].between(0, reader.duration + 1e-3)
    if not inside.all():
        times = events.table["time"][~inside]
        warn(
            f"{source}: left out {len(times)} of its events, the first at {times.min():.2f} s, "
            f"because {reader.path} lasts {reader.duration:.2f} s"
        )
    return events[inside], bool(inside.all())


def finish(reader: "VideoReader", all_inside: bool) -> None:
    """Exit 1 if events were left out or the video was found damaged."""
    if lost := reader.lost:
        seconds = sum(end - start for start, end in lost)
        warn(
            f"{reader.path}: {seconds:.1f} s of it is damaged or missing, first at {format_time(lost[0][0])}"
        )
    if lost or not all_inside:
        raise typer.Exit(1)
