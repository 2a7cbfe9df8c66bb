"""The whole check of a GPU: its speed against the limits and the plain pipeline, and its scores."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pitchspot.api.spotter import Spotter
from pitchspot.bench.accuracy import peak_gaps
from pitchspot.bench.speed import STEADY_S, Report, measure_speed, speed_lines
from pitchspot.inference.presets import Effort
from pitchspot.postprocess import MIN_SCORE

log = logging.getLogger(__name__)

SHARE_OF_LIMIT, TIMES_PLAIN, SAME_SCORE = 0.8, 4, 0.01
COMPARED_S, CPU_PEAKS = 20.0, 3


def check_device(video: Path, seconds: float, settings: dict[str, Any], peaks: int) -> Report:
    """The speed report, with `checks`. On a CPU it is a `rehearsal`, whose figures need meet no target."""
    report = measure_speed(video, seconds, settings)
    exact, timed_s = report["stages"]["exact"], report["video"]["seconds"]

    log.info("Comparing the peaks with float32")
    spotter = Spotter(**settings)
    scores = spotter.scores(video, 0, min(timed_s, COMPARED_S), effort=Effort.exact)
    found = spotter.events(scores, MIN_SCORE).table.nlargest(peaks, "score")
    plain: dict[str, Any] = {**settings, "precision": "float32", "decoder": "software"}
    on_cpu: dict[str, Any] = {**plain, "device": "cpu"}
    gaps = [
        max(peak_gaps(scores, Spotter(**reference), video, own), default=None)
        for reference, own in ((plain, found), (on_cpu, found[:CPU_PEAKS]))
    ]
    checks = [
        _at_least("seconds of video timed", timed_s, STEADY_S),
        _at_least("share of the limit", exact["share_of_limit"], SHARE_OF_LIMIT),
        _at_least(
            "times the plain pipeline, a device", exact["times_plain"] / len(spotter.devices), TIMES_PLAIN
        ),
        _at_most(f"gap from float32 at {len(found)} peaks", gaps[0], SAME_SCORE),
        _at_most(f"gap from the CPU at {len(found[:CPU_PEAKS])} peaks", gaps[1], SAME_SCORE),
    ]
    return report | {"checks": checks, "rehearsal": spotter.devices[0].is_cpu}


def _at_least(name: str, value: float, target: float) -> Report:
    return {"name": name, "value": value, "target": f"at least {target:g}", "met": bool(value >= target)}


def _at_most(name: str, value: float | None, target: float) -> Report:
    met = value is not None and value <= target
    return {"name": name, "value": value, "target": f"at most {target:g}", "met": met}


def failed(report: Report) -> bool:
    return not (report["rehearsal"] or all(one["met"] for one in report["checks"]))


def check_lines(report: Report) -> Iterator[str]:
    yield from speed_lines(report)
    yield ""
    for one in report["checks"]:
        value = "none" if one["value"] is None else f"{one['value']:.3g}"
        verdict = "" if report["rehearsal"] else "met" if one["met"] else "MISSED"
        yield f"{one['name']:36}{value:>9}  {one['target']:14}{verdict}".rstrip()
    if report["rehearsal"]:
        yield "This was a rehearsal on the CPU. It says nothing about a GPU."
