"""`pitchspot predict`."""

import logging
import os
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.batch.budget import Budget
from pitchspot.cli import STARTED, options
from pitchspot.errors import UsageError
from pitchspot.inference import hardware, presets
from pitchspot.machine import DecoderChoice
from pitchspot.messages import one_line
from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.threads import exit_even_if_stalled, in_background
from pitchspot.times import format_time, parse_duration

if TYPE_CHECKING:
    from pitchspot.batch.results import Outcome
    from pitchspot.events import Events

log = logging.getLogger(__name__)


def predict(
    videos: Annotated[list[Path], typer.Argument(help="Video files, or folders to search for them.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write .csv, .json, .zip, .xml or .vtt instead of a table."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(help="csv, soccernet (-o may be a folder), sportscode or webvtt. Default: by suffix."),
    ] = None,
    weights: options.Weights = None,
    min_score: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="SCORE", help="Keep events that score this much. For a metric, use 0.01."
        ),
    ] = DEFAULT_MIN_SCORE,
    teams: options.TeamNames = None,
    ball: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the ball's track to this .csv too.")
    ] = None,
    effort: Annotated[
        presets.Effort | None,
        typer.Option(
            case_sensitive=False,
            help="How closely to look, slowest first. Default: standard on a CPU, exact on a GPU.",
        ),
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="--effort exact: every frame at full size.")] = False,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="End within this time, such as 90s or 8h30m, with less effort if need be."
        ),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Begin here, such as 754.5 or 12:34.5.")
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Stop here.")] = None,
    skip_replays: Annotated[
        bool, typer.Option("--skip-replays", help="Leave out likely replays too, which takes longer.")
    ] = False,
    keep_replays: Annotated[
        bool,
        typer.Option("--keep-replays", help="Count replays as play. Default: leave out those that are sure."),
    ] = False,
    rotate: options.Rotate = None,
    join: options.Join = False,
    save_scores: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep every frame's scores here, for export, review and ensemble."),
    ] = None,
    device: options.Device = "auto",
    runtime: options.Runtime = hardware.Runtime.auto,
    precision: options.Precision = hardware.Precision.auto,
    decoder: options.Decoder = DecoderChoice.auto,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
) -> None:
    """Find the events in videos."""
    limit = Budget() if budget is None else Budget(parse_duration(budget), STARTED)
    exit_even_if_stalled(1)
    if format and not output:
        raise UsageError("--format needs -o")

    from pitchspot.spans import span_between
    from pitchspot.video import find_recordings, look_over

    span, found = span_between(start, end), find_recordings(videos, join, rotate)
    if found and not scheduler:  # on another core, during the slow imports; the run reports any fault
        in_background(look_over, next(iter(found.values())))

    from pitchspot.batch.cluster import DaskScorer
    from pitchspot.batch.progress import ProgressBar
    from pitchspot.batch.replays import Dropped
    from pitchspot.batch.run import RunOptions, run_videos
    from pitchspot.batch.schedule import SegmentScorer
    from pitchspot.batch.writers import BallFile, EventsFile, ScoresFolder, check_ball_and_scores
    from pitchspot.formats import output_format, outputs, write_events
    from pitchspot.formats.soccernet import note_guessed_sides
    from pitchspot.inference.local import LocalScorer
    from pitchspot.possession.names import parse_teams, warn_of_unseen

    parse_teams(teams)
    replays = Dropped.of(skip_replays, keep_replays)
    inputs = [*(file for video in found.values() for file in video.chapters), *(weights or ())]
    if output:
        outputs.check_events_output(output, format, found, inputs)
    for_soccernet = output is not None and output_format(output, format) == "soccernet"
    if ball and output and os.path.realpath(ball) == os.path.realpath(output):
        raise UsageError(f"{ball}: --ball and -o need different files")
    check_ball_and_scores(ball, save_scores, found, inputs)

    settings = options.taken_by(LocalScorer, locals())
    with ExitStack() as stack:
        scorer: SegmentScorer
        if scheduler:
            scorer = stack.enter_context(closing(limit.call(partial(DaskScorer, scheduler, **settings))))
        else:
            scorer = limit.call(partial(LocalScorer, **settings))
        wanted = RunOptions(
            min_score,
            span,
            limit,
            replays=replays,
            teams=teams,
            receptions=for_soccernet,
            progress=stack.enter_context(closing(ProgressBar())),
        )
        events_file = output and EventsFile(output, found, partial(write_events, format=format))
        scores_folder = save_scores and ScoresFolder(save_scores, scorer.ensemble)
        writers = [one for one in (events_file, scores_folder, ball and BallFile(ball, found)) if one]
        try:
            outcome = run_videos(scorer, found, wanted, writers)
        except KeyboardInterrupt:
            exit_even_if_stalled(130)
            raise

    if len(events := outcome.events) and not output:
        print(events_table(events))
    warn_of_unseen(teams, events)
    if output and for_soccernet:
        note_guessed_sides(events, output)
    if outcome.found:
        if skip_replays or outcome.replays:
            log.info(outcome.left_out)
        _sum_up(
            outcome, min_score, output if events_file and events_file.written else None, scorer.what_ran()
        )
    exit_even_if_stalled(status := int(bool(outcome.problems)))
    raise typer.Exit(status)


def events_table(events: "Events") -> str:
    """Columns that are empty throughout are left out."""
    table = events.table.copy()
    table.insert(2, "clock", table["time"].map(format_time))
    table = table.loc[:, (table.notna() & (table != "")).any()]
    text = {name: one_line for name in table if table[name].dtype.kind != "f"}
    return table.to_string(index=False, formatters=text, float_format="{:.2f}".format, na_rep="-")


def _sum_up(outcome: "Outcome", min_score: float, written: Path | None, ran: str) -> None:
    from pitchspot.batch.results import counted

    counts = outcome.events.table["event"].value_counts()
    if outcome.unfinished:
        log.warning(f"{written or 'This run'} is unfinished. The same command goes on from the saved work.")
    if counts.empty:
        log.info(_no_event(outcome.best_score, min_score))
    events = counted(int(counts.sum()), "event")
    kinds = ", ".join(f"{count} {name}" for name, count in counts.items())
    done = f"Wrote {events} to {written}" if written else f"Found {events}"
    log.info(f"{done}{f' ({kinds})' if kinds else ''}, with {outcome.effort}: {ran}.")


def _no_event(best: float, min_score: float) -> str:
    found = f"No event scored {min_score:g} or more"
    if best >= min_score:  # they were all in replays
        return f"{found} in live play."
    if (lower := int(best * 20) / 20) >= 0.1:
        return f"{found}; the best scored {int(best * 100) / 100:.2f}. To see it, add --min-score {lower:g}."
    return (
        f"{found}; the best scored only {int(best * 100) / 100:.2f}. Check that the video shows "
        "football in play, the right way up (--rotate); if the players are tiny, try --exact."
    )
