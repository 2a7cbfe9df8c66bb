"""The state of play between two contacts, and how a ball on its way finds the next one."""

from typing import NamedTuple

import numpy as np

from pitchspot.simulation.match import GOAL_DEPTH, GOAL_HALF_WIDTH, GOAL_HEIGHT, HALF_LENGTH, HALF_WIDTH, RATE
from pitchspot.simulation.stage import (
    LIMITS,
    Stage,
    forwards,
    goal_of,
    keeper,
    length,
    outfield,
    team_of,
    turned,
    unit,
)

# Play is steered towards a class that has been missing this long, so that two minutes hold every class.
THROW_IN_EVERY_S = 35.0
CHALLENGE_EVERY_S = 20.0
HEAD_HEIGHT = 1.55


class Stoppage(NamedTuple):
    """How play starts again: a kind of contact, for a team, at a place."""

    kind: str
    team: int
    point: np.ndarray


class Story:
    """Each step starts with `holder` at the ball, and ends with the next holder there or with a stoppage."""

    def __init__(self, stage: Stage, team: int, headers: float) -> None:
        self.stage, self.rng, self.headers = stage, stage.rng, headers
        self.holder = stage.nearest(outfield(team), stage.spot)
        self.arriving = False  # the ball has come from somebody else
        self.loose = False  # and nobody meant it for the holder
        self.rival: int | None = None  # an opponent who reaches the ball at the same moment
        self.escort: int | None = None  # an opponent who runs shoulder to shoulder with the holder
        self.stoppage: Stoppage | None = None
        self.touches, self.challenge_every = 0, CHALLENGE_EVERY_S
        self.throw_due = self.rng.uniform(0.1, 1) * THROW_IN_EVERY_S
        self.challenge_due = self.rng.uniform(0.1, 1) * CHALLENGE_EVERY_S
        heading = turned(forwards(team), self.rng.normal(0, 1))
        stage.people[0, self.holder, :2] = stage.spot - 0.5 * heading
        stage.people[0, self.holder, 2:4] = self.rng.uniform(1, 6) * heading

    @property
    def team(self) -> int:
        return team_of(self.holder)

    @property
    def to_goal(self) -> np.ndarray:
        """From the ball to the goal that the holder attacks."""
        return goal_of(1 - self.team) - self.stage.spot

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def heading(self) -> np.ndarray:
        stage = self.stage
        return unit(stage.spot - stage.place(self.holder) + 0.15 * stage.velocity(self.holder))

    def close_down(self, point: np.ndarray, ticks: int, odds: float) -> None:
        """An opponent who can get there challenges for the ball, or only marks its holder."""
        stage, rng = self.stage, self.rng
        rival, escorted = stage.nearest(outfield(1 - self.team), point), self.escort is not None
        away = stage.place(rival) + 0.3 * stage.velocity(rival) - point
        self.escort = None
        if length(away) > 1.0 + 5 * ticks / RATE or self.holder == keeper(self.team):
            return
        side, body = turned(unit(away), rng.normal(0, 0.5)), stage.goals[self.holder, :2]
        heading = unit(body - stage.place(self.holder))
        across = turned(heading, np.pi / 2)
        across *= np.sign((stage.place(rival) - stage.place(self.holder)) @ across)
        pace = length(body - stage.place(self.holder)) * RATE / ticks  # most duels are fought on the run
        if self.chance((0.8 if stage.time > self.challenge_due else odds) * min(0.25 + 0.3 * pace, 1.6)):
            beside = body + across * rng.uniform(0.4, 0.85) + heading * rng.uniform(-0.45, 0.4)
            running = away @ heading < 0 and self.chance(0.8 if escorted else 0.55)
            stage.send(rival, beside if running else point + side * rng.uniform(0.5, 1.2), ticks)
            self.rival = rival
        elif self.chance(0.2):
            stage.send(rival, body + side * rng.uniform(0.7, 1.3), ticks)
            self.escort = rival
        elif self.chance(0.5):
            stage.send(rival, point + side * rng.uniform(1.2, 3), ticks)

    def chase(self, path: np.ndarray, player: int, earliest: int, loose: bool = False) -> None:
        """`player` meets the ball at the first moment that he can, unless it goes out first."""
        stage = self.stage
        seconds = np.arange(len(path)) / RATE
        gaps = np.linalg.norm(path[:, :2] - stage.place(player) - 0.3 * stage.velocity(player), axis=1)
        reachable = (gaps < 0.6 + 4.2 * np.maximum(seconds - 0.25, 0)) & (path[:, 2] < 2.2)
        reachable[:earliest], reachable[-1] = False, True
        ticks = int(np.argmax(reachable))
        outside = (np.abs(path[:ticks, :2]) > LIMITS + 0.1).any(axis=1)
        outside[: RATE // 2] = False  # a throw-in starts outside
        if outside.any():
            self.go_out(path, int(np.argmax(outside)))
            return
        onwards = unit(path[ticks, :2] - path[ticks - 2, :2])
        approach = unit(stage.place(player) - path[ticks, :2])
        high = path[ticks, 2] > 1.2
        stand_off = 0.15 if high else self.rng.uniform(0.3, 0.8)
        stage.send(player, path[ticks, :2] + unit(onwards + 0.9 * approach) * stand_off, ticks)
        self.holder, self.arriving, self.touches, self.loose = player, True, 0, loose or high
        self.close_down(path[ticks, :2], ticks, 0.55 if self.loose else 0.02)
        stage.roll(path[: ticks + 1], self.team)

    def run_on(self) -> None:
        """The holder has not reached the ball, so it goes on as it was going, and he goes after it."""
        stage = self.stage
        velocity = (stage.ball[stage.now] - stage.ball[stage.now - 1]) * RATE
        self.rival = None
        self.chase(
            stage.flight(unit(velocity), length(velocity), velocity[2]), self.holder, RATE // 2, self.loose
        )

    def scramble(self, path: np.ndarray) -> None:
        """The ball is anybody's: the nearest player goes for it."""
        players = np.concatenate([outfield(0), outfield(1)])
        earliest = round(self.rng.uniform(0.6, 1.1) * RATE)
        self.chase(path, self.stage.nearest(players, path[earliest, :2]), earliest, loose=True)

    def go_out(self, path: np.ndarray, crossing: int) -> None:
        """The ball leaves the pitch, last touched by the holder, or goes into a goal."""
        stage = self.stage
        stage.roll(path[: crossing + 1], self.team)
        (x, y), team = stage.spot, 1 - self.team
        scored = abs(y) < GOAL_HALF_WIDTH and stage.height < GOAL_HEIGHT
        stage.record("goal" if scored else "out", self.holder)
        bounds = np.array([*(LIMITS + 2.5), 99])  # the boards or the net take the pace off it
        if scored:
            bounds = np.array([HALF_LENGTH + GOAL_DEPTH - 0.4, GOAL_HALF_WIDTH, GOAL_HEIGHT])
        beyond = path[crossing : crossing + RATE]
        bounds = np.maximum(bounds, np.abs(beyond[0]))
        kept = np.clip(beyond, -bounds, bounds)
        stage.roll(kept - (0.03, 0.03, 0) * (beyond - kept), team, pace=0.5)
        defenders = int(x > 0)
        if scored:
            self.stoppage = Stoppage("kick-off", defenders, np.zeros(2))
        elif abs(y) > HALF_WIDTH:
            self.stoppage = Stoppage("throw-in", team, np.array([x, np.sign(y) * (HALF_WIDTH + 0.3)]))
        elif team == defenders:
            self.stoppage = Stoppage("goal kick", team, np.array([np.sign(x) * 47, self.rng.uniform(-9, 9)]))
        else:
            self.stoppage = Stoppage("corner", team, np.copysign(LIMITS - 0.5, (x, y)))
