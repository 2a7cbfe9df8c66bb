"""`pitchspot evaluate`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.errors import FormatError, UsageError
from pitchspot.files import refuse_overwrite
from pitchspot.times import parse_duration

if TYPE_CHECKING:
    from pitchspot.events import Events
    from pitchspot.metrics import Evaluator, Result

METRICS = ("dfl", "ball", "tight", "loose", "grounding-tight", "grounding-loose")
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def evaluate(
    truth: Annotated[
        Path, typer.Argument(help="Labels: DFL CSV, E2E-Spot JSON, or SoccerNet file, folder or zip.")
    ],
    predictions: Annotated[Path, typer.Argument(help="Events with scores, in any of those formats.")],
    metric: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(METRICS)}. Default: dfl for CSV, else that of the labels' task."),
    ] = None,
    tolerance: Annotated[
        list[str] | None,
        typer.Option(help="Count a hit within this time, such as 0.5s, instead. May be repeated."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(help="Draw precision, recall and timing errors to a .png, .svg or .pdf file."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Score predictions against labels."""
    metric = metric and metric.lower()
    if metric not in (None, *METRICS):
        raise UsageError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")
    if metric and metric.startswith("grounding"):
        if plot or tolerance:
            raise UsageError("--plot and --tolerance do not apply to the grounding metrics")
        return _grounding(truth, predictions, metric, as_json)
    tolerances = [parse_duration(text) for text in tolerance or ()]
    if plot:
        if plot.suffix.lower() not in PLOT_SUFFIXES:
            raise UsageError(f"{plot}: end the plot's name in {', '.join(PLOT_SUFFIXES)}")
        refuse_overwrite(plot, [truth, predictions])

    from pitchspot.formats import read_events, read_labels
    from pitchspot.formats.soccernet import ACTION_LABELS, BALL_LABELS
    from pitchspot.formats.text import listed
    from pitchspot.metrics import Evaluator, default_metric

    names = (ACTION_LABELS, BALL_LABELS) if metric in ("tight", "loose") else (BALL_LABELS, ACTION_LABELS)
    labels, events = read_labels(truth, names), read_events(predictions, need_scores=True)
    if not len(labels.events):
        raise FormatError(f"{truth}: holds no event to score against")
    metric = metric or ("dfl" if truth.suffix.lower() == ".csv" else default_metric(labels))
    evaluator = Evaluator(labels, metric, tolerances)
    if len(events) and (evaluator.video_index(events.video_ids) < 0).all():
        ours, theirs = listed(events.video_ids), listed(labels.video_ids)
        raise FormatError(f"{predictions}: none of its videos ({ours}) is in {truth} ({theirs})")
    for note in _notes(evaluator, events):
        print(f"pitchspot: {note}", file=sys.stderr)
    print_result(evaluator.evaluate(events), as_json)
    if plot:
        from pitchspot.metrics.plot import save_plot

        save_plot(evaluator, events, plot)


def print_result(result: "Result", as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(result.as_dict()))
        return
    rows = [*result.per_class.items(), (f"{result.metric} score", result.score)]
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(f"{name:{width}}  {value:.4f}")


def _grounding(truth: Path, predictions: Path, metric: str, as_json: bool) -> None:
    from pitchspot.metrics import Result
    from pitchspot.metrics.grounding import evaluate_grounding, grounding_recall

    print_result(Result(metric, evaluate_grounding(truth, predictions, metric), {}), as_json)
    if not as_json:
        print(
            "  ".join(f"{name} {value:.4f}" for name, value in grounding_recall(truth, predictions).items())
        )


def _notes(evaluator: "Evaluator", events: "Events") -> Iterator[str]:
    """What lowers a score without being the model's fault."""
    from pitchspot.formats.text import listed

    video_ids, classes = events.video_ids, events.classes
    videos, places = evaluator.video_index(video_ids).tolist(), evaluator.class_index(classes).tolist()
    if silent := [name for index, name in enumerate(evaluator.video_ids) if index not in videos]:
        yield f"no predictions for {listed(silent)}; their labels count as missed"
    if unknown := [name for name, index in zip(video_ids, videos, strict=True) if index < 0]:
        yield f"no labels for {listed(unknown)}; their predictions are not scored"
    if unknown := [name for name, index in zip(classes, places, strict=True) if index < 0]:
        yield f"no labels of class {listed(unknown)}; those predictions are not scored"
    for name, index in zip(classes, places, strict=True):
        if index >= 0 and evaluator.classes[index] != name:
            yield f"{name} is scored as {evaluator.classes[index]}"
    if unknown := [name for name in evaluator.labels.events.classes if name not in evaluator.classes]:
        yield f"the {evaluator.metric} metric has no class {listed(unknown)}; those labels are not scored"
    if evaluator.metric != "dfl" and not events.table["score"].between(0, 1).all():
        yield f"the {evaluator.metric} metric expects scores from 0 to 1, and some are outside that"
