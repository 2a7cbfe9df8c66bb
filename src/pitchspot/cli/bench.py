"""`pitchspot bench`."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import options
from pitchspot.errors import UsageError
from pitchspot.inference import hardware
from pitchspot.machine import DecoderChoice
from pitchspot.times import parse_duration

log = logging.getLogger(__name__)


def bench(
    video: Annotated[
        Path | None,
        typer.Argument(help="Default: a simulated 1080p match. With --labels, it may be a folder."),
    ] = None,
    seconds: Annotated[
        str | None, typer.Option(metavar="TIME", help="How much video to time. Default: 20s, or 2m on a GPU.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Also check a GPU's scores against float32 and the CPU.")
    ] = False,
    labels: Annotated[
        Path | None, typer.Option(help="Measure accuracy instead: the default against --exact, on these.")
    ] = None,
    float32_peaks: Annotated[
        int, typer.Option(min=0, help="With --labels or --check, how many peaks to score again in float32.")
    ] = 100,
    weights: options.Weights = None,
    device: options.Device = "auto",
    runtime: options.Runtime = hardware.Runtime.auto,
    precision: options.Precision = hardware.Precision.auto,
    decoder: options.Decoder = DecoderChoice.auto,
    as_json: options.Json = False,
) -> None:
    """Measure speed beside the plain pipeline, the lightest rival and the machine's limits."""
    length = None if seconds is None else parse_duration(seconds)
    if labels and check:
        raise UsageError("--check and --labels are different measurements; give one of them")
    if labels and not video:
        raise UsageError("--labels needs the video or folder that they belong to")
    if video and video.is_dir() and not labels:
        raise UsageError(f"{video}: speed is timed on one video; a folder needs --labels")

    from pitchspot.api.spotter import Spotter
    from pitchspot.bench.accuracy import accuracy_lines, measure_accuracy
    from pitchspot.bench.check import check_device, check_lines, failed
    from pitchspot.bench.speed import CPU_S, measure_speed, speed_lines
    from pitchspot.formats import read_labels
    from pitchspot.video import find_videos

    settings = options.taken_by(Spotter, locals())
    if labels and video:
        report = measure_accuracy(find_videos(video), read_labels(labels), settings, float32_peaks)
    else:
        with tempfile.TemporaryDirectory() as folder:
            timed = video or _render(Path(folder), min(length or CPU_S, CPU_S))
            report = (
                check_device(timed, length, settings, float32_peaks)
                if check
                else measure_speed(timed, length, settings)
            )
    lines = accuracy_lines if labels else check_lines if check else speed_lines
    print(json.dumps(report) if as_json else "\n".join(lines(report)))
    if check and failed(report):
        raise typer.Exit(1)


def _render(folder: Path, seconds: float) -> Path:
    from pitchspot.simulation.dataset import film_match, write_match

    log.info("Rendering a match")
    write_match(path := folder / "simulated.mp4", film_match(0, seconds, (1920, 1080)))
    return path
