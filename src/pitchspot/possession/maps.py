"""What a model's maps say about the ball: when anybody touches it, and where."""

from collections.abc import Collection

import numpy as np

from pitchspot.classes import CONTACTS, class_key
from pitchspot.scores import SCORED, Scores

BALL, RECEPTION = "ball", "reception"
GOAL = "goal"  # the map of the middle of a goal's mouth
HOLDER = "holder"  # the map of a ball that somebody has; its place is that player's chest, and not the ball
LOOKS_A_SECOND = 6.25
OFF_THE_BALL = 0.3  # a contact keeps this share of its probability if the ball is not seen there


def reads_play(auxiliary: Collection[str]) -> bool:
    """Whether weights or scores with these auxiliary maps can tell who has the ball."""
    return all(name in auxiliary for name in (RECEPTION, BALL, HOLDER))


def look_step(rate: float) -> int:
    """The rows from one look at the picture to the next. A small pass scores the same ones."""
    return max(int(rate / LOOKS_A_SECOND), 1)


def looks(scores: Scores) -> np.ndarray:
    """The rows at which the picture is looked at."""
    return scores.every(look_step(scores.rate))


def sides(scores: Scores) -> np.ndarray:
    """Turns a place's x and y into lengths, as shares of the picture's longer side."""
    return np.array([scores.aspect, 1]) / max(scores.aspect, 1)


def contact_maps(scores: Scores) -> dict[str, np.ndarray]:
    """(T, 3) for each of `CONTACTS` that the scores have: a probability, x and y."""
    maps = {name: scores.auxiliary[name] for name in CONTACTS if name in scores.auxiliary}
    for number, name in enumerate(map(class_key, scores.classes)):
        if name in CONTACTS:
            maps[name] = np.column_stack([scores.probabilities[:, number], scores.positions[:, number]])
    return maps


def any_contact(scores: Scores) -> np.ndarray:
    """(T, 3): the place of the strongest contact, and the sum of all kinds there.

    A model is often sure of a contact and unsure of its kind.
    """
    maps = np.stack(list(contact_maps(scores).values()), 1)
    ball = scores.auxiliary[BALL]
    there = ball[:, :1] * same_place(maps[..., 1:], ball[:, None, 1:])
    maps[..., 0] *= np.minimum(OFF_THE_BALL + there, 1)
    best = maps[np.arange(len(maps)), maps[..., 0].argmax(1)]
    best[:, 0] = (maps[..., 0] * same_place(maps[..., 1:], best[:, None, 1:])).sum(1)
    best[scores.state != SCORED, 0] = 0
    return best


def same_place(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether places, with x and y on the last axis, are within one player's reach."""
    return np.asarray((np.abs(one - other) <= (0.06, 0.1)).all(-1))
