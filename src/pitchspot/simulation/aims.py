"""What training crops are aimed at: a moment and a place in one of a few matches."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pitchspot.simulation.amateur import watch_from_the_line
from pitchspot.simulation.animation import animate
from pitchspot.simulation.match import HALF_LENGTH, NOBODY, PEOPLE, PLAYERS, TEAM_SIZE, Contact, Match
from pitchspot.simulation.motion import load_motion
from pitchspot.simulation.reenactment import training_passage
from pitchspot.simulation.script import simulate_hand_game, simulate_match

FIRST_TRAINING_SEED = 2**40  # far above the seeds of `simulate`, whose matches are therefore unseen
# A fixture list: how each match opens, and its seconds. Short ones near a goal give many different shots.
_FIXTURES = [("midfield", 20.0)] * 4 + [("attack", 12.0)] * 4 + [("duels", 14.0)] * 5
_FIXTURES += [("throw-in", 5.5)] * 8 + [("box", 3.0)] * 12 + [("byline", 4.0)] * 9
REAL_PASSAGES, PASSAGE_S = 10, 10.0  # of real tracks, if there are any
HEADERS = 0.08  # of passes: left to itself, a match has too few to learn from
PRESSED_WITHIN_M = 1.8
ATTACK_WITHIN_M = 30.0  # of the goal line

# Besides a contact's label, an aim can be one of these.
#   near      just before or after an event
#   pressed   a pass or touch with an opponent close by, which looks like a challenge
#   one-touch a pass made without controlling the ball, which looks like a reception
#   long      a touch that sends the ball away as fast as a soft pass
#   aerial    one above the waist, which looks like a throw-in
#   finish    a shot made in that way, or headed
#   attack    a pass near the goal, which looks like a shot
#   midfield  a pass far from it: a scene must be told by its lines, and not by having a ball in it
#   goalmouth any moment near the goal: being there does not make a shot
#   mime      a kick with the ball taken away: a stride can look like one, so the ball must decide
#   ball      the ball on its way; bounce: as it lands; by: as it passes somebody who does not touch it
#   runner, person, anywhere   no ball in particular
#   hands     another sport
#   next door a kick or a duel on the next pitch; spectator: somebody beside this one
CLOSE_AIMS = {
    "play": 0.145,
    "one-touch": 0.045,
    "goalmouth": 0.01,
    "challenge": 0.14,
    "throwin": 0.045,
    "shot": 0.025,
    "finish": 0.01,
    "clearance": 0.005,
    "reception": 0.08,
    "touch": 0.04,
    "long": 0.035,
    "near": 0.06,
    "pressed": 0.08,
    "aerial": 0.025,
    "attack": 0.02,
    "mime": 0.03,
    "ball": 0.025,
    "bounce": 0.015,
    "by": 0.04,
    "runner": 0.03,
    "person": 0.015,
    "anywhere": 0.03,
    "hands": 0.025,
    "next door": 0.01,
    "spectator": 0.015,
}
SCENE_AIMS = {
    "shot": 0.23,
    "finish": 0.06,
    "attack": 0.17,
    "goalmouth": 0.05,
    "midfield": 0.2,
    "clearance": 0.02,
    "throwin": 0.09,
    "challenge": 0.03,
    "reception": 0.02,
    "ball": 0.03,
    "anywhere": 0.03,
    "hands": 0.02,
    "next door": 0.03,
    "spectator": 0.02,
}


class Aim(NamedTuple):
    name: str
    match: Match
    time: float
    point: np.ndarray


class Fixtures:
    """Short matches, many of which begin near a goal or a touchline, and one game of another sport."""

    def __init__(self, seed: int, motion: Path | None, tracking: Path | None = None) -> None:
        first = FIRST_TRAINING_SEED + seed * len(_FIXTURES)
        rng = np.random.default_rng(first)
        self.matches = [
            simulate_match(first + n, seconds, HEADERS, opening)
            for n, (opening, seconds) in enumerate(_FIXTURES)
        ]
        self.other, self.spectators = simulate_hand_game(first, 20), watch_from_the_line(first, 20)
        if tracking:
            self.matches += [training_passage(tracking, rng, PASSAGE_S) for _ in range(REAL_PASSAGES)]
        if motion:
            self.matches = [animate(match, load_motion(motion), rng) for match in self.matches]
        self._contacts: dict[str, list[tuple[Match, Contact]]] = {}
        for match in self.matches:
            for contact in match.contacts:
                for name in _aims_at(match, contact) if contact.time > 0.6 else ():
                    self._contacts.setdefault(name, []).append((match, contact))

    def aim(self, rng: np.random.Generator, odds: dict[str, float]) -> Aim:
        """A moment whose labels are sure."""
        while True:
            aim = self._any_aim(rng, odds)
            doubted = (aim.match.doubts[:, 0] < aim.time) & (aim.time < aim.match.doubts[:, 1])
            if aim.time < aim.match.seconds - 0.25 and not doubted.any():
                return aim

    def _any_aim(self, rng: np.random.Generator, odds: dict[str, float]) -> Aim:
        name = list(odds)[rng.choice(len(odds), p=list(odds.values()))]
        if contacts := self._contacts.get(name):
            match, contact = contacts[rng.integers(len(contacts))]
            lag = rng.normal(0, 0.1 if name == "challenge" else 0.075)
            if name == "near":
                lag = rng.choice([-1, 1]) * (0.15 + min(rng.exponential(0.15), 0.8))
                lag *= 1 if contact.label in ("play", "shot") else 2  # the others build up more slowly
            return Aim(name, match, max(contact.time + lag, 0.5), np.array(contact.point))
        suited = [match for match in self.matches if (match.seconds < 5) == (name == "goalmouth")]
        match = {"hands": self.other, "spectator": self.spectators}.get(name) or suited[
            rng.integers(len(suited))
        ]
        times = rng.uniform(1, match.seconds - 1, 60)
        ticks = [match.tick(time) for time in times]
        if name in ("person", "runner", "spectator"):
            people = match.people[ticks[0]]
            appeal = rng.gumbel(size=PEOPLE) + (name == "runner") * 2 * np.hypot(people[:, 2], people[:, 3])
            return Aim(name, match, times[0], np.array([*people[np.argmax(appeal), :2], 0.2]))
        best, ball = 0, match.ball[ticks]
        if name in ("bounce", "by"):
            free = np.abs(times[:, None] - [-9, *(c.time for c in match.contacts)]).min(axis=1) > 0.3
            gaps = np.linalg.norm(match.people[ticks, :, :2] - ball[:, None, :2], axis=2).min(axis=1)
            fall = match.ball[np.subtract(ticks, 8), 2] - 2 * ball[:, 2]
            best = int(np.argmax(99 * free + (fall if name == "bounce" else -gaps)))
        elif name == "hands":  # throws and catches are the likeliest to mislead
            jolts = match.ball_at(times[:3] + 0.2) + match.ball_at(times[:3] - 0.2) - 2 * ball[:3]
            best = int(np.linalg.norm(jolts, axis=1).argmax())
        return Aim(name, match, times[best], ball[best])


@lru_cache(maxsize=2)
def fixtures(seed: int, motion: Path | None = None, tracking: Path | None = None) -> Fixtures:
    return Fixtures(seed, motion, tracking)


def _aims_at(match: Match, contact: Contact) -> list[str]:
    teams = match.people[match.tick(contact.time), :PLAYERS, :2].reshape(2, TEAM_SIZE, 2)
    pressed = np.linalg.norm(teams - contact.point[:2], axis=2).min(axis=1).max() < PRESSED_WITHIN_M
    plain = contact.label in ("play", "reception", "touch")
    before = match.tick(contact.time - 0.3)
    arriving = match.holders[before] == NOBODY and (match.ball[before] != match.ball[before + 1]).any()
    soon = match.ball[match.tick(contact.time + 0.3), :2]
    near_goal = abs(contact.point[0]) > HALF_LENGTH - ATTACK_WITHIN_M
    suits = {
        contact.label or "": True,
        "near": contact.event is not None or contact.label == "shot",
        "next door": contact.event is not None or contact.label == "shot",
        "mime": contact.label == "play",
        "one-touch": contact.label == "play" and arriving,
        "pressed": plain and pressed,
        "long": contact.kind in ("reception", "touch") and np.hypot(*(soon - contact.point[:2])) > 2,
        "aerial": plain and contact.point[2] > 1.1,
        "finish": contact.label == "shot" and arriving,
        "attack": contact.label == "play" and near_goal,
        "midfield": contact.label == "play" and not near_goal,
    }
    return [name for name, suited in suits.items() if suited]
