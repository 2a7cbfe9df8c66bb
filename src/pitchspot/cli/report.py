"""`pitchspot report`."""

import logging
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import options
from pitchspot.postprocess import DEFAULT_MIN_SCORE

log = logging.getLogger(__name__)

_LONGER_THAN_A_HALF_S = 70 * 60


def report(
    videos: options.Videos,
    events: options.EventsFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The .html file. Default: VIDEO's name and -report.html."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The heading. Default: VIDEO's name.")] = None,
    teams: options.TeamNames = None,
    first_half: options.FirstHalf = None,
    second_half: options.SecondHalf = None,
    min_score: Annotated[
        float, typer.Option(metavar="SCORE", help="Count only events with at least this score.")
    ] = DEFAULT_MIN_SCORE,
    video_id: options.VideoId = None,
    fps: options.Fps = None,
    join: options.Join = False,
    rotate: options.Rotate = None,
    open_page: options.Open = False,
) -> None:
    """Write one page for the coach: passes and shots by team and half, on a pitch and in pictures."""
    from pitchspot.reporting.page import write_report
    from pitchspot.review.chosen import choose_events

    chosen = choose_events(**options.taken_by(choose_events, locals()))
    output = write_report(chosen, output, title, min_score)
    if len(chosen.clock.halves) < 2 and chosen.reader.duration > _LONGER_THAN_A_HALF_S:
        log.info(
            "for figures by half, give --first-half and --second-half, or mark the kick-offs in the review"
        )
    print(output)
    if open_page:
        webbrowser.open(output.resolve().as_uri())
    if chosen.warn_of_damage() or not chosen.whole:
        raise typer.Exit(1)
