"""Which way each team attacks, from a table of events alone."""

import numpy as np
import pandas as pd

from pitchspot.classes import Role, role_of
from pitchspot.pitch.markings import LENGTH, WIDTH

# Log-odds that a team attacks towards x = 105, for an event that points that way.
A_METRE_GAINED, MOST_GAINED = 0.03, 1.0  # passes go forwards
BEFORE_GOAL, BEFORE_GOAL_M = 1.5, (18, 16)  # and a pass from in front of a goal is mostly a defender's
A_SHOT, SHOT_RANGE_M = 2.0, 30
CHANGE_S, BREAK_S = 4 * 2700.0, 240.0  # ends change about this seldom in play, and at evens over such a gap
SURE = 0.97


def attacks_right(table: pd.DataFrame) -> np.ndarray:
    """For each event, 1 if its team attacks towards x = 105, 0 if towards x = 0, and NaN if in doubt.

    The two teams of a video attack opposite ways, and may change ends at any time.
    """
    table, ways = table.reset_index(drop=True), np.full(len(table), np.nan)
    for _, video in table[table["team"].fillna("") != ""].groupby("video_id"):
        teams = video["team"].value_counts().index[:2]
        own = video[video["team"].isin(teams)].sort_values("time")
        side = np.where(own["team"] == teams[0], 1, -1)
        odds = side * _smoothed(side * _evidence(own), np.diff(own["time"]))
        ways[own.index] = np.where(np.abs(odds) > np.log(SURE / (1 - SURE)), odds > 0, np.nan)
    return ways


def _evidence(events: pd.DataFrame) -> np.ndarray:
    x, y, end_x = events[["pitch_x", "pitch_y", "end_pitch_x"]].to_numpy(float).T
    roles = np.array([role_of(name) for name in events["event"]])
    end, depth = np.sign(x - LENGTH / 2), np.minimum(x, LENGTH - x)
    before_goal = (depth < BEFORE_GOAL_M[0]) & (np.abs(y - WIDTH / 2) < BEFORE_GOAL_M[1])
    gained = np.nan_to_num(A_METRE_GAINED * (end_x - x)).clip(-MOST_GAINED, MOST_GAINED)
    passes = np.where(before_goal, -BEFORE_GOAL * end, gained)
    shots = np.where(depth < SHOT_RANGE_M, A_SHOT * end, 0)
    return np.select([roles == Role.PASS, roles == Role.SHOT], [passes, shots])


def _smoothed(evidence: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Each event's log-odds, given the evidence of all: a hidden Markov chain with two states."""
    kept = np.where(gaps > BREAK_S, 0, np.exp(-2 * np.maximum(gaps, 1) / CHANGE_S))

    def carried(evidence: np.ndarray, kept: np.ndarray) -> np.ndarray:
        odds = [0.0]
        for own, share in zip(evidence, kept, strict=False):
            odds.append(2 * np.arctanh(share * np.tanh((odds[-1] + own) / 2)))
        return np.array(odds)

    return evidence + carried(evidence, kept) + carried(evidence[::-1], kept[::-1])[::-1]
