"""`pitchspot export`."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.cli import options
from pitchspot.errors import UsageError
from pitchspot.files import refuse_overwrite

if TYPE_CHECKING:
    from pitchspot.events import Labels

log = logging.getLogger(__name__)

_MARGIN = "each event: 3s in .xml, 1s in .vtt, or what it had in the timeline that it came from."


def export(
    events: options.EventsFile,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="Sportscode .xml, WebVTT .vtt, .csv, or SoccerNet .json or .zip."
        ),
    ],
    lead: Annotated[str | None, typer.Option(metavar="TIME", help=f"Time before {_MARGIN}")] = None,
    lag: Annotated[str | None, typer.Option(metavar="TIME", help=f"Time after {_MARGIN}")] = None,
    classes: options.Classes = None,
    team: options.Teams = None,
    outcome: options.Outcomes = None,
    teams: options.TeamNames = None,
    min_score: options.MinScore = None,
    video_id: options.VideoId = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Call classes otherwise, such as play=Pass,throwin=Throw-in."),
    ] = None,
    first_half: options.FirstHalf = None,
    second_half: options.SecondHalf = None,
    left: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEAM", help="Call the teams left and right: this one defends the left goal first."
        ),
    ] = None,
    fps: options.Fps = None,
) -> None:
    """Write events in another format, or pick them from saved scores."""
    from pitchspot.coverage import WHY_PARTIAL, covered
    from pitchspot.formats import output_format, read_whole, write_events
    from pitchspot.formats.outputs import check_events_output
    from pitchspot.formats.selection import filtered, id_of_video, renamed
    from pitchspot.formats.sides import with_sides
    from pitchspot.formats.soccernet import note_guessed_sides
    from pitchspot.formats.text import listed
    from pitchspot.match_clock import MatchClock
    from pitchspot.possession.names import named_teams, warn_of_unseen
    from pitchspot.postprocess.saved import all_events_from, is_saved_scores

    format = output_format(output)
    is_timeline = format in ("sportscode", "webvtt")
    refuse_overwrite(output, [events])
    if is_saved_scores(events):
        everything = all_events_from(events, min_score, teams, receptions=format == "soccernet")
    else:
        everything = read_whole(events, fps=fps)
        everything = everything.with_events(named_teams(everything.events, teams))
    warn_of_unseen(teams, everything.events)
    chosen = filtered(everything, events, classes or (), min_score, team or (), outcome or ())
    if video_id:
        own = [id_of_video(Path(video_id), chosen.video_ids, events, video_id, chosen.named)]
        everything, chosen = everything.of_videos(own), chosen.of_videos(own)
    if first_half or second_half:
        clock = MatchClock(everything.events, first_half, second_half)
        chosen = chosen.with_events(clock.stamped(chosen.events))
    if left:
        chosen = chosen.with_events(with_sides(chosen.events, left))
    chosen = chosen.with_events(renamed(chosen.events, rename or ()))
    if is_timeline and len(video_ids := chosen.events.video_ids) > 1:
        raise UsageError(f"{output}: holds one video; choose with --video-id from {listed(video_ids)}")
    if not _holds_already(output, chosen):
        check_events_output(output, video_ids=() if is_timeline else chosen.video_ids, inputs=[events])
    write_events(chosen, output, lead=lead, lag=lag)
    if format == "soccernet":
        note_guessed_sides(chosen.events, output)
    if partial := [id for id, table in chosen.events.table.groupby("video_id") if covered(table)]:
        log.warning(f"{events}: covers only a part of {listed(partial)}: {WHY_PARTIAL}")
    if not len(chosen.events):
        scores = everything.events.table["score"]
        too_high = len(scores) and min_score is not None and scores.max() < min_score
        log.warning(
            f"{output}: holds no event"
            + (f"; the best score in {events} is {scores.max():.3f}" if too_high else "")
        )
    print(output)
    if not everything.intact:
        raise typer.Exit(1)


def _holds_already(output: Path, labels: "Labels") -> bool:
    """Labels are never replaced, but the same command may be run twice."""
    from pitchspot.formats.dfl import events_csv

    if not (len(labels.intervals) and os.path.isfile(output)):
        return False
    data = events_csv(labels)
    return output.stat().st_size == len(data) and output.read_bytes() == data
