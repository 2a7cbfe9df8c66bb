"""How play starts again after a stoppage: throw-ins, free kicks, corners, goal kicks and kick-offs."""

import numpy as np

from pitchspot.simulation.match import BALL_RADIUS, RATE, Move
from pitchspot.simulation.passing import pass_ball
from pitchspot.simulation.pose import held_ball
from pitchspot.simulation.shooting import shoot
from pitchspot.simulation.stage import (
    LIMITS,
    Stage,
    forwards,
    goal_of,
    keeper,
    length,
    outfield,
    turned,
    unit,
)
from pitchspot.simulation.story import THROW_IN_EVERY_S, Stoppage, Story


def restart(story: Story, stoppage: Stoppage) -> None:
    story.stoppage = story.rival = story.escort = None
    (_throw_in if stoppage.kind == "throw-in" else _place_kick)(story, stoppage)


def crowd_the_box(stage: Stage, team: int) -> None:
    """Station most of `team` in front of the other goal, each with his marker."""
    box = goal_of(1 - team) - 10 * forwards(team)
    stage.stations[outfield(team)[3:]] = pairs = box + stage.rng.normal(0, (2.5, 5), (7, 2))
    stage.stations[outfield(1 - team)[:7]] = pairs + stage.rng.normal(0, 0.7, (7, 2))


def _return_ball(stage: Stage, point: np.ndarray, team: int, seconds: float) -> None:
    """A dead ball drifts to where play restarts, in `seconds` or as much more as it needs."""
    start = stage.ball[stage.now]
    ticks = round(max(seconds, length(point - start) / 12) * RATE)
    ease = np.sin(np.linspace(0, np.pi / 2, ticks))[:, None] ** 2
    stage.roll(start + (point - start) * ease, team, pace=0.5)


def _place_kick(story: Story, stoppage: Stoppage) -> None:
    stage, rng = story.stage, story.rng
    kind, team, point = stoppage.kind, stoppage.team, np.clip(stoppage.point, 0.5 - LIMITS, LIMITS - 0.5)
    to_goal = goal_of(1 - team) - point
    if length(to_goal) < 36:
        crowd_the_box(stage, team)
        if kind == "free kick":  # some defenders make a wall
            across = np.outer([-0.6, 0, 0.6], turned(unit(to_goal), np.pi / 2))
            stage.stations[outfield(1 - team)[7:]] = point + 9 * unit(to_goal) + across
    _return_ball(stage, np.array([*point, BALL_RADIUS]), team, 1.5)
    story.holder = keeper(team) if kind == "goal kick" else stage.nearest(outfield(team), point)
    direction = turned(unit(to_goal - 8 * forwards(team)), rng.normal(0, 0.5))
    walk = min(1 + length(stage.place(story.holder) - point) / 4, 8)
    for seconds, behind in ((walk, rng.uniform(1.2, 4)), (rng.uniform(1.1, 1.6), 0.45)):
        stage.send(story.holder, point - behind * direction, round(seconds * RATE))
        stage.wait(round(seconds * RATE), team, pace=0.4)
    stage.stations[:] = np.nan
    if kind == "free kick" and length(to_goal) < 30 and abs(point[1]) < 18 and story.chance(0.6):
        shoot(story)
    else:
        pass_ball(story, kind, 45 if kind == "goal kick" and story.chance(0.5) else None)


def _throw_in(story: Story, stoppage: Stoppage) -> None:
    stage, rng = story.stage, story.rng
    _, team, point = stoppage
    story.throw_due = stage.time + THROW_IN_EVERY_S
    story.holder = thrower = stage.nearest(outfield(team), point)
    direction = turned(np.array([0.0, -np.sign(point[1])]), rng.uniform(-1.3, 1.3))
    run_up = min(0.2 + rng.exponential(1.0), 2.6) * direction
    walk = min(1 + length(stage.place(thrower) - point) / 4, 7)
    stage.send(thrower, point - run_up, round(walk * RATE) - 1)
    strength, hold = rng.uniform(0.2, 1), round(rng.uniform(1.9, 2.6) * RATE)
    hands = np.array([held_ball((k - hold) / RATE, strength) for k in range(hold + 1)])
    _return_ball(stage, np.array([*(point - run_up + hands[0, 0] * direction), hands[0, 1]]), team, walk)
    stage.send(thrower, point - run_up, hold - RATE)
    stage.carry(thrower, direction, hands[: hold - RATE + 1], pace=0.7)
    stage.send(thrower, point, RATE)
    stage.carry(thrower, direction, hands[hold - RATE :], pace=0.7)
    stage.record("throw-in", thrower)
    stage.move(thrower, Move.THROW, direction, strength)
    stage.send(thrower, point + direction * rng.uniform(0.2, 1.5), RATE)
    lift = rng.uniform(-2.5, 2) if story.chance(0.4) else rng.uniform(2, 9)  # to the feet, or down the line
    path = stage.flight(direction, rng.uniform(5, 12) + 4 * strength, lift)
    story.chase(path, stage.nearest(np.setdiff1d(outfield(team), thrower), path[RATE, :2]), RATE * 2 // 3)
