"""What the benchmark times. Each stage runs in a process of its own, so that its memory is its own."""

import multiprocessing
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pitchspot.inference.decoding import convert
from pitchspot.inference.effort import Effort
from pitchspot.inference.members import View
from pitchspot.inference.spotter import Spotter, Station
from pitchspot.video import VideoReader, probe

WARM_S = 1.0  # of video, scored before the clock starts, so that compiling is left out
PRELOADED_FRAMES = 300


class Trial(NamedTuple):
    """The first `seconds` of a video, and how to make and use a Spotter."""

    video: Path
    seconds: float
    settings: dict[str, Any]
    effort: Effort


class Timing(NamedTuple):
    fps: float
    peak_memory_mb: float | None


def first_view(spotter: Spotter, trial: Trial) -> View:
    return spotter.stations[0].members[0].view(probe(trial.video).aspect, trial.effort)


def isolated(stage: Callable[..., float], *args: Any) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, stage, *args).result()


def _measured(stage: Callable[..., float], *args: Any) -> Timing:
    return Timing(stage(*args), peak_memory_mb())


def plain_pipeline(video: Path, size: tuple[int, int], device: str, frames: int) -> float:
    from pitchspot.bench.plain import plain_fps  # only this stage's process should pay for PyTorch

    return plain_fps(video, size, device, frames)


def whole_pipeline(trial: Trial) -> float:
    """From the file to events."""
    spotter = Spotter(**trial.settings)

    def run(seconds: float) -> int:
        scores = spotter.scores_on_all_lanes(trial.video, 0, seconds, effort=trial.effort)
        spotter.events(scores)
        return len(scores)

    run(WARM_S if spotter.lanes == 1 else trial.seconds)  # several lanes warm up only on a long stretch
    return _per_second(lambda: run(trial.seconds))


def decoding_alone(trial: Trial) -> float:
    """From the file to the models' pictures, on as many lanes as the whole pipeline has."""
    spotter = Spotter(**trial.settings)
    view, hwaccel = first_view(spotter, trial), spotter.prefers_nvdec(trial.video)

    def read(span: tuple[float, float]) -> int:
        return sum(1 for _ in _pictures(trial.video, view, *span, hwaccel))

    spans = pairwise(np.linspace(0, trial.seconds, spotter.lanes + 1).tolist())
    with ThreadPoolExecutor(spotter.lanes) as pool:
        return _per_second(lambda: sum(pool.map(read, spans)))


def models_alone(trial: Trial) -> float:
    """From pictures already in memory, shown again as needed, to scores, on every device at once."""
    spotter = Spotter(**trial.settings)
    views = [member.view(probe(trial.video).aspect, trial.effort) for member in spotter.stations[0].members]
    rate = max(view.fps for view in views)
    preloaded_s = min(trial.seconds, PRELOADED_FRAMES / rate)
    pictures = {view: list(_pictures(trial.video, view, 0, preloaded_s)) for view in views}

    def score(station: Station, seconds: float) -> int:
        counts = []
        for member, view in zip(station.members, views, strict=True):
            shown = list(islice(cycle(pictures[view]), max(round(seconds * view.fps), 1)))
            consumer = member.begin(0, range(len(shown)), view, trial.effort)
            for picture in shown:
                consumer.feed(picture)
            counts.append(len(consumer.finish()[0]))
        return max(counts)

    with ThreadPoolExecutor(len(spotter.stations)) as pool:

        def run(seconds: float) -> int:
            return sum(pool.map(lambda station: score(station, seconds), spotter.stations))

        run(WARM_S if spotter.lanes == 1 else trial.seconds / spotter.lanes)  # a GPU's batches must fill
        return _per_second(lambda: run(trial.seconds))


def _pictures(video: Path, view: View, start: float, end: float, hwaccel: bool = False) -> Iterator[Any]:
    reader = VideoReader(video, fps=view.fps, start=start, end=end, hwaccel=hwaccel)
    return (convert(frame, view) for frame in reader.frames())


def _per_second(work: Callable[[], int]) -> float:
    began = time.perf_counter()
    return work() / (time.perf_counter() - began)


def peak_memory_mb() -> float | None:
    """This process's largest resident size, where the system says."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # getrusage would count the parent's peak too
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**10
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
