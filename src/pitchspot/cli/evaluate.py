"""`pitchspot evaluate`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.cli import options
from pitchspot.errors import UsageError
from pitchspot.postprocess import MIN_SCORE

if TYPE_CHECKING:
    from pitchspot.metrics import Result

log = logging.getLogger(__name__)


def evaluate(
    truth: Annotated[
        Path,
        typer.Argument(help="Labels: CSV, Sportscode XML, E2E-Spot JSON, or SoccerNet file, folder or zip."),
    ],
    predictions: Annotated[
        Path, typer.Argument(help="Events with scores in any of those formats, or saved scores.")
    ],
    metric: Annotated[
        str | None,
        typer.Option(
            help="One of dfl, ball, team, tight, loose, grounding-tight and grounding-loose. "
            "Default: dfl for CSV, else that of the labels' task."
        ),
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
    as_json: options.Json = False,
) -> None:
    """Score predictions against labels."""
    from pitchspot.classes import class_key
    from pitchspot.formats import Source
    from pitchspot.formats.outputs import PLOT, check_output
    from pitchspot.metrics.choice import check_metric, choose_labels
    from pitchspot.metrics.comparison import TEAM, Comparison
    from pitchspot.metrics.scoring import ALL_METRICS, GROUNDING
    from pitchspot.postprocess.saved import all_events_from, is_saved_scores

    if (metric := check_metric(metric, ALL_METRICS)) in GROUNDING:
        if plot or tolerance or count_from is not None:
            raise UsageError("--plot, --tolerance and --count-from do not apply to the grounding metrics")
        return _grounding(truth, predictions, metric, as_json)
    if plot and metric == TEAM:
        raise UsageError("--plot does not apply to the team metric")
    if plot:
        check_output(plot, PLOT, [truth, predictions])
    labels: Source = truth
    events: Source = predictions
    if is_saved_scores(predictions):  # receptions are listed if they are labelled, as SoccerNet's DRIVE is
        labels, _ = choose_labels(truth, "ball" if metric == TEAM else metric, fps)
        labelled = set(map(class_key, labels.events.classes))
        events = all_events_from(predictions, MIN_SCORE, receptions="reception" in labelled)
    comparison = Comparison(labels, events, metric, tolerance or (), fps, str(predictions))
    result = comparison.result(count_from)
    for note in result.notes:
        log.warning(note)
    print_result(result, as_json)
    if plot:
        from pitchspot.metrics.plot import save_plot

        save_plot(comparison.evaluator, comparison.events, plot)
    if not comparison.intact:
        raise typer.Exit(1)


def print_result(result: "Result", as_json: bool = False) -> None:
    print(json.dumps(result.as_dict()) if as_json else result)


def _grounding(truth: Path, predictions: Path, metric: str, as_json: bool) -> None:
    from pitchspot.metrics import evaluate
    from pitchspot.metrics.grounding import average_recall, read_cases

    print_result(evaluate(truth, predictions, metric), as_json)
    if not as_json:
        recall = average_recall(read_cases(truth, predictions))
        print("  ".join(f"{name} {value:.3f}" for name, value in recall.items()))
