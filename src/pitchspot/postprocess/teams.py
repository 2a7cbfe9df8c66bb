"""Each event's team and outcome, with the kits of a whole video or those seen so far."""

from collections.abc import Mapping

import numpy as np

from pitchspot.classes import Role, role_of
from pitchspot.events import KIT, Events
from pitchspot.possession.clues import clues_of, curves_of
from pitchspot.possession.colours import colours_of
from pitchspot.possession.kits import Kits
from pitchspot.possession.maps import LOOKS_A_SECOND, look_step, looks, reads_play
from pitchspot.possession.names import new_names
from pitchspot.possession.outcomes import AFTER, BEFORE, read_outcomes
from pitchspot.possession.shirts import FIELDS, FOUND, shirts_of
from pitchspot.scores import Scores

REMEMBERED_SHIRTS = 20_000  # in a stream: about seven minutes'
CONTEXT_S = (BEFORE + AFTER) / LOOKS_A_SECOND + 2  # of scores, that a stream holds for the events that wait


class TeamReader:
    """Reads one video's events, with the kits of the scores that it has seen. `named` is `parse_teams`'."""

    def __init__(self, named: Mapping[str, str]) -> None:
        self._named, self._shirts = named, np.empty((0, FIELDS), np.float16)
        self._colours: list[str] = []

    def see(self, scores: Scores) -> None:
        if (shirts := shirts_of(scores)) is not None:
            self._shirts = np.concatenate([self._shirts[-REMEMBERED_SHIRTS:], shirts[shirts[..., FOUND] > 0]])

    def with_teams(self, events: Events, scores: Scores) -> Events:
        shirts, rows = shirts_of(scores), looks(scores)
        if shirts is None or not (len(events) and len(rows) and reads_play(scores.auxiliary)):
            return events
        kits, shirts = Kits.fit(self._shirts), shirts[rows]
        self._colours = colours_of(kits.misfits, self._colours)
        clues = clues_of(curves_of(scores, rows), shirts, kits.odds(shirts), scores.aspect)
        table = events.table.assign(**read_outcomes(events.table, scores, clues, self._colours))
        if self._named:
            names = new_names({colour: colour for colour in self._colours}, self._named)
            table = table.assign(**{KIT: table["team"], "team": table["team"].map(names)})
        return Events(table)


def wait_of(name: str, scores: Scores) -> float:
    """The seconds of scores after an event that `with_teams` needs. Only passes wait."""
    waits = shirts_of(scores) is not None and role_of(name) == Role.PASS
    return waits * (AFTER + 2) * look_step(scores.rate) / scores.rate
