"""Endless replays for the `play` stream, from matches that are never rendered.

A few short clips are rendered and watched, to measure the spotter's errors from each kind of camera. Other
matches are then seen through those errors.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.families.faster_tad import speeds
from pitchspot.families.faster_tad.sight import ARROWS, NUMBERS, Sight, camera_row
from pitchspot.possession.maps import LOOKS_A_SECOND
from pitchspot.simulation import Film, draw_camera, draw_look, simulate_match
from pitchspot.simulation.broadcast import APPEAL, CAMERA_NAMES, Programme, actions_of
from pitchspot.simulation.misreading import Errors, joined, map_errors, misread_maps
from pitchspot.simulation.truth import Truth

VIEWS = tuple(sorted(CAMERA_NAMES))
OPENINGS = ("box", "duels", "midfield", "attack")
SIZE = (640, 360)
CLIP_S, GAME_S = 10, 60
CLIP_SEED, GAME_SEED = 2**40, 2**41  # far from those of the games that people simulate
SEARCHED = 216  # looks of live play in a lesson
SAME_CAMERA = 0.25  # of the replays
ANY_CONTACT = 0.3  # of the others show whatever contact, as those do, and not what a director would choose


class Lesson(NamedTuple):
    live: np.ndarray  # (SEARCHED, features)
    replay: np.ndarray  # as `at_every_speed` gives it
    wanted: np.ndarray  # (speeds, SEARCHED): whether the replay may have that speed and its middle there
    action: float  # among the looks


class Flaws(NamedTuple):
    """The spotter's, from one kind of camera."""

    maps: Errors
    camera: Errors


class Game(NamedTuple):
    views: list[np.ndarray]  # features: from the live camera, from it again, and from each of `VIEWS`
    contacts: np.ndarray  # in looks, as are
    actions: np.ndarray  # each action, repeated for its appeal


def clip(number: int, view: str) -> Film:
    rng = np.random.default_rng([0, number, VIEWS.index(view)])
    match = simulate_match(CLIP_SEED + number, CLIP_S, opening=OPENINGS[number % len(OPENINGS)])
    return Film(match, draw_look(rng), draw_camera(rng, view), SIZE)


def pictures(film: Film) -> Iterator[np.ndarray]:
    for times in np.arange(25 * CLIP_S).reshape(-1, 10) / 25:
        yield from film.render(times, colour=False)


def offsets() -> list[float]:
    """The seconds from actions to their replays, as the simulated director cuts a few matches."""
    found = []
    for seed in range(8):
        programme = Programme(actions_of(simulate_match(GAME_SEED + seed, 600)), 600, 25, seed)
        found += [scene.start - scene.link.time for scene in programme.labelled_scenes() if scene.link]
    return found


def flaws_of(films: Iterable[Film], sights: Iterable[Sight]) -> Flaws:
    maps, camera = [], []
    for film, sight in zip(films, sights, strict=True):
        truth = Truth.of(film)
        curves, true = sight.curves[: len(truth.ball)].copy(), _camera(film, truth)
        curves[..., 1:] = curves[..., 1:] / (truth.aspect, 1) + 0.5
        maps.append(map_errors(truth, curves))
        camera.append(Errors(_pace(true)[1:], (sight.camera[: len(true)] - true)[1:]))
    return Flaws(joined(maps), joined(camera))


def game(seed: int, flaws: dict[str, Flaws]) -> Game:
    rng = np.random.default_rng([seed, 9])
    match = simulate_match(GAME_SEED + seed, GAME_S, opening=OPENINGS[seed % len(OPENINGS)])
    live = Film(match, draw_look(rng), draw_camera(rng, "broadcast"), SIZE)
    films = [("broadcast", live)] * 2 + [(one, replace(live, camera=draw_camera(rng, one))) for one in VIEWS]
    actions = [one.time for one in actions_of(match) for _ in range(1 + APPEAL.get(one.name, 0) // 10)]
    contacts = [contact.time for contact in match.contacts]
    return Game(
        [_misread(film, flaws[view], rng).features() for view, film in films],
        *(
            np.array([time for time in times if 1 < time < GAME_S - 1]) * LOOKS_A_SECOND
            for times in (contacts, actions)
        ),
    )


def lesson(game: Game, rng: np.random.Generator) -> Lesson:
    live, again, *others = game.views
    if is_same := rng.random() < SAME_CAMERA:
        shown = again + (live - again) * (rng.random((len(live), 1)) < rng.uniform(0, 0.7))
    else:
        shown = others[rng.integers(len(others))]
    is_any = is_same or rng.random() < ANY_CONTACT or not len(game.actions)
    action = rng.choice(game.contacts if is_any else game.actions)
    before, after = (rng.uniform(0.7, 2, 2) + rng.exponential(1.5) * (rng.random() < 0.3)) * LOOKS_A_SECOND
    middle, speed = action + (after - before) / 2, 0.25 * 4 ** rng.uniform(-0.05, 1.05)
    errors = np.abs(np.log2(speeds.SPEEDS / speed))

    # At a wrong speed the spotter sees other play, as sharply as ever. Stretched features would betray it.
    watched, reaches = [], speeds.reaches((before + after) / LOOKS_A_SECOND / speed)
    for number, (own, reach) in enumerate(zip(speeds.GROUPS[:, 1], reaches, strict=True)):
        is_right = number == errors.argmin() // speeds.GROUPS.shape[1]
        step = speed / own if is_right else 2 ** rng.uniform(-0.37, 0.37)
        centre = middle if is_right else rng.choice(game.contacts) + rng.normal(0, 3)
        watched.append(speeds.resampled(shown, centre, step, reach))
        watched[-1][:, speeds.MOVING] *= speed / own / step
    first = int(np.clip(middle - rng.uniform(8, SEARCHED - 8), 0, len(live) - SEARCHED))
    wanted = (errors[:, None] < 0.25) & (np.abs(first + np.arange(SEARCHED) - middle) < 1.5)
    searched, replay = live[first : first + SEARCHED].copy(), speeds.at_every_speed(watched)
    blank = rng.integers(2 * SEARCHED) + np.arange(rng.integers(10, 60))  # where another replay was
    searched[blank[(blank < SEARCHED) & (np.abs(first + blank - middle) > 6)]] = 0
    return Lesson(_warped(searched, rng), _warped(replay, rng), wanted, action - first)


def _warped(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    warp = (np.eye(2) + rng.normal(0, 0.08, (2, 2))) * (rng.choice([-1, 1]), 1) * np.exp(rng.normal(0, 0.1))
    arrows = features[..., NUMBERS:].reshape(-1, 2) @ warp
    features[..., NUMBERS:] = arrows.reshape(*features.shape[:-1], 2 * ARROWS)
    return features


def _misread(film: Film, flaws: Flaws, rng: np.random.Generator) -> Sight:
    truth = Truth.of(film)
    camera = _camera(film, truth)
    camera += flaws.camera.borrow(_pace(camera), rng)
    people = truth.people + truth.people[..., 2:] * rng.normal(0, 0.07, truth.people.shape)
    people[..., 2] *= rng.uniform(1, 1.3)  # a box is taller than its player, most of all from above
    inside = ((people[..., :2] > 0) & (people[..., :2] < 1)).all(-1)
    found = inside * rng.uniform(0.55, 1, inside.shape) * (rng.random(inside.shape) > rng.uniform(0.03, 0.25))
    players = np.concatenate([found[..., None], people], -1) * (found[..., None] > 0)
    curves = misread_maps(truth, flaws.maps, rng)
    # Real video is read worse than rendered video.
    odds = curves[..., 0].clip(1e-4, 1 - 1e-4)
    drift = cv2.resize(rng.normal(-0.3, 1, (len(odds) // 4, odds.shape[1])), odds.shape[::-1])
    curves[..., 0] = odds / (odds + (1 - odds) * np.exp(-rng.uniform(0, 1.2) * drift))
    return Sight.of(curves, players, camera * (camera[:, :1] > 0.5), truth.aspect)


def _camera(film: Film, truth: Truth) -> np.ndarray:
    views = film.matrices(np.append(0, truth.times)) / np.append(film.size, 1)[:, None]
    return camera_row(views[:-1] @ np.linalg.inv(views[1:]), truth.aspect)


def _pace(camera: np.ndarray) -> np.ndarray:
    return np.log1p(30 * np.linalg.norm(camera[:, 1:3], axis=1, keepdims=True))
