"""A picture of a result: precision against recall for each class, and the timing errors."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from pitchspot.events import Events
from pitchspot.files import atomic
from pitchspot.formats.outputs import PLOT_MARK
from pitchspot.messages import one_line
from pitchspot.metrics.dfl import precision_recall
from pitchspot.metrics.evaluator import Evaluator


def draw(evaluator: Evaluator, predictions: Events) -> Figure:
    """Precision against recall for each labelled class, beside the timing errors of its hits."""
    result, matches = evaluator.evaluate(predictions), evaluator.match(predictions)
    scores = predictions.table["score"].to_numpy()
    labelled = np.flatnonzero(evaluator.truth_counts)
    colours = colormaps["tab10" if len(labelled) <= 10 else "tab20"]
    widest = max(evaluator.tolerances[index][-1] for index in labelled)

    figure = Figure(figsize=(11, 4.6), layout="constrained")
    curves, timing = figure.subplots(1, 2)
    for place, index in enumerate(labelled):
        rows = np.flatnonzero(matches.event == index)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        precision, recall = precision_recall(scores[rows], matches.hits[rows], evaluator.truth_counts[index])
        name, colour = evaluator.classes[index], colours(place % colours.N)
        label = f"{one_line(name)}: AP {result.per_class[name]:.3f}, {evaluator.truth_counts[index]} labels"
        precision, recall = np.r_[precision[:1], precision], np.r_[recall[:1] * 0, recall]
        curves.step(recall, precision, where="pre", color=colour, label=label)
        errors = matches.error[rows[matches.hits[rows]]].clip(-widest, widest)
        timing.hist(errors, np.linspace(-widest, widest, 36), histtype="step", color=colour, linewidth=1.5)

    curves.set(xlabel="Recall", ylabel="Precision", title="Precision and recall (widest tolerance)")
    curves.set(xlim=(0, 1.01), ylim=(0, 1.02))
    timing.set(xlabel="Predicted minus labelled time (s)", ylabel="Hits", title="Timing of the hits")
    timing.axvline(0, color="0.6", linewidth=0.8)
    timing.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    for axes in (curves, timing):
        axes.spines[["top", "right"]].set_visible(False)
    lines = curves.get_lines()
    legend = figure.legend(
        lines, [str(line.get_label()) for line in lines], loc="outside right upper", frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a class name is text, dollar signs and all
    figure.suptitle(f"{result.metric} score {result.score:.3f}")
    return figure


def save_plot(evaluator: Evaluator, predictions: Events, path: str | Path) -> None:
    """Write `draw`'s picture as PNG, SVG or PDF, by the suffix."""
    with atomic(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        draw(evaluator, predictions).savefig(scratch, dpi=130, metadata={"Creator": PLOT_MARK})
