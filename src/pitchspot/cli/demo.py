"""`pitchspot demo`."""

import logging
import os
import sys
import tempfile
import time
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.cli import options
from pitchspot.cli.evaluate import print_result
from pitchspot.errors import UsageError
from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.times import format_time

if TYPE_CHECKING:
    from pitchspot.events import Events, Labels

log = logging.getLogger(__name__)

SIZE = 1280, 720
SEED = 17  # in its first seconds both teams pass, and there is a throw-in and a challenge
FOLDER = Path("pitchspot-demo")


def demo(
    seconds: Annotated[int, typer.Option(min=1, max=600, help="The length of the match.")] = 16,
    seed: Annotated[int, typer.Option(min=0, help="Which match.")] = SEED,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help=f"For the video and its pages. Default: {FOLDER}."
        ),
    ] = None,
    open_pages: options.Open = False,
    weights: options.Weights = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Render a short simulated match, score its spotted events, and leave a review page and a report."""
    from pitchspot.api.spotter import Spotter
    from pitchspot.formats import outputs, write_events
    from pitchspot.metrics import evaluate
    from pitchspot.postprocess import MIN_SCORE
    from pitchspot.reporting.page import write_report
    from pitchspot.review.chosen import choose_events
    from pitchspot.review.overlays import Overlays
    from pitchspot.review.page import write_page
    from pitchspot.simulation.dataset import film_match, write_match
    from pitchspot.video.mark import mark_as_ours

    folder = output or (FOLDER if os.access(".", os.W_OK) else Path(tempfile.mkdtemp(prefix=f"{FOLDER}-")))
    video, table, *pages = (folder / name for name in ("demo.mp4", "demo.csv", "review.html", "report.html"))
    kinds = outputs.CLIP, outputs.EVENTS, outputs.REVIEW, outputs.REPORT
    for path, kind in zip((video, table, *pages), kinds, strict=True):
        outputs.check_output(path, kind)
    spotter = Spotter(weights, device)
    log.info(f"Rendering {seconds} s of simulated football")
    truth = write_match(video, film_match(seed, seconds, SIZE))
    mark_as_ours(video)
    if not len(truth.events):
        raise UsageError(f"nothing happens in the first {seconds} s of this match; give more --seconds")
    log.info("Spotting its events")
    began = time.perf_counter()
    scores = spotter.scores(video)
    peaks = spotter.events(scores, MIN_SCORE)
    took = time.perf_counter() - began

    found = peaks.above(DEFAULT_MIN_SCORE)
    write_events(found, table)
    chosen = choose_events(video, table)
    write_page(chosen, pages[0], Overlays(scores, truth))
    write_report(chosen, pages[1], "A simulated match", DEFAULT_MIN_SCORE)
    if not as_json:
        print(*comparison(truth, found), "", sep="\n")
        print(f"Average precision, which also ranks the peaks under {DEFAULT_MIN_SCORE}:")
    print_result(evaluate(truth, peaks), as_json)
    speed = f"{len(scores) / took:.0f} frames a second, {seconds / took:.1f}x real time"
    left = zip(("Video", "Events", "Review page", "Report"), (video, table, *pages), strict=True)
    lines = (f"{name:13}{path}" for name, path in left)
    print(f"{speed}. This video is simulated.", "", *lines, sep="\n", file=sys.stderr if as_json else None)
    for page in pages if open_pages else ():
        webbrowser.open(page.resolve().as_uri())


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
