"""What `review`, `clips` and `report` share: the one recording that they show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.errors import UsageError

if TYPE_CHECKING:
    from pitchspot.video import VideoReader

Videos = Annotated[
    list[Path], typer.Argument(metavar="VIDEO", help="The video; with --join, its chapters or their folder.")
]
Join = Annotated[bool, typer.Option("--join", help="Take the files as one recording, as predict --join did.")]
Rotate = Annotated[
    int,
    typer.Option(
        metavar="DEG", help="Turn the picture clockwise by 90, 180 or 270, as predict --rotate did."
    ),
]


def open_recording(videos: list[Path], join: bool, rotate: int) -> "VideoReader":
    """A reader of the recording's own frames."""
    from pitchspot.video import VideoReader, find_recordings

    recordings = list(find_recordings(videos, join, rotate).values())
    if len(recordings) > 1:
        raise UsageError(
            f"{', '.join(map(str, videos[:3]))}: these are {len(recordings)} videos; give one, "
            "or --join if they are the chapters of one recording"
        )
    return VideoReader(recordings[0], fps=None)


def unfinished_notes(*outputs: Path | None) -> list[str]:
    """A sentence for a page, if any of these came from a run that has not finished."""
    from pitchspot.unfinished import NOTE, work_folder

    if not any(output and (work_folder(output) / NOTE).is_file() for output in outputs):
        return []
    return ["These events are partial: the run that found them stopped early, so some of the video has none."]
