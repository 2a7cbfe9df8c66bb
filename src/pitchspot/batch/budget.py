"""Ending on time: the budget, and the planner that chooses the effort to fit it."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from pitchspot.errors import PitchspotError
from pitchspot.threads import in_background

Result = TypeVar("Result")

TICK_S = 0.1  # how often a wait looks at the clock
CLOSING_SHARE = 0.01  # of the budget is kept back for the last write
EXIT_S = 1.5  # and this much for a process to end

FIT_SHARE = 0.9  # of the time left, that an effort may need
SPARE_SHARE = 0.6  # of that: if an effort needs less, the segment gets the next better one
RESERVE_SHARE = 0.03  # of the budget: near the end, that share alone leaves no room for one slow stretch
SLOWDOWN = 2.2  # the quickest effort must stay able to finish if the machine halves in speed
HOPELESS = 1.5  # times the time left: no luck will let the quickest effort finish
SEGMENT_SHARE, LEAST_SEGMENT_S = 0.05, 2.0  # of the time left, and of the clock, that one choice lasts
LEAST_VIDEO_S = 4.0  # in a segment, since seeking and reading the frames round it cost about a second's
COMPILE_S = 1.0  # of the clock, for an effort's first use
SLOW_PACE = 10.0  # assumed until a speed is measured: a slow CPU's seconds for a second of video at cost 1
MEASURED_S = 1.0  # of video, before any speed is believed
LEARNING_S = 8.0  # of video, after which a change of speed is the machine's and not the effort's own


class OutOfTime(PitchspotError):
    """The budget ended before a piece of work did."""


@dataclass(frozen=True)
class Budget:
    """The time that a run may take, counted from `started`. By default there is no limit."""

    seconds: float = math.inf
    started: float = field(default_factory=time.monotonic)
    exit_s: float = EXIT_S
    clock: Callable[[], float] = time.monotonic

    @property
    def is_limited(self) -> bool:
        return self.seconds < math.inf

    def left(self) -> float:
        """Seconds until work must stop."""
        return self.seconds * (1 - CLOSING_SHARE) - self.exit_s - (self.clock() - self.started)

    def call(self, function: Callable[..., Result], /, *args: Any) -> Result:
        """The function's result, or `OutOfTime` if it has none when work must stop."""
        if not self.is_limited:
            return function(*args)
        if self.left() > 0:
            future = in_background(function, *args)
            while self.left() > 0:
                if wait([future], TICK_S).done:
                    return future.result()
        raise OutOfTime("out of time before any video was read; give a larger budget")


class Plan(NamedTuple):
    """For one segment."""

    effort: str
    video_s: float  # its length
    allowed_s: float = math.inf  # of the clock. After that it is broken off, and the rest is planned again.


class Planner:
    """Chooses, for each segment, the best effort at which all the video that is left would end in time.

    When that leaves much time over, the segment gets the next better one, so the budget gets used. `costs`
    are rough, relative and best first, and `extra` is the share by which other work adds to the scoring.

    If nothing can cover the video, a run that happens only `once` covers what it can. Any other will be
    run again, so it keeps to its best effort, and none of its work needs doing twice.
    """

    def __init__(
        self,
        costs: Mapping[str, float],
        usual: str,
        budget: Budget,
        workers: int = 1,
        once: bool = True,
        extra: float = 0.0,
    ) -> None:
        self._ladder, self._usual = list(costs), usual
        self._budget, self._workers, self._once, self._extra = budget, workers, once, extra
        self._paces = {effort: SLOW_PACE * cost for effort, cost in costs.items()}  # a worker's, as above
        self._timed_s = dict.fromkeys(costs, 0.0)
        self._remembered_s = dict.fromkeys(costs, 0.0)  # the video that each pace rests on

    def plan(self, rest_s: float) -> Plan:
        """The next segment, with so much video still to score."""
        effort = self._choose(rest_s * (1 + self._extra))
        video_s = self._length(effort)
        if effort == self._ladder[-1]:
            return Plan(effort, video_s)
        return Plan(effort, video_s, 2 * self._paces[effort] * video_s + COMPILE_S)

    def record(self, effort: str, video_s: float, took_s: float) -> None:
        """Take in a timing. Older ones fade over a twentieth of the time left."""
        memory_s = self._workers * min(max(self._budget.left() / 20, 2), 60)
        old_s = self._remembered_s[effort] * math.exp(-took_s / memory_s)
        self._remembered_s[effort] = old_s + video_s
        change = (old_s + max(took_s, 1e-6) / self._paces[effort]) / (old_s + video_s)
        learning = self._timed_s[effort] < LEARNING_S
        self._timed_s[effort] += video_s
        timed = [rung for rung, one in enumerate(self._ladder) if self._timed_s[one]]
        for rung, other in enumerate(self._ladder):  # an effort that has not been timed follows the nearest
            if not learning or self._ladder[min(timed, key=lambda one: abs(one - rung))] == effort:
                self._paces[other] *= change

    def _choose(self, rest_s: float) -> str:
        ladder, left_s = self._ladder, self._budget.left()
        needs = {effort: pace * rest_s / self._workers for effort, pace in self._paces.items()}
        room_s = FIT_SHARE * (left_s - RESERVE_SHARE * self._budget.seconds)
        fits = next((rung for rung, effort in enumerate(ladder) if needs[effort] <= room_s), len(ladder) - 1)
        if sum(self._timed_s.values()) < MEASURED_S:
            return ladder[min(fits, ladder.index(self._usual))]
        if not self._once and needs[ladder[-1]] > HOPELESS * left_s:
            return ladder[0]
        has_spare = needs[ladder[fits]] <= SPARE_SHARE * room_s
        for effort in ladder[max(fits - has_spare, 0) : -1]:
            segment_s = self._paces[effort] * min(self._length(effort), rest_s) + COMPILE_S
            if SLOWDOWN * (segment_s + needs[ladder[-1]]) <= left_s:
                return effort
        return ladder[-1]

    def _length(self, effort: str) -> float:
        clock_s = max(SEGMENT_SHARE * self._budget.left(), LEAST_SEGMENT_S)
        return max(clock_s / self._paces[effort], LEAST_VIDEO_S)
