"""The planner against a simulated machine and a fake clock."""

import threading
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pitchspot.batch.budget import Budget, OutOfTime, Planner

GUESSES = {"best": 1.0, "middle": 0.1, "lowest": 0.05}
PACES = {"best": 3.0, "middle": 0.5, "lowest": 0.09}  # the truth, which the guesses miss by up to 70%
SWITCH_S, COMPILE_S = 0.7, 1.0  # of video at each change of effort, and of the clock at an effort's first use


@dataclass
class Machine:
    """Scores `video_s` a second or so at a time, as a planner says, and goes on even if that is late."""

    video_s: float
    share: float  # of the time that the best effort needs
    workers: int = 1
    halves_at: float = np.inf  # a share of the budget
    noise: float = 0.0
    now: float = 0.0
    efforts: list = field(default_factory=list)

    def __post_init__(self):
        self.budget_s = self.share * PACES["best"] * self.video_s / self.workers
        budget, rest_s = Budget(self.budget_s, 0.0, 0.0, lambda: self.now), self.video_s
        planner, random = Planner(GUESSES, "middle", budget, self.workers), np.random.default_rng(0)
        while rest_s > 0:
            effort, length_s, allowed_s = planner.plan(rest_s)
            due, end_s = self.now + allowed_s, max(rest_s - min(length_s, 600) * self.workers, 0)
            self.now += PACES[effort] * SWITCH_S + COMPILE_S * (effort not in self.efforts)
            while rest_s > end_s:
                step_s = min(max(self.video_s / 400, 1), rest_s - end_s)
                pace = PACES[effort] * np.exp(self.noise * random.normal())
                pace *= 1 + (self.now > self.halves_at * self.budget_s)
                self.now, rest_s = self.now + pace * step_s / self.workers, round(rest_s - step_s, 9)
                planner.record(effort, step_s, pace * step_s)
                self.efforts.append(effort)
                if self.now > due or rest_s - end_s < 1e-6:
                    break
        self.in_time = budget.left() > 0


@pytest.mark.parametrize("share", [1 / 2, 1 / 4, 1 / 10])
@pytest.mark.parametrize("halves_at", [np.inf, 0.1, 0.5, 0.9])
@pytest.mark.parametrize("video_s", [24000, 960, 120])
def test_everything_is_covered_in_time(video_s, share, halves_at):
    assert Machine(video_s, share, halves_at=halves_at).in_time


@example(18750.98, 0.12, 4, 0.53)
@given(st.floats(1000, 50000), st.floats(0.1, 2), st.integers(1, 4), st.floats(0, 1.2))
def test_any_run_that_the_lowest_effort_can_cover_ends_in_time(video_s, share, workers, halves_at):
    assert Machine(video_s, share, workers, halves_at, noise=0.15).in_time


@pytest.mark.parametrize("share", [1 / 2, 1 / 4, 1 / 10])
@pytest.mark.parametrize(("video_s", "workers"), [(24000, 1), (24000, 4), (120, 1)])
def test_the_time_is_used(video_s, workers, share):
    run = Machine(video_s, share, workers, noise=0.1)
    assert run.now > 0.75 * run.budget_s


def test_with_time_to_spare_the_best_effort_is_taken_up_at_once_and_kept():
    assert set(Machine(24000, 1.5).efforts[10:]) == {"best"}
    assert set(Machine(24000, 5).efforts) == {"best"}


def test_effort_falls_when_the_machine_slows():
    steady, slowed = (Machine(24000, 1.2, halves_at=at).efforts.count("best") for at in (np.inf, 0.3))
    assert slowed < 0.8 * steady


def test_start_up_and_the_exit_count_against_the_budget():
    assert Budget(100, started=10, exit_s=2, clock=lambda: 40).left() == pytest.approx(100 - 30 - 2 - 1)


def test_a_call_is_given_up_when_time_is_up():
    now, released = [0.0], threading.Event()
    budget = Budget(100, 0.0, clock=lambda: now[0])
    assert budget.call(divmod, 7, 2) == (3, 1)
    with pytest.raises(ZeroDivisionError):
        budget.call(divmod, 7, 0)
    with pytest.raises(OutOfTime):
        budget.call(lambda: now.insert(0, 100) or released.wait())
    released.set()
