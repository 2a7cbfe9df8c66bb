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
SURE_SIDE = 0.2  # in log odds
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
    side, arrives, lost = _verdicts(clues, window, seen)

    # A challenge is made by the team that did not have the ball.
    side = np.where(roles == Role.CHALLENGE, -side[:, BEFORE - SOONEST], side[:, BEFORE])
    team = np.array([*names, "", ""], object)[np.where(np.abs(side) < SURE_SIDE, -1, side < 0)]
    later = slice(BEFORE + SOONEST, None)
    arrival = _first_of((seen * passes[:, None] * (1 + np.tanh(arrives / 2)) / 2)[:, later])
    arrived = np.isfinite(arrival)
    outcome = np.select([~passes | (team == ""), lost[:, BEFORE] > 0, arrived], ["", "lost", "complete"], "")
    end_time = np.interp(now + SOONEST + arrival, np.arange(len(rows)), times)
    end_rows = np.rint(np.nan_to_num(end_time - scores.start) * scores.rate).astype(int)
    end_x, end_y = np.where(arrived, any_contact(scores)[end_rows, 1:].T, np.nan)
    return dict(zip(COLUMNS, (team, outcome, end_time, end_x, end_y), strict=True))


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
