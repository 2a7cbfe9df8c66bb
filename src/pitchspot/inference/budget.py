"""Ending on time: the budget, and the planner that chooses each segment's length and effort."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pitchspot.inference.effort import Effort

# Up to this import the process has done little but compute, so its CPU time is its age.
PROCESS_STARTED = time.monotonic() - time.process_time()

CLOSING_SHARE = 0.01  # of the budget is kept back for the last write
PLANNED_SHARE = 0.9  # of the time left
SEGMENT_SHARE = 0.2  # of the time left, at most, goes on one segment
TRIAL_SHARE = 0.05  # and on one trial
SLOWDOWN = 2.25  # the machine may halve in speed at any moment, and timings are noisy
UNTRIED = 1.5  # a rung's first segment may cost this many times the guess
CONTEXT_S = 1.0  # opening a segment and reading the frames around it cost about this much video
SHORTEST_S = 4.0
LONGEST_S = 240.0
WARM = 2  # calls after which a rung's speed is known: the first one also compiles


@dataclass(frozen=True)
class Budget:
    """The time that a whole process may take, start-up included."""

    seconds: float
    started: float = PROCESS_STARTED
    clock: Callable[[], float] = time.monotonic
    exit_s: float = 1.0  # kept back for the process to end

    def started_up(self) -> "Budget":
        """Call when the libraries are loaded: a machine that was slow to load them is slow to exit."""
        return replace(self, exit_s=max(self.exit_s, self.clock() - self.started))

    def left(self) -> float:
        """Seconds until work must stop."""
        return self.seconds * (1 - CLOSING_SHARE) - self.exit_s - (self.clock() - self.started)


@dataclass(frozen=True, eq=False)
class Slot:
    """Leave to score `length_s` of video at an effort."""

    effort: Effort
    length_s: float
    began: float
    overdue: float = math.inf  # if it still runs at this time, it must be redone at the lowest rung


class Speeds:
    """What each effort costs on this machine, from the segments timed so far."""

    def __init__(self, costs: Mapping[Effort, float]) -> None:
        self._costs = costs
        self._paces: dict[Effort, float] = {}
        self._first_call_s = 0.0
        self.calls = dict.fromkeys(costs, 0)

    def pace(self, effort: Effort) -> float:
        """Seconds of one lane for a second of video. An untried effort is scaled from the nearest tried."""
        if not self._paces:
            return math.inf
        ratios = {tried: self._costs[effort] / self._costs[tried] for tried in self._paces}
        nearest = effort if effort in ratios else min(ratios, key=lambda tried: abs(math.log(ratios[tried])))
        return self._paces[nearest] * ratios[nearest]

    def seconds(self, effort: Effort, length_s: float) -> float:
        seconds = self.pace(effort) * (length_s + CONTEXT_S)
        return seconds if self.calls[effort] else UNTRIED * seconds + self._first_call_s

    def record(self, effort: Effort, length_s: float, took_s: float) -> None:
        pace = max(took_s, 1e-6) / (length_s + CONTEXT_S)
        self._first_call_s = self._first_call_s or took_s
        if self.calls[effort] < WARM:
            self._paces[effort] = pace
        else:
            # A surprise is partly noise, partly this effort's own, and partly the machine's.
            surprise = pace / self._paces[effort]
            for tried in self._paces:
                self._paces[tried] *= surprise ** (0.6 if tried == effort else 0.4)
        self.calls[effort] += 1


class Planner:
    """Spreads the time left evenly over the video left, and plans again for every segment.

    `costs` is the ladder, best first, with each rung's rough relative cost. `lengths_s` are the videos'
    lengths, and `lanes` is how many segments run at once.
    """

    def __init__(
        self, costs: Mapping[Effort, float], lengths_s: Sequence[float], budget: Budget, lanes: int = 1
    ) -> None:
        self.ladder = list(costs)
        self.budget = budget
        self._lanes = lanes
        self._speeds = Speeds(costs)
        self._video_s = sum(lengths_s) + CONTEXT_S * len(lengths_s)  # not yet handed out
        self._running: set[Slot] = set()
        self._credit_s = 0.0  # video owed to the better of the two rungs being mixed

    def needs(self, effort: Effort) -> float:
        """Seconds that the rest of the video would take at one effort."""
        return self._speeds.pace(effort) * self._video_s / self._lanes

    def trials(self, most_s: float) -> Iterator[Slot]:
        """Short runs that only measure, from the lowest rung up to the first that does not fit."""
        length_s = min(max(self._video_s / 200, 0.5), 10.0, most_s)
        for effort in reversed(self.ladder):
            while self._speeds.calls[effort] < WARM:
                first = not any(self._speeds.calls.values())
                if not first and self._speeds.seconds(effort, length_s) > TRIAL_SHARE * self.budget.left():
                    return
                yield self._begin(effort, length_s)
            if self.needs(effort) > self.budget.left():
                return

    def take(self, rest_s: float) -> Slot:
        """The next segment of a video that has `rest_s` to go. Pass it to `finish` when it ends."""
        left_s, running_s = self.budget.left(), self._running_s()
        first = self._even_rung(rest_s, PLANNED_SHARE * (left_s - running_s / self._lanes))
        for effort in self.ladder[first:]:
            length_s = self._length(effort, rest_s)
            own_s = self._speeds.seconds(effort, length_s)
            others_s = running_s + self._speeds.pace(self.ladder[-1]) * (self._video_s - length_s)
            # Were the machine to slow down now, the lowest rung must still reach the end.
            if SLOWDOWN * max(own_s, (own_s + others_s) / self._lanes) <= left_s:
                break
        # The cheap pass costs more on busy pictures, by more than any margin covers.
        patience_s = max(SLOWDOWN * own_s, left_s - SLOWDOWN * self.needs(self.ladder[-1]))
        self._video_s -= length_s + (CONTEXT_S if length_s == rest_s else 0)
        return self._begin(effort, length_s, math.inf if effort == self.ladder[-1] else patience_s)

    def finish(self, slot: Slot, ended: float | None) -> None:
        """`ended` is the clock's time when the work ended, or None if it says nothing about speed."""
        self._running.remove(slot)
        if ended is not None:
            self._speeds.record(slot.effort, slot.length_s, ended - slot.began)

    def _begin(self, effort: Effort, length_s: float, patience_s: float = math.inf) -> Slot:
        now = self.budget.clock()
        slot = Slot(effort, length_s, now, now + patience_s)
        self._running.add(slot)
        return slot

    def _running_s(self) -> float:
        """The lane time that the running segments still need."""
        now = self.budget.clock()
        due = (slot.began + self._speeds.seconds(slot.effort, slot.length_s) for slot in self._running)
        return sum(max(end - now, 0) for end in due)

    def _even_rung(self, rest_s: float, time_s: float) -> int:
        """The best rung that fits, or the one above it for as large a share of the video as fits."""
        needs = [self.needs(effort) for effort in self.ladder]
        rung = next((rung for rung, need in enumerate(needs) if need <= time_s), None)
        if rung is None:
            return len(needs) - 1
        if rung == 0:
            return 0
        share = (time_s - needs[rung]) / (needs[rung - 1] - needs[rung])
        better_s, plain_s = (self._length(self.ladder[r], rest_s) for r in (rung - 1, rung))
        if self._credit_s + share * better_s >= better_s / 2:
            self._credit_s -= (1 - share) * better_s
            return rung - 1
        self._credit_s += share * plain_s
        return rung

    def _length(self, effort: Effort, rest_s: float) -> float:
        """Whole seconds, or all of `rest_s`. Segments shrink near the deadline, so surprises stay small."""
        left_s = self.budget.left()
        reach_s = left_s / self._speeds.pace(effort)
        length_s = min(SEGMENT_SHARE * reach_s, LONGEST_S)
        if effort == self.ladder[-1] and SLOWDOWN * self.needs(effort) > left_s:
            length_s = min(reach_s / SLOWDOWN, LONGEST_S)  # nothing is left to choose, and every cut costs
        elif self.needs(self.ladder[0]) > PLANNED_SHARE * left_s:
            length_s = min(length_s, SEGMENT_SHARE * self._video_s)  # enough segments to mix two rungs
        if self._speeds.calls[effort] < WARM or length_s < SHORTEST_S:
            length_s = min(SHORTEST_S, max(reach_s - CONTEXT_S, 1))
        return rest_s if rest_s <= 1.5 * length_s else float(math.floor(length_s))
