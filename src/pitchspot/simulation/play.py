"""The story of a match: who does what with the ball, one contact after another."""

import numpy as np

from pitchspot.simulation.match import BALL_RADIUS, HALF_LENGTH, HALF_WIDTH, RATE, Match, Move
from pitchspot.simulation.physics import GRAVITY
from pitchspot.simulation.pose import held_ball
from pitchspot.simulation.stage import LIMITS, Stage, forwards, outfield, team_of, turned, unit

# Play is steered towards a class that has been missing this long, so that two minutes hold every class.
THROW_IN_EVERY_S = 35.0
CHALLENGE_EVERY_S = 14.0
HEAD_HEIGHT = 1.55


def play_match(seed: int, seconds: float, headers: float = 0.0) -> Match:
    """Simulate `seconds` of football. The same seed gives the same match.

    The share `headers` of passes is lifted to a team-mate's head, besides those that get there by chance.
    """
    stage = Stage(np.random.default_rng([seed, 0]), seconds)
    story = Story(stage, headers)
    while stage.time < seconds + 1:
        story.next_contact()
    return stage.finish()


class Story:
    """Each step starts with `holder` at the ball and ends with the next holder at the ball."""

    def __init__(self, stage: Stage, headers: float) -> None:
        self.stage, self.rng, self.headers = stage, stage.rng, headers
        self.holder = stage.nearest(outfield(int(self.rng.integers(2))), stage.spot)
        self.arriving = False  # the ball has come from somebody else
        self.rival: int | None = None  # an opponent who reaches the ball at the same moment
        self.touches = 0
        self.throw_due = self.rng.uniform(0.1, 1) * THROW_IN_EVERY_S
        self.challenge_due = self.rng.uniform(0.1, 1) * CHALLENGE_EVERY_S
        heading = turned(forwards(self.team), self.rng.normal(0, 1))
        stage.people[0, self.holder, :4] = (*(stage.spot - 0.5 * heading), *(2 * heading))

    @property
    def team(self) -> int:
        return team_of(self.holder)

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def heading(self) -> np.ndarray:
        stage = self.stage
        return unit(stage.spot - stage.place(self.holder) + 0.15 * stage.velocity(self.holder))

    def next_contact(self) -> None:
        stage = self.stage
        height = stage.ball[stage.now, 2]
        to_goal = forwards(self.team) * HALF_LENGTH - stage.spot
        if self.rival is not None:
            self.challenge(self.rival)
        elif height > HEAD_HEIGHT + 0.2 or (
            stage.now and self.chance(0.38 if self.arriving else 0.27 + 0.08 * self.touches)
        ):
            if height < 1 and np.linalg.norm(to_goal) < 24 and self.chance(0.3):
                self.shoot(unit(to_goal + np.array([0, self.rng.normal(0, 3)])))
            else:
                self.pass_ball()
        else:
            self.touch("reception" if self.arriving else "touch")

    def touch(self, kind: str | None) -> None:
        """Control or dribble: the ball stays with the holder."""
        stage, rng = self.stage, self.rng
        velocity = stage.velocity(self.holder)
        pace = float(np.linalg.norm(velocity))
        inwards = -stage.spot * (np.abs(stage.spot) > LIMITS - 7) / 12
        direction = unit(0.8 * velocity + 0.6 * forwards(self.team) + rng.normal(0, 1.2, 2) + inwards)
        push = rng.uniform(3, 4.5) if self.chance(0.08) else rng.uniform(0.3, 3.0)  # some touches are heavy
        speed = min(max(0.0, velocity @ direction) * rng.uniform(0.7, 1.1) + push, 9.5)
        lift = rng.uniform(0.5, 2.5) if self.chance(0.25 if self.arriving else 0.06) else 0.0
        path = stage.flight(direction, speed, lift, skid=rng.uniform(0.3, 1.4))
        ticks = round(rng.uniform(0.36 + 0.03 * pace, 1.3) * RATE)
        ticks += int(np.argmax(path[ticks:, 2] < 0.6))
        if kind:
            stage.record(kind, self.holder)
        chest = stage.ball[stage.now, 2] > 1.1
        stage.move(self.holder, Move.JUMP if chest else Move.KICK, direction, rng.uniform(0.05, 0.5))
        stage.send(self.holder, path[ticks, :2] - turned(direction, rng.normal(0, 0.4)) * 0.5, ticks)
        self.arriving, self.touches = False, self.touches + 1
        self.close_down(path[ticks, :2], ticks, 0.08)
        stage.roll(path[: ticks + 1], self.team)

    def close_down(self, point: np.ndarray, ticks: int, odds: float) -> None:
        """An opponent who can get there challenges for the ball, or only marks its holder."""
        stage, rng = self.stage, self.rng
        rival = stage.nearest(outfield(1 - self.team), point)
        away = stage.place(rival) + 0.3 * stage.velocity(rival) - point
        if np.linalg.norm(away) > 1.0 + 4.5 * ticks / RATE:
            return
        side = turned(unit(away), rng.normal(0, 0.5))
        if self.chance(0.9 if stage.time > self.challenge_due else odds):
            stage.send(rival, point + side * rng.uniform(0.55, 0.95), ticks)
            self.rival = rival
        elif self.chance(0.45):
            stage.send(rival, point + side * rng.uniform(1.1, 2.8), ticks)

    def challenge(self, rival: int) -> None:
        stage, rng = self.stage, self.rng
        self.rival, self.challenge_due = None, stage.time + CHALLENGE_EVERY_S
        reach = unit(stage.spot - stage.place(rival))
        aerial = stage.ball[stage.now, 2] > 1.2
        move = Move.JUMP if aerial else Move.SLIDE if self.chance(0.2) else Move.LUNGE
        stage.move(rival, move, reach, rng.uniform(0.6, 1.0))
        outcome = "duel" if aerial else str(rng.choice(["tackle", "duel", "foul"], p=[0.5, 0.38, 0.12]))
        stage.record(outcome, rival)
        if outcome == "duel" and not aerial:
            self.touch(None)
            return
        falls = outcome == "foul" or (not aerial and self.chance(0.15))
        own_move = Move.FALL if falls else Move.JUMP if aerial else Move.LUNGE
        stage.move(self.holder, own_move, self.heading(), rng.uniform(0.4, 0.9))
        path = stage.flight(turned(reach, rng.normal(0, 0.9)), rng.uniform(1.5, 7), rng.exponential(1.0), 1.0)
        if outcome == "foul":
            stage.roll(path[: 2 * RATE], self.team, pace=0.3)
            self.free_kick(self.team)
        else:
            self.chase(path, stage.nearest(outfield(team_of(rival)), path[RATE, :2]), RATE * 3 // 4)

    def choose_receiver(self, usual: float) -> tuple[int, np.ndarray]:
        """A team-mate about `usual` metres away, and the offset to where the ball should meet him."""
        stage, rng = self.stage, self.rng
        mates = outfield(self.team)[outfield(self.team) != self.holder]
        aims = np.clip(
            stage.place(mates) + stage.velocity(mates) * rng.uniform(0.3, 1.3), 2 - LIMITS, LIMITS - 2
        )
        offsets = aims - stage.spot
        distances = np.linalg.norm(offsets, axis=1) + 1e-6
        appeal = -2.5 * np.log(distances / usual) ** 2 + 1.3 * offsets @ self.heading() / distances
        appeal -= 20 * (distances < 3)
        if stage.time > self.throw_due:
            appeal += np.abs(aims[:, 1]) / 5
        best = int(np.argmax(appeal + rng.gumbel(size=len(mates))))
        return int(mates[best]), offsets[best]

    def pass_ball(self, kind: str | None = None) -> None:
        stage, rng = self.stage, self.rng
        height = stage.ball[stage.now, 2]
        receiver, offset = self.choose_receiver(10 if height > HEAD_HEIGHT else rng.uniform(7, 19))
        overdue = stage.time - self.throw_due
        if overdue > 0 and (abs(stage.spot[1]) > 17 or overdue > 15):  # a stray pass
            side = np.sign(stage.spot[1]) or 1.0
            offset = np.array([-np.sign(stage.spot[0]) * rng.uniform(0, 12), side * 41 - stage.spot[1]])
        distance, direction = float(np.linalg.norm(offset)), unit(offset)
        carried = 0.5 * max(0.0, stage.velocity(self.holder) @ direction)
        speed = min((5.2 + 0.42 * distance) * rng.uniform(0.72, 1.25) + carried, 24.0)
        lift = rng.uniform(0.3, 2.2) if self.chance(0.35) else 0.0
        usual_kind, to_head = "pass", self.headers > 0 and self.chance(self.headers)
        if height > HEAD_HEIGHT:
            usual_kind, speed, lift = "header", rng.uniform(6, 12), rng.uniform(-1, 5)
        elif to_head or self.chance(0.06 + 0.6 * (distance > 26)):
            hang = rng.uniform(0.8, 1.3) * ((1.2 if to_head else 0.7) + distance / 30)
            speed, lift = min(distance / hang * (1 + 0.009 * distance), 26.0), GRAVITY * hang * 0.54
            wide = abs(stage.spot[1]) > 18 and stage.spot @ forwards(self.team) > 25
            usual_kind = "cross" if wide else "high pass"
        stage.record(kind or usual_kind, self.holder)
        strength = np.clip((speed + lift) / 24 * rng.uniform(0.3, 1.3), 0.1, 1)
        stage.move(self.holder, Move.JUMP if height > HEAD_HEIGHT else Move.KICK, direction, strength)
        self.block()
        path = stage.flight(direction, speed, lift)
        above = np.flatnonzero(path[:, 2] > 2.15)
        if to_head and len(above):
            self.chase(path, stage.nearest(outfield(self.team), path[above[-1], :2]), int(above[-1]))
        else:
            self.deliver(path, receiver, distance)

    def block(self) -> None:
        """A marker throws a leg at a pass, too late."""
        stage = self.stage
        marker = stage.nearest(outfield(1 - self.team), stage.spot)
        gap = stage.spot - stage.place(marker)
        if np.linalg.norm(gap) < 3 and self.chance(0.5):
            point = np.array([*(stage.place(marker) + 0.7 * unit(gap)), self.rng.uniform(0.1, 0.5)])
            stage.move(
                marker, Move.LUNGE, unit(gap), self.rng.uniform(0.2, 0.9), point, self.rng.uniform(0, 0.2)
            )

    def deliver(self, path: np.ndarray, receiver: int, distance: float) -> None:
        """The ball travels towards `receiver`; an opponent may stretch for it on the way, or cut it out."""
        stage, rng = self.stage, self.rng
        travelled = np.linalg.norm(path[:, :2] - path[0, :2], axis=1)
        arrival = max(int(np.searchsorted(travelled, min(0.9 * distance, 0.9 * travelled[-1]))), RATE // 2)
        midway = int(rng.integers(RATE // 3, arrival))
        opponent = stage.nearest(outfield(1 - self.team), path[midway, :2])
        gap = stage.place(opponent) - path[midway, :2]
        if np.linalg.norm(gap) < 1.5 + 4 * midway / RATE and stage.time < self.throw_due:
            if self.chance(0.15):
                receiver, arrival = opponent, midway
            elif self.chance(0.7):
                stage.send(opponent, path[midway, :2] + unit(gap) * rng.uniform(0.9, 2), midway)
                point = np.array([*(path[midway, :2] + 0.4 * unit(gap)), 0.1])
                stage.move(opponent, Move.LUNGE, -unit(gap), rng.uniform(0.2, 0.8), point, midway / RATE)
        self.chase(path, receiver, arrival)

    def chase(self, path: np.ndarray, player: int, earliest: int) -> None:
        """`player` meets the ball at the first moment that he can, unless it goes out first."""
        stage = self.stage
        seconds = np.arange(len(path)) / RATE
        gaps = np.linalg.norm(path[:, :2] - stage.place(player) - 0.3 * stage.velocity(player), axis=1)
        reachable = (gaps < 0.6 + 4.2 * np.maximum(seconds - 0.25, 0)) & (path[:, 2] < 2.2)
        reachable[:earliest], reachable[-1] = False, True
        ticks = int(np.argmax(reachable))
        outside = (np.abs(path[:ticks, :2]) > LIMITS + 0.1).any(axis=1)
        outside[: RATE // 2] = False  # a throw-in starts outside
        if outside.any():
            self.go_out(path, int(np.argmax(outside)))
            return
        onwards = unit(path[ticks, :2] - path[ticks - 2, :2])
        approach = unit(stage.place(player) - path[ticks, :2])
        stand_off = 0.15 if path[ticks, 2] > 1.2 else self.rng.uniform(0.3, 0.8)
        stage.send(player, path[ticks, :2] + unit(onwards + 0.9 * approach) * stand_off, ticks)
        self.holder, self.arriving, self.touches = player, True, 0
        self.close_down(path[ticks, :2], ticks, 0.3 if path[ticks, 2] > 1.2 else 0.04)
        stage.roll(path[: ticks + 1], self.team)

    def shoot(self, direction: np.ndarray) -> None:
        self.stage.record("shot", self.holder)
        self.stage.move(self.holder, Move.KICK, direction, 1.0)
        path = self.stage.flight(direction, self.rng.uniform(25, 33), self.rng.uniform(1, 5))
        self.go_out(path, int(np.argmax((np.abs(path[:, :2]) > LIMITS).any(axis=1))))

    def go_out(self, path: np.ndarray, crossing: int) -> None:
        stage = self.stage
        stage.roll(path[: crossing + 1], self.team)
        stage.record("out", self.holder)
        exit_point, team = stage.spot.copy(), 1 - self.team
        bounds = np.array([*(LIMITS + 2.5), 99])  # the boards take the pace off it
        beyond = path[crossing : crossing + RATE]
        kept = np.clip(beyond, -bounds, bounds)
        stage.roll(kept - 0.1 * (beyond - kept), team, pace=0.5)
        if abs(exit_point[1]) > HALF_WIDTH:
            self.throw_in(team, np.array([exit_point[0], np.sign(exit_point[1]) * (HALF_WIDTH + 0.3)]))
        else:
            self.return_ball(
                np.array([np.sign(exit_point[0]) * 46, self.rng.uniform(-9, 9), BALL_RADIUS]), team
            )
            self.free_kick(team)

    def return_ball(self, point: np.ndarray, team: int, seconds: float = 2.0) -> None:
        """A dead ball drifts to where play restarts."""
        ease = np.sin(np.linspace(0, np.pi / 2, round(seconds * RATE)))[:, None] ** 2
        start = self.stage.ball[self.stage.now]
        self.stage.roll(start + (point - start) * ease, team, pace=0.5)

    def free_kick(self, team: int) -> None:
        stage, rng = self.stage, self.rng
        self.return_ball(np.array([*np.clip(stage.spot, 1 - LIMITS, LIMITS - 1), BALL_RADIUS]), team, 1.0)
        self.holder = stage.nearest(outfield(team), stage.spot)
        direction = turned(unit(30 * forwards(team) - stage.spot), rng.normal(0, 0.5))
        walk = min(1 + np.linalg.norm(stage.place(self.holder) - stage.spot) / 4, 8)
        for seconds, behind in ((walk, rng.uniform(1.2, 4)), (rng.uniform(1.1, 1.6), 0.45)):
            ticks = round(seconds * RATE)
            stage.send(self.holder, stage.spot - behind * direction, ticks)
            stage.roll(np.tile(stage.ball[stage.now], (ticks + 1, 1)), team, pace=0.4)
        self.pass_ball("free kick")

    def throw_in(self, team: int, point: np.ndarray) -> None:
        stage, rng = self.stage, self.rng
        self.throw_due = stage.time + THROW_IN_EVERY_S
        self.holder = thrower = stage.nearest(outfield(team), point)
        direction = turned(np.array([0.0, -np.sign(point[1])]), rng.uniform(-1.2, 1.2))
        run_up = rng.uniform(0.1, 1.8) * direction
        walk = min(1 + np.linalg.norm(stage.place(thrower) - point) / 4, 7)
        stage.send(thrower, point - run_up, round(walk * RATE) - 1)
        strength, hold = rng.uniform(0.3, 1), round(rng.uniform(1.7, 2.6) * RATE)
        reach, heights = np.array([held_ball((k - hold) / RATE, strength) for k in range(hold + 1)]).T
        self.return_ball(np.array([*(point - run_up + reach[0] * direction), heights[0]]), team, walk)
        first = stage.now
        stage.send(thrower, point, hold)
        stage.roll(np.tile(stage.ball[first], (hold + 1, 1)), team, pace=0.7)
        hands = stage.people[first : stage.now + 1, thrower, :2] + reach[:, None] * direction
        stage.ball[first : stage.now + 1] = np.column_stack([hands, heights])
        stage.record("throw-in", thrower)
        stage.move(thrower, Move.THROW, direction, strength)
        speed = 4.5 + 9 * strength * rng.uniform(0.6, 1.1)
        path = stage.flight(direction, speed, rng.uniform(-0.5, 4.5))
        others = outfield(team)[outfield(team) != thrower]
        self.chase(path, stage.nearest(others, path[RATE, :2]), RATE * 2 // 3)
