"""Amateur grounds: open grass, other sports' lines, gear left about, spectators, and a game next door."""

from dataclasses import replace

import numpy as np

from pitchspot.simulation.look import (
    FOREARM,
    GOAL_FRAME,
    SHIRT,
    SHORTS,
    SLEEVE,
    SOCK,
    Extras,
    Look,
    draw_people,
    props,
)
from pitchspot.simulation.match import BALL_RADIUS, HALF_LENGTH, HALF_WIDTH, PEOPLE, RATE, Match
from pitchspot.simulation.stage import Stage

_SEATED = np.array([(0, 0, 0.55, 0, 0, 0.9), (0, 0, 1.22, 0, 0, 1.25), (0, -0.3, 0.45, 0, -0.45, 0.1)])


def watch_from_the_line(seed: int, seconds: float) -> Match:
    """Knots of people along the x axis. They stand, stroll, wave and swing a leg at nothing."""
    rng = np.random.default_rng([seed, 2])
    stage = Stage(rng, seconds, np.array([0.0, -30.0]), 0)
    knots = np.column_stack([rng.choice(rng.uniform(-20, 20, 7), PEOPLE), np.zeros(PEOPLE)])
    stage.people[0, :, :2] = stage.stations = knots + rng.normal(0, (1.5, 0.5), (PEOPLE, 2))
    while stage.time < seconds + 1:
        for person in rng.integers(PEOPLE, size=3):
            stage.stations[person, 0] = np.clip(stage.place(person)[0] + rng.normal(0, 3), -22, 22)
            stage.send(person, stage.stations[person], 3 * RATE)
        stage.wait(RATE, 0, pace=0.3)
    return stage.finish()


def at_amateur_ground(
    look: Look, rng: np.random.Generator, eye: np.ndarray, spectators: Match, next_door: Match
) -> Look:
    """The same teams in a park. Seen from `eye`, the next pitch lies beyond this one, as extra 0."""
    far, pitches_apart = -np.sign(eye[1]), 2 * HALF_WIDTH + rng.uniform(8, 25)
    ground = look.ground._replace(
        stripe_contrast=look.ground.stripe_contrast * rng.random() ** 2,
        patchiness=rng.uniform(0.02, 0.13),
        line_strength=rng.uniform(0.25, 0.9),
        margin=pitches_apart + rng.uniform(5, 40),
        board_height=0.0,
        stand_height=rng.uniform(6, 17),
        shade_depth=rng.uniform(0.3, 0.65) * (rng.random() < 0.25),
        pitches_apart=pitches_apart,
        other_lines=rng.uniform(0.3, 0.9) * (rng.random() < 0.6),
    )
    extras = [Extras(next_door, np.array([0, far * pitches_apart, 0]), *draw_people(rng), has_ball=True)]
    for x, side in ((-rng.uniform(10, 28), far), (rng.uniform(15, 30), far), (rng.uniform(-30, 30), -far)):
        kits, builds = look.kits.copy(), look.builds.copy()
        kits[:, [SHIRT, SLEEVE, FOREARM]] = _coats(rng, PEOPLE)[:, None]
        kits[:, [SHORTS, SOCK]] = 0.6 * _coats(rng, PEOPLE)[:, None]
        builds[:, 0] = np.minimum(rng.uniform(0.65, 1.5, PEOPLE), 1)  # some are children
        extras.append(
            Extras(spectators, np.array([x, side * (HALF_WIDTH + rng.uniform(2.5, 5)), 0]), kits, builds)
        )
    return replace(
        look,
        ground=ground,
        surroundings=look.surroundings // 4 * 4,
        crowd=None,
        props=np.concatenate([look.props, _gear(rng, look, far * pitches_apart)]),
        extras=tuple(extras),
    )


def with_strays(look: Look, rng: np.random.Generator, point: np.ndarray) -> Look:
    """A few spare balls and marker cones lie near `point`."""
    count = int(rng.integers(1, 6))
    places = np.column_stack([point[:2] + rng.normal(0, 4, (count, 2)), np.full(count, 0.05)])
    balls = props(places[: count // 2] * (1, 1, 2), BALL_RADIUS * look.ball_size, look.ball[0])
    cones = props(places[count // 2 :], 0.07, rng.uniform(60, 255, 3), (0.09, 0, 0))
    return replace(look, props=np.concatenate([look.props, balls, cones]))


def _coats(rng: np.random.Generator, count: int) -> np.ndarray:
    return (15 + rng.exponential(60, (count, 1))) * rng.uniform(0.5, 1.2, (count, 3))


def _gear(rng: np.random.Generator, look: Look, next_y: float) -> np.ndarray:
    def beside(count: int, height: float) -> np.ndarray:
        y = rng.choice([-1, 1], count) * (HALF_WIDTH + rng.uniform(1.5, 7, count))
        return np.column_stack([rng.uniform(-55, 55, count), y, np.full(count, height)])

    goals = [GOAL_FRAME + np.array([end * HALF_LENGTH, next_y, 0]) for end in (-1, 1)]
    goals += [GOAL_FRAME[..., [1, 0, 2]] * rng.uniform(0.4, 1) + place for place in beside(3, 0)]
    bars, seats = (
        np.concatenate(goals),
        beside(8, 0).repeat(3, axis=0) + rng.normal(0, (1.2, 0.2, 0), (24, 3)),
    )
    sitting = [
        props(seats + part[:3], radius, _coats(rng, len(seats)), part[3:] - part[:3])
        for part, radius in zip(_SEATED, (0.22, 0.1, 0.12), strict=True)
    ]
    return np.concatenate(
        [
            props(bars[:, 0], 0.06, 235, bars[:, 1] - bars[:, 0]),
            *sitting,
            props(beside(4, 0.35), 0.2, _coats(rng, 4), (3.5, 0, 0)),  # benches
            props(beside(20, 0.15), 0.16, _coats(rng, 20), (0.4, 0, 0)),  # bags
            props(beside(15, BALL_RADIUS), BALL_RADIUS * look.ball_size, look.ball[0]),
            props(
                beside(4, 0) * (1, 0, 0) + np.array([0, next_y / 2, 0]),
                0.12,
                rng.uniform(40, 200),
                (0, 0, 15),
            ),  # floodlights
        ]
    )
