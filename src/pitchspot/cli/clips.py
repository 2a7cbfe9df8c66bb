"""`pitchspot clips`."""

from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import event_options as options
from pitchspot.errors import UsageError
from pitchspot.files import refuse_overwrite


def clips(
    video: Annotated[Path, typer.Argument(help="The video.")],
    events: options.EventsFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder, or an .mp4 file for one reel.")],
    reel: Annotated[
        bool, typer.Option("--reel", help="Write one reel.mp4, with a chapter for each event.")
    ] = False,
    lead: Annotated[str, typer.Option(help="Time before each event.")] = "3s",
    lag: Annotated[str, typer.Option(help="Time after each event.")] = "3s",
    classes: options.Classes = None,
    min_score: options.MinScore = None,
    video_id: options.VideoId = None,
    lines: Annotated[
        int | None, typer.Option(min=16, help="Shrink the picture to this, such as 720.")
    ] = None,
) -> None:
    """Cut a clip with sound around each event, or join them in one reel."""
    from pitchspot.review.highlights import plan_clips, plan_reel, write_plan
    from pitchspot.video import VIDEO_SUFFIXES, VideoReader
    from pitchspot.video.clips import frame_rate

    lead_s, lag_s, suffix = options.parse_margin(lead), options.parse_margin(lag), output.suffix.lower()
    if suffix in VIDEO_SUFFIXES - {".mp4"}:
        raise UsageError(f"{output}: a reel's name must end in .mp4")
    reader = VideoReader(video, fps=None)
    chosen, all_inside = options.events_in(reader, events, video_id, classes, min_score)
    if not len(chosen):
        options.warn(f"{events}: no event to cut, so nothing was written")
        return options.finish(reader, all_inside)

    if reel or suffix == ".mp4":
        path = output if suffix == ".mp4" else output / "reel.mp4"
        plan = plan_reel(chosen, frame_rate(reader), path, lead_s, lag_s)
    else:
        plan = plan_clips(chosen, frame_rate(reader), output, lead_s, lag_s)
    for path in plan:
        refuse_overwrite(path, [video, events])
    for path in write_plan(reader, plan, lines):
        print(path)
    options.finish(reader, all_inside)
