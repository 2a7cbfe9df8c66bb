"""`pitchspot review`."""

import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.cli.event_options import EventsFile, MinScore, VideoId, events_in, finish
from pitchspot.errors import FormatError
from pitchspot.files import refuse_overwrite

if TYPE_CHECKING:
    from pitchspot.events import Labels
    from pitchspot.scores import Scores


def review(
    video: Annotated[Path, typer.Argument(help="The video.")],
    events: EventsFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The page's folder. Default: VIDEO's name and -review."),
    ] = None,
    scores: Annotated[
        Path | None,
        typer.Option(help="Draw the score curves from this folder or file of predict --save-scores."),
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="Labels, to mark hits, misses and false alarms.")] = None,
    min_score: MinScore = None,
    video_id: VideoId = None,
    copy: Annotated[
        bool,
        typer.Option("--copy", help="Encode a copy of the video into the folder, even if it looks playable."),
    ] = False,
    open_page: Annotated[bool, typer.Option("--open", help="Open the page in the browser.")] = False,
) -> None:
    """Write a page for checking and correcting events, which exports labels to train on."""
    from pitchspot.review.page import page_data, write_page
    from pitchspot.review.playable import playable_video
    from pitchspot.video import VideoReader

    page = (output or Path(f"{video.stem}-review")) / "index.html"
    refuse_overwrite(page, [path for path in (video, events, scores, truth) if path])
    reader = VideoReader(video, fps=None)
    chosen, all_inside = events_in(reader, events, video_id, None, min_score)
    curves = _scores_of(video, scores, video_id) if scores else None
    labels = _labels_of(video, truth, video_id) if truth else None
    data = page_data(reader, chosen, curves, labels)
    write_page(data, playable_video(reader, page.parent, copy), page)
    print(page)
    if open_page:
        webbrowser.open(page.resolve().as_uri())
    finish(reader, all_inside)


def _id_in(source: Path, video_ids: list[str], video: Path, asked: str | None) -> str:
    """--video-id may be meant for only one of the files."""
    from pitchspot.formats.selection import id_of_video

    return id_of_video(video, video_ids, source, asked if asked in video_ids else None)


def _scores_of(video: Path, source: Path, video_id: str | None) -> "Scores":
    from pitchspot.scores import SUFFIX, Scores

    if not source.is_dir():
        scores = Scores.load(source)
        _id_in(source, [scores.video_id], video, video_id)
        return scores
    saved = {path.relative_to(source).with_suffix("").as_posix(): path for path in source.rglob(f"*{SUFFIX}")}
    if not saved:
        raise FormatError(f"{source}: no saved scores there; write them with predict --save-scores")
    return Scores.load(saved[_id_in(source, sorted(saved), video, video_id)])


def _labels_of(video: Path, source: Path, video_id: str | None) -> "Labels":
    from pitchspot.formats import read_labels

    labels = read_labels(source)
    return labels.of_videos([_id_in(source, labels.video_ids, video, video_id)])
