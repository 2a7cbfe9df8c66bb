"""What the benchmark times. Each stage runs in a process of its own, so that its memory is its own."""

import multiprocessing
import re
import sys
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pitchspot.inference.decoding import DecodingPass
from pitchspot.inference.hardware import Device
from pitchspot.inference.presets import DEFAULT_SIZE, Effort
from pitchspot.inference.sources import ENDLESS
from pitchspot.inference.spotter import Spotter, decoding_options
from pitchspot.spans import Span
from pitchspot.video import Frame, VideoReader, fit_size, probe

WARM_S = 1.0  # of video, scored before the clock starts, so that compiling is left out
PRELOADED_FRAMES = 48


class Trial(NamedTuple):
    """The first `seconds` of a video, and how to make and use a Spotter."""

    video: Path
    seconds: float
    settings: dict[str, Any]
    effort: str


class Timing(NamedTuple):
    fps: float
    peak_memory_mb: float | None


def full_size(spotter: Spotter, video: Path) -> tuple[int, int]:
    """The size at which the first model sees the video in an exact pass."""
    config = spotter.members[spotter.devices[0]][0].scorer.checkpoints[0].config
    return fit_size((config.width, config.height), probe(video).aspect)


def isolated(stage: Callable[..., float], *args: Any) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, stage, *args).result()


def _measured(stage: Callable[..., float], *args: Any) -> Timing:
    return Timing(stage(*args), peak_memory_mb())


def plain_pipeline(video: Path, size: tuple[int, int], device: str, frames: int) -> float:
    from pitchspot.bench.baselines import plain_fps  # only these stages' processes should pay for PyTorch

    return plain_fps(video, size, device, frames)


def rival_pipeline(video: Path, device: str, frames: int) -> float:
    from pitchspot.bench.baselines import rival_fps

    return rival_fps(video, device, frames)


def whole_pipeline(trial: Trial) -> float:
    """From the file to events."""
    spotter = Spotter(**trial.settings)

    def run(seconds: float) -> int:
        scores = spotter.scores(trial.video, 0, seconds, effort=trial.effort)
        spotter.events(scores)
        return len(scores)

    run(WARM_S if spotter.workers == 1 else trial.seconds)  # several workers warm up only on a long stretch
    return _per_second(lambda: run(trial.seconds))


def decoding_alone(trial: Trial) -> float:
    """From the file to every frame at the models' size, on as many workers as the whole pipeline has."""
    spotter = Spotter(**trial.settings)
    size = full_size(spotter, trial.video) if trial.effort == Effort.exact else DEFAULT_SIZE
    options = decoding_options(trial.video, spotter.devices[0], trial.effort)

    def read(span: tuple[float, float]) -> int:
        return sum(1 for _ in VideoReader(trial.video, size, spotter.rate, False, *span, **options))

    spans = pairwise(np.linspace(0, trial.seconds, spotter.workers + 1).tolist())
    with ThreadPoolExecutor(spotter.workers) as pool:
        return _per_second(lambda: sum(pool.map(read, spans)))


def models_alone(trial: Trial) -> float:
    """From pictures already in memory, shown again as needed, to scores, on every device at once."""
    spotter, source = Spotter(**trial.settings), _Preloaded(trial.video)

    def score(device: Device, seconds: float) -> int:
        members, span = spotter.members[device], Span(0, seconds)
        return sum(
            map(len, DecodingPass(source, members, spotter.classes, spotter.rate, span, trial.effort).run())
        )

    with ThreadPoolExecutor(len(spotter.devices)) as pool:

        def run(seconds: float) -> int:
            return sum(pool.map(lambda device: score(device, seconds), spotter.devices))

        run(
            max(2 * WARM_S, trial.seconds / spotter.workers * (spotter.workers > 1))
        )  # a GPU's batches must fill
        return _per_second(lambda: run(trial.seconds))


class _Converted:
    """A frame that does each conversion once."""

    lost = False

    def __init__(self, frame: Frame) -> None:
        self.grey, self.rgb, self.thumbnail = cache(frame.grey), cache(frame.rgb), cache(frame.thumbnail)
        self.source, self.stack = self, [self] * 3


class _Preloaded:
    """A `Source` that shows a video's first frames over and over."""

    def __init__(self, video: Path) -> None:
        reader = VideoReader(video)
        self.aspect = reader.info.aspect
        self._frames = [_Converted(frame) for frame in reader.frames(reader.indices[:PRELOADED_FRAMES])]
        for index, frame in enumerate(self._frames):
            frame.stack = [self._frames[(index + step) % len(self._frames)] for step in (-1, 0, 1)]

    def length(self, fps: float) -> int:
        return ENDLESS

    def frames_at(self, times: Iterable[float], stacks: bool) -> Generator[_Converted, None, None]:
        return (self._frames[round(25 * time) % len(self._frames)] for time in times)

    def lost(self) -> list[tuple[float, float]]:
        return []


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
