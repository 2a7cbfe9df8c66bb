"""How the ball flies and how people run."""

import math

import numpy as np

from pitchspot.compiled import compiled
from pitchspot.simulation.match import BALL_RADIUS, PEOPLE, RATE

GRAVITY = 9.81
DRAG = 0.02  # deceleration over speed squared


@compiled
def fly(start: np.ndarray, velocity: np.ndarray, ticks: int, friction: float, curl: float) -> np.ndarray:
    """The ball's path, (ticks + 1, 3): drag, swerve, bounces and rolling."""
    path = np.empty((ticks + 1, 3))
    x, y, z = start[0], start[1], start[2]
    vx, vy, vz = velocity[0], velocity[1], velocity[2]
    for tick in range(ticks + 1):
        path[tick, 0], path[tick, 1], path[tick, 2] = x, y, z
        speed = math.sqrt(vx * vx + vy * vy + vz * vz) + 1e-9
        keep = 1 - DRAG * speed / RATE
        if z > BALL_RADIUS or vz > 0:
            vx, vy, vz = vx - curl * vy / RATE, vy + curl * vx / RATE, vz - GRAVITY / RATE
        else:
            keep = max(0.0, keep - friction / RATE / speed)
        vx, vy, vz = vx * keep, vy * keep, vz * keep
        x, y, z = x + vx / RATE, y + vy / RATE, z + vz / RATE
        if z < BALL_RADIUS:
            grip = 1 - min(0.3, -0.04 * vz)
            z, vx, vy, vz = BALL_RADIUS, vx * grip, vy * grip, (-0.6 * vz if vz < -0.8 else 0.0)
    return path


@compiled
def run(people: np.ndarray, first: int, last: int, goals: np.ndarray, swerves: np.ndarray) -> None:
    """Move everybody from tick `first` to tick `last`.

    A row of `goals` is x, y, top speed, and the tick at which to be exactly there (0 for no appointment).
    """
    for person in range(PEOPLE):
        x, y = people[first, person, 0], people[first, person, 1]
        vx, vy = people[first, person, 2], people[first, person, 3]
        goal_x, goal_y, top, due = goals[person, 0], goals[person, 1], goals[person, 2], goals[person, 3]
        for tick in range(first, last):
            dx, dy = goal_x - x, goal_y - y
            if tick < due:
                left = max(due - tick, 3) / RATE
                # The gentlest acceleration that arrives on time, braking on the way if there is time to.
                brake = min(1.0, max(0.0, left - 0.5))
                ax = ((3 + 2 * brake) * dx / left - (3 + 0.67 * brake) * vx) / left
                ay = ((3 + 2 * brake) * dy / left - (3 + 0.67 * brake) * vy) / left
                limit = 14.0
            else:
                distance = math.hypot(dx, dy) + 1e-9
                wanted = min(top, 0.8 * max(distance - 0.7, 0.0))
                turn = swerves[person] * math.sin(tick / RATE * (1.1 + 0.07 * person) + person)
                ax = 2.2 * (wanted * (dx - turn * dy) / distance - vx)
                ay = 2.2 * (wanted * (dy + turn * dx) / distance - vy)
                limit = 5.5
            scale = min(1.0, limit / (math.hypot(ax, ay) + 1e-9)) / RATE
            vx, vy = vx + ax * scale, vy + ay * scale
            x, y = x + vx / RATE, y + vy / RATE
            row = people[tick + 1, person]
            row[0], row[1], row[2], row[3] = x, y, vx, vy


@compiled
def face(people: np.ndarray, ball: np.ndarray, moves: np.ndarray) -> None:
    """Fill in the angle that each person faces and the phase of each gait."""
    for person in range(PEOPLE):
        angle, phase = 0.0, 2.4 * person
        for tick in range(len(people)):
            row = people[tick, person]
            speed = math.hypot(row[2], row[3])
            to_x, to_y = ball[tick, 0] - row[0], ball[tick, 1] - row[1]
            watching = 1.8 / (math.hypot(to_x, to_y) + 0.3)
            want_x, want_y = row[2] + watching * to_x, row[3] + watching * to_y
            move = moves[int(row[6])]
            pull = 5.0 * move[3] * math.exp(-(((tick / RATE - move[0]) / 0.35) ** 2))
            wanted = math.atan2(want_y + pull * move[8], want_x + pull * move[7])
            error = (wanted - angle + math.pi) % (2 * math.pi) - math.pi
            angle += error if tick == 0 else min(max(0.2 * error, -0.18), 0.18)
            phase += 2 * math.pi * (0.8 + 0.15 * speed + 0.03 * (person % 5)) / RATE
            row[4], row[5] = angle, phase
