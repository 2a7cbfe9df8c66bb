"""`pitchspot evaluate`."""

import json
import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.cli import event_options as options
from pitchspot.errors import UsageError

if TYPE_CHECKING:
    from pitchspot.metrics import Result

log = logging.getLogger(__name__)


class Metric(StrEnum):
    dfl = "dfl"
    ball = "ball"
    team = "team"
    tight = "tight"
    loose = "loose"
    grounding_tight = "grounding-tight"
    grounding_loose = "grounding-loose"


def evaluate(
    truth: Annotated[
        Path,
        typer.Argument(help="Labels: CSV, Sportscode XML, E2E-Spot JSON, or SoccerNet file, folder or zip."),
    ],
    predictions: Annotated[
        Path, typer.Argument(help="Events with scores in any of those formats, or saved scores.")
    ],
    metric: Annotated[
        Metric | None,
        typer.Option(case_sensitive=False, help="Default: dfl for CSV, else that of the labels' task."),
    ] = None,
    tolerance: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TIME", help="Count a hit within this time, such as 0.5s, instead. May be repeated."
        ),
    ] = None,
    count_from: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE", help="Give counts, precision and recall at this threshold. AP takes all."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Draw precision, recall and timing errors to a .png, .svg or .pdf file."
        ),
    ] = None,
    fps: options.Fps = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Score predictions against labels."""
    if metric and metric.startswith("grounding"):
        if plot or tolerance or count_from is not None:
            raise UsageError("--plot, --tolerance and --count-from do not apply to the grounding metrics")
        return _grounding(truth, predictions, metric.value, as_json)
    if plot and metric is Metric.team:
        raise UsageError("--plot does not apply to the team metric")

    from pitchspot.formats import Source
    from pitchspot.formats.outputs import PLOT, check_output
    from pitchspot.metrics.scoring import Comparison
    from pitchspot.postprocess.saved import is_saved_scores

    if plot:
        check_output(plot, PLOT, [truth, predictions])
    events: Source = predictions
    if is_saved_scores(predictions):
        from pitchspot.postprocess import MIN_SCORE

        events = options.read_source(predictions, MIN_SCORE, fps, [])
    comparison = Comparison(
        truth, events, metric.value if metric else None, tolerance or (), fps, str(predictions)
    )
    result = comparison.result(count_from)
    for note in result.notes:
        log.warning(note)
    print_result(result, as_json)
    if plot:
        from pitchspot.metrics.plot import save_plot

        save_plot(comparison.evaluator, comparison.events, plot)
    if comparison.problems:
        raise typer.Exit(1)


def print_result(result: "Result", as_json: bool = False) -> None:
    print(json.dumps(result.as_dict()) if as_json else result)


def _grounding(truth: Path, predictions: Path, metric: str, as_json: bool) -> None:
    from pitchspot.metrics import evaluate
    from pitchspot.metrics.grounding import grounding_recall

    print_result(evaluate(truth, predictions, metric), as_json)
    if not as_json:
        print(
            "  ".join(f"{name} {value:.3f}" for name, value in grounding_recall(truth, predictions).items())
        )
