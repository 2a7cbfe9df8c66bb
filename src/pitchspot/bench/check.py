"""Whether a device's fast ways give the plain ways' scores."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pitchspot.api.spotter import Spotter
from pitchspot.bench.accuracy import in_float32, peak_gaps
from pitchspot.bench.speed import CPU_S, Report, measure_speed, speed_lines
from pitchspot.inference.presets import Effort
from pitchspot.postprocess import MIN_SCORE

log = logging.getLogger(__name__)

# Another decoder and resize move a peak further than half precision does.
SAME_ARITHMETIC, SAME_PICTURES = 0.01, 0.05
CPU_PEAKS = 3


def check_device(video: Path, seconds: float | None, settings: dict[str, Any], peaks: int) -> Report:
    """The speed report, with `checks`. On a CPU it is a `rehearsal`, whose figures need meet no target."""
    report, spotter = measure_speed(video, seconds, settings), Spotter(**settings)
    log.info("Comparing the peaks with float32")
    scores = spotter.scores(video, 0, min(report["video"]["seconds"], CPU_S), effort=Effort.exact)
    found, checks = spotter.events(scores, MIN_SCORE).table.nlargest(peaks, "score"), []
    for name, own, plain, target in (
        ("float32", found, {}, SAME_ARITHMETIC),
        ("the CPU", found[:CPU_PEAKS], {"device": "cpu", "decoder": "software"}, SAME_PICTURES),
    ):
        gap = max(peak_gaps(scores, in_float32(settings | plain), video, own), default=None)
        met = gap is not None and gap <= target
        checks.append(
            {
                "name": f"gap from {name} at {len(own)} peaks",
                "value": gap,
                "target": f"at most {target:g}",
                "met": met,
            }
        )
    return report | {"checks": checks, "rehearsal": spotter.devices[0].is_cpu}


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
