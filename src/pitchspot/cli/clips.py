"""`pitchspot clips`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import event_options as options
from pitchspot.cli.recording_options import Join, Rotate, Videos
from pitchspot.errors import UsageError

log = logging.getLogger(__name__)


def clips(
    videos: Videos,
    events: options.EventsFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder, or an .mp4 file for one reel.")],
    reel: Annotated[
        bool, typer.Option("--reel", help="Write one reel.mp4, with a chapter for each event.")
    ] = False,
    plain: Annotated[bool, typer.Option("--plain", help="Draw no caption or ring on a reel.")] = False,
    lead: Annotated[str, typer.Option(metavar="TIME", help="Time before each event.")] = "3s",
    lag: Annotated[str, typer.Option(metavar="TIME", help="Time after each event.")] = "3s",
    classes: options.Classes = None,
    teams: options.Teams = None,
    min_score: options.MinScore = None,
    video_id: options.VideoId = None,
    fps: options.Fps = None,
    join: Join = False,
    rotate: Rotate = None,
    lines: Annotated[
        int | None,
        typer.Option(
            "--height", "--lines", min=16, help="Shrink the picture's shorter side to this, such as 720."
        ),
    ] = None,
) -> None:
    """Cut a clip with sound around each event, or join them in one reel."""
    from pitchspot.formats.any_format import parse_margin
    from pitchspot.formats.outputs import CLIP, check_output
    from pitchspot.review.captions import Captions
    from pitchspot.review.chosen import choose_events
    from pitchspot.review.highlights import plan_clips, plan_reel, write_plan
    from pitchspot.video import VIDEO_SUFFIXES
    from pitchspot.video.clips import frame_rate

    lead_s, lag_s, suffix = parse_margin(lead), parse_margin(lag), output.suffix.lower()
    if suffix in VIDEO_SUFFIXES - {".mp4"}:
        raise UsageError(f"{output}: a reel's name must end in .mp4")
    chosen = choose_events(
        videos,
        events,
        join=join,
        rotate=rotate,
        video_id=video_id,
        fps=fps,
        min_score=min_score,
        classes=classes,
        team=teams,
    )
    reader, whole = chosen.reader, chosen.whole
    if not len(cut := chosen.labels.events):
        log.warning(f"{events}: no event to cut, so nothing was written")
        return options.finish(reader, whole)

    paint = None
    if reel or suffix == ".mp4":
        path = output if suffix == ".mp4" else output / "reel.mp4"
        plan = plan_reel(cut, frame_rate(reader), path, lead_s, lag_s)
        paint = None if plain else Captions(cut, lead_s, lag_s)
    else:
        plan = plan_clips(cut, frame_rate(reader), output, lead_s, lag_s)
    for path in plan:
        check_output(path, CLIP, chosen.inputs)
    for path in write_plan(reader, plan, lines, paint):
        print(path)
    options.finish(reader, whole)
