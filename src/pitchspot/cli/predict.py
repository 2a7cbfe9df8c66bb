"""`pitchspot predict`."""

import sys
from collections.abc import Collection
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pitchspot.errors import UsageError
from pitchspot.inference import DEFAULT_MIN_SCORE
from pitchspot.inference.budget import Budget  # importing it starts the budget's clock
from pitchspot.inference.effort import EXACT
from pitchspot.times import format_time, parse_duration

if TYPE_CHECKING:
    from pitchspot.events import Events

Weights = Annotated[
    list[Path] | None,
    typer.Option(help="A weights file, a run's folder or an ensemble's .json. Default: the shipped pair."),
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda (every GPU), mps, or a list like cuda:0,cuda:1.")]
Runtime = Annotated[str, typer.Option(help="auto, openvino or torch.")]
Precision = Annotated[str, typer.Option(help="auto, float32, bfloat16, float16 or int8.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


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
    weights: Weights = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Keep events that score this much. For a metric, use 0.01.")
    ] = DEFAULT_MIN_SCORE,
    budget: Annotated[str | None, typer.Option(help="End within this time, such as 90s or 8h30m.")] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Score every frame at full size, as a GPU does anyway.")
    ] = False,
    start: Annotated[str | None, typer.Option(help="Begin here, such as 754.5 or 12:34.5.")] = None,
    end: Annotated[str | None, typer.Option(help="Stop here.")] = None,
    skip_replays: Annotated[
        bool, typer.Option("--skip-replays", help="Leave out the events in a broadcast's replays.")
    ] = False,
    save_scores: Annotated[
        Path | None, typer.Option(help="Keep every frame's scores in this folder, for ensemble and review.")
    ] = None,
    device: Device = "auto",
    runtime: Runtime = "auto",
    precision: Precision = "auto",
    scheduler: Annotated[str | None, typer.Option(help="Run on the Dask cluster at this address.")] = None,
) -> None:
    """Find the events in videos."""
    limit = None if budget is None else Budget(parse_duration(budget))

    from pitchspot.formats import write_events
    from pitchspot.inference.cluster import ClusterSpotter
    from pitchspot.inference.jobs import JobOptions, run_jobs
    from pitchspot.inference.spotter import Spotter, parse_span
    from pitchspot.video import find_videos

    first, last = parse_span(start, end)
    found = find_videos(videos)
    _check_output(output, format, found, save_scores)
    options = JobOptions(
        min_score,
        output=output,
        write=partial(write_events, format=format),
        start=first,
        end=last,
        budget=limit,
        at_most=EXACT if exact else None,
        save_scores=save_scores,
        sift=_without_replays if skip_replays else None,
    )
    settings: dict[str, Any] = {"device": device, "exact": exact, "runtime": runtime, "precision": precision}
    with ExitStack() as stack:
        spotter: Spotter
        if scheduler:
            spotter = stack.enter_context(closing(ClusterSpotter(scheduler, weights, **settings)))
        else:
            spotter = Spotter(weights, **settings)
        outcome = run_jobs(spotter, found, options)

    if outcome.read and not len(outcome.events):
        print(f"No event scored {min_score:g} or more.", file=sys.stderr)
    elif outcome.written:
        print(f"Wrote {len(outcome.events)} events to {output}.", file=sys.stderr)
    elif outcome.read and not output:
        print(events_table(outcome.events))
    if outcome.problems:
        raise typer.Exit(1)


def events_table(events: "Events") -> str:
    from pitchspot.formats.timeline import one_line

    table = events.table.copy()
    table.insert(2, "clock", table["time"].map(format_time))
    names = {"video_id": one_line, "event": one_line}
    return table.to_string(index=False, formatters=names, float_format="{:.2f}".format, na_rep="-")


def _check_output(output: Path | None, format: str | None, ids: Collection[str], scores: Path | None) -> None:
    """Refuse, before the work, what could not be written after it."""
    from pitchspot.formats import output_format

    if scores and scores.exists() and not scores.is_dir():
        raise UsageError(f"{scores}: --save-scores takes a folder, and this is a file")
    if output is None:
        if format:
            raise UsageError("--format needs -o")
        return
    chosen = output_format(output, format)
    if chosen in ("sportscode", "webvtt") and len(ids) > 1:
        raise UsageError(f"{output}: this format holds one video, not {len(ids)}; write a .csv")
    if chosen != "soccernet" and output.is_dir():
        raise UsageError(f"{output}: is a folder; name a file")
    if output.suffix.lower() == ".json":
        from pitchspot.formats.games import game_and_half

        if (games := len({game_and_half(video_id)[0] for video_id in ids})) > 1:
            raise UsageError(f"{output}: one JSON file holds one game, not {games}; write a .zip or a .csv")


def _without_replays(events: "Events", video: Path) -> "Events":
    from pitchspot.grounding import drop_replays, find_replays

    return drop_replays(events, find_replays(video))
