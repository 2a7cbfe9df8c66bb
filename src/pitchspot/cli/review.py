"""`pitchspot review`."""

import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import options


def review(
    videos: options.Videos,
    events: options.EventsFile,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="The page's folder. Default: VIDEO's name and -review."
        ),
    ] = None,
    scores: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="What predict --save-scores kept: draws the score curves, and lets --min-score go lower.",
        ),
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="Labels, to mark hits, misses and false alarms.")] = None,
    ball: Annotated[Path | None, typer.Option(help="Draw the ball from this file of predict --ball.")] = None,
    teams: options.TeamNames = None,
    first_half: options.FirstHalf = None,
    second_half: options.SecondHalf = None,
    min_score: options.MinScore = None,
    video_id: options.VideoId = None,
    fps: options.Fps = None,
    join: options.Join = False,
    rotate: options.Rotate = None,
    copy: Annotated[
        bool,
        typer.Option("--copy", help="Encode a copy of the video into the folder, even if it looks playable."),
    ] = False,
    open_page: options.Open = False,
) -> None:
    """Write a page for checking and correcting events, which exports labels to train on."""
    from pitchspot.formats.outputs import REVIEW, check_output
    from pitchspot.review.chosen import choose_events
    from pitchspot.review.overlays import read_overlays
    from pitchspot.review.page import write_page

    chosen = choose_events(**options.taken_by(choose_events, locals()))
    page = (output or Path(f"{chosen.reader.path.stem.strip()}-review")) / "index.html"
    check_output(page, REVIEW, [*chosen.inputs, truth, ball])
    overlays = read_overlays(chosen, truth, ball, video_id, fps)
    write_page(chosen, page, overlays, copy)
    print(page)
    if open_page:
        webbrowser.open(page.resolve().as_uri())
    if chosen.warn_of_damage() or not chosen.whole or (overlays.truth and not overlays.truth.intact):
        raise typer.Exit(1)
