"""Training clips of a window that follows the ball at a steady player size, on a track that errs."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from pitchspot.simulation.aims import Aim, Fixtures
from pitchspot.simulation.amateur import at_amateur_ground
from pitchspot.simulation.crops import (
    AMATEUR_SHARES,
    CLOSE_UPS_TIMES,
    OUT_OF_SIGHT,
    Window,
    dress,
    film_aim,
)
from pitchspot.simulation.lens import cadence, degrade
from pitchspot.simulation.look import PHOTO_TOP, PLAIN
from pitchspot.simulation.match import KINDS, NOBODY, PLAYERS, TEAM_SIZE, Match
from pitchspot.simulation.render import Film
from pitchspot.simulation.stills import Stills

AIMS = {"play": 0.15, "one-touch": 0.06, "pressed": 0.09, "attack": 0.02, "aerial": 0.03}
AIMS |= {"challenge": 0.2, "throwin": 0.04, "shot": 0.04, "finish": 0.01, "clearance": 0.005}
AIMS |= {"reception": 0.05, "touch": 0.07, "long": 0.05, "ball": 0.02, "bounce": 0.015, "by": 0.035}
AIMS |= {"mime": 0.015, "runner": 0.025, "person": 0.025, "anywhere": 0.025, "hands": 0.025}
WITHOUT_BALL = ("runner", "person", "anywhere")
VIEWS = Window((720, 720), (1280, 1280), 0.0, (14, 260), AIMS, close_ups=0.03)
LAZIER = 1, 5  # a real camera lags a pass, which then crosses the picture twice as fast as a simulated one
PLAYER_M = 1.8
NEVER = 99.0  # seconds to a contact that is not in the clip

Clip = dict[str, np.ndarray]


def draw_clip(
    rng: np.random.Generator,
    fixtures: Fixtures,
    stills: Stills | None,
    frames: np.ndarray,
    side: int,
    player: float,
) -> Clip:
    """A square window of `side` pixels, in which a player is about `player` pixels tall.

    `frames` is (steps, frames a step), in seconds. A step shows its first frame and that one's neighbours.

    - `grey` (steps, side, side, 3): those three frames. `chroma`: the middle one's Cr and Cb, at half size.
    - `track` (steps, 3): the window's last move, in players' heights, and whether it saw a ball.
    - `lags` (frames, kinds): seconds to the nearest contact of each of `KINDS`, or NaN if that is in doubt.
    - `ball` (steps, 4): its place from the middle and its move in two frames, in players' heights.
    - `play` (steps, 5): see `_state_of_play`.
    """
    aim = fixtures.aim(rng, AIMS)
    look = dress(rng, aim, stills)
    filling = rng.random() < VIEWS.close_ups * CLOSE_UPS_TIMES.get(aim.name, 1)
    film, view = film_aim(rng, aim, VIEWS, look, filling)
    if not filling:
        lazier = film.camera.smoothing * rng.uniform(*LAZIER)
        film = replace(film, camera=replace(film.camera, smoothing=lazier))
    if rng.random() < AMATEUR_SHARES.get(view, 0) / 2:
        others = fixtures.spectators, fixtures.matches[int(aim.match is fixtures.matches[0])]
        film = replace(film, look=at_amateur_ground(look, rng, film.camera.position, *others))

    pace, length = rng.uniform(0.8, 1.25), frames.max()
    start = np.clip(aim.time - pace * length * rng.uniform(0.2, 0.8), 0.1, aim.match.seconds - pace * length)
    gap = frames[0, 1] - frames[0, 0]
    times = start + pace * cadence(rng, (frames[:, :1] + (-gap, 0, gap)).ravel())
    whole = film.matrices(times)
    centres, heights, seen = _track(rng, film, aim, times[1::3], whole[1::3])
    zooms = player / heights * np.exp(rng.normal(0, 0.12) + filling * rng.uniform(0, 1.1))
    if aim.name in WITHOUT_BALL and rng.random() < 0.35:  # a close-up, in which the players' size is misread
        zooms *= np.exp(rng.uniform(0.5, 1.8))
        centres[:, 1] -= rng.random() * heights
    to_window = np.zeros((len(zooms), 3, 3))
    to_window[:, 0, 0], to_window[:, 1, 1], to_window[:, 2, 2] = zooms, zooms, 1
    to_window[:, :2, 2] = (side - 1) / 2 - zooms[:, None] * centres
    matrices = to_window.repeat(3, axis=0) @ whole

    if aim.name == "mime":
        film = replace(film, match=replace(film.match, ball=film.match.ball + OUT_OF_SIGHT, contacts=[]))
    ball = (film.camera.project(matrices, film.match.ball_at(times)) - (side - 1) / 2) / player
    moves = np.diff(centres, axis=0, prepend=centres[:1]) * zooms[:, None] / player
    in_sight = np.abs(ball[1::3]).max(1) < 0.45 * side / player
    grey = _grey(
        rng, film, matrices, times, side, None if film.look.extras else stills, aim.name == "anywhere"
    )
    return {
        "grey": grey.reshape(-1, 3, side, side).transpose(0, 2, 3, 1),
        "chroma": _chroma(film, matrices[1::3], times[1::3], side // 2),
        "track": np.column_stack([moves, seen]).astype(np.float32),
        "lags": _lags(film.match, start + pace * frames.ravel(), times[1::3], in_sight) / np.float32(pace),
        "ball": np.column_stack([ball[1::3], ball[2::3] - ball[::3]]).astype(np.float32),
        "play": _state_of_play(film.match, times[1::3]),
    }


def _track(
    rng: np.random.Generator, film: Film, aim: Aim, times: np.ndarray, matrices: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each step: where a tracker puts the ball, a player's height there, and whether it was seen.

    A tracker misses a ball, mostly among legs, and then joins its sightings by lines. It also follows boots.
    """
    match, steps = film.match, np.arange(len(times))
    points, people = match.ball_at(times), match.people[[match.tick(time) for time in times], :, :2]
    covered = np.linalg.norm(people - points[:, None, :2], axis=2).min(1) < 0.8
    seen = rng.random(len(steps)) > rng.beta(0.4, 7) * (1 + covered)
    if rng.random() < 0.15:
        seen &= np.abs(steps - rng.choice(steps)) > rng.uniform(0.5, 2.5)
    if (wrong := aim.name in WITHOUT_BALL) or rng.random() < 0.15:
        by_distance = np.linalg.norm(people[len(steps) // 2] - aim.point[:2], axis=1).argsort()
        decoy = np.pad(
            people[:, by_distance[0 if wrong else rng.integers(rng.choice([4, 16]))]], [(0, 0), (0, 1)]
        )
        if aim.name == "anywhere":
            decoy[:] = rng.uniform((-55, -38, 0), (55, 38, 1)) * (1, rng.choice([1, 1.2]), 1)
        astray = wrong | (np.abs(steps - rng.choice(steps[[0, -1, *steps]])) < rng.uniform(0.5, 3))
        points[astray] = decoy[astray]
        seen &= ~astray | (rng.random(len(steps)) < rng.uniform(0.2, 1.2))
    project = partial(film.camera.project, matrices)
    feet, heads = (project(points * (1, 1, 0) + (0, 0, height)) for height in (0, PLAYER_M))
    heights = np.clip(feet[:, 1] - heads[:, 1], 8, 1000)
    heights = np.sqrt(heights * np.median(heights))
    noise = rng.standard_t(4, (len(steps), 2)) * rng.uniform(0.02, 0.09) * heights[:, None]
    pixels = np.clip(project(points), -2000, 3000) + noise
    known = seen if seen.any() else steps == 0
    return np.column_stack([np.interp(steps, steps[known], own[known]) for own in pixels.T]), heights, seen


def _grey(
    rng: np.random.Generator,
    film: Film,
    matrices: np.ndarray,
    times: np.ndarray,
    side: int,
    stills: Stills | None,
    off_the_pitch: bool,
) -> np.ndarray:
    plate = None
    if stills and rng.random() < (0.7 if off_the_pitch else 0.25):
        seed = rng.integers(2**31)  # one still for the whole clip

        def plate(size: tuple[int, int]) -> np.ndarray:
            return stills.backdrop(np.random.default_rng(seed), (1100, 620), not off_the_pitch, size)

    stacks = matrices.reshape(-1, 3, 3, 3)
    frames = np.concatenate([film.backdrop(stack, (side, side), 1, plate) for stack in stacks])
    film.populate(frames, matrices, times)
    return degrade(rng, frames[..., 0], 640)


def _chroma(film: Film, matrices: np.ndarray, times: np.ndarray, side: int) -> np.ndarray:
    """Real people and backdrops are grey, so they take the colours of simulated ones."""
    builds = film.look.builds.copy()
    builds[builds[:, 2] >= PHOTO_TOP, 2] = PLAIN
    film = replace(film, look=replace(film.look, builds=builds, crowd=None))
    halved, eighth = (np.array([[k, 0, (k - 1) / 2], [0, k, (k - 1) / 2], [0, 0, 1]]) for k in (0.5, 0.125))
    rough = (film.backdrop(eighth @ one[None], (side // 4, side // 4), 3)[0] for one in matrices)
    frames = np.stack([cv2.resize(frame, (side, side)) for frame in rough])
    film.populate(frames, halved @ matrices, times)
    return cv2.cvtColor(frames.reshape(-1, side, 3), cv2.COLOR_RGB2YCrCb).reshape(frames.shape)[..., 1:]


def _lags(match: Match, times: np.ndarray, steps: np.ndarray, in_sight: np.ndarray) -> np.ndarray:
    """A contact counts if the ball was in the window at a step beside it."""
    lags = np.full((len(times), len(KINDS)), NEVER, np.float32)
    for contact in match.contacts:
        if contact.label and np.interp(contact.time, steps, in_sight) > 0:
            own = lags[:, list(KINDS).index(contact.label)]
            np.minimum(own, np.abs(times - contact.time), out=own)
    lags[((match.doubts[:, :1] < times) & (times < match.doubts[:, 1:])).any(0)] = np.nan
    return lags


def _state_of_play(match: Match, times: np.ndarray) -> np.ndarray:
    """Metres from the ball to the nearer team and to the other; its height and speed; whether it is held."""
    ticks, ball = [match.tick(time) for time in times], match.ball_at(times)
    gaps = np.linalg.norm(match.people[ticks, :PLAYERS, :2] - ball[:, None, :2], axis=2)
    nearest = np.sort(gaps.reshape(-1, 2, TEAM_SIZE).min(2))
    speed = np.linalg.norm(match.ball_at(times + 0.02) - match.ball_at(times - 0.02), axis=1) / 0.04
    return np.column_stack([nearest, ball[:, 2], speed, match.holders[ticks] != NOBODY]).astype(np.float32)
