"""A replay's speed is unknown, so its features are laid out once for each speed that it may have."""

from collections.abc import Sequence

import numpy as np

from pitchspot.families.faster_tad.sight import MOVES, NUMBERS
from pitchspot.possession.maps import LOOKS_A_SECOND

SPEEDS = 0.25 * 2 ** (np.arange(9) / 4)
GROUPS = SPEEDS.reshape(-1, 3)  # the spotter watches a replay at the middle speed of each
REACH = 16  # looks of live play that are compared, either side of a replay's middle
WIPE_S = 0.2  # is left out at each end
MOVING = slice(NUMBERS, NUMBERS + 2 * MOVES)


def reaches(length_s: float) -> list[int]:
    """For each of `GROUPS`, the looks to take either side of a replay's middle."""
    half_s = max(length_s / 2 - WIPE_S, 0)
    return [int(min(half_s * LOOKS_A_SECOND, REACH / slowest) * own) for slowest, own, _ in GROUPS]


def resampled(features: np.ndarray, middle: float, step: float, reach: int) -> np.ndarray:
    """The features at every `step` looks, `reach` times each way from `middle`. Zeros lie beyond the ends."""
    places = middle + step * np.arange(-reach, reach + 1)
    before, share = np.divmod(places.clip(0, len(features) - 1)[:, None], 1)
    first, second = (features[np.minimum(before[:, 0].astype(int) + n, len(features) - 1)] for n in (0, 1))
    rows = (first + share * (second - first)) * ((places > -0.5) & (places < len(features) - 0.5))[:, None]
    rows[:, MOVING] *= step
    return rows.astype(np.float32)


def at_every_speed(watched: Sequence[np.ndarray]) -> np.ndarray:
    """(`SPEEDS`, looks, features) round a replay's middle, from its features at each of `GROUPS`."""
    return np.stack(
        [
            resampled(features, (len(features) - 1) / 2, group[1] / speed, REACH)
            for features, group in zip(watched, GROUPS, strict=True)
            for speed in group
        ]
    )
