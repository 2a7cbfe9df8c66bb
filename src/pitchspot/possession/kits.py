"""Grouping the shirts that were read into the two teams' kits."""

from dataclasses import dataclass, replace

import numpy as np

from pitchspot.possession.colours import misfits, opponent
from pitchspot.possession.reader import AROUND, CLOTH, DOWN, GROUND, TALL, WEIGHT
from pitchspot.scores import Scores

SPREAD = 0.2  # of one kit's tints, which have a length of about 1
WIDE_SPREAD = 0.28  # of those at the ball, where players lean and overlap
FAINT_TINT = (
    15  # a shirt this near to the ground's colour has a shorter tint, since its direction is less sure
)
APART = 0.4  # the least distance between two kits
RARE = 0.06  # a second kit has at least this share of the first one's weight
STRAY = 0.03  # the likeness to a kit that any shirt has: a keeper's, or a misreading
PITCH_SPREAD = 0.2
STATURE_SPREAD = 0.22  # of the log of players' heights, on one row of the picture
USUAL_SLOPE = 0.6  # of that log, from the top of the picture to the bottom
EVEN_SHIRTS = 10  # with fewer than this, two kits are taken to be about equally clear
MOST_SHIRTS = 600  # that a fit looks at


def shirts_in(scores: Scores) -> np.ndarray:
    """(N, FIELDS), in order of time: those from all over the picture, where the teams are equally many."""
    shirts = scores.auxiliary[AROUND]
    return np.asarray(shirts[shirts[..., WEIGHT] > 0])


def tints(shirts: np.ndarray) -> np.ndarray:
    """(..., 3): the direction from the ground's colour to the shirt's.

    Shade darkens both alike, and blur mixes one into the other. Neither changes the direction.
    """
    apart = opponent(shirts[..., CLOTH].astype(float) - shirts[..., GROUND])
    return np.asarray(apart / np.hypot(np.linalg.norm(apart, axis=-1, keepdims=True), FAINT_TINT))


@dataclass(frozen=True)
class Kits:
    """Up to two, the commoner first. Referees, keepers and bystanders are too few to make one."""

    centres: np.ndarray  # (kits, 3) tints
    misfits: list[dict[str, float]]  # of each named colour
    stature: tuple[float, float]  # the log of a player's height half way down the picture, and its slope
    # How readily each kit is found. White stands out from grass, and would win every ball beside a dark kit.
    clarity: np.ndarray | float = 1.0

    @classmethod
    def fit(cls, shirts: np.ndarray) -> "Kits":
        shirts = shirts[:: max(-(-len(shirts) // MOST_SHIRTS), 1)]
        weights = shirts[:, WEIGHT] / 255 * _on_the_pitch(shirts)
        stature = _stature(shirts, weights)
        seen, weights = tints(shirts), weights * _of_stature(shirts, stature)
        close = _closeness(seen, seen)
        centres: list[np.ndarray] = []
        colours, free, least = [], weights, 0.0
        while len(centres) < 2 and (density := close @ free * (free > 0)).max(initial=0) > least:
            centre, least = seen[density.argmax()], least or RARE * density.max()
            for _ in range(5):
                members = _closeness(seen, centre[None])[:, 0] * weights
                centre = np.average(seen, 0, members)
            free = free * (np.linalg.norm(seen - seen[density.argmax()], axis=1) > APART)
            # The shoulder of the first kit slides back to its centre.
            if not centres or np.linalg.norm(centre - centres[0]) > APART:
                centres.append(centre)
                colours.append(misfits(*(np.average(shirts[:, one], 0, members) for one in (CLOTH, GROUND))))
        kits = cls(np.reshape(centres, (-1, 3)), colours, stature)
        found = kits.evidence(shirts).sum(0) + EVEN_SHIRTS
        return replace(kits, clarity=found / found.mean())

    def evidence(self, shirts: np.ndarray) -> np.ndarray:
        """(..., 2): how much each shirt speaks for each kit. A kit that was not seen gets only `STRAY`.

        A shirt counts for less if its wearer is not as tall as players are there.
        """
        distances = np.linalg.norm(tints(shirts)[..., None, :] - self.centres, axis=-1)
        likeness = np.full((*shirts.shape[:-1], 2), STRAY)
        likeness[..., : len(self.centres)] += (1 + (distances / WIDE_SPREAD) ** 2 / 3) ** -3
        weights = shirts[..., WEIGHT] / 255 * _of_stature(shirts, self.stature)
        return np.asarray(likeness * weights[..., None] / self.clarity)


def _on_the_pitch(shirts: np.ndarray) -> np.ndarray:
    """Near 0 where the ground has not the usual hue, as in the stands or on a scoreboard."""
    grounds = shirts[:, GROUND] + 1.0
    hues = grounds / np.linalg.norm(grounds, axis=1, keepdims=True)
    usual = np.median(hues, 0) if len(hues) else 0
    return np.asarray(np.exp(-((hues - usual) ** 2).sum(1) / PITCH_SPREAD**2))


def _stature(shirts: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """A line through the heights that most shirts agree on. With few of them it keeps the usual slope."""
    if not weights.any():
        return 0.0, USUAL_SLOPE
    down = shirts[:, DOWN] / 255 - 0.5
    rest = np.log(shirts[:, TALL] + 0.1) - USUAL_SLOPE * down
    middle, slope = float(np.median(rest)), 0.0
    for _ in range(4):
        near = weights * _of_stature(shirts, (middle, USUAL_SLOPE + slope))
        middle = float(np.average(rest - slope * down, 0, near))
        slope = (near * down) @ (rest - middle) / (near @ down**2 + 0.2)
    return middle, USUAL_SLOPE + slope


def _of_stature(shirts: np.ndarray, stature: tuple[float, float]) -> np.ndarray:
    """Never 0, since a camera can zoom."""
    expected = stature[0] + stature[1] * (shirts[..., DOWN] / 255 - 0.5)
    apart = (np.log(shirts[..., TALL] + 0.1) - expected) / STATURE_SPREAD
    return np.asarray(np.exp(-(apart**2) / 2) + 0.03)


def _closeness(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = (ones**2).sum(1)[:, None] + (others**2).sum(1) - 2 * np.einsum("ik,jk->ij", ones, others)
    return np.asarray(np.exp(-squares / SPREAD**2))
