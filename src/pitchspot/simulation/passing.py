"""What a player does with the ball in open play: control it, dribble, pass or clear."""

import numpy as np

from pitchspot.simulation.match import HALF_LENGTH, RATE, Move
from pitchspot.simulation.physics import GRAVITY
from pitchspot.simulation.stage import LIMITS, forwards, goal_of, keeper, length, outfield, turned, unit
from pitchspot.simulation.story import HEAD_HEIGHT, Story


def touch(
    story: Story, kind: str | None, swerve: np.ndarray | float = 0.0, push: float | None = None
) -> None:
    """Control or dribble: the ball stays with the holder, and leaves `push` m/s faster than he runs."""
    stage, rng = story.stage, story.rng
    velocity = stage.velocity(story.holder)
    pace = length(velocity)
    inwards = -stage.spot * (np.abs(stage.spot) > LIMITS - 5) / 12
    feint = rng.normal(0, 5 if story.chance(0.12) else 1.2, 2)  # some touches cut back
    direction = unit(0.8 * velocity + 0.9 * unit(story.to_goal) + feint + inwards + swerve)
    # A long touch leaves as a soft pass does, and its player sprints after it.
    long = (np.abs(stage.spot + 14 * direction) < LIMITS).all() and story.chance(0.04 + 0.02 * pace)
    push = rng.uniform(3.5, 7) if long else push or rng.uniform(0.3, 5.0 if story.chance(0.25) else 3.0)
    speed = min(max(0.0, velocity @ direction) * rng.uniform(0.75, 1.1) + push, 11.0)
    lift = rng.uniform(0.5, 3) if story.chance(0.25 if story.arriving else 0.06) else 0.0
    path = stage.flight(direction, speed, lift, skid=rng.uniform(0.3, 1.4))
    ticks = round(rng.uniform(*((1.2, 2.1) if long else (0.34 + 0.02 * pace, 1.2))) * RATE)
    ticks += int(np.argmax(path[ticks:, 2] < 0.6))
    if kind:
        stage.record(kind, story.holder)
    move = Move.JUMP if stage.height > 1.1 else Move.KICK if long and story.chance(0.4) else Move.TOUCH
    stage.move(story.holder, move, direction, rng.uniform(0.05, 0.5))
    stage.send(story.holder, path[ticks, :2] - turned(direction, rng.normal(0, 0.4)) * 0.5, ticks)
    story.arriving, story.loose, story.touches = False, False, story.touches + 1
    stage.hold(story.holder, ticks)
    story.close_down(path[ticks, :2], ticks, 0.05 if story.escort is None else 0.2)
    stage.roll(path[: ticks + 1], story.team)


def choose_receiver(story: Story, usual: float) -> tuple[int, np.ndarray]:
    """A team-mate about `usual` metres away, and the offset to where the ball should meet him."""
    stage, rng = story.stage, story.rng
    mates = np.setdiff1d([keeper(story.team), *outfield(story.team)], story.holder)
    aims = np.clip(stage.place(mates) + stage.velocity(mates) * rng.uniform(0.3, 1.3), 2 - LIMITS, LIMITS - 2)
    offsets = aims - stage.spot
    distances = np.linalg.norm(offsets, axis=1) + 1e-6
    appeal = -2.5 * np.log(distances / usual) ** 2
    appeal += (
        offsets
        @ (1.3 * story.heading() + (1.6 if length(story.to_goal) < 40 else 0.4) * unit(story.to_goal))
        / distances
    )
    appeal -= 20 * (distances < 3) + 1.5 * (mates == keeper(story.team))
    if stage.time > story.throw_due:
        appeal += np.abs(aims[:, 1]) / 5
    best = int(np.argmax(appeal + rng.gumbel(size=len(mates))))
    return int(mates[best]), offsets[best]


def pass_ball(story: Story, kind: str | None = None, usual: float | None = None) -> None:
    """Play the ball to a team-mate, who is about `usual` metres away if that is given."""
    stage, rng = story.stage, story.rng
    headed = stage.height > HEAD_HEIGHT
    receiver, offset = choose_receiver(story, usual or (10 if headed else 13 * np.exp(rng.normal(0, 0.45))))
    wide = abs(stage.spot[1]) > 14 and abs(story.to_goal[0]) < 28
    crossing = wide and not headed and (kind in ("corner", "cross") or story.chance(0.4))
    overdue = stage.time - story.throw_due
    if crossing:
        offset = story.to_goal - forwards(story.team) * rng.uniform(5, 13) + (0, rng.normal(0, 4))
        receiver = stage.nearest(np.setdiff1d(outfield(story.team), story.holder), stage.spot + offset)
    elif overdue > 0 and (abs(stage.spot[1]) > 17 or overdue > 15):  # a stray pass
        side = np.sign(stage.spot[1]) or 1.0
        offset = np.array([-np.sign(stage.spot[0]) * rng.uniform(0, 12), side * 41 - stage.spot[1]])
    distance, direction = length(offset), unit(offset)
    carried = 0.5 * max(0.0, stage.velocity(story.holder) @ direction)
    speed = min((6.1 + 0.58 * distance) * rng.uniform(0.55, 1.4) + carried, 27.0)
    lift = rng.uniform(0.3, 2.4) if story.chance(0.35) else 0.0
    usual_kind = "cross" if crossing else "pass"
    to_head = story.chance(0.5 if crossing else story.headers + 0.3 * (distance > 25))
    if headed:
        usual_kind, speed, lift = "header", rng.uniform(6, 12), rng.uniform(-1, 5)
    elif to_head or story.chance(0.15 + 0.6 * (distance > 21)):
        hang = rng.uniform(0.75, 1.2) * ((1.0 if to_head else 0.6) + distance / 33)
        speed, lift = min(max(distance / hang * (1 + 0.009 * distance), 4.5), 26.0), GRAVITY * hang * 0.54
        usual_kind = "cross" if crossing else "high pass"
    stage.record(kind or usual_kind, story.holder)
    strength = np.clip((speed + lift) / 24 * rng.uniform(0.3, 1.3), 0.1, 1)
    stage.move(story.holder, Move.JUMP if headed else Move.KICK, direction, strength)
    lunge_too_late(story)
    path = stage.flight(direction, speed, lift)
    above = np.flatnonzero(path[:, 2] > 2.15)
    if to_head and len(above):
        team = 1 - story.team if story.chance(0.35) else story.team
        nearest = stage.nearest(np.setdiff1d(outfield(team), story.holder), path[above[-1], :2])
        story.chase(path, nearest, int(above[-1]))
    else:
        deliver(story, path, receiver, distance)


def clear(story: Story) -> None:
    """Hit or head the ball away from one's own goal, at nobody."""
    stage, rng = story.stage, story.rng
    direction = turned(unit(stage.spot - goal_of(story.team) * 1.1), rng.normal(0, 0.6))
    headed = stage.height > HEAD_HEIGHT
    stage.record("clearance", story.holder)
    stage.move(story.holder, Move.JUMP if headed else Move.KICK, direction, 1.0)
    speed, lift = rng.uniform((8, 2), (13, 6)) if headed else rng.uniform((14, 6), (23, 13))
    story.scramble(stage.flight(direction, speed, lift))


def in_own_box(story: Story) -> bool:
    x, y = story.stage.spot
    return bool(x * forwards(story.team)[0] < 18 - HALF_LENGTH and abs(y) < 20)


def lunge_too_late(story: Story) -> None:
    """A marker throws a leg at a kick, and misses."""
    stage, rng = story.stage, story.rng
    marker = stage.nearest(outfield(1 - story.team), stage.spot)
    gap = stage.spot - stage.place(marker)
    if length(gap) < 3 and story.chance(0.45):
        point = np.array([*(stage.place(marker) + 0.7 * unit(gap)), rng.uniform(0.1, 0.5)])
        stage.move(marker, Move.LUNGE, unit(gap), rng.uniform(0.2, 0.9), point, rng.uniform(0, 0.2))


def deliver(story: Story, path: np.ndarray, receiver: int, distance: float) -> None:
    """The ball travels towards `receiver`. An opponent may cut it out, deflect it, or let it by closely."""
    stage, rng = story.stage, story.rng
    travelled = np.linalg.norm(path[:, :2] - path[0, :2], axis=1)
    arrival = max(int(np.searchsorted(travelled, min(0.9 * distance, 0.9 * travelled[-1]))), RATE // 2)
    midway = int(rng.integers(RATE // 3, arrival))
    opponent = stage.nearest(outfield(1 - story.team), path[midway, :2])
    gap = stage.place(opponent) - path[midway, :2]
    if length(gap) < 1.5 + 4 * midway / RATE and stage.time < story.throw_due:
        if story.chance(0.2):
            receiver, arrival = opponent, midway
        elif path[midway, 2] < 1 and (np.abs(path[midway, :2]) < LIMITS).all() and story.chance(0.06):
            block(story, path, midway, opponent)
            return
        elif story.chance(0.8):
            stage.send(opponent, path[midway, :2] + unit(gap) * rng.uniform(0.6, 2), midway)
            if story.chance(0.6):
                point = np.array([*(path[midway, :2] + 0.4 * unit(gap)), 0.1])
                stage.move(opponent, Move.LUNGE, -unit(gap), rng.uniform(0.2, 0.8), point, midway / RATE)
    story.chase(path, receiver, arrival, loose=story.chance(0.2))


def block(story: Story, path: np.ndarray, ticks: int, opponent: int) -> None:
    """The ball hits `opponent` after `ticks`, and runs loose."""
    stage, rng = story.stage, story.rng
    side = unit(stage.place(opponent) - path[ticks, :2])
    stage.send(opponent, path[ticks, :2] + 0.5 * side, ticks)
    stage.roll(path[: ticks + 1], story.team)
    story.holder = opponent
    stage.record("block", opponent)
    stage.move(opponent, Move.LUNGE, -side, rng.uniform(0.2, 0.9))
    velocity = (path[ticks, :2] - path[ticks - 1, :2]) * RATE
    direction = turned(unit(velocity), rng.normal(0, 1.6))
    story.scramble(stage.flight(direction, length(velocity) * rng.uniform(0.2, 0.5), rng.exponential(2)))
