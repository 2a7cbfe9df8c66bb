"""People and balls as capsules, with their shadows, drawn from far to near."""

import math

import numpy as np

from pitchspot.compiled import compiled
from pitchspot.simulation import capsules as cap
from pitchspot.simulation import cutouts, look
from pitchspot.simulation.animation import act
from pitchspot.simulation.look import PHOTO_TOP, PHOTO_WHOLE, Ground
from pitchspot.simulation.match import BALL_RADIUS, PEOPLE, RATE, Animation, Move
from pitchspot.simulation.pose import (
    ANKLE,
    ELBOW,
    HAND,
    HEAD,
    HIP,
    JOINTS,
    KNEE,
    NECK,
    PELVIS,
    SHOULDER,
    TOE,
    pose,
)
from pitchspot.simulation.stadium import sunlight

# A part runs between two joints: from, to, how far along it starts and ends, two radii, its cloth, and
# whether it casts a shadow.
_SIDE = [
    (HIP, SHOULDER, 0.2, 0.9, 0.085, 0.085, look.SHIRT, 0),
    (HIP, KNEE, 0.0, 0.5, 0.105, 0.098, look.SHORTS, 0),
    (HIP, KNEE, 0.6, 1.0, 0.08, 0.062, look.SKIN, 1),
    (KNEE, ANKLE, 0.22, 0.75, 0.066, 0.05, look.SOCK, 1),
    (KNEE, ANKLE, 0.8, 1.0, 0.046, 0.042, look.ANKLE_TAPE, 0),
    (ANKLE, TOE, 0.0, 1.0, 0.05, 0.042, look.BOOT, 0),
    (SHOULDER, ELBOW, 0.0, 0.5, 0.062, 0.056, look.SLEEVE, 0),
    (SHOULDER, ELBOW, 0.6, 1.0, 0.046, 0.042, look.FOREARM, 0),
    (ELBOW, HAND, 0.0, 1.0, 0.042, 0.036, look.FOREARM, 0),
]
PARTS = np.array(
    [
        (PELVIS, NECK, 0.3, 0.76, 0.135, 0.15, look.SHIRT, 1),
        (NECK, HEAD, 0.0, 0.8, 0.05, 0.085, look.SKIN, 0),
        (NECK, HEAD, 1.05, 1.2, 0.095, 0.09, look.HAIR, 1),
        *((a + side, b + side, *rest) for side in (0, 1) for a, b, *rest in _SIDE),
    ]
)


@compiled
def _ball_at(ball: np.ndarray, time: float, axis: int) -> float:
    exact = min(max(time * RATE, 0.0), len(ball) - 1.001)
    tick = int(exact)
    return ball[tick, axis] + (ball[tick + 1, axis] - ball[tick, axis]) * (exact - tick)


@compiled
def _in_sight(frame: np.ndarray, matrix: np.ndarray, focal: float, x: float, y: float, metres: float) -> bool:
    column, row, depth = cap.project(matrix, x, y, 0.8)
    slack = metres * focal / depth
    return depth > 2 and -slack < column < frame.shape[1] + slack and -slack < row < frame.shape[0] + slack


@compiled
def _add_photo(c: np.ndarray, joints: np.ndarray, pattern: float, person: int, state: np.ndarray) -> None:
    """A cut-out stands on the line from the thighs or the feet to the top of the head."""
    c[:] = 0
    low = KNEE if pattern == PHOTO_TOP else ANKLE
    for axis in range(3):
        pelvis, legs = joints[PELVIS, axis], (joints[low, axis] + joints[low + 1, axis]) / 2
        whole = 0.0 if axis == 2 else (pelvis + legs) / 2
        c[cap.START + axis] = pelvis + 0.6 * (legs - pelvis) if pattern == PHOTO_TOP else whole
        c[cap.END + axis] = joints[HEAD, axis] + 0.7 * (joints[HEAD, axis] - joints[NECK, axis])
    c[cap.START_RADIUS] = c[cap.END_RADIUS] = 0.16  # of its shadow
    c[cap.PATTERN], c[cap.WEARER], c[cap.OPACITY] = pattern, person, 1
    c[cap.TURN] = math.sin(state[5]) * min(math.hypot(state[2], state[3]) / 4, 1.0)


@compiled
def add_people(
    scene: np.ndarray,
    frame: np.ndarray,
    matrix: np.ndarray,
    focal: float,
    people: np.ndarray,
    moves: np.ndarray,
    animation: Animation,
    ball: np.ndarray,
    offset: np.ndarray,
    time: float,
    shutter: float,
    kits: np.ndarray,
    builds: np.ndarray,
) -> int:
    """Write the capsules of everybody in sight at the top of `scene`, and return how many there are."""
    now, soon = np.empty((JOINTS, 3)), np.empty((JOINTS, 3))
    count, tick = 0, min(max(int(time * RATE), 0), len(people) - 1)
    for person in range(PEOPLE):
        x, y = people[tick, person, 0] + offset[0], people[tick, person, 1] + offset[1]
        if not _in_sight(frame, matrix, focal, x, y, 2.2):
            continue
        for moment, joints in ((time, now), (time + shutter, soon)):
            place = _ball_at(ball, moment, 0), _ball_at(ball, moment, 1), _ball_at(ball, moment, 2)
            pose(people, moves, place, person, moment, joints)
            act(animation, people, moves, person, moment, joints)
        pattern, kind = builds[person, 2], int(moves[int(people[tick, person, 6]), 1])
        throwing = kind in (Move.THROW, Move.HANDS, Move.DIVE)
        if pattern == PHOTO_WHOLE and throwing:
            pattern = PHOTO_TOP
        for part in PARTS:
            c, a, b, cloth = scene[count], int(part[0]), int(part[1]), int(part[6])
            bare = (
                (a >= KNEE and a < SHOULDER)
                or (a >= SHOULDER and throwing)
                or (a >= HIP and cloth == look.SKIN)
            )
            if pattern == PHOTO_WHOLE or (pattern == PHOTO_TOP and not bare):
                continue
            c[:] = 0
            for axis in range(3):
                scale = builds[person, 0] if axis == 2 else 1.0
                for column, share in ((cap.START, part[2]), (cap.END, part[3])):
                    along = now[a, axis] + share * (now[b, axis] - now[a, axis])
                    c[column + axis] = scale * along + offset[axis]
                    later = soon[a, axis] + share * (soon[b, axis] - soon[a, axis])
                    c[column + cap.START_TRAVEL + axis] = later - along
            creases = 0.96 + 0.05 * math.sin(people[tick, person, 5] + 1.7 * a) + 0.04 * c[cap.START + 2]
            for k in range(kits.shape[2]):
                c[cap.COLOUR + k], c[cap.SECOND_COLOUR + k] = (
                    creases * kits[person, cloth, k],
                    kits[person, look.TRIM, k],
                )
            c[cap.START_RADIUS], c[cap.END_RADIUS] = part[4] * builds[person, 1], part[5] * builds[person, 1]
            hooped = cloth == look.SOCK and person % 5 == 0
            c[cap.PATTERN] = builds[person, 2] if cloth == look.SHIRT else look.HOOPS if hooped else 0
            c[cap.TURN], c[cap.OPACITY] = people[tick, person, 4] + person, part[7]
            c[cap.FOLDS] = 0.3 * (person % 4)
            count += 1
        if pattern >= PHOTO_TOP:
            _add_photo(scene[count], now + offset, pattern, person, people[tick, person])
            count += 1
    return count


@compiled
def add_ball(
    c: np.ndarray,
    ball: np.ndarray,
    offset: np.ndarray,
    time: float,
    shutter: float,
    size: float,
    length: float,
    colours: np.ndarray,
) -> None:
    """Write the ball into capsule `c`. One with a `length` tumbles."""
    c[:] = 0
    for axis in range(3):
        place, tilt = _ball_at(ball, time, axis) + offset[axis], 0.4 * length * math.sin(3 * time + 2 * axis)
        c[cap.START + axis], c[cap.END + axis] = place - tilt, place + tilt
        travel = _ball_at(ball, time + shutter / 2, axis) - _ball_at(ball, time - shutter / 2, axis)
        c[cap.START_TRAVEL + axis] = c[cap.END_TRAVEL + axis] = travel
    c[cap.START_RADIUS] = c[cap.END_RADIUS] = BALL_RADIUS * size
    for k in range(colours.shape[1]):
        c[cap.COLOUR + k], c[cap.SECOND_COLOUR + k] = colours[0, k], colours[1, k]
    c[cap.PATTERN], c[cap.TURN], c[cap.OPACITY] = look.PANELS, 6 * (c[cap.START] + c[cap.START + 1]), 1


@compiled
def draw_scene(
    scene: np.ndarray,
    frame: np.ndarray,
    matrix: np.ndarray,
    focal: float,
    squeeze: float,
    ground: Ground,
    lights: np.ndarray,
    relief: float,
    photos: np.ndarray,
) -> None:
    """Draw the shadows of the capsules whose opacity is set, then every capsule, from far to near."""
    middles = scene[:, cap.START : cap.END] + scene[:, cap.END : cap.START_TRAVEL]
    order = np.argsort(-(middles * matrix[2, :3]).sum(axis=1))
    shadow = np.zeros(cap.COLUMNS)
    for index in order:
        c = scene[index]
        c[cap.LIGHT] = sunlight(ground, c[cap.START], c[cap.START + 1])
        for light in lights[: len(lights) if c[cap.OPACITY] else 0]:
            for end in (cap.START, cap.END):
                shadow[end], shadow[end + 1] = (
                    c[end] + light[0] * c[end + 2],
                    c[end + 1] + light[1] * c[end + 2],
                )
            shadow[cap.START_RADIUS] = shadow[cap.END_RADIUS] = 0.75 * c[cap.START_RADIUS] + 0.2 * light[3]
            shadow[cap.OPACITY], shadow[cap.SOFTNESS] = light[2] * c[cap.LIGHT] ** 2, light[3]
            cap.draw(frame, matrix, focal, squeeze, shadow)
    for index in order:
        c = scene[index]
        casts, c[cap.OPACITY], c[cap.RELIEF] = c[cap.OPACITY], 1, relief
        if c[cap.PATTERN] >= PHOTO_TOP:
            cutouts.draw(frame, matrix, focal, squeeze, c, photos[int(c[cap.WEARER])])
        else:
            cap.draw(frame, matrix, focal, squeeze, c)
        c[cap.OPACITY] = casts  # a prop's row serves the next frame too
