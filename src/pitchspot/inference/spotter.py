"""Spotter: models loaded on every device, ready for one video after another."""

import hashlib
import logging
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.families.stack.inference.runtime import Runtime, open_runtimes, usable_cores
from pitchspot.families.stack.inference.stack_member import StackMember
from pitchspot.families.stack.inference.track import NotFiniteError
from pitchspot.inference import DEFAULT_MIN_SCORE
from pitchspot.inference.decoding import Progress, nvdec_is_faster, score_members
from pitchspot.inference.effort import CHEAP, EFFORTS, EXACT, LADDER, Effort
from pitchspot.inference.lineup import Lineup
from pitchspot.inference.members import Member
from pitchspot.inference.peaks import find_events
from pitchspot.models.checkpoint import WeightsArgument
from pitchspot.scores import LOST, Scores, join
from pitchspot.times import parse_time
from pitchspot.video import find_videos, probe

log = logging.getLogger(__name__)

DECODING_COST = 0.04  # beside the exact pass on a CPU
SHORTEST_SEGMENT_S = 10.0


@dataclass(eq=False)
class Station:
    """The members on one device."""

    runtime: Runtime
    members: list[Member]
    busy: int = 0


class Spotter:
    """Keeps models loaded between videos. Its methods may be called from several threads.

    `weights` are files, run folders or one ensemble file; by default the shipped pair. `device` is `auto`,
    `cpu`, `cuda` (every GPU) or a list like `cuda:0,cuda:1`. A CPU uses the cheap pass unless `exact`.
    """

    def __init__(
        self,
        weights: WeightsArgument = None,
        device: str = "auto",
        exact: bool = False,
        *,
        runtime: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
    ) -> None:
        self._lineup = lineup = Lineup(weights)
        self.origin, self.files, self.classes = lineup.origin, lineup.files, lineup.classes
        runtimes = open_runtimes(str(device), runtime, precision, threads, lineup.suits_int8)
        self.stations = [Station(one, lineup.load(one)) for one in runtimes]
        self._lock = threading.Lock()
        self._nvdec: dict[tuple[str, int, int], bool] = {}

        self._stacks = [one for one in self.stations[0].members if isinstance(one, StackMember)]
        can_scout = any(member.can_scout for member in self._stacks)
        ladder = [EFFORTS[name] for name in LADDER] if self._stacks else [EXACT]
        self.efforts = tuple(effort for effort in ladder if can_scout or not effort.scout)
        on_cpu = runtimes[0].device.startswith("cpu")
        self.effort = CHEAP if on_cpu and can_scout and not exact else EXACT
        # One decoder cannot keep a GPU busy, so each GPU takes several videos or segments at once.
        each = 1 if on_cpu else min(max(usable_cores() // (2 * len(runtimes)), 2), 4)
        self.lanes = each * len(runtimes)

        members = [(member.weight, member.digests) for member in self.origin.members]
        recipe = members, sorted(self.origin.radii.items()), runtimes[0].name, runtimes[0].precision
        self.fingerprint = hashlib.sha256(repr(recipe).encode()).hexdigest()

    def __str__(self) -> str:
        runtime = self.stations[0].runtime
        devices = ", ".join(station.runtime.device for station in self.stations)
        return f"{runtime.name} {runtime.precision} on {devices}"

    def spot(
        self,
        video: str | Path,
        min_score: float = DEFAULT_MIN_SCORE,
        start: float | str = 0.0,
        end: float | str | None = None,
    ) -> pd.DataFrame:
        """The events of a video or a folder of videos: video_id, time, event, score, x and y."""
        start, end = parse_span(start, end)
        found = []
        for video_id, path in find_videos(video).items():
            scores = self.scores_on_all_lanes(path, start, end, video_id=video_id)
            if lost := ", ".join(f"{a:.2f}-{b:.2f} s" for a, b in scores.spans(LOST)):
                warnings.warn(f"{path}: damaged; nothing was read at {lost}", stacklevel=2)
            found.append(self.events(scores, min_score))
        return Events.concat(found).table

    def scores(
        self,
        video: str | Path,
        start: float | None = 0.0,
        end: float | None = None,
        effort: Effort | None = None,
        progress: Progress | None = None,
        video_id: str | None = None,
    ) -> Scores:
        """Scores for `start <= time < end`, on the least busy device. Segments join to a whole run's.

        `progress` is told each time that is reached, and may raise to stop the work.
        """
        path = Path(video)
        job = path, video_id or path.stem, start or 0.0, end, effort or self.effort, progress
        with self._station() as station:
            hwaccel = self.prefers_nvdec(path)
            half = station.runtime.precision == "float16" and station.runtime.name == "torch"
            try:
                parts = score_members(station.members, *job, hwaccel)
            except NotFiniteError:
                if not half:
                    raise
                log.warning(f"{path}: float16 overflowed on {station.runtime.device}; going on in float32")
                station.runtime.precision = "float32"
                parts = score_members(station.members, *job, hwaccel)
        return self._lineup.blend(parts)

    def scores_on_all_lanes(
        self, video: str | Path, start: float = 0.0, end: float | None = None, **options: Any
    ) -> Scores:
        """As `scores`, but a long video is cut into a segment for each lane."""
        length = min(probe(video).duration, end or float("inf")) - start
        count = min(self.lanes, int(length / SHORTEST_SEGMENT_S))
        if count < 2:
            return self.scores(video, start, end, **options)
        edges = [start + length * part / count for part in range(count)]
        with ThreadPoolExecutor(count) as pool:
            parts = [pool.submit(self.scores, video, *span, **options) for span in pairwise([*edges, end])]
            return join([part.result() for part in parts])

    def events(self, scores: Scores, min_score: float = DEFAULT_MIN_SCORE) -> Events:
        return find_events(scores, min_score, self.origin.radii)

    def cost(self, effort: Effort) -> float:
        """A rough guess at an effort's time, as a share of the exact pass's."""
        count = len(self.stations[0].members)
        work = sum(member.cost(effort) for member in self._stacks) + count - len(self._stacks)
        return (work / count + DECODING_COST) / (1 + DECODING_COST)

    @contextmanager
    def _station(self) -> Iterator[Station]:
        with self._lock:
            station = min(self.stations, key=lambda one: one.busy)
            station.busy += 1
        try:
            yield station
        finally:
            with self._lock:
                station.busy -= 1

    def prefers_nvdec(self, path: Path) -> bool:
        """On a GPU, the first video of each codec and size is timed both ways."""
        if not self.stations[0].runtime.device.startswith("cuda"):
            return False
        info = probe(path)
        kind = info.codec, info.width, info.height
        with self._lock:
            if kind not in self._nvdec:
                self._nvdec[kind] = nvdec_is_faster(path)
            return self._nvdec[kind]


def parse_span(start: float | str | None, end: float | str | None) -> tuple[float, float | None]:
    """Seconds from the two ends of a stretch of video, given as numbers or like `12:34.5`."""
    first, last = parse_time(str(start or 0)), None if end is None else parse_time(str(end))
    if last is not None and last <= first:
        raise UsageError(f"the end, {end}, must come after the start, {start or 0}")
    return first, last


def spot(
    video: str | Path,
    weights: WeightsArgument = None,
    *,
    min_score: float = DEFAULT_MIN_SCORE,
    start: float | str = 0.0,
    end: float | str | None = None,
    device: str = "auto",
    exact: bool = False,
) -> pd.DataFrame:
    """The events of a video or a folder of videos. For several calls, a `Spotter` loads the models once."""
    return Spotter(weights, device, exact).spot(video, min_score, start, end)
