"""A body's joints at a moment: a gait from joint angles, bent towards the ball by the nearest move."""

import math

import numpy as np

from pitchspot.compiled import compiled
from pitchspot.simulation.match import RATE, Move

# Rows of a pose. From HIP on, the left side's joint is at that row and the right side's at the next.
PELVIS, NECK, HEAD, HIP, KNEE, ANKLE, TOE, SHOULDER, ELBOW, HAND, JOINTS = 0, 1, 2, 3, 5, 7, 9, 11, 13, 15, 17
LEG_BONE, ARM_BONE, SPINE = 0.44, 0.3, 0.56

Vector = tuple[float, float, float]


@compiled
def _add(a: Vector, b: Vector, scale: float) -> Vector:
    return (a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2])


@compiled
def _mix(a: Vector, b: Vector, share: float) -> Vector:
    return _add(a, _add(b, a, -1.0), share)


@compiled
def _unit(a: Vector) -> Vector:
    return _add((0.0, 0.0, 0.0), a, 1 / (math.sqrt(a[0] ** 2 + a[1] ** 2 + a[2] ** 2) + 1e-9))


@compiled
def ramp(x: float, low: float, high: float) -> float:
    """A smooth step from 0 at `low` to 1 at `high`."""
    share = min(max((x - low) / max(high - low, 1e-9), 0.0), 1.0)
    return share * share * (3 - 2 * share)


@compiled
def _limb(root: Vector, target: Vector, bone: float, bend: Vector) -> tuple[Vector, Vector]:
    """The middle and end joints of two equal bones that reach for `target`, folding towards `bend`."""
    span = _add(target, root, -1.0)
    length = min(math.sqrt(span[0] ** 2 + span[1] ** 2 + span[2] ** 2), 2 * bone)
    along = _unit(span)
    across = _unit(_add(bend, along, -(bend[0] * along[0] + bend[1] * along[1] + bend[2] * along[2])))
    middle = _add(_add(root, along, length / 2), across, math.sqrt(max(bone**2 - length**2 / 4, 0.0)))
    return middle, _add(root, along, length)


@compiled
def held_ball(since: float, strength: float) -> tuple[float, float]:
    """How far ahead of a thrower the ball is, and how high, `since` seconds after it leaves his hands."""
    raised = ramp(since, -2.2 + 1.5 * strength, -1.4 + 1.1 * strength)
    drawn = ramp(since, -0.6, -0.2) - ramp(since, -0.2, 0.12)
    ahead = 0.32 - 0.36 * raised - (0.15 + 0.3 * strength) * drawn + 0.5 * ramp(since, -0.15, 0.15)
    return ahead, 1.15 + 0.95 * raised - 0.22 * drawn - 0.9 * ramp(since, 0.0, 0.6)


@compiled
def pose(
    people: np.ndarray, moves: np.ndarray, ball: Vector, person: int, time: float, joints: np.ndarray
) -> None:
    """Write the world positions of one person's joints into `joints`, (JOINTS, 3)."""
    exact = min(max(time * RATE, 0.0), len(people) - 1.001)
    tick = int(exact)
    a, b, part = people[tick, person], people[tick + 1, person], exact - tick
    root = (a[0] + (b[0] - a[0]) * part, a[1] + (b[1] - a[1]) * part, 0.0)
    facing, phase = a[4] + (b[4] - a[4]) * part, a[5] + (b[5] - a[5]) * part
    speed = math.hypot(float(a[2]), float(a[3]))
    up, front = (0.0, 0.0, 1.0), (math.cos(facing), math.sin(facing), 0.0)
    left = (-front[1], front[0], 0.0)
    travel = _unit(_add((float(a[2]), float(a[3]), 0.0), front, 0.05))
    earlier, later = people[max(tick - 6, 0), person], people[min(tick + 6, len(people) - 1), person]
    push = (float(later[2] - earlier[2]), float(later[3] - earlier[3]), 0.0)

    move = moves[int(a[6])]
    since, kind, strength = time - move[0], int(move[1]), move[3]
    diving = kind == Move.DIVE
    if kind == Move.TOUCH:
        kind = Move.KICK.value
    elif diving:
        kind, since = Move.FALL.value, since + 0.3
    then = people[min(max(int(move[0] * RATE), 0), len(people) - 1), person]
    point, aim = (move[4], move[5], move[6]), (move[7], move[8], 0.0)
    carried = _add(_add(point, (float(then[0]), float(then[1]), 0.0), -1.0), root, 1.0)
    acting = ramp(since, -0.42, -0.16) - ramp(since, 0.16, 0.5)
    reaching = ramp(-math.hypot(ball[0] - root[0], ball[1] - root[1]), -4.0, -1.2) * ramp(
        -abs(since), -1, -0.6
    )
    down = 0.0  # how far the body is towards lying on the grass
    if kind == Move.SLIDE:
        down = ramp(since, -0.35, 0.0) - ramp(since, 0.5, 1.2)
    elif kind == Move.FALL:
        down = ramp(since, 0.0, 0.5) - ramp(since, 1.2, 2.0)

    moving = ramp(speed, 0.05, 1.0) * (1 - down)
    running = ramp(speed, 1.6, 3.0)
    height = 0.93 - 0.008 * speed - (0.012 + 0.025 * running) * moving * math.cos(2 * phase) - 0.72 * down
    lean = _add(_add(_add(up, travel, 0.035 * speed), push, 0.16), front, 0.03 * (person % 4))
    # Players at the ball crouch over it, with feet and arms apart.
    to_ball = (ball[0] - root[0], ball[1] - root[1], 0.0)
    crouch = ramp(-math.hypot(to_ball[0], to_ball[1]), -4.5, -2.0) * ramp(-ball[2], -1.1, -0.4)
    crouch *= (1 - down) * (0.2 + 0.2 * (3 * person % 5))
    height, lean = height - 0.15 * crouch, _add(lean, front, 0.45 * crouch)
    if kind == Move.JUMP:
        height += min(max(point[2] - 1.7, 0.1), 0.6) * max(0.0, 1 - (since / 0.3) ** 2)
        lean = _add(lean, aim, 0.3 * acting * math.tanh(since / 0.1))
    elif kind == Move.LUNGE:
        height -= 0.28 * strength * acting
        lean = _add(lean, aim, (0.3 if move[2] > 0 else -0.25) * acting)
    elif kind == Move.KICK:
        height -= 0.08 * strength * acting
        lean = _add(
            _add(lean, left, -0.3 * move[2] * strength * acting), aim, (0.2 - 0.35 * strength) * acting
        )
    elif kind == Move.JOSTLE:
        lean = _add(lean, aim, 0.4 * strength * acting)
    elif kind == Move.HANDS:  # a low ball is stooped for
        stoop = reaching * ramp(-ball[2], -0.9, -0.2)
        height, lean = height - 0.35 * stoop, _add(lean, front, 1.2 * stoop)
    elif kind == Move.THROW:
        lean = _add(lean, aim, 0.3 * strength * acting * math.tanh((since + 0.05) / 0.1))
    lean = _unit(_add(lean, aim, down**2 * (4.0 if kind == Move.FALL else -1.6)))
    pelvis = _add(root, up, height)
    neck = _add(pelvis, lean, SPINE)
    joints[PELVIS], joints[NECK] = pelvis, neck
    joints[HEAD] = _add(_add(neck, lean, 0.17), front, 0.04)

    for index in range(2):
        side, cycle = 1.0 - 2 * index, phase + math.pi * index
        stride = min(0.27 + (0.06 + 0.012 * (person % 5)) * speed, 0.95)
        thigh = moving * (0.1 + 0.012 * (person % 3) * speed + stride * math.sin(cycle))
        swing = max(0.0, math.cos(cycle + 0.55)) ** 1.5
        shin = thigh - 0.1 - moving * (0.2 * running + min(0.75 + 0.2 * speed, 1.95) * swing)
        hip = _add(pelvis, left, 0.095 * side)
        foot = _add(hip, travel, LEG_BONE * (math.sin(thigh) + math.sin(shin)))
        foot = _add(foot, up, -LEG_BONE * (math.cos(thigh) + math.cos(shin)))
        foot = _add(foot, left, side * (0.02 + 0.07 * (1 - moving) + 0.5 * crouch / (2 + speed)))
        if kind == Move.FALL:
            foot = _mix(foot, _add(_add(hip, aim, -0.8), left, 0.2 * side), down)
        elif kind == Move.SLIDE:
            foot = _mix(foot, _add(hip, aim, 0.88 if side == move[2] else 0.25), down)
        elif kind in (Move.KICK, Move.LUNGE) and side == move[2]:
            target = _add(carried, aim, -0.16)
            if kind == Move.KICK:
                back = ramp(-since, -0.02, 0.15) * strength
                through = ramp(since, -0.02, 0.18) * strength
                target = _add(
                    _add(target, aim, 0.6 * through - 1.1 * back), up, 0.6 * back**1.5 + 0.55 * through
                )
            foot = _mix(foot, target, acting)
        elif kind in (Move.KICK, Move.LUNGE):
            planted = _add((float(then[0]), float(then[1]), 0.0), left, 0.2 * side)
            planted = _add(planted, aim, 0.15 if kind == Move.KICK else -0.45 * strength)
            foot = _mix(foot, planted, ramp(since, -0.28, -0.12) - ramp(since, 0.08, 0.3))
        knee, ankle = _limb(
            hip, (foot[0], foot[1], max(foot[2], 0.07)), LEG_BONE, _add(front, left, 0.2 * side)
        )
        toe = _add(ankle, _unit(_add(front, _add(ankle, knee, -1.0), 8 * max(ankle[2] - 0.1, 0.0))), 0.17)

        shoulder = _add(_add(neck, left, 0.19 * side), lean, -0.06)
        sway = -moving * (0.14 + 0.03 * speed) * math.sin(cycle)
        hand = _add(_add(shoulder, front, sway + 0.1 * running), up, -0.56 + running * (0.2 + 0.4 * sway))
        hand = _add(hand, left, side * (0.07 + 0.02 * (person % 5) + 0.2 * crouch))
        if kind == Move.THROW:
            ahead, above = held_ball(since, strength)
            grip = _add(_add(_add(root, aim, ahead), up, above), left, 0.12 * side)
            hand = _mix(hand, grip, ramp(since, -3.2, -2.6) - ramp(since, 0.3, 0.8))
        elif diving or (kind == Move.HANDS and (side == move[2] or strength >= 0.5)):
            hand = _mix(hand, _add(ball, left, 0.1 * side), reaching)
        elif kind == Move.JOSTLE and (side == move[2] or strength > 0.7):  # an arm across the opponent
            hand = _mix(hand, _add(_add(shoulder, aim, 0.55), up, -0.12), acting)
        elif kind == Move.WAVE:
            if side == move[2] or strength > 0.7:
                raised = _add(_add(shoulder, up, 0.6 * strength), aim, 0.3)
                hand = _mix(hand, raised, ramp(since, -0.7, -0.3) - ramp(since, 0.3, 0.7))
        else:
            spread = _add(_add(shoulder, left, 0.55 * side), up, -0.25 if side == move[2] else 0.0)
            hand = _mix(hand, spread, acting * min(1.0, 0.25 + strength))
        elbow, hand = _limb(shoulder, hand, ARM_BONE, _add(_add((0.0, 0.0, -0.2), left, side), front, -1.5))

        joints[HIP + index], joints[KNEE + index], joints[ANKLE + index] = hip, knee, ankle
        joints[TOE + index], joints[SHOULDER + index] = toe, shoulder
        joints[ELBOW + index], joints[HAND + index] = elbow, hand

    # No two strides or kicks are alike: every joint wanders a little, and more on some people.
    looseness = 0.012 * (person % 6) * (0.3 + max(running, acting))
    for joint in range(JOINTS if looseness else 0):
        for axis in range(3):
            beat = 7.3 * joint + 2.9 * axis + 1.7 * person
            joints[joint, axis] += (
                looseness * math.sin(time * (3 + beat % 7) + beat) * (1 if axis < 2 else 0.4)
            )
