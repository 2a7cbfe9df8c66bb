"""`pitchspot review`."""

import logging
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.cli import event_options as options
from pitchspot.cli.clock_options import FirstHalf, SecondHalf
from pitchspot.cli.predict import TeamNames
from pitchspot.cli.recording_options import Join, Rotate, Videos

if TYPE_CHECKING:
    import pandas as pd

    from pitchspot.events import Labels
    from pitchspot.video import VideoReader

log = logging.getLogger(__name__)


def review(
    videos: Videos,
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
    teams: TeamNames = None,
    first_half: FirstHalf = None,
    second_half: SecondHalf = None,
    min_score: options.MinScore = None,
    video_id: options.VideoId = None,
    fps: options.Fps = None,
    join: Join = False,
    rotate: Rotate = None,
    copy: Annotated[
        bool,
        typer.Option("--copy", help="Encode a copy of the video into the folder, even if it looks playable."),
    ] = False,
    open_page: Annotated[bool, typer.Option("--open", help="Open the page in the browser.")] = False,
) -> None:
    """Write a page for checking and correcting events, which exports labels to train on."""
    from pitchspot.coverage import covered, part_note, scored_time
    from pitchspot.formats.outputs import REVIEW, check_output
    from pitchspot.review.chosen import choose_events
    from pitchspot.review.page import write_page
    from pitchspot.scores import Scores

    chosen = choose_events(
        videos,
        events,
        join=join,
        rotate=rotate,
        video_id=video_id,
        fps=fps,
        scores=scores,
        teams=teams,
        first_half=first_half,
        second_half=second_half,
        min_score=min_score,
    )
    reader = chosen.reader
    page = (output or Path(f"{reader.path.stem.strip()}-review")) / "index.html"
    check_output(page, REVIEW, [*chosen.inputs, truth, ball])
    problems: list[str] = []
    notes, curves, track = [*chosen.notes], None, None
    if chosen.scores_file:
        curves = Scores.load(chosen.scores_file)
        notes = notes or part_note("The score curves are", scored_time(curves), reader.duration)
    if ball and (tracked := covered(track := _track_of(reader, ball, video_id))):
        notes += part_note("The ball's track is", tracked, reader.duration)
    write_page(
        chosen,
        page,
        scores=curves,
        truth=_labels_of(reader.path, truth, video_id, fps, problems) if truth else None,
        ball=track,
        notes=notes,
        copy=copy,
    )
    print(page)
    if open_page:
        webbrowser.open(page.resolve().as_uri())
    options.finish(reader, chosen.whole and not problems)


def _id_in(source: Path, video_ids: list[str], video: Path, asked: str | None, named: bool) -> str:
    """--video-id may be meant for only one of the files."""
    from pitchspot.formats.selection import id_of_video

    return id_of_video(video, video_ids, source, asked if asked in video_ids else None, named)


def _labels_of(
    video: Path, source: Path, video_id: str | None, fps: float | None, problems: list[str]
) -> "Labels":
    from pitchspot.formats import read_labels

    labels = read_labels(source, fps=fps, problems=problems)
    return labels.of_videos([_id_in(source, labels.video_ids, video, video_id, labels.named)])


def _track_of(reader: "VideoReader", source: Path, video_id: str | None) -> "pd.DataFrame":
    from pitchspot.formats.ball import read_ball

    track = read_ball(source)
    video_ids = sorted(track["video_id"].unique())
    if video_ids != [""]:
        track = track[track["video_id"] == _id_in(source, video_ids, reader.path, video_id, True)]
    if track["x"].isna().all():
        log.warning(f"{source}: the ball is never seen in it")
    return track
