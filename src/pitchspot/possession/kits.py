"""Grouping the shirts that were read into the two teams' kits."""

from dataclasses import dataclass

import numpy as np

from pitchspot.possession.colours import exposed, misfits, opponent
from pitchspot.possession.shirts import CLOTH, FOUND, GROUND, SHORTS

SPREAD = 0.25  # of one kit's tints, which have a length of about 1
SHORTS_WEIGHT = 0.55
FAINT_TINT = 30  # a shirt this near to the ground's colour has a shorter tint, as its direction is less sure
APART = 0.43  # the least distance between two kits
RARE = 0.06  # a second kit has at least this share of the first one's weight
STRAY = 0.025  # the likeness to a kit under which a shirt is neither team's
MOST_SHIRTS = 600  # that a fit looks at


def tints(shirts: np.ndarray) -> np.ndarray:
    """(..., 6): the directions from the ground's colour to the shirt's and to the shorts'.

    Shade darkens both alike, and blur mixes one into the other. Neither changes the direction.
    """
    parts = []
    for part, weight in ((CLOTH, 1), (SHORTS, SHORTS_WEIGHT)):
        apart = opponent(np.subtract(*exposed(shirts[..., part], shirts[..., GROUND])))
        parts.append(weight * apart / np.hypot(np.linalg.norm(apart, axis=-1, keepdims=True), FAINT_TINT))
    return np.concatenate(parts, -1)


@dataclass(frozen=True)
class Kits:
    """Up to two, the commoner first. Referees and keepers are too few to make one."""

    centres: np.ndarray  # (kits, 6) tints
    misfits: list[dict[str, float]]  # of each named colour

    @classmethod
    def fit(cls, shirts: np.ndarray) -> "Kits":
        """From (..., FIELDS) shirts. Grey video has none."""
        shirts = shirts[shirts[..., FOUND] > 0].astype(np.float32)
        shirts = shirts[np.ptp(shirts[:, CLOTH], axis=1) + np.ptp(shirts[:, GROUND], axis=1) > 4]
        shirts = shirts[np.random.default_rng(0).permutation(len(shirts))[:MOST_SHIRTS]]
        seen, weights = tints(shirts), shirts[:, FOUND] ** 2
        close = np.exp(-_squares(seen, seen))
        centres: list[np.ndarray] = []
        colours, free, least = [], weights, 0.0
        while len(centres) < 2 and (density := close @ free * (free > 0)).max(initial=0) > least:
            centre, least = seen[density.argmax()], least or RARE * density.max()
            for _ in range(5):
                members = np.exp(-_squares(seen, centre[None]))[:, 0] * weights
                centre = np.average(seen, 0, members)
            # One kit has two tints in sun and shade, so a second kit is likelier the further off it is.
            free = free * (np.linalg.norm(seen - seen[density.argmax()], axis=1) / APART - 1).clip(0, 1)
            # The shoulder of the first kit slides back to its centre.
            if not centres or np.linalg.norm(centre - centres[0]) > APART:
                centres.append(centre)
                colours.append(misfits(*np.average(exposed(shirts[:, CLOTH], shirts[:, GROUND]), 1, members)))
        return cls(np.reshape(centres, (-1, 6)), colours)

    def odds(self, shirts: np.ndarray) -> np.ndarray:
        """(..., 3): the chances that each shirt is the first kit, the second, or neither."""
        likeness = np.zeros((*shirts.shape[:-1], 3), np.float32)
        likeness[..., : len(self.centres)] = (1 + _squares(tints(shirts), self.centres) / 6) ** -3
        likeness[..., 2] = STRAY
        return np.asarray(likeness / likeness.sum(-1, keepdims=True))


def _squares(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of the distances from each of (..., 6) tints to each of (N, 6), in spreads."""
    return np.asarray(((ones**2).sum(-1)[..., None] + (others**2).sum(1) - 2 * ones @ others.T) / SPREAD**2)
