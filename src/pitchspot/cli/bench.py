"""`pitchspot bench`."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli.predict import Device, Json, Precision, Runtime, Weights
from pitchspot.errors import UsageError
from pitchspot.inference import hardware
from pitchspot.times import parse_duration

log = logging.getLogger(__name__)


def bench(
    video: Annotated[
        Path | None,
        typer.Argument(help="Default: a simulated 1080p match. With --labels, it may be a folder."),
    ] = None,
    seconds: Annotated[str, typer.Option(metavar="TIME", help="How much of the video to time.")] = "20s",
    labels: Annotated[
        Path | None, typer.Option(help="Measure accuracy instead: the default against --exact, on these.")
    ] = None,
    float32_peaks: Annotated[
        int, typer.Option(min=0, help="With --labels, how many peaks to score again in float32.")
    ] = 100,
    weights: Weights = None,
    device: Device = "auto",
    runtime: Runtime = hardware.Runtime.auto,
    precision: Precision = hardware.Precision.auto,
    as_json: Json = False,
) -> None:
    """Measure speed beside the plain pipeline, the lightest rival and the machine's limits."""
    length = parse_duration(seconds)
    if labels and not video:
        raise UsageError("--labels needs the video or folder that they belong to")
    if video and video.is_dir() and not labels:
        raise UsageError(f"{video}: speed is timed on one video; a folder needs --labels")
    settings = {"weights": weights, "device": device, "runtime": runtime, "precision": precision}

    from pitchspot.bench.accuracy import accuracy_lines, measure_accuracy
    from pitchspot.bench.speed import measure_speed, speed_lines
    from pitchspot.formats import read_labels
    from pitchspot.video import find_videos

    if labels and video:
        report = measure_accuracy(find_videos(video), read_labels(labels), settings, float32_peaks)
    else:
        with tempfile.TemporaryDirectory() as folder:
            report = measure_speed(video or _render(Path(folder), length), length, settings)
    print(json.dumps(report) if as_json else "\n".join((accuracy_lines if labels else speed_lines)(report)))


def _render(folder: Path, seconds: float) -> Path:
    from pitchspot.simulation.dataset import stage_shot, write_match

    log.info("Rendering a match")
    write_match(path := folder / "simulated.mp4", stage_shot(0, seconds, (1920, 1080)))
    return path
