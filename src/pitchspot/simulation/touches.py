"""Every contact in real tracks, and a clean path for the ball between them.

A tracked ball jitters, and a log leaves out receptions and touches. So the track is cut into the fewest legs
along which a free ball could run. Where a leg ends at a player, he touched it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pitchspot.compiled import compiled
from pitchspot.simulation.match import BALL_RADIUS, RATE
from pitchspot.simulation.motion import flat
from pitchspot.simulation.stage import team_of
from pitchspot.simulation.tracking import STEP_S, Logged, Tracking

TICKS = round(STEP_S * RATE)  # to a row
RESTARTS = ("throw-in", "kick-off", "goal kick", "free kick", "corner")
REACH_M = 1.3  # with the tracks' error
SET_ROWS = 35  # the ball lies ready for this long before a restart
_SHORTEST, _LONGEST = 4, 60  # rows to a leg
_AT_PLAYER, _IN_THE_OPEN = 0.35, 4.0  # the square metres of error that a new leg must save
_DOUBT_ROWS = 8


class Reading(NamedTuple):
    ball: np.ndarray  # (ticks, 3)
    contacts: list[Logged]
    doubts: np.ndarray  # (n, 2) seconds: an event may be missing here, or wrong


@compiled
def _leg(track: np.ndarray, first: int, last: int) -> tuple[complex, float]:
    """How a ball between two rows slows (real) and swerves (imaginary), and the squared error left."""
    chord, moment, weight, error = track[last] - track[first], 0j, 1e-9, 0.0
    for row in range(first + 1, last):
        part = (row - first) / (last - first)
        miss, arc = track[row] - track[first] - part * chord, part * (1 - part) * chord
        moment, weight = moment + miss * arc.conjugate(), weight + arc.real**2 + arc.imag**2
        error += miss.real**2 + miss.imag**2
    bend = complex(min(max(moment.real / weight, 0.08), 1.0), min(max(moment.imag / weight, -0.2), 0.2))
    return bend, error - 2 * (bend.conjugate() * moment).real + abs(bend) ** 2 * weight


@compiled
def _cuts(track: np.ndarray, prices: np.ndarray) -> list[int]:
    """The rows at which legs begin, for the least sum of their prices and errors."""
    best, came_from = np.full(len(track), np.inf), np.zeros(len(track), np.int64)
    best[0] = 0.0
    for last in range(min(_SHORTEST, len(track) - 1), len(track)):
        for first in range(max(last - _LONGEST, 0), max(last - _SHORTEST, 0) + 1):
            total = best[first] + prices[last] + _leg(track, first, last)[1]
            if total < best[last]:
                best[last], came_from[last] = total, first
    rows = [len(track) - 1]
    while rows[-1]:
        rows.append(came_from[rows[-1]])
    return rows[:0:-1]


def find_contacts(tracking: Tracking) -> Reading:
    track, height = flat(tracking.ball), tracking.ball[:, 2].copy()
    gaps = np.abs(flat(tracking.players) - track[:, None])
    logged, doubts = _believed(tracking.events, track, gaps)
    dead = ~tracking.alive
    for event in logged:
        if event.kind in RESTARTS:
            dead[max(event.row - SET_ROWS, 0) : event.row] = True
        dead[event.row : event.row + 6] = False
    touchable = (gaps.min(axis=1) < REACH_M) & (height < 2.5) & ~dead
    prices = np.where(touchable, _AT_PLAYER, _IN_THE_OPEN)
    stoppages = np.flatnonzero(np.diff(dead[:-1], prepend=False, append=False)).reshape(-1, 2)
    fixed = sorted({0, len(track) - 1, *(event.row for event in logged), *stoppages.ravel()})
    path, cuts = np.full((len(track) - 1) * TICKS + 1, track[-1]), []
    for start, stop in pairwise(fixed):
        own = [0] if dead[start] else _cuts(track[start : stop + 1], prices[start : stop + 1])
        cuts += [start + row for row in own]
    for first, last in pairwise([*cuts, len(track) - 1]):
        part = np.linspace(0, 1, (last - first) * TICKS, endpoint=False)
        if dead[first]:  # it is not tracked, so it drifts to where play restarts
            along = np.sin(np.minimum(part / max(1 - SET_ROWS / (last - first), 0.2), 1) * np.pi / 2) ** 2
            height[first:last] = 0.7 ** np.arange(last - first) * height[max(first - 1, 0)]
        else:
            along = part + _leg(track, first, last)[0] * part * (1 - part)
        path[first * TICKS : last * TICKS] = track[first] + along * (track[last] - track[first])
    height = np.interp(np.arange(len(path)) / TICKS, np.arange(len(track)), height)
    ball = np.column_stack(
        [path.real, path.imag, np.clip(2 * height - 0.35, BALL_RADIUS, height + BALL_RADIUS)]
    )

    leaving = np.append(path[8:] - path[:-8], np.zeros(8))[::TICKS] * RATE / 8
    coming = np.roll(leaving, 8 // TICKS)
    touchable &= np.abs(leaving - coming) > 0.5 * (np.abs(coming) - 5)  # or it has only gone by him
    unlogged = sorted({row for row in cuts if touchable[row]} - {event.row for event in logged})
    touches = [Logged(row, "touch", int(gaps[row].argmin())) for row in unlogged]
    outs = [Logged(row, "out", int(gaps[row].argmin())) for row in stoppages[:, 0]]
    contacts = sorted([*logged, *touches, *outs], key=lambda contact: (contact.row, contact.rival is None))
    doubts += _name_touches(contacts, np.abs(leaving), gaps)
    return Reading(ball, contacts, np.add.outer(doubts, [-_DOUBT_ROWS, _DOUBT_ROWS]) * STEP_S)


def _believed(events: list[Logged], track: np.ndarray, gaps: np.ndarray) -> tuple[list[Logged], list[int]]:
    """The events that the tracks bear out, with each kick where the ball leaves; and the others' rows."""
    jolts = np.abs(np.diff(track, 2, prepend=track[0], append=track[-1]))
    jolts[:-1] *= np.abs(np.diff(track))  # a kick turns the ball or speeds it up, and leaves it fast
    believed: list[Logged] = []
    doubts = []
    for event in sorted(events, key=lambda event: event.rival is not None):
        rows = np.clip(event.row + np.array([0, -1, 1, 2]), 0, len(track) - 2)
        if event.rival is None:
            appeal = (gaps[rows, event.player] < 2) * (1 if event.kind in RESTARTS else jolts[rows])
            event = event._replace(row=int(rows[np.argmax(appeal)]))
        if twin := next((other for other in believed[::-1] if abs(other.row - event.row) < _SHORTEST), None):
            event = event._replace(row=twin.row)
        if gaps[event.row, [event.player, event.player if event.rival is None else event.rival]].max() > 2.3:
            doubts.append(event.row)
        elif (
            twin and twin.kind == "pass" and twin.player == event.rival
        ):  # poked away: a challenge, and no pass
            believed[believed.index(twin)] = event
        elif not twin or (twin.rival is None and event.rival is not None):
            believed.append(event)
    return believed, doubts


def _name_touches(contacts: list[Logged], speeds: np.ndarray, gaps: np.ndarray) -> list[int]:
    """Tell receptions and interceptions from touches. Return the rows at which the log may be wrong."""
    doubts, last = [], contacts[0].player
    duels = np.array([-99, *(contact.row for contact in contacts if contact.rival is not None)])
    for index, (contact, following) in enumerate(pairwise(contacts)):
        row, kind, player, rival = contact
        if kind == "touch":
            won = team_of(player) != team_of(last)
            kind = "interception" if won else "touch" if player == last else "reception"
            kicked = speeds[row] > 6 and following.player != player and following.row - row > 6
            contested = won and gaps[row, last] < 2 and np.abs(duels - row).min() > 12
            doubts += [row] * bool(kicked or contested)
        elif kind == "out":
            player = last
            doubts += [row] * (following.kind == "free kick")  # a foul
        elif rival is None and speeds[row] < 3.5:
            doubts.append(row)
        contacts[index] = Logged(row, kind, player, rival)
        last = rival if kind == "tackle" and rival is not None else player
    return doubts
