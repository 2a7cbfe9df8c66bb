"""`pitchspot report`."""

import logging
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import event_options as options
from pitchspot.cli.clock_options import FirstHalf, SecondHalf
from pitchspot.cli.predict import TeamNames
from pitchspot.cli.recording_options import Join, Rotate, Videos
from pitchspot.postprocess import DEFAULT_MIN_SCORE

log = logging.getLogger(__name__)

_LONGER_THAN_A_HALF_S = 70 * 60


def report(
    videos: Videos,
    events: options.EventsFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The .html file. Default: VIDEO's name and -report.html."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The heading. Default: VIDEO's name.")] = None,
    teams: TeamNames = None,
    first_half: FirstHalf = None,
    second_half: SecondHalf = None,
    min_score: Annotated[
        float, typer.Option(metavar="SCORE", help="Count only events with at least this score.")
    ] = DEFAULT_MIN_SCORE,
    video_id: options.VideoId = None,
    fps: options.Fps = None,
    join: Join = False,
    rotate: Rotate = 0,
    open_page: Annotated[bool, typer.Option("--open", help="Open the page in the browser.")] = False,
) -> None:
    """Write one page for the coach: passes, possession and shots by team and half, with pictures."""
    from pitchspot.formats.outputs import REPORT, check_output
    from pitchspot.reporting.page import write_report
    from pitchspot.review.chosen import choose_events
    from pitchspot.spans import describe_spans

    chosen = choose_events(
        videos,
        events,
        join=join,
        rotate=rotate,
        video_id=video_id,
        fps=fps,
        teams=teams,
        first_half=first_half,
        second_half=second_half,
        min_score=min_score,
    )
    reader = chosen.reader
    name = reader.path.stem.strip()
    output = output or Path(f"{name}-report.html")
    check_output(output, REPORT, chosen.inputs)
    labels, whole, clock = chosen.labels, chosen.whole, chosen.clock
    if len(clock.halves) < 2 and reader.duration > _LONGER_THAN_A_HALF_S:
        log.info(
            "for figures by half, give --first-half and --second-half, or mark the kick-offs in the review"
        )

    notes = chosen.notes
    if not whole:
        notes.append("Some events of the file could not be used, and are not counted.")
    if reader.lost:
        notes.append(f"The video is damaged or missing from {describe_spans(reader.lost)}.")
    write_report(
        reader,
        labels,
        output,
        clock=clock,
        min_score=min_score,
        title=title or name,
        notes=notes,
    )
    print(output)
    if open_page:
        webbrowser.open(output.resolve().as_uri())
    options.finish(reader, whole)
