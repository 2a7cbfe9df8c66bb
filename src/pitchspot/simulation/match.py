"""A simulated match as plain arrays. Metres and seconds; the centre spot is the origin and z is up."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

RATE = 50  # ticks a second
HALF_LENGTH, HALF_WIDTH = 52.5, 34.0
BALL_RADIUS = 0.11
TEAM_SIZE = 11
PLAYERS = 2 * TEAM_SIZE
PEOPLE = PLAYERS + 9  # the referee, two assistants and six bystanders

# What a contact is, and the DFL class that it counts as. Shots and controlling touches are not events.
EVENT_OF_KIND: dict[str, str | None] = {
    "pass": "play",
    "high pass": "play",
    "cross": "play",
    "header": "play",
    "free kick": "play",
    "throw-in": "throwin",
    "tackle": "challenge",
    "duel": "challenge",
    "foul": "challenge",
    "reception": None,
    "touch": None,
    "shot": None,
    "out": None,
}


class Contact(NamedTuple):
    """A moment at which something happens to the ball."""

    time: float
    kind: str
    team: int
    point: tuple[float, float, float]

    @property
    def event(self) -> str | None:
        return EVENT_OF_KIND[self.kind]


class Move(IntEnum):
    """What a body does around a moment, on top of its gait."""

    KICK = 0
    JUMP = 1
    THROW = 2
    LUNGE = 3
    SLIDE = 4
    FALL = 5
    WAVE = 6


@dataclass(frozen=True)
class Match:
    seconds: float
    ball: np.ndarray  # (ticks, 3)
    # (ticks, PEOPLE, 7): x, y, their velocities, the angle faced, the gait's phase, a row of `moves`
    people: np.ndarray
    # (moves, 9): time, Move, side (+1 left, -1 right), strength, the point reached for, a direction
    moves: np.ndarray
    contacts: list[Contact]

    def tick(self, time: float) -> int:
        return min(max(round(time * RATE), 0), len(self.ball) - 1)

    def ball_at(self, time: float) -> np.ndarray:
        tick, part = divmod(min(max(time * RATE, 0), len(self.ball) - 1.001), 1)
        return self.ball[int(tick)] * (1 - part) + self.ball[int(tick) + 1] * part
