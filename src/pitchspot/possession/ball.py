"""The ball's track, from its likeliest place at each look and from the places of the contacts."""

import math

import numpy as np
import pandas as pd

from pitchspot.possession.cuts import scene_numbers
from pitchspot.possession.maps import BALL, any_contact, looks, sides
from pitchspot.scores import SCORED, Scores

ROWS_A_SECOND = 12.5
EVEN = 0.1  # a sighting this likely neither helps a track nor harms it
START_COST = 2.0  # of a new track, in log odds
LONGEST_GAP_S = 1.0
SPEED = 0.25  # the ball's usual one across the picture, in widths a second
JITTER = 0.02  # of a sighting's place, in widths


def ball_track(scores: Scores, contacts: np.ndarray) -> pd.DataFrame:
    """video_id, time, x, y and score, with NaN where the ball is not seen. `contacts` are their times."""
    step = max(int(scores.rate / ROWS_A_SECOND), 1)
    rows = scores.every(step)
    times, track = scores.times[rows], np.full((len(rows), 3), np.nan)
    if BALL in scores.auxiliary:
        sightings, half_row = _sightings(scores, contacts), 0.5 * step / scores.rate
        for chain in chains(sightings, sides(scores)):
            if _lies_idle(seen := sightings[chain], scores, contacts):
                continue
            inside = slice(*np.searchsorted(times, [seen[0, 0] - half_row, seen[-1, 0] + half_row]))
            for column in range(3):
                track[inside, column] = np.interp(times[inside], seen[:, 0], seen[:, 1 + column])
    score, x, y = track.T
    return pd.DataFrame({"video_id": scores.video_id, "time": times, "x": x, "y": y, "score": score})


def _sightings(scores: Scores, contacts: np.ndarray) -> np.ndarray:
    """(N, 5) in order of time: time, probability, x, y and the shot's number."""
    scenes, rows = scene_numbers(scores), looks(scores)
    rows = rows[scores.state[rows] == SCORED]
    seen = np.column_stack([scores.times[rows], scores.auxiliary[BALL][rows], scenes[rows]])
    if len(contacts):
        rows = np.rint((contacts - scores.start) * scores.rate).astype(int)
        seen = np.concatenate([seen, np.column_stack([contacts, any_contact(scores)[rows], scenes[rows]])])
    seen = seen[(seen[:, 1] > EVEN / 4) & np.isfinite(seen).all(1)]
    seen[:, 1] = np.minimum(seen[:, 1], 1)
    return np.asarray(seen[np.argsort(seen[:, 0], kind="stable")])


def _lies_idle(seen: np.ndarray, scores: Scores, contacts: np.ndarray) -> bool:
    """Whether a chain is of a spare ball or a mark: it stays put, untouched, while play goes on elsewhere."""
    touched = np.isin(seen[:, 0], contacts).any()
    moves = np.ptp(seen[:, 2:4] * sides(scores), axis=0).max() > JITTER
    return bool(len(contacts) and not touched and not moves)


def chains(sightings: np.ndarray, lengths: np.ndarray) -> list[list[int]]:
    """The tracks that are best in sum: likely sightings gain, and jumps and new starts cost."""
    times, scenes = sightings[:, 0].tolist(), sightings[:, 4].tolist()
    gains, places = np.log(sightings[:, 1] / EVEN).tolist(), (sightings[:, 2:4] * lengths).tolist()
    totals: list[float] = []
    links: list[tuple[int, bool]] = []  # the sighting before, and whether it is of the same track
    best, best_total = -1, 0.0
    for now, time in enumerate(times):
        total, link = best_total - START_COST, (best, False)
        for then in range(now - 1, -1, -1):
            if (gap := time - times[then]) > LONGEST_GAP_S or scenes[then] != scenes[now]:
                break
            jump = math.dist(places[now], places[then]) / (JITTER + SPEED * gap)
            if (joined := totals[then] - jump**2 / 2) > total:
                total, link = joined, (then, True)
        totals.append(total + gains[now])
        links.append(link)
        if totals[now] > best_total:
            best, best_total = now, totals[now]
    chains: list[list[int]] = []
    joined_on = False
    while best >= 0:
        if not joined_on:
            chains.append([])
        chains[-1].append(best)
        best, joined_on = links[best]
    return [chain[::-1] for chain in chains[::-1]]
