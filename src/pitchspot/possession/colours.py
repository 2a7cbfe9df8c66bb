"""The colours that teams are called by, and the names that a user gives them."""

import logging
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from pitchspot.errors import UsageError
from pitchspot.events import Events

log = logging.getLogger(__name__)

# RGB of each cloth as a camera shows it on a pitch, from dim to bright.
CLOTHS = {
    "white": ((170, 170, 170), (250, 250, 250)),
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
# Stripes and blur make these out of commoner colours, so they must fit better by this much.
_HANDICAPS = {"grey": 14.0, "purple": 12.0, "pink": 20.0, "orange": 5.0, "green": 5.0, "stripes": 5.0}
MOST_MIXED = 0.6  # the ground's share in a small player's colour
WHITE_OVER_GROUND = 1.7  # in luma: where the grass is bright, a white shirt is not dim
MIXING_COST = 20.0
SAME_COLOUR = 35.0  # a colour that fits worse than the best by this much is not the team's

_SPELLINGS = {"gray": "grey", "lightblue": "skyblue", "darkblue": "navy", "navyblue": "navy"}
_TO_YCC = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]])

Teams = str | Mapping[str, str] | None  # `NAME=COLOUR,NAME=COLOUR`, or each name's colour


def opponent(rgb: np.ndarray) -> np.ndarray:
    """Half the luma, and the two chromas: light and shade should count for less than hue."""
    return np.asarray(rgb @ _TO_YCC.T * (0.5, 1, 1))


def misfits(shirt: np.ndarray, ground: np.ndarray) -> dict[str, float]:
    """How badly each colour explains a shirt seen against this ground."""
    ends = np.array([*CLOTHS.values(), BLUE_AND_RED], float)
    white = ends[COLOURS.index("white")]
    white[0] = np.clip(WHITE_OVER_GROUND * ground @ _TO_YCC[0], *white)
    cloths = np.linspace(ends[:, 0], ends[:, 1], 9)  # (light, colour, 3)
    mixed = np.linspace(0, MOST_MIXED, 6)[:, None, None]
    seen = cloths + mixed[..., None] * (ground - cloths)
    best = (np.linalg.norm(opponent(seen - shirt), axis=-1) + MIXING_COST * mixed).min((0, 1))
    found = dict(zip(COLOURS, best.tolist(), strict=False))
    found["blue"] = min(found["blue"], best[-1] + _HANDICAPS["stripes"])
    return {name: misfit + _HANDICAPS.get(name, 0) for name, misfit in found.items()}


def parse_teams(teams: Teams) -> dict[str, str]:
    """Each given colour's name."""
    if not teams:
        return {}
    if isinstance(teams, str):
        pairs = [part.rpartition("=")[::2] for part in teams.split(",") if part.strip()]
    elif isinstance(teams, Mapping):
        pairs = [(str(name), str(colour)) for name, colour in teams.items()]
    else:
        pairs = []
    if not 1 <= len(pairs) <= 2 or not all(name.strip() for name, _ in pairs):
        raise UsageError(f"cannot read the teams {teams!r}; give one or two, as in Rovers=red,United=white")
    named = {_colour(colour): name.strip() for name, colour in pairs}
    if len({name.casefold() for name in named.values()}) < len(pairs):
        raise UsageError(f"the teams {teams!r} need different names and different colours")
    return named


def _colour(text: str) -> str:
    key = "".join(filter(str.isalpha, text.casefold()))
    if (colour := _SPELLINGS.get(key, key)) not in COLOURS:
        raise UsageError(f"{text.strip()!r} is not a shirt colour; choose from {', '.join(COLOURS)}")
    return colour


def team_names(kits: Sequence[Mapping[str, float]], named: Mapping[str, str]) -> list[str]:
    """A different name for each kit, from its `misfits`. A given colour is preferred wherever it is fair."""

    def cost(colours: Sequence[str]) -> float:
        return sum(kit[one] - SAME_COLOUR * (one in named) for kit, one in zip(kits, colours, strict=True))

    free = [one for one in COLOURS if one in named or one not in named.values()]  # a team may be called red
    return [named.get(one, one) for one in min(permutations(free, len(kits)), key=cost)]


def named_teams(events: Events, teams: Teams) -> Events:
    """The same events, with `teams` in place of the colours that their teams are called by."""
    named, table = parse_teams(teams), events.table.copy()
    for _, own in table[table["team"].isin(COLOURS)].groupby("video_id")["team"]:
        colours = own.value_counts().index[:2].tolist()
        cloths = [np.mean(CLOTHS[colour], 0) for colour in colours]
        kits = [misfits(cloth, cloth) | {colour: 0.0} for cloth, colour in zip(cloths, colours, strict=True)]
        table.loc[own.index, "team"] = own.replace(dict(zip(colours, team_names(kits, named), strict=True)))
    return Events(table)


def warn_of_unseen(teams: Teams, events: Events) -> None:
    """Say so if a given colour is nobody's, while a team goes unnamed."""
    named = parse_teams(teams)
    unnamed = [team for team in events.teams if team not in named.values()]
    for colour, name in named.items():
        if unnamed and name not in events.teams:
            log.warning(f"No team was seen in {colour}, so none is called {name}; seen: {', '.join(unnamed)}")
