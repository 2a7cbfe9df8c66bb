"""Each event's team, and where each pass went, from the network's verdicts on the looks around it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pitchspot.classes import Role, role_of
from pitchspot.possession.clues import Clues
from pitchspot.possession.cuts import scene_numbers
from pitchspot.possession.maps import any_contact, looks
from pitchspot.possession.network import Verdicts, judge, shipped_weights
from pitchspot.scores import Scores

COLUMNS = ("team", "outcome", "end_time", "end_x", "end_y")
BEFORE, AFTER = 24, 26  # the looks on each side of a pass that are read; other events do not wait for any
SOONEST = 2  # looks between a pass and its arrival, and between a challenge and the moment before it
# The least log odds for an event's team, for a team that keeps the ball, and for a pass that is lost.
SURE_SIDE, CLEAR_SIDE, SURE_LOSS = 0.2, 1.0, 0.5
WATCHED = 6  # looks after an arrival
LATER = 0.92  # how much less likely an arrival is for each look that it takes
LEAST_ARRIVAL = 0.3  # the sum of its chances
AT_ONCE = 128  # events


def read_outcomes(
    events: pd.DataFrame, scores: Scores, clues: Clues, names: Sequence[str]
) -> dict[str, np.ndarray]:
    """The `COLUMNS` of a table of events. `names` are those of the kits.

    An event's reading depends on no other event, and on nothing beyond a cut.
    """
    rows, roles = looks(scores), events["event"].map(role_of).to_numpy()
    times, scenes, passes = scores.times[rows], scene_numbers(scores)[rows], roles == Role.PASS
    now = np.searchsorted((times[1:] + times[:-1]) / 2, events["time"].to_numpy())
    reach = now[:, None] + np.arange(-BEFORE, AFTER + 1)
    window = reach.clip(0, len(rows) - 1)
    seen = (window == reach) & (scenes[window] == scenes[now, None])
    seen[~passes, BEFORE + 2 :] = False
    sides, arrives, lost = _verdicts(clues, window, seen)

    # A challenge is made by the team that did not have the ball.
    side = np.where(roles == Role.CHALLENGE, -sides[:, BEFORE - SOONEST], sides[:, BEFORE])
    team = np.array([*names, "", ""], object)[np.where(np.abs(side) < SURE_SIDE, -1, side < 0)]
    later = np.s_[:, BEFORE + SOONEST :]
    arrival = _first_of((seen * passes[:, None] * (1 + np.tanh(arrives / 2)) / 2)[later])
    arrived = np.isfinite(arrival)

    # A ball that runs past a team-mate looks like an arrival, so the team must be seen to keep it.
    since = np.arange(AFTER + 1 - SOONEST) - np.rint(arrival)[:, None]
    watched = seen[later] & (since >= 0) & (since <= WATCHED)
    kept = arrived & (~watched | (sides[later] * np.sign(side)[:, None] > CLEAR_SIDE)).all(1)
    verdicts = ~passes | (team == ""), lost[:, BEFORE] > SURE_LOSS, kept & (lost[:, BEFORE] < 0)
    outcome = np.select(verdicts, ["", "lost", "complete"], "")
    ends = np.rint(np.interp(now + SOONEST + np.nan_to_num(arrival), np.arange(len(rows)), rows)).astype(int)
    end = np.where(arrived, [scores.times[ends].round(6), *any_contact(scores)[ends, 1:].T], np.nan)
    return dict(zip(COLUMNS, (team, outcome, *end), strict=True))


def _verdicts(clues: Clues, window: np.ndarray, seen: np.ndarray) -> Verdicts:
    batches = (slice(first, first + AT_ONCE) for first in range(0, len(window), AT_ONCE))
    parts = [
        judge(Clues(*(one[window[some]] for one in clues)), np.float32(seen[some]), shipped_weights())
        for some in batches
    ]
    return Verdicts(*np.concatenate(parts, 1))


def _first_of(chances: np.ndarray) -> np.ndarray:
    """For each row of the chances of an arrival, the place of the likeliest to be the first, or NaN."""
    padded = np.pad(chances, ((0, 0), (1, 1)))
    near = np.stack([padded[:, :-2], chances, padded[:, 2:]])
    none_before = np.exp(-2 * (np.cumsum(padded, 1) - padded)[:, :-2])
    best = (near.sum(0) * none_before * LATER ** np.arange(chances.shape[1])).argmax(1)
    before, at, after = near[:, np.arange(len(best)), best]
    return np.where(
        chances.sum(1) > LEAST_ARRIVAL, best + (after - before) / (before + at + after + 1e-9), np.nan
    )
