"""Each event's team, and where each pass went, from the contacts around it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pitchspot.events import class_key
from pitchspot.play.ball import near_the_ball
from pitchspot.play.cuts import shot_numbers
from pitchspot.play.kits import Kits
from pitchspot.play.maps import CONTACTS, OFF_THE_BALL, PASSES, any_contact, contact_maps, same_place
from pitchspot.play.reader import AT_BALL
from pitchspot.scores import Scores

MEMORY_S = 4.0  # contacts this long before an event can tell its team
LONGEST_PASS_S = 3.6
SAME_CONTACT_S = 0.3
READ_WITHIN_S = 0.28  # of a contact
SURE_CONTACT = 0.25  # the first contact this likely ends a pass; failing that, the likeliest one does
TRUSTED_CONTACT = 0.7  # the shirt at a less likely one counts for less
NOBODY = 0.01  # the weight of the ball being played by somebody who was not found
SURE_TEAM = 0.6
# How often the next contact is the same team's.
KEEPS = dict.fromkeys(PASSES, 0.83) | {"reception": 0.92, "touch": 0.88, "shot": 0.5, "clearance": 0.5}


class Contact(NamedTuple):
    time: float
    kind: str
    score: float
    x: float
    y: float
    shot: int  # its number
    leaning: float  # the log odds that its shirt alone gives the first kit
    on_track: float = 1.0  # lower where the ball's track passes elsewhere


class Reading(NamedTuple):
    """The columns of an event that follow its place."""

    team: str = ""
    outcome: str = ""
    end_time: float = math.nan
    end_x: float = math.nan
    end_y: float = math.nan


class Play:
    """`peaks` are the times of the contacts in `scores`, and `names` are those of `kits`.

    An event's reading depends on the scores from `MEMORY_S` before it, to `LONGEST_PASS_S` after it if it is
    a pass, and on no other event.
    """

    def __init__(self, scores: Scores, peaks: np.ndarray, kits: Kits, names: Sequence[str]) -> None:
        self._scores, self._kits, self._names = scores, kits, [*names, "", ""]
        self._any, self._shots = any_contact(scores), shot_numbers(scores)
        self._times, self._contacts = peaks, []
        maps = contact_maps(scores)
        rows = [self._row(time) for time in peaks.tolist()]
        on_track = np.minimum(OFF_THE_BALL + near_the_ball(scores, peaks, self._any[rows, 1:]), 1)
        for time, row, share in zip(peaks.tolist(), rows, on_track.tolist(), strict=True):
            kind = max(maps, key=lambda name: maps[name][row, 0])
            self._contacts.append(
                self._contact(time, kind, *self._any[row].tolist())._replace(on_track=share)
            )

    def read(self, time: float, event: str, x: float, y: float) -> Reading:
        kind = class_key(event)
        before = self._between(time - MEMORY_S, time - SAME_CONTACT_S)
        if kind == "challenge":  # made by the team that did not have the ball
            return Reading(self._team(-_leanings(before)[-1]) if before else "")
        if kind not in CONTACTS:
            return Reading()
        own = self._contact(time, kind, 1.0, x, y)
        if kind == "throwin":  # play had stopped
            before = []
        after = self._between(time + SAME_CONTACT_S, time + LONGEST_PASS_S) if kind in PASSES else []
        after = [one for one in after if one.shot == own.shot]
        if after:
            first = max(
                range(len(after)), key=lambda n: min(after[n].score * after[n].on_track, SURE_CONTACT)
            )
            after = after[first:]
        leanings = _leanings([*before, own, *after])[len(before) :]
        team = self._team(leanings[0])
        if not after:
            return Reading(team)
        sure = min(map(abs, leanings[:2])) >= _log_odds(SURE_TEAM)
        outcome = ("complete" if leanings[0] * leanings[1] > 0 else "lost") if sure else ""
        return Reading(team, outcome, after[0].time, after[0].x, after[0].y)

    def _team(self, leaning: float) -> str:
        return self._names[int(leaning < 0)] if abs(leaning) >= _log_odds(SURE_TEAM) else ""

    def _between(self, start: float, end: float) -> list[Contact]:
        return self._contacts[slice(*np.searchsorted(self._times, [start, end]))]

    def _row(self, time: float) -> int:
        return min(max(round((time - self._scores.start) * self._scores.rate), 0), len(self._scores) - 1)

    def _contact(self, time: float, kind: str, score: float, x: float, y: float) -> Contact:
        row, reach = self._row(time), round(READ_WITHIN_S * self._scores.rate)
        rows = slice(max(row - reach, 0), row + reach + 1)
        shirts, seen = self._scores.auxiliary[AT_BALL][rows], self._any[rows]
        # Each look counts by how near it is to the height of the contact.
        here = seen[:, 0] * same_place(seen[:, 1:], np.array([x, y]))
        weights = self._kits.weights(shirts) * (here / max(here.max(), 1e-6))[:, None] ** 2
        first, second = (self._kits.likeness(shirts) * weights[..., None]).sum((0, 1)) + NOBODY
        leaning = math.log(first / second)
        return Contact(time, kind, score, x, y, int(self._shots[row]), leaning)


def _leanings(chain: Sequence[Contact]) -> list[float]:
    """Each contact's log odds, given all the shirts of a chain in which teams tend to keep the ball."""
    keeps = [KEEPS[one.kind] if one.shot == then.shot else 0.5 for one, then in pairwise(chain)]
    earlier, later = [0.0], [0.0]
    for one, keep in zip(chain, keeps, strict=False):
        earlier.append(_carried(earlier[-1] + _trusted(one), keep))
    for one, keep in zip(chain[::-1], keeps[::-1], strict=False):
        later.append(_carried(later[-1] + _trusted(one), keep))
    return [a + _trusted(one) + b for a, one, b in zip(earlier, chain, later[::-1], strict=True)]


def _trusted(contact: Contact) -> float:
    return contact.leaning * min(contact.score / TRUSTED_CONTACT, 1)


def _carried(leaning: float, keep: float) -> float:
    return 2 * math.atanh((2 * keep - 1) * math.tanh(leaning / 2))


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
