"""Bodies driven by recorded movement: each move gets the clip that suits it, blended over its plain pose."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pitchspot.compiled import compiled
from pitchspot.simulation.match import PEOPLE, RATE, Animation, Match, Move
from pitchspot.simulation.motion import Motion, flat
from pitchspot.simulation.pose import ANKLE, ELBOW, HIP, JOINTS, KNEE, PELVIS, TOE, ramp

# Columns of a take. Its clip is LENGTH rows of `poses` from FIRST, with the contact at MOMENT; a LENGTH of 0
# means no clip. It is turned by YAW and shifted by MISS, to meet the ball. It shows from BEGIN to END.
FIRST, LENGTH, MOMENT, TEMPO, YAW, MISS_X, MISS_Y, FOOT, BEGIN, END, COLUMNS = range(11)
_YAWS = np.exp(2j * np.pi * np.arange(16) / 16)
_LEAD_TICKS = 6  # a clip must agree with how the body was moving this long before the contact
_FADE_S = 0.13
_LYING_S = 0.7
_PLAIN_SHARE = 0.2  # of moves keep their plain pose, for variety


class _Index(NamedTuple):
    """What is compared to choose a clip, with an entry for each."""

    move: np.ndarray
    velocity: np.ndarray
    facing: np.ndarray
    ball: np.ndarray  # from the pelvis; NaN if the clip has none
    height: np.ndarray
    direction: np.ndarray
    takes: np.ndarray
    poses: np.ndarray  # of all clips, end to end, with the pelvis kept above the origin


@lru_cache(maxsize=1)
def _index(motion: Motion) -> _Index:
    rows, takes, first = [], np.zeros((len(motion.clips), COLUMNS)), 0
    for clip, take in zip(motion.clips, takes, strict=True):
        early, ball = (
            max(clip.moment - _LEAD_TICKS, 0),
            np.full(3, np.nan) if clip.ball is None else clip.ball,
        )
        route, hips = flat(clip.poses[:, PELVIS]), flat(clip.poses[early, HIP : HIP + 2])
        velocity = (route[early + 1] - route[early]) * RATE
        facing = np.exp(1j * np.angle((hips[1] - hips[0]) * 1j))
        rows.append((clip.move, velocity, facing, flat(ball) - route[clip.moment], ball[2], clip.direction))
        foot = np.argmin(np.linalg.norm(clip.poses[clip.moment, TOE : TOE + 2] - ball, axis=1))
        take[[FIRST, LENGTH, MOMENT, FOOT]] = first, len(clip.poses), clip.moment, foot
        first += len(clip.poses)
    poses = np.concatenate([clip.poses for clip in motion.clips]).astype(np.float32)
    poses[..., :2] -= poses[:, PELVIS, None, :2].copy()
    move, velocity, facing, offset, height, direction = map(np.array, zip(*rows, strict=True))
    return _Index(move, velocity, facing, offset, height, direction, takes, poses)


def animate(match: Match, motion: Motion, rng: np.random.Generator) -> Match:
    """The same match, acted by the clips of `motion`."""
    index, takes = _index(motion), np.zeros((len(match.moves), COLUMNS))
    for person in range(PEOPLE):
        rows, starts = np.unique(match.people[:, person, 6].astype(int), return_index=True)
        ends = np.append(np.sort(starts), len(match.people))[np.argsort(np.argsort(starts)) + 1]
        for row, start, end in zip(rows, starts, ends, strict=True):
            if row and rng.random() > _PLAIN_SHARE:
                takes[row] = _cast(index, match, person, match.moves[row], rng)
                takes[row, [BEGIN, END]] = start / RATE, end / RATE
    strides = motion.strides[rng.integers(len(motion.strides), size=PEOPLE)] if len(motion.strides) else None
    return replace(
        match, animation=Animation(index.poses, takes, motion.strides if strides is None else strides)
    )


def _cast(index: _Index, match: Match, person: int, move: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The take whose speed, stance, reach and aim are nearest to the move's, with some chance in it."""
    clips = np.flatnonzero(index.move == move[1])
    tick = match.tick(move[0])
    then, before = match.people[tick, person], match.people[max(tick - _LEAD_TICKS, 0), person]
    reach = flat(move[4:6]) - flat(then)
    carrying = move[1] == Move.HANDS and (move[3] < 0.5 or abs(flat(match.ball[tick] - move[4:7])) > 0.01)
    if not len(clips) or carrying:
        return np.zeros(COLUMNS)
    misses = np.nan_to_num(reach - index.ball[clips, None] * _YAWS)
    aims = index.direction[clips, None] * _YAWS
    cost = np.abs(misses) / 0.3 + np.abs(np.nan_to_num(index.height[clips, None] - move[6])) / 0.15
    cost += np.abs(index.velocity[clips, None] * _YAWS - flat(before[2:4])) / 2
    cost += 1.5 * np.abs(index.facing[clips, None] * _YAWS - np.exp(1j * before[4]))
    cost += np.where(aims == 0, 0.8, 2 * np.abs(aims - flat(move[7:9])))
    clip, yaw = np.unravel_index(np.argmin(cost - 0.4 * rng.gumbel(size=(len(clips), 1))), cost.shape)
    take, miss = index.takes[clips[clip]].copy(), misses[clip, yaw] / max(1, abs(misses[clip, yaw]) / 0.7)
    take[[TEMPO, YAW, MISS_X, MISS_Y]] = rng.uniform(0.65, 1.05), np.angle(_YAWS[yaw]), miss.real, miss.imag
    return take


@compiled
def _lay_over(
    joints: np.ndarray, early: np.ndarray, late: np.ndarray, part: float, yaw: float, share: float, arms: bool
) -> None:
    """Blend in a `share` of the pose that lies `part` of the way from `early` to `late`, turned by `yaw`."""
    cos, sin, x0, y0 = math.cos(yaw), math.sin(yaw), joints[PELVIS, 0], joints[PELVIS, 1]
    for joint in range(JOINTS if arms else ELBOW):
        x = early[joint, 0] + part * (late[joint, 0] - early[joint, 0])
        y = early[joint, 1] + part * (late[joint, 1] - early[joint, 1])
        z = early[joint, 2] + part * (late[joint, 2] - early[joint, 2])
        joints[joint, 0] += share * (x0 + cos * x - sin * y - joints[joint, 0])
        joints[joint, 1] += share * (y0 + sin * x + cos * y - joints[joint, 1])
        joints[joint, 2] += share * (z - joints[joint, 2])


@compiled
def act(
    animation: Animation, people: np.ndarray, moves: np.ndarray, person: int, time: float, joints: np.ndarray
) -> None:
    """Blend a person's recorded stride and current take over the plain pose in `joints`."""
    if not len(animation.takes):
        return
    exact = min(max(time * RATE, 0.0), len(people) - 1.001)
    state, later = people[int(exact), person], people[int(exact) + 1, person]
    move, take = moves[int(state[6])], animation.takes[int(state[6])]
    since, kind = time - move[0], int(move[1])
    if len(animation.strides) and person % 4:
        forward = state[2] * math.cos(state[4]) + state[3] * math.sin(state[4])
        busy = 3.2 if kind == Move.THROW else 2.0 if kind in (Move.FALL, Move.SLIDE, Move.DIVE) else 0.3
        share = ramp(forward, 1.5, 3.0) * ramp(abs(since), busy, busy + 0.3) * (kind != Move.HANDS)
        stride = animation.strides[person]
        phase = (state[5] + (later[5] - state[5]) * (exact % 1)) / (2 * math.pi) * len(stride)
        at = int(phase) % len(stride)
        _lay_over(joints, stride[at], stride[(at + 1) % len(stride)], phase % 1, state[4], 0.85 * share, True)
    if not take[LENGTH]:
        return
    pace = take[TEMPO] * RATE
    opens, closes = -take[MOMENT] / pace, (take[LENGTH] - 1 - take[MOMENT]) / pace
    closes += _LYING_S if kind in (Move.FALL, Move.SLIDE, Move.DIVE) else 0.0
    opens, closes = (
        max(opens - _FADE_S / 2, take[BEGIN] - move[0]),
        min(closes + _FADE_S, take[END] - move[0]),
    )
    share = ramp(since, opens, opens + _FADE_S) * ramp(-since, -closes, 1.5 * _FADE_S - closes)
    row = take[FIRST] + min(max(take[MOMENT] + since * pace, 0.0), take[LENGTH] - 1.001)
    early, late = animation.poses[int(row)], animation.poses[int(row) + 1]
    _lay_over(joints, early, late, row % 1, take[YAW], share, kind != Move.THROW and kind != Move.HANDS)
    if kind == Move.THROW or kind == Move.HANDS:  # the hands already hold the ball
        return
    # The body drifts a part of the way to the ball, and the playing leg stretches for the rest.
    drift = 0.5 * ramp(since, take[BEGIN] - move[0], 0.0) * ramp(-since, move[0] - take[END], 0.0)
    drift *= ramp(-abs(since), -0.5, 0.0)
    stretch = 0.5 * share * ramp(-abs(since), -0.2, 0.0) * (move[6] < 1.1)
    foot = int(take[FOOT])
    for joint in range(JOINTS):
        pull = drift + stretch * (
            (joint == ANKLE + foot) + (joint == TOE + foot) + 0.5 * (joint == KNEE + foot)
        )
        joints[joint, 0] += pull * take[MISS_X]
        joints[joint, 1] += pull * take[MISS_Y]
