"""What the fast paths cost: the default against `--exact`, and the working precision against float32."""

import logging
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pitchspot.api.labelled import score_labelled
from pitchspot.api.spotter import Spotter
from pitchspot.bench.speed import Report
from pitchspot.errors import FormatError
from pitchspot.events import Events, Labels
from pitchspot.inference.presets import Effort
from pitchspot.metrics import evaluate
from pitchspot.scores import Scores

log = logging.getLogger(__name__)

CONFIDENT = 0.5
SAME_TIME_S = 0.1
SAME_SCORE = 0.05


def measure_accuracy(
    videos: Mapping[str, Path], labels: Labels, settings: dict[str, Any], peaks: int
) -> Report:
    """Score the labelled time both ways, then the `peaks` highest exact peaks again in float32."""
    labels = labels.of_videos(videos)
    if not len(labels.events):
        raise FormatError(f"the labels hold no event in these videos, such as {next(iter(videos))}")
    spotter = Spotter(**settings)
    report: Report = {"runtime": str(spotter), "labelled_events": len(labels.events)}
    scores: dict[str, dict[str, Scores]] = {}
    events = {}
    for name, effort in (("default", spotter.effort), ("exact", Effort.exact)):
        log.info(f"Scoring the labelled time: {name}")
        began = time.perf_counter()
        scores[name], events[name] = score_labelled(spotter, videos, labels, effort)
        report[name] = evaluate(labels, events[name]).as_dict() | {"seconds": time.perf_counter() - began}

    exact = events["exact"][labels.covers(events["exact"])]
    confident = exact.above(CONFIDENT)
    report["kept"] = {
        "exact_events": len(confident),
        "found": count_kept(confident, events["default"]),
        "still_confident": count_kept(confident, events["default"].above(CONFIDENT)),
    }
    if peaks and len(exact):
        log.info(f"Scoring {min(peaks, len(exact))} peaks in float32")
        reference = in_float32(settings)
        gaps = [
            gap
            for video_id, own in exact.table.nlargest(peaks, "score").groupby("video_id")
            for gap in peak_gaps(scores["exact"][str(video_id)], reference, videos[str(video_id)], own)
        ]
        close = sum(gap <= SAME_SCORE for gap in gaps)
        report["float32"] = {"peaks": len(gaps), "close": close, "largest_gap": max(gaps)}
    return report


def in_float32(settings: dict[str, Any]) -> Spotter:
    single: dict[str, Any] = {**settings, "precision": "float32"}
    return Spotter(**single)


def count_kept(wanted: Events, found: Events) -> int:
    """How many of `wanted` have an event of their class in `found` at the same time."""
    pairs = wanted.table.reset_index().merge(found.table, on=["video_id", "event"])
    return pairs["index"][(pairs["time_x"] - pairs["time_y"]).abs() <= SAME_TIME_S + 1e-9].nunique()


def peak_gaps(scores: Scores, reference: Spotter, video: Path, peaks: pd.DataFrame) -> Iterator[float]:
    """How far the score of each peak's frame lies from the reference's."""
    for seconds, name in zip(peaks["time"], peaks["event"], strict=True):
        row, column = int(np.abs(scores.times - seconds).argmin()), scores.classes.index(name)
        at = float(scores.times[row])
        again = reference.scores(video, at, at + 0.5 / scores.rate, effort=Effort.exact)
        yield abs(float(again.probabilities[0, column] - scores.probabilities[row, column]))


def accuracy_lines(report: Report) -> Iterator[str]:
    yield "{runtime}; {labelled_events} labelled events".format(**report)
    for name, label in (("exact", "--exact"), ("default", "default")):
        classes = ", ".join(f"{event} {value:.3f}" for event, value in report[name]["per_class"].items())
        yield f"{label}: AP {report[name]['score']:.3f} ({classes}) in {report[name]['seconds']:.0f} s"
    kept = report["kept"]
    yield (
        f"Of {kept['exact_events']} events that --exact scores above {CONFIDENT}, the default finds "
        f"{kept['found']} within {SAME_TIME_S} s, and scores {kept['still_confident']} above {CONFIDENT}."
    )
    if again := report.get("float32"):
        yield (
            f"Of the {again['peaks']} highest peaks, {again['close']} are within {SAME_SCORE} of float32's "
            f"score; the largest gap is {again['largest_gap']:.3f}."
        )
