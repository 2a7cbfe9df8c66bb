"""`pitchspot clips`."""

from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import options


def clips(
    videos: options.Videos,
    events: options.EventsFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder, or an .mp4 file for one reel.")],
    reel: Annotated[
        bool, typer.Option("--reel", help="Write one reel.mp4, with a chapter for each event.")
    ] = False,
    plain: Annotated[bool, typer.Option("--plain", help="Draw no caption or ring on a reel.")] = False,
    lead: Annotated[str, typer.Option(metavar="TIME", help="Time before each event.")] = "3s",
    lag: Annotated[str, typer.Option(metavar="TIME", help="Time after each event.")] = "3s",
    classes: options.Classes = None,
    team: options.Teams = None,
    outcome: options.Outcomes = None,
    min_score: options.MinScore = None,
    teams: options.TeamNames = None,
    first_half: options.FirstHalf = None,
    second_half: options.SecondHalf = None,
    video_id: options.VideoId = None,
    fps: options.Fps = None,
    join: options.Join = False,
    rotate: options.Rotate = None,
    lines: Annotated[
        int | None,
        typer.Option("--height", "--lines", help="Shrink the picture's shorter side to this, such as 720."),
    ] = None,
) -> None:
    """Cut a clip with sound around each event, or join them in one reel."""
    from pitchspot.review.chosen import choose_events
    from pitchspot.review.highlights import write_clips

    chosen = choose_events(**options.taken_by(choose_events, locals()))
    for path in write_clips(chosen, output, reel, plain, lead, lag, lines):
        print(path)
    if chosen.warn_of_damage() or not chosen.whole:
        raise typer.Exit(1)
