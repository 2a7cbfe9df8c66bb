"""Telling a shot from a pass by where the ball goes next, which is beyond what the model sees at once."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pitchspot.classes import class_key
from pitchspot.possession.maps import BALL, GOAL, sides
from pitchspot.scores import SCORED, Scores

FLIGHT_S = 1.2  # a shot reaches the goal within this
KICK_S = 0.3  # a kick's scores rise and fall within this of it, and all get one verdict
LOOKAHEAD_S = KICK_S + FLIGHT_S

# Between the two of each pair, a sighting counts in part.
SEEN = 0.2, 0.5  # the probabilities of the ball and of the goal
AT_THE_GOAL = 0.04, 0.08  # their distance, as a share of the picture's longer side
NEARER = 0.5, 0.8  # that distance, as a share of what it was at the kick: a keeper's pass starts at the goal
SURE = 0.9  # that a ball which gets there was shot, and not crossed or passed back
EVIDENCE = 10.0  # by which such a ball multiplies the odds that there was a kick at all


def tells_shots(classes: Collection[str]) -> bool:
    return {"play", "shot"} <= set(map(class_key, classes))


def with_shots_told(scores: Scores) -> Scores:
    """The same scores, with each pass that runs on to the goal moved to `shot`, if they have the maps."""
    if not (len(scores) and tells_shots(scores.classes) and {BALL, GOAL} <= scores.auxiliary.keys()):
        return scores
    play, shot = map([*map(class_key, scores.classes)].index, ("play", "shot"))
    probabilities, positions = scores.probabilities.copy(), scores.positions.copy()
    kicks, reach = probabilities[:, [play, shot]].max(1), round(KICK_S * scores.rate)
    highest = sliding_window_view(np.pad(kicks, reach, constant_values=-1), 2 * reach + 1).argmax(1)
    rows, own = np.unique(np.arange(len(scores)) + highest - reach, return_inverse=True)

    goalbound = _goalbound(scores, kicks, rows)[own]
    moved = probabilities[:, play] * SURE * goalbound
    positions[:, shot] = np.where(
        (moved > probabilities[:, shot])[:, None], positions[:, play], positions[:, shot]
    )
    probabilities[:, play] -= moved
    either, odds = 1 - (1 - moved) * (1 - probabilities[:, shot]), EVIDENCE**goalbound
    probabilities[:, shot] = either * odds / (1 + either * (odds - 1))
    return replace(scores, probabilities=probabilities, positions=positions)


def _goalbound(scores: Scores, kicks: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, from 0 to 1: whether the ball goes from there to the goal, with no other kick."""
    ball, goal = scores.auxiliary[BALL], scores.auxiliary[GOAL]
    distance = np.nan_to_num(np.linalg.norm((ball[:, 1:] - goal[:, 1:]) * sides(scores), axis=1), nan=1.0)
    seen = np.interp(np.minimum(ball[:, 0], goal[:, 0]), SEEN, (0, 1)) * (scores.state == SCORED)
    at_the_goal = seen * np.interp(distance, AT_THE_GOAL, (1, 0))

    lags = np.arange(int(FLIGHT_S * scores.rate) + 1)
    later = np.minimum(rows[:, None] + lags, len(scores) - 1)
    nearer = np.interp(distance[later] / (distance[rows, None] + 1e-6), NEARER, (1, 0))
    kicked_on = np.maximum.accumulate(kicks[later] * (lags > KICK_S * scores.rate), axis=1)
    return np.asarray((at_the_goal[later] * nearer * (1 - kicked_on)).max(1))
