"""What truly happens at each look of a filmed match, worked out without rendering it."""

from typing import NamedTuple, Self

import numpy as np

from pitchspot.possession.maps import LOOKS_A_SECOND
from pitchspot.simulation.match import RATE
from pitchspot.simulation.render import Film

STOPPAGES = ("out", "goal", "foul")
PLAYER_M = 1.8


class Truth(NamedTuple):
    """Places and heights are shares of the picture."""

    ball: np.ndarray  # (looks, 4): x, y, its metres above the grass, and its metres a second
    people: np.ndarray  # (looks, people, 3): the middle's x and y, and the height
    holder: np.ndarray  # (looks,): who has the ball, or NOBODY
    contact_times: np.ndarray
    contact_events: np.ndarray  # a class, or one of STOPPAGES
    contact_sides: np.ndarray
    doubts: np.ndarray  # (N, 2): the stretches of real tracks in which a contact may be missing or wrong
    aspect: float

    @classmethod
    def of(cls, film: Film) -> Self:
        match = film.match
        times = np.arange(int(match.seconds * LOOKS_A_SECOND)) / LOOKS_A_SECOND
        ticks, matrices = np.rint(times * RATE).astype(int), film.matrices(times)
        spots = match.people[ticks, :, :2]
        feet, heads = (
            film.camera.project(matrices[:, None], np.insert(spots, 2, up, -1)) / film.size
            for up in (0, PLAYER_M)
        )
        people = np.concatenate([(feet + heads) / 2, (feet - heads)[..., 1:].clip(0.005)], -1)
        speeds = np.linalg.norm(np.gradient(match.ball, axis=0), axis=1)[ticks] * RATE
        places = film.camera.project(matrices, match.ball[ticks]) / film.size
        contacts = [
            (one.time, one.kind if one.kind in STOPPAGES else one.label, one.team)
            for one in sorted(match.contacts)
            if one.time < match.seconds
        ]
        ball = np.column_stack([places, match.ball[ticks, 2], speeds])
        when, events, sides = map(np.array, zip(*contacts, strict=True))
        return cls(ball, people, match.holders[ticks], when, events, sides, match.doubts, film.aspect)

    @property
    def times(self) -> np.ndarray:
        return np.arange(len(self.ball)) / LOOKS_A_SECOND
