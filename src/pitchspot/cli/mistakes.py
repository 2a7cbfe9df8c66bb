"""`pitchspot mistakes`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import options
from pitchspot.inference.presets import Effort
from pitchspot.postprocess import DEFAULT_MIN_SCORE

log = logging.getLogger(__name__)


def mistakes(
    data: Annotated[Path, typer.Argument(help="A DFL or SoccerNet folder, or a CSV of labels.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The contact sheet: .png or .jpg.")],
    videos: Annotated[
        Path | None, typer.Option(help="The video or its folder, if not beside the labels.")
    ] = None,
    weights: options.Weights = None,
    effort: Annotated[Effort | None, typer.Option(case_sensitive=False, help="As for predict.")] = None,
    min_score: Annotated[
        float, typer.Option(metavar="SCORE", min=0, max=1, help="An event counts as found from this score.")
    ] = DEFAULT_MIN_SCORE,
    count: Annotated[
        int, typer.Option(min=1, max=200, help="The most misses, and false alarms, to show.")
    ] = 12,
) -> None:
    """Score weights on labelled video, and draw their worst misses and false alarms."""
    from pitchspot.api.labelled import score_labelled
    from pitchspot.api.spotter import Spotter
    from pitchspot.formats import read_dataset
    from pitchspot.formats.outputs import SHEET, check_output
    from pitchspot.metrics.comparison import Comparison
    from pitchspot.review.mistakes import worst_mistakes, write_sheet
    from pitchspot.video import as_recording

    dataset = read_dataset(data, videos)
    check_output(output, SHEET, [data, *(as_recording(video).path for video in dataset.videos.values())])
    _, events = score_labelled(Spotter(weights, effort=effort), dataset.videos, dataset.labels)
    comparison = Comparison(dataset.labels, events)
    result = comparison.result(min_score)
    for note in result.notes:
        log.warning(note)
    print(result)
    worst = worst_mistakes(comparison.evaluator, comparison.events, min_score, count)
    write_sheet(worst, dataset.videos, output)
    log.info(f"drew the worst mistakes in {output}: {len(worst)} of them")
