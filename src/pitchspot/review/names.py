"""How classes and teams are shown to a coach: their names and colours."""

from collections.abc import Sequence

from pitchspot.classes import class_key

SHIRTS = {
    "white": "#f1f3f5",
    "black": "#24282e",
    "red": "#d92d3a",
    "blue": "#2563d9",
    "navy": "#1c2f6b",
    "skyblue": "#69b7ec",
    "green": "#1a9850",
    "yellow": "#f2cc1d",
    "orange": "#f0801a",
    "purple": "#7d3fc4",
    "pink": "#f06fb2",
    "grey": "#8d96a1",
}
TEAM_PALETTE = ("#0f7f94", "#e0851c", "#8a6fc0", "#7c8a2a")  # for teams that are not called by their shirts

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


def team_colours(teams: Sequence[str]) -> dict[str, str]:
    return {
        team: SHIRTS.get(team.lower(), TEAM_PALETTE[index % len(TEAM_PALETTE)])
        for index, team in enumerate(teams)
    }
