"""The planner against a simulated machine and a fake clock."""

import heapq
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitchspot.inference.budget import Budget, Planner
from pitchspot.inference.effort import Effort

BEST, MIDDLE, LOWEST = Effort("best"), Effort("middle"), Effort("lowest")
GUESSES = {BEST: 1.0, MIDDLE: 0.1, LOWEST: 0.05}
PACES = {BEST: 3.0, MIDDLE: 0.5, LOWEST: 0.09}  # the truth, which the guesses miss by up to 70%
MATCHES = [3000.0] * 8
CLIPS = [30.0] * 32


@dataclass
class Machine:
    """Runs a planner to the end. Each effort takes `compile_s` longer the first time."""

    lengths: list
    share: float  # of the time that the best rung needs
    lanes: int = 1
    halves_at: float = np.inf  # a share of the budget
    noise: float = 0.0
    start_up_s: float = 4.0
    compile_s: float = 2.0
    now: float = 0.0
    segments: list = field(default_factory=list)  # (effort, length), in the order of the video

    def __post_init__(self):
        self.budget_s = self.share * (self.start_up_s + PACES[BEST] * sum(self.lengths) / self.lanes)
        self.now = self.start_up_s
        self._compiled, self._random = set(), np.random.default_rng(0)
        planner = Planner(GUESSES, self.lengths, Budget(self.budget_s, 0.0, lambda: self.now), self.lanes)
        for slot in planner.trials(self.lengths[0]):
            self.now = self._end(slot)
            planner.finish(slot, self.now)
        self.estimate_s = planner.needs(BEST)
        waiting, running = self.lengths[::-1], []
        while waiting or running:
            while waiting and len(running) < self.lanes:
                slot = planner.take(waiting[-1])
                if (rest := waiting.pop() - slot.length_s) > 0:
                    waiting.append(rest)
                self.segments.append((slot.effort, slot.length_s))
                heapq.heappush(running, (self._end(slot), len(self.segments), slot))
            self.now, _, slot = heapq.heappop(running)
            planner.finish(slot, self.now)
        self.in_time = planner.budget.left() > 0

    def _end(self, slot):
        work = PACES[slot.effort] * (slot.length_s + 0.7) * np.exp(self.noise * self._random.normal())
        work += 0 if slot.effort in self._compiled else self.compile_s
        self._compiled.add(slot.effort)
        at_full_speed = np.clip(self.halves_at * self.budget_s - self.now, 0, work)
        return self.now + at_full_speed + 2 * (work - at_full_speed)

    def paces_by_second(self):
        return np.concatenate([np.full(round(length), PACES[effort]) for effort, length in self.segments])


@pytest.mark.parametrize("share", [1 / 2, 1 / 4, 1 / 10])
@pytest.mark.parametrize("halves_at", [np.inf, 0.1, 0.5, 0.9])
@pytest.mark.parametrize("lengths", [MATCHES, CLIPS, [120.0]], ids=["matches", "clips", "two-minutes"])
def test_every_video_is_covered_in_time(lengths, share, halves_at):
    run = Machine(lengths, share, halves_at=halves_at)
    assert run.in_time
    assert sum(length for _, length in run.segments) == pytest.approx(sum(lengths))


@given(
    lengths=st.lists(st.floats(20, 3600), min_size=8, max_size=30),
    share=st.floats(0.12, 2),
    lanes=st.integers(1, 4),
    halves_at=st.floats(0, 1.2),
)
def test_any_run_that_the_lowest_rung_can_cover_ends_in_time(lengths, share, lanes, halves_at):
    run = Machine([*lengths, 1000.0], share, lanes, halves_at, noise=0.15)
    assert run.in_time
    assert sum(length for _, length in run.segments) == pytest.approx(sum(lengths) + 1000)


@pytest.mark.parametrize("share", [1 / 2, 1 / 4, 1 / 10])
@pytest.mark.parametrize("lanes", [1, 4])
def test_the_time_is_used_and_spread_evenly(share, lanes):
    run = Machine(MATCHES, share, lanes)
    quarters = [part.mean() for part in np.array_split(run.paces_by_second(), 4)]
    assert run.now > 0.85 * run.budget_s
    assert max(quarters) < 1.5 * min(quarters)


def test_only_neighbouring_rungs_are_mixed():
    paces = Machine(MATCHES, 1 / 2).paces_by_second()
    assert set(paces) == {PACES[BEST], PACES[MIDDLE]}


@pytest.mark.parametrize("lengths", [MATCHES, CLIPS])
def test_with_time_to_spare_everything_gets_the_best_rung(lengths):
    run = Machine(lengths, 1.5)
    assert {effort for effort, _ in run.segments} == {BEST}
    assert run.estimate_s == pytest.approx(PACES[BEST] * sum(lengths), rel=0.1)


def test_a_slow_first_call_is_not_taken_for_the_machines_speed():
    run = Machine(MATCHES, 1.5, compile_s=120)
    assert {effort for effort, _ in run.segments} == {BEST}


def test_effort_falls_when_the_machine_slows():
    paces = Machine(MATCHES, 1 / 2, halves_at=0.5).paces_by_second()
    first, *_, last = np.array_split(paces, 4)
    assert last.mean() < 0.7 * first.mean()


def test_no_time_goes_on_cuts_when_the_lowest_rung_barely_fits():
    run = Machine([120.0], 1 / 16)
    assert run.in_time
    assert len(run.segments) <= 4


def test_start_up_counts_against_the_budget():
    assert Budget(100, started=10, clock=lambda: 40).left() == pytest.approx(100 - 30 - 2)


def test_a_slow_start_keeps_more_back_for_the_exit():
    assert Budget(100, started=10, clock=lambda: 40).started_up().left() == pytest.approx(100 - 30 - 1 - 30)
