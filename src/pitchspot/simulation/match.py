"""A simulated match as plain arrays. Metres and seconds; the centre spot is the origin and z is up."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

RATE = 50  # ticks a second
HALF_LENGTH, HALF_WIDTH = 52.5, 34.0
BALL_RADIUS = 0.11
TEAM_SIZE = 11
PLAYERS = 2 * TEAM_SIZE
PEOPLE = PLAYERS + 9  # the referee, two assistants and six bystanders
GOAL_HALF_WIDTH, GOAL_HEIGHT, GOAL_DEPTH = 3.66, 2.44, 2.0
NOBODY = -1

# The kinds of contact that each of a model's maps stands for. "out" and "goal" are moments with no contact.
KINDS = {
    "play": (
        *("pass", "high pass", "cross", "header", "keeper throw", "punt"),
        *("free kick", "corner", "goal kick", "kick-off"),
    ),
    "throwin": ("throw-in",),
    "challenge": ("tackle", "duel", "foul", "loose ball"),
    "shot": ("shot",),
    "reception": ("reception", "interception", "catch"),
    "touch": ("touch", "block", "save"),
    "clearance": ("clearance",),
}
_LABEL_OF_KIND = {kind: label for label, kinds in KINDS.items() for kind in kinds}


class Contact(NamedTuple):
    """A moment at which something happens to the ball."""

    time: float
    kind: str
    team: int
    point: tuple[float, float, float]

    @property
    def label(self) -> str | None:
        """Its key in `KINDS`."""
        return _LABEL_OF_KIND.get(self.kind)

    @property
    def event(self) -> str | None:
        """Its DFL class. Shots, clearances and controlling touches have none."""
        return self.label if self.label in ("play", "throwin", "challenge") else None


class Move(IntEnum):
    """What a body does around a moment, on top of its gait."""

    KICK = 0
    JUMP = 1
    THROW = 2
    LUNGE = 3
    SLIDE = 4
    FALL = 5
    WAVE = 6
    TOUCH = 7  # a kick that keeps the ball
    JOSTLE = 8
    HANDS = 9  # they go to the ball: one of them, if the move's strength is under a half
    DIVE = 10


class Animation(NamedTuple):
    """Recorded movement for a match's bodies; `animation.py` has the columns. Empty arrays mean none."""

    poses: np.ndarray = np.zeros((0, 0, 3), np.float32)  # (ticks of all clips, joints, 3)
    takes: np.ndarray = np.zeros((0, 0))  # for each row of `moves`, the clip that acts it
    strides: np.ndarray = np.zeros((0, 0, 0, 3), np.float32)  # (PEOPLE, phases, joints, 3)


@dataclass(frozen=True)
class Match:
    seconds: float
    ball: np.ndarray  # (ticks, 3)
    # (ticks, PEOPLE, 7): x, y, their velocities, the angle faced, the gait's phase, a row of `moves`
    people: np.ndarray
    # (moves, 9): time, Move, side (+1 left, -1 right), strength, the point reached for, a direction
    moves: np.ndarray
    contacts: list[Contact]
    holders: np.ndarray  # (ticks,): who has the ball or is playing it, or NOBODY while it travels
    animation: Animation = field(default_factory=Animation)
    # (n, 2): spans of real tracks in which an event may be missing or wrong. They are never labelled.
    doubts: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))

    def tick(self, time: float) -> int:
        return min(max(round(time * RATE), 0), len(self.ball) - 1)

    def ball_at(self, times: float | np.ndarray) -> np.ndarray:
        """(..., 3) for `times` of any shape."""
        exact = np.clip(np.multiply(times, RATE), 0, len(self.ball) - 1.001)
        ticks, part = exact.astype(int), (exact % 1)[..., None]
        return self.ball[ticks] * (1 - part) + self.ball[ticks + 1] * part
