"""The colours that teams are called by."""

from collections.abc import Collection, Mapping, Sequence
from itertools import permutations

import numpy as np

# RGB of each cloth as a camera shows it on a pitch in the usual light, from dim to bright.
CLOTHS = {
    "white": ((187, 187, 187), (250, 250, 250)),
    "black": ((10, 10, 10), (50, 50, 50)),
    "red": ((110, 20, 30), (235, 40, 45)),
    "blue": ((25, 45, 130), (45, 100, 230)),
    "navy": ((15, 20, 50), (35, 42, 90)),
    "skyblue": ((100, 145, 195), (155, 210, 250)),
    "green": ((10, 90, 45), (140, 245, 130)),
    "yellow": ((190, 170, 25), (245, 245, 70)),
    "orange": ((205, 100, 15), (255, 140, 35)),
    "purple": ((80, 25, 110), (155, 65, 205)),
    "pink": ((225, 75, 150), (255, 160, 200)),
    "grey": ((105, 105, 105), (135, 135, 135)),
}
COLOURS = tuple(CLOTHS)
SWATCHES = {name: bright for name, (_, bright) in CLOTHS.items()}  # RGB, for drawing
BLUE_AND_RED = (70, 35, 85), (125, 60, 145)  # stripes as they blur, which are called blue
REDDEST_BLUE = 25.0  # red less blue: beyond this a shirt is not called blue, whatever the grass adds to it
# Stripes and blur make these out of commoner colours, so they must fit better by this much.
_HANDICAPS = {"grey": 20.0, "purple": 12.0, "pink": 20.0, "orange": 5.0, "green": 5.0}
MOST_MIXED = 0.7  # the ground's share in a small player's colour
MIXING_COST = 20.0
USUAL_GROUND = 110.0  # its luma
HABIT = 6.0  # a stream's team keeps its colour until another fits better by this much

_TO_YCC = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]])


def opponent(rgb: np.ndarray) -> np.ndarray:
    """Half the luma, and the two chromas: light and shade should count for less than hue."""
    return np.asarray(rgb @ _TO_YCC.T * (0.5, 1, 1))


def misfits(shirt: np.ndarray, ground: np.ndarray) -> dict[str, float]:
    """How badly each colour explains a shirt seen against this ground, both `exposed`."""
    ends = np.array([*CLOTHS.values(), BLUE_AND_RED], float)
    cloths = np.linspace(ends[:, 0], ends[:, 1], 9)  # (light, colour, 3)
    mixed = np.linspace(0, MOST_MIXED, 6)[:, None, None]
    seen = cloths + mixed[..., None] * (ground - cloths)
    best = (np.linalg.norm(opponent(seen - shirt), axis=-1) + MIXING_COST * mixed).min((0, 1))
    found = dict(zip(COLOURS, best.tolist(), strict=False))
    found["blue"] = min(found["blue"], best[-1]) + max(shirt[0] - shirt[2] - REDDEST_BLUE, 0)
    return {name: misfit + _HANDICAPS.get(name, 0) for name, misfit in found.items()}


def exposed(cloth: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """(2, ..., 3): both colours as they would be in the usual light. Snow is not dimmed to match grass."""
    both = np.array([cloth, ground], np.float32)
    return np.asarray(both * (USUAL_GROUND / (both[1] @ _TO_YCC[0]).clip(20, 130))[..., None])


def colours_of(kits: Sequence[Mapping[str, float]], so_far: Collection[str] = ()) -> list[str]:
    """A different colour for each kit, from its `misfits`."""

    def cost(colours: Sequence[str]) -> float:
        return sum(kit[one] - HABIT * (one in so_far) for kit, one in zip(kits, colours, strict=True))

    return list(min(permutations(COLOURS, len(kits)), key=cost))
