"""`pitchspot check`."""

from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import options
from pitchspot.errors import VideoError
from pitchspot.kaggle.choices import Choices
from pitchspot.messages import one_line


def check(
    submission: Annotated[Path, typer.Argument(metavar="SUBMISSION", help="The CSV file.")],
    videos: Annotated[
        Path,
        typer.Argument(metavar="VIDEOS", help="Its videos, or a competition's data with its test folder."),
    ],
    sample: options.Sample = None,
    columns: options.Columns = None,
    classes: options.ClassNames = None,
    time_unit: options.Unit = None,
    fps: options.FrameRate = None,
    first_frame: options.FirstFrame = None,
    video_id: options.VideoPattern = None,
    row_id: options.RowPattern = None,
) -> None:
    """Find wrong columns, ids, classes, times and duplicates in a submission. It needs no labels."""
    from pitchspot.kaggle.check import bundle_of, check_submission
    from pitchspot.kaggle.inputs import read_inputs
    from pitchspot.kaggle.sample import DFL_SAMPLE

    choices = Choices(columns or None, classes or None, time_unit, fps, first_frame, video_id, row_id)
    bundle = None if sample else bundle_of(submission)
    paths, wanted = read_inputs(videos, False, sample, choices, bundle, DFL_SAMPLE)
    if not any(path.is_file() for path in paths.values()):
        raise VideoError(f"{videos}: {'holds no videos' if videos.exists() else 'no such file or folder'}")
    rows, faults = check_submission(submission, wanted)
    sound = f"{submission}: no fault found, going by {wanted.source} (rows: {rows:,}, videos: {len(paths):,})"
    print(*map(one_line, faults or [sound]), sep="\n")
    if faults:
        raise typer.Exit(1)
