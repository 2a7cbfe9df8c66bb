"""Stacks for the heads to learn from: simulated ones, and real pictures set in motion."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.pitch.markings import LENGTH, WIDTH, project
from pitchspot.simulation import Film, Match, draw_camera, draw_look, simulate_match
from pitchspot.simulation.aims import FIRST_TRAINING_SEED
from pitchspot.simulation.amateur import at_amateur_ground, watch_from_the_line
from pitchspot.simulation.camera import Fisheye
from pitchspot.simulation.clutter import close_up
from pitchspot.simulation.graphics import overlay
from pitchspot.simulation.lens import degrade
from pitchspot.simulation.look import PHOTO_TOP, PHOTO_WHOLE
from pitchspot.simulation.match import PLAYERS
from pitchspot.simulation.render import WIDESCREEN, Size, moved
from pitchspot.simulation.stills import Still, Stills

OPENINGS = "midfield", "attack", "throw-in", "box", "midfield", "byline"
MATCH_S, A_MATCH = 12, 24  # its length, and the examples that are taken from it
OFFICIALS = 3  # they follow the players in a match's people, and bystanders follow them
PERSON_M = 1.8
STILL_SHARE = 0.2  # of stacks are one picture three times, as at a video's ends
OFF_CENTRE_SHARE = 0.4  # of cameras beside the pitch stand anywhere along it
LAGS = np.array([-1, 0, 1]) / 25
VIEWS = "broadcast", "wide", "endzone", "fixed", "fisheye", "close", "sideline"
NEAR_ODDS, FAR_ODDS = (0.57, 0.15, 0.08, 0.05, 0.04, 0.05, 0.06), (0.15, 0.3, 0.2, 0.15, 0.15, 0, 0.05)
LOW_VIEWS, AMATEUR_SHARE = ("fixed", "fisheye", "sideline"), 0.6  # of those are at an amateur ground
FAR_WIDTH = 768  # larger pictures are mostly chosen for far views
_MIRROR = np.array([[-1, 0, LENGTH], [0, 1, 0], [0, 0, 1]])


class Format(NamedTuple):
    """A picture of `size` that is displayed at `aspect`, without its `top` rows."""

    size: Size
    top: int = 0
    aspect: float = WIDESCREEN


FORMAT_ODDS = {
    Format((384, 256)): 0.22,
    Format((384, 256), 32): 0.14,
    Format((512, 320)): 0.27,
    Format((512, 320), 64): 0.15,
    Format((768, 448)): 0.07,
    Format((768, 448), 96): 0.06,
    Format((1024, 576), 128): 0.03,
    Format((1024, 1024)): 0.004,
    Format((224, 448), 0, 9 / 16): 0.056,
}


class Example(NamedTuple):
    """Lengths are pixels from the picture's corner. What is None is not known."""

    frames: np.ndarray  # (n, H, W) uint8
    people: np.ndarray | None = None  # (n, 4): the centre, the height, and 0 for one who need not be found
    from_pitch: np.ndarray | None = None  # the homography from metres; all zero if no pitch is in view
    lens: Fisheye | None = None  # which bends the pixels that the homography gives

    def mapped(self, frames: np.ndarray, warp: np.ndarray) -> "Example":
        """The same truth for `frames` that are seen through the affine `warp`."""
        people, from_pitch = self.people, self.from_pitch
        if people is not None:
            people = np.column_stack([project(warp, people[:, :2]), people[:, 2:] * (warp[1, 1], 1)])
        if from_pitch is not None:
            from_pitch = warp @ from_pitch @ (_MIRROR if warp[0, 0] < 0 else np.eye(3))
        lens = self.lens and self.lens._replace(middle=project(warp, self.lens.middle))
        return Example(frames, people, from_pitch, lens)


def draw_format(rng: np.random.Generator) -> Format:
    return list(FORMAT_ODDS)[rng.choice(len(FORMAT_ODDS), p=list(FORMAT_ODDS.values()))]


def simulated_examples(seed: int, stills: Stills | None, shape: Format | None = None) -> Iterator[Example]:
    rng = np.random.default_rng([seed, 0])
    for opening in cycle(OPENINGS):
        match = simulate_match(FIRST_TRAINING_SEED + int(rng.integers(2**32)), MATCH_S, opening=opening)
        yield from (simulated(rng, match, stills, shape or draw_format(rng)) for _ in range(A_MATCH))
        yield no_pitch(rng, stills, shape or draw_format(rng))


def of_still(still: Still) -> Example:
    people = np.column_stack([still.people[:, [0, 1, 3]], np.ones(len(still.people))])
    return Example(still.picture[None], people)


def simulated(rng: np.random.Generator, match: Match, stills: Stills | None, shape: Format) -> Example:
    look, time = draw_look(rng), rng.uniform(0.5, match.seconds - 0.5)
    if stills and len(stills.people) and rng.random() < 0.4:
        look = look.with_photos(rng, stills.people, rng.choice([PHOTO_TOP, PHOTO_WHOLE]))
    if stills and rng.random() < 0.6:
        look = replace(look, crowd=stills.crowd(rng))
    faded = look.ground.line_strength * rng.uniform(0.3, 1)
    look = replace(look, ground=look.ground._replace(line_strength=faded))
    view = str(rng.choice(VIEWS, p=FAR_ODDS if shape.size[0] >= FAR_WIDTH else NEAR_ODDS))
    camera = draw_camera(rng, view)
    if amateur := view in LOW_VIEWS and rng.random() < AMATEUR_SHARE:
        look = at_amateur_ground(look, rng, camera.position, _spectators(), match)
    if abs(camera.position[0]) < LENGTH / 2 and rng.random() < OFF_CENTRE_SHARE:
        camera = replace(camera, position=np.array([rng.uniform(-45, 45), *camera.position[1:]]))
    span = camera.span * rng.uniform(0.6, 1.35) * shape.aspect / WIDESCREEN
    film = Film(match, look, replace(camera, span=span, aim_height=rng.normal(1, span / 30)), *shape[::2])
    frames = film.render(time + LAGS, colour=False)[..., 0]

    places = match.people[match.tick(time), :, :2]
    feet, heads = (
        film.locate(time, np.column_stack([places, up * look.builds[:, 0]])) for up in (0, PERSON_M)
    )
    on_pitch = np.arange(len(places)) < PLAYERS + OFFICIALS
    people = np.column_stack([(feet + heads) / 2 + 0.5, np.hypot(*(feet - heads).T), on_pitch])
    x, y, z = camera.position
    side = -np.sign(x if abs(x) > LENGTH / 2 else y)  # a camera behind a goal is at the left end
    offsets = np.array([[side, 0, -side * LENGTH / 2 - x], [0, -side, side * WIDTH / 2 - y], [0, 0, -z]])
    from_pitch = moved(np.full(2, 0.5)) @ film.matrices(np.array([time]))[0] @ offsets
    middle = np.divide(shape.size, 2)
    lens = Fisheye(middle, np.hypot(*middle), camera.barrel) if camera.barrel else None
    seen = people[np.minimum(feet, heads)[:, 0] > -1e5]
    return _finished(rng, Example(frames, None if amateur else seen, from_pitch, lens), shape)


@cache
def _spectators() -> Match:
    return watch_from_the_line(FIRST_TRAINING_SEED, MATCH_S)


def real(rng: np.random.Generator, still: Example, shape: Format) -> Example:
    """A part of a real picture, which a camera pans over while the people in it sway."""
    (picture,), size = still.frames, np.array(shape.size)
    whole = np.array(picture.shape[::-1])
    zoom = 1 + rng.uniform(0, 1) * rng.choice([0, 0.4, 1.4] if size[0] < FAR_WIDTH else [0, 0.2])
    seen = np.minimum(np.array([shape.aspect / WIDESCREEN, np.exp(rng.normal(0, 0.1))]) / zoom, 1)
    scaled = np.rint(size / seen).astype(int)
    picture = cv2.resize(picture, scaled.tolist(), interpolation=cv2.INTER_AREA)
    warp = moved(-np.rint(rng.beta(2, 2, 2) * (scaled - size))) @ np.diag([*scaled / whole, 1])
    if rng.random() < 0.5:
        warp = np.array([[-1, 0, size[0]], [0, 1, 0], [0, 0, 1]]) @ warp
    grid = np.indices(shape.size[::-1], np.float32)[::-1] + 0.5
    back = np.diag([*scaled / whole, 1]) @ np.linalg.inv(warp)
    source = np.dstack([grid[n] * back[n, n] + back[n, 2] - 0.5 for n in (0, 1)]).astype(np.float32)
    knots = rng.normal(0, rng.uniform(0, 0.0015) * scaled[0], (*(size[::-1] // 14), 2))
    pan = rng.normal(0, (0.005, 0.001)) * size[0] * (rng.random() < 0.7)
    step = cv2.resize((knots + pan).astype(np.float32), shape.size)
    frames = [
        cv2.remap(picture, source + n * step, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)  # type: ignore[call-overload]
        for n in (-1, 0, 1)
    ]
    return _finished(rng, still.mapped(np.stack(frames), warp), shape)


def no_pitch(rng: np.random.Generator, stills: Stills | None, shape: Format) -> Example:
    """Something like a close-up of a face or a bench, before a crowd."""
    crowd = stills.crowd(rng)[:64] if stills else rng.integers(256, size=(64, 1024), dtype=np.uint8)
    left, width = rng.integers(700), rng.integers(20, 300)
    backdrop = cv2.resize(crowd[: max(width // 2, 12), left : left + width], shape.size)
    frames = np.stack([backdrop] * 3)
    close_up(rng, frames, backdrop)
    return _finished(rng, Example(frames, np.empty((0, 4)), np.zeros((3, 3))), shape)


def _finished(rng: np.random.Generator, example: Example, shape: Format) -> Example:
    frames = example.frames.copy()
    if rng.random() < 0.3:
        height = len(frames[0])
        overlay(rng, frames[..., None], height // 16, int(rng.choice([0.04, 0.85]) * height))
    frames = degrade(rng, frames, shape.size[0]) if rng.random() < 0.75 else frames
    frames = frames[[1, 1, 1]] if rng.random() < STILL_SHARE else frames
    return example.mapped(frames[:, shape.top :], moved(np.array([0, -shape.top])))
