"""Ending on time: the budget, and the planner that chooses the effort to fit it."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pitchspot.errors import PitchspotError
from pitchspot.threads import in_background

Result = TypeVar("Result")

TICK_S = 0.1  # how often a wait looks at the clock
CLOSING_SHARE = 0.01  # of the budget is kept back for the last write
EXIT_S = 1.5  # and this much for a process to end

RISE_SHARE, STAY_SHARE = 0.85, 0.95  # of the time left, that an effort may need to be taken up, and kept
RESERVE_SHARE = 0.03  # of the budget: near the end, those shares alone leave no room for one slow stretch
SLOWDOWN = 2.2  # the quickest effort must stay able to finish if the machine halves in speed
HOPELESS = 1.5  # times the time left: no luck will let the quickest effort finish
SWITCH_S = 1.0  # of video: about what it costs to seek, and to read the frames round a new segment
COMPILE_S = 1.0  # of the clock, for an effort's first use
TRIAL_SHARE = 0.1  # of the spare time, at most, goes on trying an effort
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


class Planner:
    """Chooses the best effort at which all the video that is left would end in time.

    Whatever time that leaves over builds up until the next effort fits, so the budget gets used, and the
    dearer work comes last, when there is least to go wrong. `costs` are rough, relative and best first.

    If nothing can cover the video, a run that happens only `once` covers what it can. Any other will be
    run again, so it keeps to its best effort, and none of its work needs doing twice.
    """

    def __init__(
        self, costs: Mapping[str, float], first: str, budget: Budget, workers: int = 1, once: bool = True
    ) -> None:
        self.ladder, self.effort = list(costs), first
        self._budget, self._workers, self._once = budget, workers, once
        self._paces = dict(costs)  # a worker's seconds for a second of video, once any is measured
        self._timed_s = dict.fromkeys(costs, 0.0)
        self._remembered_s = dict.fromkeys(costs, 0.0)  # the video that each pace rests on

    @property
    def is_measured(self) -> bool:
        return sum(self._timed_s.values()) >= MEASURED_S

    def needs(self, effort: str, video_s: float) -> float:
        return self._paces[effort] * video_s / self._workers

    def record(self, effort: str, video_s: float, took_s: float) -> None:
        """Take in a timing. Older ones fade over a twentieth of the time left."""
        memory_s = self._workers * min(max(self._budget.left() / 20, 2), 60)
        old_s = self._remembered_s[effort] * math.exp(-took_s / memory_s)
        self._remembered_s[effort] = old_s + video_s
        change = (old_s + max(took_s, 1e-6) / self._paces[effort]) / (old_s + video_s)
        learning = self._timed_s[effort] < LEARNING_S
        self._timed_s[effort] += video_s
        timed = [rung for rung, one in enumerate(self.ladder) if self._timed_s[one]]
        for rung, other in enumerate(self.ladder):  # an effort that has not been timed follows the nearest
            if not learning or self.ladder[min(timed, key=lambda one: abs(one - rung))] == effort:
                self._paces[other] *= change

    def choose(self, video_s: float) -> str:
        """The effort for now, with `video_s` still to score."""
        if not self.is_measured:
            return self.effort
        quickest, left_s = self.ladder[-1], self._budget.left()
        least_s = self.needs(quickest, video_s)
        safe_s = SLOWDOWN * (least_s + self.needs(quickest, SWITCH_S * self._workers) + COMPILE_S)
        if not self._once and least_s > HOPELESS * left_s:
            self.effort = self.ladder[0]
        elif safe_s > (RISE_SHARE if self.effort == quickest else 1) * left_s:
            self.effort = quickest
        else:
            self.effort = self._to_try(video_s) or self.best_that_fits(video_s)
        return self.effort

    def best_that_fits(self, video_s: float) -> str:
        """The quickest, if none does."""
        left_s = self._budget.left() - (
            RESERVE_SHARE * self._budget.seconds if self._budget.is_limited else 0
        )
        now = self.ladder.index(self.effort)
        for rung, effort in enumerate(self.ladder):
            rising = rung < now
            need_s = self.needs(effort, video_s + rising * SWITCH_S * self._workers)
            if need_s <= (RISE_SHARE if rising else STAY_SHARE) * left_s:
                return effort
        return self.ladder[-1]

    def _to_try(self, video_s: float) -> str | None:
        """The effort above the one that fits, if its cost is still a guess and finding out is cheap."""
        fits = self.best_that_fits(video_s)
        better = self.ladder[max(self.ladder.index(fits) - 1, 0)]
        trial_s = self.needs(better, (SWITCH_S + MEASURED_S) * self._workers) + COMPILE_S
        cheap = trial_s <= TRIAL_SHARE * (self._budget.left() - self.needs(fits, video_s))
        return better if cheap and self._timed_s[better] < MEASURED_S else None
