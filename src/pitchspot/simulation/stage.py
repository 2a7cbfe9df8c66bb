"""A match being written: the clock, the arrays so far, and where everybody wants to be."""

import numpy as np

from pitchspot.simulation.match import (
    BALL_RADIUS,
    HALF_LENGTH,
    HALF_WIDTH,
    NOBODY,
    PEOPLE,
    PLAYERS,
    RATE,
    TEAM_SIZE,
    Contact,
    Match,
    Move,
)
from pitchspot.simulation.physics import face, fly, run

SPARE_SECONDS = 30  # room for the last passage of play to finish
FLIGHT_TICKS = 5 * RATE
CONTACT_TICKS = 7  # a player has the ball for this long on each side of a contact
LIMITS = np.array([HALF_LENGTH, HALF_WIDTH])
# The team that attacks +x, about its own centre. The goalkeeper comes first.
FORMATION = np.array(
    [[-45, -15, -18, -18, -15, -6, 0, 0, 11, 14, 11], [0, -21, -7, 7, 21, 0, -11, 11, -20, 0, 20]], float
).T


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.hypot(vector[0], vector[1]) + 1e-9)


def turned(vector: np.ndarray, angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([cos * vector[0] - sin * vector[1], sin * vector[0] + cos * vector[1]])


def team_of(player: int) -> int:
    return player // TEAM_SIZE


def outfield(team: int) -> np.ndarray:
    return np.arange(team * TEAM_SIZE + 1, (team + 1) * TEAM_SIZE)


def forwards(team: int) -> np.ndarray:
    return np.array([1.0 - 2 * team, 0.0])


def keeper(team: int) -> int:
    return team * TEAM_SIZE


def goal_of(team: int) -> np.ndarray:
    """The middle of the goal that `team` defends."""
    return -HALF_LENGTH * forwards(team)


def length(vector: np.ndarray) -> float:
    return float(np.hypot(vector[0], vector[1]))


class Stage:
    def __init__(self, rng: np.random.Generator, seconds: float, start: np.ndarray, team: int) -> None:
        """Play begins with the ball at `start` and `team` in possession."""
        self.rng, self.seconds, self.now = rng, seconds, 0
        ticks = round((seconds + SPARE_SECONDS) * RATE)
        self.ball = np.zeros((ticks, 3))
        self.people = np.zeros((ticks, PEOPLE, 7), np.float32)
        self.contacts: list[Contact] = []
        self.holders = np.full(ticks, NOBODY)
        self.moves: list[tuple[int, list[float]]] = []
        self.goals = np.zeros((PEOPLE, 4))
        self.friction = rng.uniform(0.7, 1.6)
        self.compactness = rng.uniform(0.5, 1.05)
        self.marking = rng.uniform(0, 0.9, TEAM_SIZE - 1)  # how closely each defender follows an attacker
        self.stations = np.full((PEOPLE, 2), np.nan)  # where people stand for a set piece
        self.drift = rng.normal(0, 3.5, (PEOPLE, 2))
        self.swerves = rng.uniform(0.1, 0.7, PEOPLE)
        self.posts = np.stack([rng.uniform(-45, 45, 6), rng.choice([-1, 1], 6) * rng.uniform(35.5, 37, 6)], 1)
        self.ball[0] = (*start, BALL_RADIUS)
        self._choose_goals(start, team, 1.0)
        self.people[0, :, :2] = self.goals[:, :2]

    @property
    def time(self) -> float:
        return self.now / RATE

    @property
    def spot(self) -> np.ndarray:
        return self.ball[self.now, :2]

    @property
    def height(self) -> float:
        return float(self.ball[self.now, 2])

    def place(self, people: int | np.ndarray) -> np.ndarray:
        return self.people[self.now, people, :2].astype(float)

    def velocity(self, people: int | np.ndarray) -> np.ndarray:
        return self.people[self.now, people, 2:4].astype(float)

    def nearest(self, people: np.ndarray, point: np.ndarray) -> int:
        return int(people[np.argmin(np.linalg.norm(self.place(people) - point, axis=1))])

    def flight(self, direction: np.ndarray, speed: float, lift: float = 0.0, skid: float = 0.0) -> np.ndarray:
        velocity = np.array([*(direction * speed), lift])
        return fly(
            self.ball[self.now], velocity, FLIGHT_TICKS, self.friction + skid, self.rng.normal(0, 0.08)
        )

    def record(self, kind: str, player: int) -> None:
        x, y, z = self.ball[self.now]
        self.contacts.append(Contact(self.time, kind, team_of(player), (x, y, z)))
        if self.contacts[-1].label not in (None, "challenge"):
            self.holders[max(self.now - CONTACT_TICKS, 0) : self.now + CONTACT_TICKS + 1] = player

    def hold(self, person: int, ticks: int) -> None:
        """The ball is this person's for the next `ticks`."""
        self.holders[self.now : self.now + ticks + 1] = person

    def move(
        self,
        person: int,
        move: Move,
        direction: np.ndarray,
        strength: float,
        point: np.ndarray | None = None,
        delay: float = 0.0,
    ) -> None:
        """Have a body act at the ball, or at `point`, now or `delay` seconds from now."""
        point = self.ball[self.now] if point is None else point
        side = self.rng.choice([-1.0, 1.0])
        self.moves.append((person, [self.time + delay, move, side, strength, *point, *direction]))

    def send(self, person: int, point: np.ndarray, ticks: int) -> None:
        """Have a person be at `point` in exactly `ticks`."""
        self.goals[person] = (*point, 0.0, self.now + ticks)

    def gather(self, but: int) -> None:
        """Put all who have a station there at once, but for one, and let them play on from it."""
        self.stations[but] = np.nan
        posted = ~np.isnan(self.stations[:, 0])
        self.people[self.now, posted, :2] = self.stations[posted]
        self.stations[:] = np.nan

    def halt(self, person: int, seconds: float) -> None:
        """Bring a person who has gone to ground to a stop."""
        self.send(person, self.place(person) + 0.4 * self.velocity(person), round(seconds * RATE))

    def coast(self, person: int) -> None:
        """Let a person's momentum carry him on for a few strides."""
        self.send(person, self.place(person) + 0.45 * self.velocity(person), RATE // 2)

    def wait(self, ticks: int, team: int, pace: float) -> None:
        """Let time pass while the ball stays where it is."""
        self.roll(np.tile(self.ball[self.now], (ticks + 1, 1)), team, pace)

    def carry(self, person: int, direction: np.ndarray, hands: np.ndarray, pace: float) -> None:
        """Let time pass with the ball in a person's hands. A row of `hands` is metres ahead, and height."""
        first = self.now
        self.hold(person, len(hands) - 1)
        self.wait(len(hands) - 1, team_of(person), pace)
        held = self.people[first : self.now + 1, person, :2] + hands[:, :1] * direction
        path = np.column_stack([held, hands[:, 1]])
        gap = self.ball[first] - path[0]  # it closes over the first ticks
        closed = np.arange(len(path)) / min(RATE * (0.2 + 0.1 * length(gap)), len(path) - 1)
        self.ball[first : self.now + 1] = path + np.maximum(1 - closed, 0)[:, None] * gap

    def roll(self, path: np.ndarray, team: int, pace: float = 1.0) -> None:
        """Let time pass while the ball follows `path`, with `team` in possession."""
        first, last = self.now, self.now + len(path) - 1
        self.ball[first : last + 1] = path
        while self.now < last:
            until = min(self.now + RATE // 2, last)
            self._choose_goals(self.ball[min(until + RATE // 2, last), :2], team, pace)
            run(self.people, self.now, until, self.goals, self.swerves)
            self._fidget()
            self.now = until

    def _choose_goals(self, ball: np.ndarray, team: int, pace: float) -> None:
        rng = self.rng
        self.drift += -0.04 * self.drift + rng.normal(0, 1.1, self.drift.shape)
        spots = np.zeros((PEOPLE, 2))
        depth = ball[0] / HALF_LENGTH  # towards a goal the teams close up, and run on ahead of the ball
        shape = np.concatenate([FORMATION, -FORMATION]) * self.compactness * (1 - 0.5 * depth**2)
        spots[:PLAYERS] = shape + ball * (0.7 + 0.28 * abs(depth), 0.45 - 0.2 * abs(depth))
        spots[PLAYERS] = 0.8 * ball + (6, 8)
        spots = np.minimum(np.maximum(spots + self.drift, 1 - LIMITS), LIMITS - 1)
        defenders, attackers = outfield(1 - team), outfield(team)
        gaps = self.people[self.now, attackers, :2] - spots[defenders, None]
        nearest = gaps[np.arange(len(gaps)), (gaps**2).sum(axis=2).argmin(axis=1)]
        spots[defenders] += self.marking[:, None] * nearest * (self.now > 0)
        for side in (0, 1):
            spots[keeper(side)] = goal_of(side) + 0.15 * (ball - goal_of(side))
        offside = 0.9 * ball[0] + 2 * self.drift[PLAYERS + 1, 0]
        spots[PLAYERS + 1 : PLAYERS + 3] = [(max(offside, 0), 34.8), (min(offside, 0), -34.8)]
        spots[PLAYERS + 3 :] = self.posts + self.drift[PLAYERS + 3 :] * (0.6, 0.05)
        speeds = pace * (1.0 + np.abs(self.drift[::-1, 0]) * 0.9).clip(0, 7.5)
        if pace == 1:
            pressers = defenders[np.argsort(np.linalg.norm(self.place(defenders) - ball, axis=1))[:2]]
            for presser, room in zip(pressers, (1.0, 2.0 + abs(self.drift[0, 0])), strict=True):
                spots[presser] = ball + room * (forwards(team) * rng.uniform(0.5, 4) + rng.normal(0, 1, 2))
                speeds[presser] = rng.uniform(3, 7)
        posted = ~np.isnan(self.stations[:, 0])
        spots[posted], speeds[posted] = self.stations[posted], 6.0
        free = self.goals[:, 3] <= self.now
        self.goals[free, :2], self.goals[free, 2] = spots[free], speeds[free]

    def _fidget(self) -> None:
        """Away from the ball, people swing a leg, stretch, hop and wave."""
        person = int(self.rng.integers(PEOPLE))
        if np.linalg.norm(self.place(person) - self.spot) > 12:
            direction = unit(self.velocity(person) + self.rng.normal(0, 1, 2))
            move = (Move.KICK, Move.KICK, Move.LUNGE, Move.JUMP, Move.WAVE, Move.WAVE)[self.rng.integers(6)]
            point = np.array([*(self.place(person) + 0.5 * direction), 2.0 if move == Move.JUMP else 0.1])
            self.move(person, move, direction, self.rng.uniform(0.2, 0.9), point)

    def finish(self) -> Match:
        ticks = min(self.now, round((self.seconds + 1) * RATE)) + 1
        people, ball = self.people[:ticks], self.ball[:ticks]
        idle = [-99.0, Move.WAVE, 1, 0, 0, 0, 0, 1, 0]
        moves = np.array([idle] + [row for _, row in self.moves], float)
        owners = np.array([-1] + [person for person, _ in self.moves])
        for person in range(PEOPLE):
            own = np.flatnonzero((owners == person) | (owners == -1))
            own = own[np.argsort(moves[own, 0])]
            times = (
                moves[own, 0] - (moves[own, 1] == Move.THROW) * 1.0
            )  # a throw starts long before its moment
            people[:, person, 6] = own[np.searchsorted((times[1:] + times[:-1]) / 2, np.arange(ticks) / RATE)]
        face(people, ball, moves)
        contacts = [c for c in self.contacts if c.time < self.seconds]
        return Match(self.seconds, ball, people, moves, contacts, self.holders[:ticks])
