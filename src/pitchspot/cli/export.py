"""`pitchspot export`."""

from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import event_options as options
from pitchspot.errors import UsageError
from pitchspot.files import refuse_overwrite


def export(
    events: options.EventsFile,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="Sportscode .xml, WebVTT .vtt, .csv, or SoccerNet .json or .zip."
        ),
    ],
    lead: Annotated[str | None, typer.Option(help="Time before each event: 3s in .xml, 1s in .vtt.")] = None,
    lag: Annotated[str | None, typer.Option(help="Time after each event: 3s in .xml, 1s in .vtt.")] = None,
    classes: options.Classes = None,
    min_score: options.MinScore = None,
    video_id: options.VideoId = None,
) -> None:
    """Write an events file in another format."""
    from pitchspot.formats import output_format, read_events, write_events
    from pitchspot.formats.sportscode import write_sportscode
    from pitchspot.formats.text import listed
    from pitchspot.formats.webvtt import write_webvtt
    from pitchspot.review.selection import filtered, id_of_video

    write_spans = {"sportscode": write_sportscode, "webvtt": write_webvtt}.get(output_format(output))
    margins = {name: options.parse_margin(text) for name, text in (("lead_s", lead), ("lag_s", lag)) if text}
    if margins and not write_spans:
        raise UsageError(f"{output}: --lead and --lag apply only to .xml and .vtt")
    refuse_overwrite(output, [events])

    everything = read_events(events)
    chosen = filtered(everything, events, classes or (), min_score)
    if video_id:
        chosen = chosen.of_video(id_of_video(Path(video_id), everything.video_ids, events, video_id))
    if not write_spans:
        write_events(chosen, output, video_ids=[video_id] if video_id else everything.video_ids)
    elif len(chosen.video_ids) > 1:
        raise UsageError(f"{output}: holds one video; choose with --video-id from {listed(chosen.video_ids)}")
    else:
        write_spans(chosen, output, **margins)
    print(output)
