"""Each event's team and outcome, with the kits of a whole video or those seen so far."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pitchspot.classes import Role, role_of
from pitchspot.events import Events
from pitchspot.possession.ball import AROUND_S
from pitchspot.possession.colours import team_names
from pitchspot.possession.kits import MOST_SHIRTS, Kits, shirts_in
from pitchspot.possession.maps import reads_play
from pitchspot.possession.names import Teams, parse_teams
from pitchspot.possession.outcomes import LONGEST_PASS_S, MEMORY_S, Play, Reading
from pitchspot.possession.reader import AT_BALL, FIELDS
from pitchspot.scores import Scores

REMEMBERED_SHIRTS = 4 * MOST_SHIRTS  # about a quarter of an hour's
NAME_HABIT = 6.0  # a stream's team keeps its colour until another fits better by this much
CONTEXT_S = MEMORY_S + LONGEST_PASS_S + 2  # of scores, that a stream holds for the events that wait

KitSource = Callable[[], tuple[Kits, list[str]]]  # gives the kits and their names, if they are needed


def with_teams(events: Events, scores: Scores, kits: KitSource) -> Events:
    if not (len(events) and _has_shirts(scores)):
        return events
    play = Play(scores, *kits())
    readings = [play.read(*row) for row in events.table[["time", "event"]].itertuples(index=False)]
    return Events(events.table.assign(**pd.DataFrame(readings, columns=Reading._fields)))


def wait_of(name: str, scores: Scores) -> float:
    """The seconds of scores after an event that `with_teams` needs. Only passes wait."""
    waits = _has_shirts(scores) and role_of(name) == Role.PASS
    return waits * (LONGEST_PASS_S + AROUND_S + 2 / scores.rate)


def kits_of(scores: Scores, teams: Teams) -> tuple[Kits, list[str]]:
    kits = Kits.fit(shirts_in(scores))
    return kits, team_names(kits.misfits, parse_teams(teams))


class RunningKits:
    def __init__(self, named: Mapping[str, str]) -> None:
        self._named, self._shirts = named, np.empty((0, FIELDS), np.uint8)
        self._names: list[str] = []

    def see(self, part: Scores) -> None:
        if _has_shirts(part):
            self._shirts = np.concatenate([self._shirts, shirts_in(part)])[-REMEMBERED_SHIRTS:]

    def now(self) -> tuple[Kits, list[str]]:
        kits = Kits.fit(self._shirts)
        habit = NAME_HABIT * min(len(self._shirts) / MOST_SHIRTS, 1)
        misfits = [
            {name: one - habit * (name in self._names) for name, one in kit.items()} for kit in kits.misfits
        ]
        self._names = team_names(misfits, self._named)
        return kits, self._names


def _has_shirts(scores: Scores) -> bool:
    return AT_BALL in scores.auxiliary and reads_play(scores.auxiliary)
