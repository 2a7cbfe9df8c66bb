"""Real tracks as a `Match`: the players run where they ran, and each contact is given a body's move."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from pitchspot.simulation.match import PLAYERS, RATE, Match, Move
from pitchspot.simulation.pose import held_ball
from pitchspot.simulation.stage import LIMITS, Stage, length, unit
from pitchspot.simulation.story import HEAD_HEIGHT
from pitchspot.simulation.touches import SET_ROWS, TICKS, Reading, find_contacts
from pitchspot.simulation.tracking import STEP_S, Logged, read_tracking

HELD_OUT_S = 240.0  # the end of a match is never trained on
_NUDGE = np.hanning(71)  # over these ticks, a player leaves his track to be at the ball
_MARGIN_S = 3.0  # played beyond a passage's end, for the camera and the bodies to look ahead to


@lru_cache(maxsize=1)
def load_real(folder: Path) -> tuple[Reading, np.ndarray]:
    """The match in `folder`, and its players' places: (rows, PLAYERS, 2)."""
    tracking = read_tracking(folder)
    return find_contacts(tracking), tracking.players


def held_out_from(folder: Path) -> float:
    return len(load_real(folder)[1]) * STEP_S - HELD_OUT_S


def training_passage(folder: Path, rng: np.random.Generator, seconds: float) -> Match:
    """A random passage before the held-out minutes, mirrored at random. Half of them hold a duel."""
    last = held_out_from(folder) - seconds - _MARGIN_S
    contacts = [contact for contact in load_real(folder)[0].contacts if contact.row * STEP_S < last]
    duels = [contact for contact in contacts if contact.rival is not None]
    choice = duels if duels and rng.random() < 0.5 else contacts
    moment = choice[rng.integers(len(choice))].row * STEP_S if choice else 0.0
    start = max(moment - rng.uniform(0.3, 0.8) * seconds, 0)
    return reenact(folder, rng, start, seconds, (*rng.choice([-1, 1], 2),))


def reenact(
    folder: Path, rng: np.random.Generator, start: float, seconds: float, mirror: tuple[int, ...] = (1, 1)
) -> Match:
    """`seconds` of the match from about `start`. `mirror` multiplies x and y."""
    reading, tracks = load_real(folder)
    first = round(start / STEP_S)
    tracks = tracks[first : first + round((seconds + _MARGIN_S) / STEP_S)] * mirror
    ball = reading.ball[first * TICKS :][: (len(tracks) - 1) * TICKS + 1] * (*mirror, 1)
    contacts = [
        c._replace(row=c.row - first) for c in reading.contacts if 0 <= c.row - first < len(tracks) - 3
    ]
    places = cv2.GaussianBlur(np.repeat(tracks, TICKS, axis=0), (1, 15), 0)[TICKS // 2 :][: len(ball)]
    places = _brought_to_the_ball(places, ball, contacts)

    stage = Stage(rng, seconds, ball[0, :2], 0)
    stage.roll(ball, 0)  # for the officials and bystanders
    stage.moves.clear()
    stage.people[: len(ball), :PLAYERS, :4] = np.dstack([places, np.gradient(places, axis=0) * RATE])
    for contact, following in zip(contacts, [*contacts[1:], None], strict=False):
        stage.now = contact.row * TICKS
        _act(stage, contact, contact.row in [c.row for c in contacts if c is not contact])
        kept = following and following.player == contact.player and following.kind != "out"
        if following and kept and contact.kind in ("touch", "reception", "interception", "duel"):
            stage.hold(contact.player, (following.row - contact.row) * TICKS)
    stage.now = len(ball) - 1
    doubts = reading.doubts - first * STEP_S
    return replace(stage.finish(), doubts=doubts[(doubts[:, 1] > 0) & (doubts[:, 0] < seconds)])


def _brought_to_the_ball(places: np.ndarray, ball: np.ndarray, contacts: list[Logged]) -> np.ndarray:
    """Tracks are wrong by up to a metre, and a foot must meet the ball."""
    half = len(_NUDGE) // 2
    shifts, weights = np.zeros((2, len(places) + 2 * half, PLAYERS, 2))
    for row, kind, player, rival in (contact for contact in contacts if contact.kind != "out"):
        tick = row * TICKS
        leaving = unit(ball[tick + 8, :2] - ball[tick, :2])
        for person, furthest in [(player, 0.65)] if rival is None else [(player, 0.8), (rival, 1.0)]:
            gap = places[tick, person] - ball[tick, :2]
            wanted = unit(gap - 0.3 * leaving * (rival is None)) * np.clip(length(gap), 0.35, furthest)
            wanted *= 0.3 if ball[tick, 2] > HEAD_HEIGHT or kind == "throw-in" else 1
            shifts[tick : tick + len(_NUDGE), person] += np.outer(_NUDGE, wanted - gap)
            weights[tick : tick + len(_NUDGE), person] += _NUDGE[:, None]
    return places + (shifts / np.maximum(weights, 1))[half:-half]


def _act(stage: Stage, contact: Logged, shared: bool) -> None:
    """Record a contact and move its players. If a duel and a kick have one moment, it is `shared`."""
    _, kind, player, rival = contact
    velocity = (stage.ball[stage.now + 8, :2] - stage.spot) * RATE / 8
    direction, rng, high = unit(velocity), stage.rng, stage.height > 1.2
    strength = float(np.clip(length(velocity) / 24 * rng.uniform(0.4, 1.3), 0.08, 1))
    if kind == "throw-in":
        strength = rng.uniform(0.2, 1)
        _hold_for_throw(stage, player, direction, strength)
    elif kind == "pass" and stage.ball[stage.now : stage.now + RATE, 2].max() > HEAD_HEIGHT:
        kind = "header" if stage.height > HEAD_HEIGHT else "high pass"
    if kind != "out" or (np.abs(stage.spot) > LIMITS - 1).any():  # or the referee has stopped play
        stage.record(kind, player if rival is None else rival)
    if rival is not None:
        reach, leans = unit(stage.spot - stage.place(rival)), kind == "duel" and rng.random() < 0.5
        stage.move(
            rival, Move.JUMP if high else Move.JOSTLE if leans else Move.LUNGE, reach, rng.uniform(0.4, 1)
        )
    if kind != "out" and not (shared and rival is not None):
        kicks = stage.contacts[-1].label in ("play", "shot") or length(velocity) > 9
        move = Move.JOSTLE if kind == "tackle" else Move.KICK if kicks else Move.TOUCH
        stage.move(
            player, Move.THROW if kind == "throw-in" else Move.JUMP if high else move, direction, strength
        )


def _hold_for_throw(stage: Stage, thrower: int, direction: np.ndarray, strength: float) -> None:
    """Put the ball in the thrower's hands. Its track begins on the grass, so it is lifted after that too."""
    now, first = stage.now, max(stage.now - SET_ROWS * TICKS, 0)
    hands = np.array([held_ball((tick - now) / RATE, strength) for tick in range(first, now + 1)])
    held = np.column_stack(
        [stage.people[first : now + 1, thrower, :2] + hands[:, :1] * direction, hands[:, 1]]
    )
    picked = np.minimum(np.arange(1, len(held) + 1) / min(20, len(held)), 1)[:, None]
    stage.ball[first : now + 1] += picked * (held - stage.ball[first : now + 1])
    stage.holders[first:now] = thrower
    flight, after = stage.ball[now : now + RATE, 2], np.arange(RATE) / RATE
    flight[:] = np.clip(flight, flight[0] - after - 4.9 * after**2, flight[0] + 9 * after)
