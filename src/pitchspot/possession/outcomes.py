"""Each event's team, and where each pass went, from who had the ball around it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pitchspot.classes import CONTACTS, PASSES, class_key
from pitchspot.possession.ball import near_the_ball
from pitchspot.possession.cuts import scene_numbers
from pitchspot.possession.kits import Kits
from pitchspot.possession.maps import HOLDER, OFF_THE_BALL, any_contact, looks
from pitchspot.possession.reader import AT_BALL
from pitchspot.scores import Scores

MEMORY_S = 4.0  # shirts this long before an event can tell its team
LONGEST_PASS_S = 3.6
SAME_CONTACT_S = 0.3

SURE_HOLD, LEAST_HOLD = 0.2, 0.15  # the first hold this likely ends a pass; failing that, the likeliest does
SHORT_PASS_S = 1.2  # a hold that comes sooner counts for less: it is often a player that the ball goes by
RISEN = 0.6  # of its height, where a hold begins
RISE_S = 0.2  # from there to the touch

NOBODY = 0.02  # the weight of the ball being held by somebody who was not found
TRUST = 0.7  # in one look's shirt: neighbouring looks make the same mistakes
# The odds that the ball changes sides between two looks: while it is held, and while it travels.
TURNOVER_HELD, TURNOVER_FREE = 0.01, 0.025
# A pass has gone astray with this chance if its likeliest hold is no more than the first of these.
ASTRAY, CLEAR_HOLD = 0.6, (0.4, 0.9)
WATCHED_S = 0.5  # after a doubtful hold, for a clearer one
SURE_TEAM = 0.53
LOST_FROM = 0.5  # the probability at which a pass is called lost


class Reading(NamedTuple):
    """The columns of an event that follow its place."""

    team: str = ""
    outcome: str = ""
    end_time: float = math.nan
    end_x: float = math.nan
    end_y: float = math.nan


class Play:
    """`names` are those of `kits`.

    An event's reading depends on the scores from `MEMORY_S` before it, to `LONGEST_PASS_S` after it if it is
    a pass, and on no other event. A *leaning* is the log odds that the first kit has the ball.
    """

    def __init__(self, scores: Scores, kits: Kits, names: Sequence[str]) -> None:
        self._names, rows = [*names, "", ""], looks(scores)
        self._times, self._scenes = scores.times[rows], scene_numbers(scores)[rows]
        self._places, holder = any_contact(scores)[rows, 1:], scores.auxiliary[HOLDER][rows]
        on_track = np.minimum(OFF_THE_BALL + near_the_ball(scores, self._times, holder[:, 1:]), 1)
        self._held = held = np.nan_to_num(holder[:, 0]) * on_track

        first, second = kits.evidence(scores.auxiliary[AT_BALL][rows]).max(1).T + NOBODY
        self._seen = TRUST * held * np.log(first / second)
        turnover = held * TURNOVER_HELD + (1 - held) * TURNOVER_FREE
        self._turnover = np.where(np.diff(self._scenes, append=-1) == 0, turnover, 0.5)  # to the next look

    def read(self, time: float, event: str) -> Reading:
        kind = class_key(event)
        if not len(self._times) or kind not in (*CONTACTS, "challenge"):
            return Reading()
        first, now = self._look(time - MEMORY_S), self._look(time)
        if kind == "challenge":  # made by the team that did not have the ball
            before = self._look(time - SAME_CONTACT_S)
            return Reading(self._team(-self._carried(first, before) - self._seen[before]))
        if kind == "throwin":  # play had stopped
            first = self._look(time - 1)
        last = self._look(time + (LONGEST_PASS_S if kind in PASSES else SAME_CONTACT_S / 2))
        so_far = self._carried(first, now) + self._seen[now]
        team = self._team(so_far + self._carried(last, now))
        if kind not in PASSES or (arrival := self._arrival(now, last)) is None:
            return Reading(team)

        (end_time, taken), outcome = arrival, ""
        if team:
            later = self._seen[taken] + self._carried(last, taken)
            kept = (1 + np.prod(1 - 2 * self._turnover[now:taken])) / 2
            intercepted = _sigmoid(math.log((1 - kept) / kept) - _alike(so_far, later))
            lost = 1 - (1 - intercepted) * (1 - self._astray(taken, last))
            outcome = "lost" if lost >= LOST_FROM else "complete" if later else ""
        return Reading(team, outcome, end_time, *self._places[taken].tolist())

    def _astray(self, taken: int, last: int) -> float:
        """The chance that a pass reached nobody: the camera stayed on, and no hold of the ball was clear."""
        if self._scenes[taken] != self._scenes[last] or self._times[last] - self._times[taken] < WATCHED_S:
            return 0.0
        return float(np.interp(self._held[taken : last + 1].max(), CLEAR_HOLD, (ASTRAY, 0)))

    def _arrival(self, now: int, last: int) -> tuple[float, int] | None:
        """When the next hold of the ball begins, and the look at its height."""
        held = self._held[now : last + 1][self._scenes[now : last + 1] == self._scenes[now]]
        times = self._times[now : now + len(held)]
        tops = (np.diff(held, prepend=np.inf) > 0) & (np.diff(held, append=0) <= 0)
        tops &= np.minimum.accumulate(held) < RISEN * held  # the passer has let go of it
        odds = tops * held * np.minimum((times - times[0]) / SHORT_PASS_S, 1)
        start = top = int(np.minimum(odds, SURE_HOLD).argmax())
        if odds[top] < LEAST_HOLD:
            return None
        level = RISEN * held[top]
        while start and level < held[start] > held[start - 1]:
            start -= 1
        return float(np.interp(level, held[start : top + 1], times[start : top + 1]) + RISE_S), now + top

    def _carried(self, start: int, stop: int) -> float:
        """The leaning at the look `stop` from the shirts between there and `start`, on either side of it."""
        if start <= stop:
            seen, turnover = self._seen[start:stop], self._turnover[start:stop]
        else:
            seen, turnover = self._seen[start:stop:-1], self._turnover[stop:start][::-1]
        leaning = 0.0
        for shirt, odds in zip(seen.tolist(), turnover.tolist(), strict=True):
            leaning = 2 * math.atanh((1 - 2 * odds) * math.tanh((leaning + shirt) / 2))
        return leaning

    def _look(self, time: float) -> int:
        """The nearest."""
        after = min(int(np.searchsorted(self._times, time)), len(self._times) - 1)
        return after - bool(after and time - self._times[after - 1] < self._times[after] - time)

    def _team(self, leaning: float) -> str:
        return self._names[int(leaning < 0)] if _sigmoid(abs(leaning)) >= SURE_TEAM else ""


def _alike(one: float, other: float) -> float:
    """The log odds that two independent leanings are for the same team."""
    return 2 * math.atanh(math.tanh(one / 2) * math.tanh(other / 2))


def _sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
