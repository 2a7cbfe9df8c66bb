"""The names that a user gives to teams, which are otherwise called by the colour of their kit."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product

import pandas as pd

from pitchspot.errors import UsageError
from pitchspot.events import KIT, Events
from pitchspot.possession.colours import COLOURS

log = logging.getLogger(__name__)

_SPELLINGS = {"gray": "grey", "lightblue": "skyblue", "darkblue": "navy", "navyblue": "navy"}
# People call one shirt by either of these.
_ALIKE = [{"blue", "navy"}, {"blue", "skyblue"}, {"blue", "purple"}, {"navy", "black"}, {"white", "grey"}]

Teams = str | Mapping[str, str] | None  # `NAME=COLOUR,NAME=COLOUR`, or each name's colour


def parse_teams(teams: Teams, known: Sequence[str] = ()) -> dict[str, str]:
    """The name for each given colour. One of the `known` teams may stand in a colour's place."""
    if not teams:
        return {}
    pairs = _pairs(teams)
    if not 1 <= len(pairs) <= 2 or not all(name.strip() for name, _ in pairs):
        raise UsageError(f"cannot read the teams {teams!r}; give one or two, as in Rovers=red,United=white")
    named = {_colour_or_team(colour, known): name.strip() for name, colour in pairs}
    if len({name.casefold() for name in named.values()}) < len(pairs):
        raise UsageError(f"the teams {teams!r} need different names and different colours")
    return named


def kits_of(events: Events) -> dict[str, str]:
    """The colour of each team whose kit is known, the team with the most events first."""
    pairs = pd.DataFrame({"team": events.table["team"], KIT: _kit_of_each(events.table)})
    kits: dict[str, str] = {}
    for team, kit in pairs[(pairs != "").all(axis=1)].value_counts().index:
        kits.setdefault(team, kit)
    return kits


def named_teams(events: Events, teams: Teams) -> Events:
    """The same events with their teams renamed, and with each one's colour in the column `kit`."""
    if not (named := parse_teams(teams, events.teams)):
        return events
    table = events.table.assign(**{KIT: _kit_of_each(events.table)})
    for _, own in table[table["team"] != ""].groupby("video_id"):
        kits = dict.fromkeys(own["team"], "") | kits_of(Events(own))
        table.loc[own.index, "team"] = own["team"].map(new_names(kits, named))
    return Events(table)


def new_names(kits: Mapping[str, str], named: Mapping[str, str]) -> dict[str, str]:
    """What each team of one match is to be called, given its colour and `parse_teams`' names.

    A given colour goes to the team that wears it, or else to the only other team in one that is alike.
    """
    wearers = {given: [team for team, kit in kits.items() if given == kit] for given in named}
    wearers |= {given: [given] for given in named if given in kits and not wearers[given]}
    taken = {team for teams in wearers.values() for team in teams}
    choices = [
        teams or [team for team, kit in kits.items() if team not in taken and {given, kit} in _ALIKE] or [""]
        for given, teams in wearers.items()
    ]
    ways = [way for way in product(*choices) if len(set(way)) == len(way)]
    names = dict(zip(ways[0], named.values(), strict=True)) if len(ways) == 1 else {}
    names |= {team: named[given] for given, teams in wearers.items() for team in teams}
    for team in (kits.keys() - names.keys()) & set(names.values()):  # its name has gone to the other team
        names[team] = f"other {team}" if kits[team] in ("", team) else kits[team]
    return {team: names.get(team, team) for team in kits}


def warn_of_unseen(teams: Teams, events: Events) -> None:
    """Say so if a given colour is nobody's, while a team goes unnamed."""
    named, kits = parse_teams(teams, [given.strip() for _, given in _pairs(teams)]), kits_of(events)
    unnamed = [kits.get(team, team) for team in events.teams if team not in named.values()]
    if named and len(events) and not events.teams:
        log.warning("No team was seen; teams need colour video, and weights with a players head (fit-heads)")
    for colour, name in named.items():
        if unnamed and name not in events.teams:
            log.warning(f"No team was seen in {colour}, so none is called {name}; seen: {', '.join(unnamed)}")


def _pairs(teams: Teams) -> list[tuple[str, str]]:
    if isinstance(teams, str):
        return [part.rpartition("=")[::2] for part in teams.split(",") if part.strip()]
    return [(str(name), str(colour)) for name, colour in teams.items()] if isinstance(teams, Mapping) else []


def _kit_of_each(table: pd.DataFrame) -> pd.Series:
    own = table["team"].where(table["team"].isin(COLOURS), "")
    return table[KIT].where(table[KIT].isin(COLOURS), own) if KIT in table else own


def _colour_or_team(text: str, known: Sequence[str]) -> str:
    key = "".join(filter(str.isalpha, text.casefold()))
    if (colour := _SPELLINGS.get(key, key)) in COLOURS:
        return colour
    for team in known:
        if team.casefold() == text.strip().casefold():
            return team
    raise UsageError(f"{text.strip()!r} is not a shirt colour; choose from {', '.join([*COLOURS, *known])}")
