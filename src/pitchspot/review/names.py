"""How classes and teams are shown to a coach: their names and colours."""

from collections.abc import Mapping

from pitchspot.classes import class_key
from pitchspot.possession.colours import SWATCHES

SHIRTS = {name: "#{:02x}{:02x}{:02x}".format(*rgb) for name, rgb in SWATCHES.items()}
TEAM_PALETTE = ("#0f7f94", "#e0851c", "#8a6fc0", "#7c8a2a")  # for teams whose kit is not known

_NAMES = {
    "play": ("Pass", "Passes"),
    "shot": ("Shot", "Shots"),
    "throwin": ("Throw-in", "Throw-ins"),
    "challenge": ("Challenge", "Challenges"),
}
USUAL_CLASSES = tuple(_NAMES)


def class_title(name: str, plural: bool = False) -> str:
    """`Pass` for `play`. A user's own class keeps its name."""
    return _NAMES.get(class_key(name), (name, name))[plural]


def team_colours(kits: Mapping[str, str | None]) -> dict[str, str]:
    """From each team's kit, if it is known."""
    return {
        team: SHIRTS.get(kit or team.lower(), TEAM_PALETTE[index % len(TEAM_PALETTE)])
        for index, (team, kit) in enumerate(kits.items())
    }
