"""The speed report: our two paths beside two baselines and the machine's limits."""

import logging
import math
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pitchspot.api.spotter import Spotter
from pitchspot.batch.schedule import SHORTEST_S
from pitchspot.bench import baselines, stages
from pitchspot.bench.stages import Timing, Trial, isolated
from pitchspot.inference.hardware import Device, segments_at_once, usable_cores
from pitchspot.inference.presets import Effort
from pitchspot.machine import DecoderChoice
from pitchspot.video import Recording, probe

log = logging.getLogger(__name__)

Report = dict[str, Any]

# Stages that would take minutes over the whole stretch get a share of it: the exact one only on a CPU.
PLAIN_SHARE, EXACT_SHARE = 0.08, 0.3
CPU_S, STEADY_S = 20.0, 120.0  # of video; a GPU would be through the first before it was up to speed
LABELS = {
    "plain": "plain pipeline",
    "rival": "lightest rival",
    "exact": "--exact",
    "default": "default",
    "decoding": "decoding alone",
    "exact_models": "models alone, --exact",
    "default_models": "models alone, default",
}


def usual_seconds(devices: list[Device]) -> float:
    """How much video to time, so that every lane has a segment."""
    return CPU_S if devices[0].is_cpu else max(STEADY_S, 1.5 * SHORTEST_S * segments_at_once(devices))


def measure_speed(video: Path, seconds: float | None, settings: dict[str, Any]) -> Report:
    """Time the first `seconds` of a video, repeated on a GPU to fill them. `settings` are a Spotter's."""
    info, spotter = probe(video), Spotter(**settings)
    device, on_cpu = spotter.devices[0].name, spotter.devices[0].is_cpu
    seconds = seconds or usual_seconds(spotter.devices)
    seconds = min(seconds, info.duration) if on_cpu else seconds
    timed = Recording((video,) * math.ceil(seconds / info.duration))
    # Each stage's process would hold a trial of its own, and a close one could go either way.
    nvdec = all(spotter.decoding_options(video, one, Effort.exact).get("hwaccel") for one in spotter.devices)
    settings = {**settings, "decoder": DecoderChoice.nvdec if nvdec else DecoderChoice.software}
    default = Trial(timed, seconds, settings, spotter.effort)
    exact = Trial(timed, seconds * (EXACT_SHARE if on_cpu else 1), settings, Effort.exact)
    plain_frames = max(round(seconds * spotter.rate * PLAIN_SHARE), 2)

    plan: dict[str, tuple[Any, ...]] = {
        "plain": (baselines.plain_fps, video, stages.full_size(spotter, video), device, plain_frames),
        "rival": (baselines.rival_fps, video, device, round(seconds * spotter.rate)),
        "decoding": (stages.decoding_alone, default),
        "exact": (stages.whole_pipeline, exact),
        "exact_models": (stages.models_alone, exact),
        "default": (stages.whole_pipeline, default),
        "default_models": (stages.models_alone, default),
    }
    timings: dict[str, Timing] = {}
    for name, stage in plan.items():
        if name.startswith("default") and default.effort == Effort.exact:
            timings[name] = timings[name.replace("default", "exact")]
        else:
            log.info(f"Timing: {LABELS[name]}")
            timings[name] = isolated(*stage)
    return {
        "video": {"name": video.name, "width": info.width, "height": info.height, "seconds": seconds},
        "machine": {
            "processor": _processor(),
            "cores": usable_cores(),
            "runtime": str(spotter),
            "decoder": settings["decoder"],
            "lanes": len(stages.lanes_of(spotter, seconds)),
            "gpus": _gpus(spotter),
        },
        "default_effort": spotter.effort,
        "stages": summarise(timings, spotter.rate, on_cpu),
    }


def summarise(timings: dict[str, Timing], rate: float, shared_cores: bool) -> Report:
    """Ratios and limits. Where the decoder and the models share the cores, their times add up."""
    rows: Report = {
        name: {
            "fps": timings[name].fps,
            "real_time": timings[name].fps / rate,
            "times_plain": timings[name].fps / timings["plain"].fps,
            "times_rival": timings[name].fps / timings["rival"].fps,
        }
        for name in LABELS
    }
    for name in ("plain", "rival", "exact", "default"):
        rows[name]["peak_memory_mb"] = timings[name].peak_memory_mb
    for name in ("exact", "default"):
        decoding, models = timings["decoding"].fps, timings[f"{name}_models"].fps
        limit = 1 / (1 / decoding + 1 / models) if shared_cores else min(decoding, models)
        rows[name]["limiting_stage"] = "decoding" if decoding < models else "models"
        rows[name]["share_of_limit"] = timings[name].fps / limit
    return rows


def speed_lines(report: Report) -> Iterator[str]:
    yield "{name}: {width}x{height}, {seconds:.1f} s".format(**report["video"])
    yield "{processor}, {cores} cores; {runtime}".format(**report["machine"])
    if gpus := report["machine"]["gpus"]:
        yield "{}; {lanes} lanes, decoded by {decoder}".format(", ".join(gpus), **report["machine"])
    yield f"\n{'':22}{'frames/s':>10}{'real time':>11}{'plain':>9}{'rival':>9}{'memory':>10}  limited by"
    for name, row in report["stages"].items():
        memory = f"{row['peak_memory_mb']:.0f} MB" if row.get("peak_memory_mb") else ""
        limit = (
            "{limiting_stage} ({share_of_limit:.0%} of the limit)".format(**row)
            if "share_of_limit" in row
            else ""
        )
        speeds = "{fps:10.1f}{real_time:10.2f}x{times_plain:8.1f}x{times_rival:8.2f}x".format(**row)
        yield f"{LABELS[name]:22}{speeds}{memory:>10}  {limit}".rstrip()


def _gpus(spotter: Spotter) -> list[str]:
    if not spotter.devices[0].is_nvidia:
        return []
    import torch

    return [torch.cuda.get_device_name(one.name) for one in spotter.devices if one.is_nvidia]


def _processor() -> str:
    described = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", described.read_text()) if described.exists() else []
    return names[0] if names else platform.processor() or platform.machine()
