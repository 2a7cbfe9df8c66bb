"""What the benchmark times. Each stage runs in a process of its own, so that its memory is its own."""

import multiprocessing
import re
import sys
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pitchspot.api.spotter import Spotter
from pitchspot.batch.schedule import SHORTEST_S
from pitchspot.inference.decoding import Decoding
from pitchspot.inference.hardware import Device
from pitchspot.inference.presets import DEFAULT_SIZE, Effort
from pitchspot.inference.sources import ENDLESS, PREFETCH, Moment
from pitchspot.spans import Span
from pitchspot.video import Frame, Recording, Video, VideoReader, fit_size, prefetch, probe

WARM_S = 1.0  # of video, scored before the clock starts, so that compiling is left out
PRELOADED_FRAMES = 48


class Trial(NamedTuple):
    """The first `seconds` of a video, and how to make and use a Spotter."""

    video: Recording
    seconds: float
    settings: dict[str, Any]
    effort: str


class Timing(NamedTuple):
    fps: float
    peak_memory_mb: float | None


def full_size(spotter: Spotter, video: Video) -> tuple[int, int]:
    """The size at which the first model sees the video at the effort `exact`."""
    config = spotter.members[spotter.devices[0]][0].scorer.checkpoints[0].config
    return fit_size((config.width, config.height), probe(video).aspect)


def isolated(stage: Callable[..., float], *args: Any) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, stage, *args).result()


def _measured(stage: Callable[..., float], *args: Any) -> Timing:
    return Timing(stage(*args), peak_memory_mb())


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
    """From the file to every frame at the models' size, decoded and resized where scoring would do it."""
    spotter = Spotter(**trial.settings)
    size = full_size(spotter, trial.video) if trial.effort == Effort.exact else DEFAULT_SIZE

    def read(device: Device, span: Span) -> int:
        options = spotter.decoding_options(trial.video, device, trial.effort)
        reader = VideoReader(trial.video, size, spotter.rate, False, span.start, span.end, **options)
        if not device.is_nvidia:
            return sum(1 for _ in reader)
        from pitchspot.inference.gpu_pictures import grey_on_gpu
        from pitchspot.inference.torch_device import upload

        for frame in prefetch(reader.frames(), PREFETCH):
            if grey_on_gpu(frame, size) is None:
                upload(frame.grey(size), device)
        return len(reader)

    return _on_lanes(spotter, read, trial.seconds)


def models_alone(trial: Trial) -> float:
    """From pictures already in memory, shown again as needed, to scores."""
    spotter, source = Spotter(**trial.settings), _Preloaded(trial.video)

    def score(device: Device, span: Span) -> int:
        members = spotter.members[device]
        return sum(
            map(len, Decoding(source, members, spotter.classes, spotter.rate, span, trial.effort).run())
        )

    return _on_lanes(spotter, score, trial.seconds)


def lanes_of(spotter: Spotter, seconds: float) -> list[tuple[Device, Span]]:
    """The segments that the whole pipeline would run at once, each with its device."""
    count = min(spotter.workers, max(round(seconds / SHORTEST_S), 1))
    edges = pairwise(np.linspace(0, seconds, count + 1).tolist())
    return [(device, Span(*span)) for device, span in zip(cycle(spotter.devices), edges)]


def _on_lanes(spotter: Spotter, work: Callable[[Device, Span], int], seconds: float) -> float:
    lanes = lanes_of(spotter, seconds)
    warm = [(device, Span(span.start, min(span.start + 2 * WARM_S, span.end))) for device, span in lanes]
    with ThreadPoolExecutor(len(lanes)) as pool:
        list(pool.map(lambda lane: work(*lane), warm))
        return _per_second(lambda: sum(pool.map(lambda lane: work(*lane), lanes)))


class _Converted:
    """A frame that does each conversion once."""

    lost, late, strength = False, 0.0, 1.0

    def __init__(self, frame: Frame) -> None:
        self.grey, self.rgb, self.thumbnail = cache(frame.grey), cache(frame.rgb), cache(frame.thumbnail)
        self.source, self.stack = self, [self] * 3


class _Preloaded:
    """A `Source` that shows a video's first frames over and over."""

    def __init__(self, video: Recording) -> None:
        reader = VideoReader(video)
        self.aspect, self.crop = reader.info.aspect, reader.crop
        self._frames = [_Converted(frame) for frame in reader.frames(reader.indices[:PRELOADED_FRAMES])]
        for index, frame in enumerate(self._frames):
            frame.stack = [self._frames[(index + step) % len(self._frames)] for step in (-1, 0, 1)]

    def length(self, fps: float) -> int:
        return ENDLESS

    def frames_at(self, moments: Iterable[Moment], stacks: bool) -> Generator[_Converted, None, None]:
        return (self._frames[round(25 * time) % len(self._frames)] for time, _ in moments)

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
