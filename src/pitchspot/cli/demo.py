"""`pitchspot demo`."""

import logging
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.cli.evaluate import print_result
from pitchspot.cli.predict import Device, Json, Weights
from pitchspot.errors import UsageError
from pitchspot.inference import DEFAULT_MIN_SCORE
from pitchspot.times import format_time

if TYPE_CHECKING:
    from pitchspot.events import Events, Labels

log = logging.getLogger(__name__)

SIZE = 1280, 720


def demo(
    seconds: Annotated[int, typer.Option(min=1, max=600, help="The length of the match.")] = 16,
    seed: Annotated[int, typer.Option(min=0, help="Which match.")] = 0,
    weights: Weights = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Render a short simulated match, spot its events, and show them beside the truth."""
    from pitchspot.inference.peaks import MIN_SCORE
    from pitchspot.inference.spotter import Spotter
    from pitchspot.metrics import evaluate
    from pitchspot.simulation.dataset import stage_shot, write_match

    spotter = Spotter(weights, device)
    with tempfile.TemporaryDirectory() as folder:
        log.info(f"Rendering {seconds} s of simulated football")
        truth = write_match(video := Path(folder) / "demo.mp4", stage_shot(seed, seconds, SIZE))
        if not len(truth.events):
            raise UsageError(f"nothing happens in the first {seconds} s of this match; give more --seconds")
        log.info("Spotting its events")
        began = time.perf_counter()
        scores = spotter.scores(video)
        took = time.perf_counter() - began

    events = spotter.events(scores, MIN_SCORE)
    if not as_json:
        print(*comparison(truth, events.above(DEFAULT_MIN_SCORE)), "", sep="\n")
        print(f"Average precision, which also ranks the peaks under {DEFAULT_MIN_SCORE}:")
    print_result(evaluate(truth, events), as_json)
    speed = f"{len(scores) / took:.0f} frames a second, {seconds / took:.1f}x real time"
    print(f"{speed}. This video is simulated.", file=sys.stderr if as_json else None)


def comparison(truth: "Labels", found: "Events") -> Iterator[str]:
    """A line for each hit, miss and false alarm, in order of time."""
    from pitchspot.metrics import match

    matches, true_times = match(truth, found), truth.events.table["time"]
    rows = [
        (row.time, row.event, format_time(row.time), "missed", "")
        for row in truth.events[matches.missed].table.itertuples()
    ]
    for row, label in zip(found.table.itertuples(), matches.truth, strict=True):
        true_time = format_time(true_times[label]) if label >= 0 else "none"
        rows.append((row.time, row.event, true_time, format_time(row.time), f"{row.score:.2f}"))
    for cells in [("event", "truth", "spotted", "score"), *(row[1:] for row in sorted(rows))]:
        yield "{:12}{:>9}{:>9}{:>7}".format(*cells).rstrip()
