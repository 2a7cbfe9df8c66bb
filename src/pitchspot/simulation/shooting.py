"""Shots, and goalkeepers: their saves and catches, throws and punts."""

import numpy as np

from pitchspot.simulation.match import GOAL_HALF_WIDTH, GOAL_HEIGHT, RATE, Move
from pitchspot.simulation.passing import block, choose_receiver, deliver, lunge_too_late
from pitchspot.simulation.physics import GRAVITY
from pitchspot.simulation.stage import LIMITS, forwards, keeper, length, outfield, turned, unit
from pitchspot.simulation.story import HEAD_HEIGHT, Story

# The ball in a keeper's hands, as (seconds before he lets go, metres ahead of him, height).
_AT_CHEST = (0.32, 1.15)
_RELEASES = {
    "roll": ((0.7, *_AT_CHEST), (0.25, -0.45, 0.75), (0.1, 0.1, 0.35), (0.0, 0.65, 0.2)),
    "overarm": ((0.8, *_AT_CHEST), (0.3, -0.6, 1.2), (0.1, -0.3, 1.9), (0.0, 0.25, 2.05)),
    "punt": ((0.8, *_AT_CHEST), (0.45, 0.55, 1.25), (0.2, 0.6, 1.05), (0.0, 0.6, 0.5)),
}


def shot_odds(story: Story) -> float:
    """How likely the holder is to shoot from where he is."""
    ahead, across = np.abs(story.to_goal)
    distance = length(story.to_goal) + 0.6 * max(across - ahead, 0)
    reach = 14 if story.stage.height > 1.1 else 31
    return float(min(1.7 * max(1 - distance / reach, 0) ** 1.6, 0.85))


def shoot(story: Story) -> None:
    stage, rng = story.stage, story.rng
    headed = stage.height > HEAD_HEIGHT
    offset = story.to_goal + np.array([0, rng.normal(0, 2.9)])
    distance, direction = length(offset), unit(offset)
    speed = rng.uniform(9, 16) if headed else min(rng.uniform(12, 24) + 0.4 * distance, 33)
    flight_s = distance / speed * (1 + 0.01 * distance)
    lift = (rng.uniform(-0.6, 3.2) - stage.height) / max(flight_s, 0.3) + GRAVITY * flight_s / 2
    stage.record("shot", story.holder)
    stage.move(story.holder, Move.JUMP if headed else Move.KICK, direction, rng.uniform(0.6, 1))
    lunge_too_late(story)
    path = stage.flight(direction, speed, lift * (headed or story.chance(0.8)))
    outside = (np.abs(path[:, :2]) > LIMITS).any(axis=1)
    outside[:2] = False
    crossing = int(np.argmax(outside)) or len(path) - 1
    goalkeeper, early = keeper(1 - story.team), int(rng.integers(8, 20))
    marker = stage.nearest(outfield(1 - story.team), path[early, :2])
    if early < crossing and path[early, 2] < 1.6 and length(stage.place(marker) - path[early, :2]) < 1.3:
        block(story, path, early, marker)
        return
    ticks = max(int(np.argmin(np.linalg.norm(path[:crossing, :2] - stage.place(goalkeeper), axis=1))), 1)
    gap = path[ticks, :2] - stage.place(goalkeeper)
    on_target = abs(path[crossing, 1]) < GOAL_HALF_WIDTH and path[crossing, 2] < GOAL_HEIGHT
    saved = on_target and path[ticks, 2] < 2.4 and length(gap) < 1.2 + 2 * ticks / RATE and story.chance(0.8)
    dives = length(gap) > 1.2
    if length(gap) < 6:
        stride = min(
            max(length(gap) - (1.1 if saved and dives else 0.4 if saved else 2), 0), 3 * ticks / RATE
        )
        stage.send(goalkeeper, stage.place(goalkeeper) + stride * unit(gap), ticks)
        facing = unit(gap) if dives else -direction
        stage.move(goalkeeper, Move.DIVE if dives else Move.HANDS, facing, 1.0, path[ticks], ticks / RATE)
    if not saved:
        story.go_out(path, crossing) if outside.any() else story.scramble(path)
        return
    stage.roll(path[: ticks + 1], story.team)
    story.holder = goalkeeper
    if dives:
        stage.halt(goalkeeper, 1.5)
        stage.record("save", goalkeeper)
        parried = turned(-direction, rng.normal(0, 1.3))
        story.scramble(stage.flight(parried, speed * rng.uniform(0.2, 0.5), rng.exponential(2)))
    else:
        catch(story)


def catch(story: Story) -> None:
    """The keeper takes the ball in his hands, walks with it, and rolls, throws or punts it."""
    stage, rng, holder = story.stage, story.rng, story.holder
    stage.record("catch", holder)
    way, seconds = str(rng.choice(list(_RELEASES))), rng.uniform(1.6, 3.5)
    ticks = round(seconds * RATE)
    receiver, offset = choose_receiver(story, {"roll": 16, "overarm": 28, "punt": 50}[way])
    direction = unit(unit(offset) + 0.4 * forwards(story.team))
    stage.send(holder, stage.place(holder) + direction * rng.uniform(2, 5), ticks)
    for delay in np.arange(0, seconds - 0.7, 0.5):
        stage.move(holder, Move.HANDS, direction, 1.0, delay=float(delay))
    before, ahead, height = np.array(_RELEASES[way]).T
    clock = np.arange(-ticks, 1) / RATE
    hands = np.column_stack([np.interp(clock, -before, ahead), np.interp(clock, -before, height)])
    stage.carry(holder, direction, hands, pace=0.7)
    stage.record("punt" if way == "punt" else "keeper throw", holder)
    stage.move(holder, Move.KICK if way == "punt" else Move.HANDS, direction, 1.0 if way == "punt" else 0.45)
    speed, lift = {"roll": (12, 0), "overarm": (17, 4), "punt": (23, 14)}[way] * rng.uniform(0.8, 1.15, 2)
    deliver(story, stage.flight(direction, speed, lift), receiver, length(offset))
