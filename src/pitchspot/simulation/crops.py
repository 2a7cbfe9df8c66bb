"""Training crops: a few grey frames of a window on a match, with the truth about them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pitchspot.simulation.aims import CLOSE_AIMS, SCENE_AIMS, Aim, Fixtures
from pitchspot.simulation.amateur import at_amateur_ground, with_strays
from pitchspot.simulation.camera import draw_camera, draw_close_up
from pitchspot.simulation.clutter import close_up, flakes, traffic
from pitchspot.simulation.graphics import overlay
from pitchspot.simulation.lens import cadence, degrade
from pitchspot.simulation.look import PHOTO_TOP, PHOTO_WHOLE, Look, draw_look
from pitchspot.simulation.match import GOAL_HALF_WIDTH, GOAL_HEIGHT, HALF_LENGTH, NOBODY, Match
from pitchspot.simulation.render import WIDESCREEN, Film, Size, moved
from pitchspot.simulation.still_crops import draw_still_crop
from pitchspot.simulation.stills import Stills

OUT_OF_SIGHT = np.array([0, 0, -1e4])
VIEW_ODDS = {"broadcast": 0.45, "wide": 0.24, "endzone": 0.07, "fixed": 0.08, "fisheye": 0.03}
VIEW_ODDS |= {"close": 0.07, "sideline": 0.06}
# The share of each view's crops that are at an amateur ground.
AMATEUR_SHARES = {
    "fixed": 0.55,
    "fisheye": 0.6,
    "sideline": 0.55,
    "close": 0.2,
    "endzone": 0.05,
    "wide": 0.03,
}
CHEST_M = 1.27
# The middle of each goal's mouth, and the top of one post.
GOALS = np.array(
    [[(x, 0, GOAL_HEIGHT / 2), (x, GOAL_HALF_WIDTH, GOAL_HEIGHT)] for x in (-HALF_LENGTH, HALF_LENGTH)]
)
HELD_TICKS = 4  # on each side of a moment, over which having the ball is averaged
SWEEP, SWEEP_SHARE = 0.12, 0.25  # a further pan, in picture widths a second: real operators are quicker
CLOSE_UPS_TIMES = {"throwin": 6, "hands": 6, "aerial": 3, "challenge": 2}  # as often as for other aims
REAL_SHARE = 0.05  # of crops are of a real picture alone, if there are stills


@dataclass(frozen=True)
class Window:
    """A kind of crop."""

    size: Size
    widths: tuple[int, int]  # of the whole picture that it is a part of
    square: float  # the share of those pictures that are squeezed to a square
    heights: tuple[int, int]  # of the player that it is aimed at, in pixels
    aims: dict[str, float]
    close_ups: float = 0.0  # the share in which that player fills it instead
    scene: bool = False  # it is wide enough to show where on the pitch it is

    def whole(self, rng: np.random.Generator) -> Size:
        width = rng.uniform(*self.widths)
        shape = rng.uniform(0.9, 1.05) if rng.random() < self.square else rng.uniform(0.55, 0.68)
        return round(width), round(width * shape)


SMALL = Window((128, 96), (368, 800), 0.0, (11, 48), CLOSE_AIMS)
MEDIUM = Window((192, 96), (448, 800), 0.0, (24, 60), CLOSE_AIMS, 0.02)  # a fast ball stays in it for longer
LARGE = Window((192, 192), (768, 1120), 0.65, (20, 150), CLOSE_AIMS, 0.03)
LONG = Window((384, 192), (896, 1152), 0.8, (16, 150), CLOSE_AIMS, 0.03)
SCENE = Window((384, 192), (368, 580), 0.0, (10, 70), SCENE_AIMS, 0.07, scene=True)


@dataclass(frozen=True)
class Crop:
    frames: np.ndarray  # (n, H, W) uint8
    ball: np.ndarray  # (n, 2) pixels
    ball_velocity: np.ndarray  # (n, 2) pixels a second, against the grass
    contacts: tuple[tuple[str, float, np.ndarray], ...] = ()  # label, seconds after the crop's moment, pixel
    to_pitch: np.ndarray | None = None  # the homography from its pixels to the grass, in a scene
    goals: np.ndarray | None = None  # the pixels of `GOALS`, unless a real picture may show another
    held: float = 0.0  # the share of the time round its moment for which somebody has the ball
    chest: np.ndarray | None = None  # that player's, in pixels


def draw_real_crop(rng: np.random.Generator, stills: Stills, offsets: np.ndarray, window: Window) -> Crop:
    return Crop(*draw_still_crop(rng, stills, cadence(rng, offsets), window.whole(rng), window.size))


def draw_crop(
    rng: np.random.Generator, fixtures: Fixtures, offsets: np.ndarray, window: Window, stills: Stills | None
) -> Crop:
    """Frames at `offsets` seconds around a random moment of one of the `fixtures`."""
    if stills and rng.random() < REAL_SHARE:
        return draw_real_crop(rng, stills, offsets, window)
    aim, size = fixtures.aim(rng, window.aims), window.size
    filling = rng.random() < window.close_ups * CLOSE_UPS_TIMES.get(aim.name, 1)
    look = dress(rng, aim, stills)
    if aim.name in ("next door", "spectator"):
        film, aim = _film_outsiders(rng, aim, window, look, fixtures)
    else:
        film, view = film_aim(rng, aim, window, look, filling)
        if rng.random() < (0.5 if aim.name == "hands" else AMATEUR_SHARES.get(view, 0)):
            others = fixtures.spectators, fixtures.matches[int(aim.match is fixtures.matches[0])]
            film = replace(film, look=at_amateur_ground(look, rng, film.camera.position, *others))
    locate = partial(film.camera.project, film.matrices(np.array([aim.time]))[0])
    offsets = cadence(rng, offsets)
    if rng.random() < 0.05:  # at a video's ends the first or last frame is repeated
        edge = offsets.max() * rng.random() ** 2
        offsets = np.minimum(offsets, edge) if rng.random() < 0.5 else np.maximum(offsets, -edge)
    pace = rng.uniform(0.9, 1.3)  # on television, a pass crosses the picture faster than the simulator's do
    times = aim.time + pace * offsets

    target = locate(aim.point)
    if aim.name == "anywhere" or target[0] < -1e5:
        target = rng.uniform((0, 0), film.size) * (1, rng.choice([0.3, 1]))
    above = 0.45 if aim.point[2] < 1.2 else 0.12  # leave room for the body above a foot, and below a head
    corner = target - rng.uniform((0.22, above), (0.78, above + 0.4)) * size
    sweep = rng.normal(0, (SWEEP, SWEEP / 8)) * film.size[0] * (rng.random() < SWEEP_SHARE)
    matrices = np.array([moved(sweep * lag - corner) for lag in offsets]) @ film.matrices(times)
    plate, off_the_pitch = None, filling or aim.name == "anywhere"
    if (
        stills
        and not film.look.extras
        and rng.random() < (0.6 if off_the_pitch else 0.0 if window.scene else 0.25)
    ):
        whole = round(film.size[0] * (1 + filling)), round(film.size[1] * (1 + filling))
        plate = partial(stills.backdrop, rng, whole, not off_the_pitch)
    frames = film.backdrop(matrices, size, 1, plate)
    if rng.random() < 0.06:  # animated boards behind the play
        overlay(rng, frames, int(rng.integers(8, 30)), int(rng.integers(size[1] // 3)), rng.normal(0, 3))
    match = film.match
    if aim.name == "mime" or (aim.name == "runner" and rng.random() < 0.5):
        match = replace(match, ball=match.ball + OUT_OF_SIGHT, contacts=[])
    replace(film, match=match).populate(frames, matrices, times)
    _interrupt(rng, frames, aim.name, times - aim.time)

    places = match.ball_at(times + np.array([[0], [-0.02], [0.02]]))
    ball, before, after = seen = film.camera.project(matrices, places)
    if aim.name in ("ball", "person", "anywhere", "throwin") and rng.random() < 0.1:
        _cut(rng, frames, seen)
    contacts = tuple(
        (c.label, (c.time - aim.time) / pace, locate(np.array(c.point)) - corner)
        for c in match.contacts
        if c.label and abs(c.time - aim.time) < 0.5
    )
    middle = matrices[len(matrices) // 2]
    to_pitch = np.linalg.inv(np.column_stack([middle[:, :2], -middle @ film.camera.position]))
    held, chest = _holder(film.match, aim.time)
    return Crop(
        degrade(rng, frames[..., 0], film.size[0]),
        ball,
        (after - before) / 0.04,
        contacts,
        to_pitch if window.scene and not plate else None,
        None if plate else locate(GOALS) - corner,
        held,
        None if chest is None else locate(chest) - corner,
    )


def _holder(match: Match, time: float) -> tuple[float, np.ndarray | None]:
    tick = match.tick(time)
    holders = match.holders[max(tick - HELD_TICKS, 0) : tick + HELD_TICKS + 1]
    if not len(some := holders[holders != NOBODY]):
        return 0.0, None
    place = match.people[tick, some[len(some) // 2], :2]
    return len(some) / len(holders), np.append(place, CHEST_M)


def dress(rng: np.random.Generator, aim: Aim, stills: Stills | None) -> Look:
    look = draw_look(rng)
    if aim.name in ("person", "runner", "mime") and rng.random() < 0.5:  # the likeliest false balls
        look = look.with_white_feet(socks=rng.random() < 0.4)
    if stills and len(stills.people) and rng.random() < 0.35:
        look = look.with_photos(rng, stills.people, PHOTO_TOP if rng.random() < 0.75 else PHOTO_WHOLE)
    if stills and rng.random() < 0.6:
        look = replace(look, crowd=stills.crowd(rng))
    if aim.name == "hands" and rng.random() < 0.5:
        look = replace(look, ball_size=0.8, ball_length=0.14)
    elif aim.name == "hands" and rng.random() < 0.7:
        look = replace(look, ball=look.ball * rng.uniform(0.3, 0.7), ball_size=1.3, grass=look.grass * 1.4)
    if rng.random() < (0.4 if aim.name in ("hands", "runner", "person") else 0.05):
        look = with_strays(look, rng, aim.point)
    if rng.random() < 0.07:  # the edge of a deep shadow runs close by
        edge = aim.point[:2] @ (np.cos(look.ground.shade_angle), np.sin(look.ground.shade_angle))
        ground = look.ground._replace(shade_edge=edge + rng.normal(-2, 3), shade_depth=rng.uniform(0.4, 0.7))
        look = replace(look, ground=ground)
    return look


def film_aim(
    rng: np.random.Generator, aim: Aim, window: Window, look: Look, filling: bool
) -> tuple[Film, str]:
    """A view of the point aimed at, in which a player there is as tall as suits the window, or fills it."""
    size, ends = window.whole(rng), aim.point * (1, 1, 0) + np.array([(0, 0, 0), (0, 0, 1.8)])
    for view in rng.choice(list(VIEW_ODDS), 20, p=list(VIEW_ODDS.values())).tolist():
        camera, aspect = draw_close_up(rng, aim.point) if filling else draw_camera(rng, view), WIDESCREEN
        if camera.barrel:  # a small part of a fisheye's picture is tilted and squeezed, but hardly bent
            camera, aspect = (
                replace(camera, barrel=0, roll=rng.normal(0, 0.15)),
                aspect * rng.uniform(0.85, 1.3),
            )
        if rng.random() < 0.06:
            camera = replace(camera, tremor=rng.uniform(0.001, 0.006))
        film = Film(aim.match, look, camera, size, aspect)
        foot, head = film.locate(aim.time, ends)
        if filling:
            tallest = size[1] * (0.9 if aim.point[2] > 1.2 else 0.5)
            zoom = 80 * (tallest / 80) ** rng.random() / max(foot[1] - head[1], 1)
            return replace(film, camera=replace(camera, span=camera.span / zoom)), "close"
        if ((foot > 0) & (foot < size)).all() and window.heights[0] < foot[1] - head[1] < window.heights[1]:
            break
    return film, view


def _film_outsiders(
    rng: np.random.Generator, aim: Aim, window: Window, look: Look, fixtures: Fixtures
) -> tuple[Film, Aim]:
    """A fixed camera's view of an aim among the extras, which is no event; and where that aim then is.

    Only their size may tell the next pitch's players from this one's, so they are the smallest of all.
    """
    own, *others = (match for match in fixtures.matches if match is not aim.match)
    camera, next_door = draw_camera(rng, "fixed"), aim.name == "next door"
    look = at_amateur_ground(
        look, rng, camera.position, fixtures.spectators, aim.match if next_door else others[0]
    )
    point = aim.point + look.extras[0 if next_door else rng.integers(1, 3)].offset
    film = Film(own, look, replace(camera, home=(point[0] / 2, 0.0)), window.whole(rng))
    foot, head = film.locate(aim.time, point + np.array([(0, 0, 0), (0, 0, 1.8)]))
    height = window.heights[0] * (rng.uniform(0.45, 0.9) if next_door else rng.uniform(0.7, 2.5))
    camera = replace(film.camera, span=camera.span * (foot[1] - head[1]) / height)
    return replace(film, camera=camera), aim._replace(point=point)


def _interrupt(rng: np.random.Generator, frames: np.ndarray, aim: str, times: np.ndarray) -> None:
    """Add what moves in a picture and is not football."""
    size, grey = frames.shape[2:0:-1], frames[..., 0]
    if aim == "anywhere" and rng.random() < 0.35:
        close_up(rng, grey, grey[0].copy())
    elif aim == "anywhere" and rng.random() < 0.3:
        traffic(rng, grey, times)
    if rng.random() < 0.02:
        flakes(rng, grey, times)
    if rng.random() < (0.3 if aim == "anywhere" else 0.03):  # graphics in front of it
        overlay(rng, frames, int(rng.integers(10, 24)), int(rng.integers(size[1] // 5)))


def _cut(rng: np.random.Generator, frames: np.ndarray, ball: np.ndarray) -> None:
    """The first or last few frames show another picture: this one, mirrored and shifted, as `ball` is."""
    size, count = frames.shape[2:0:-1], rng.integers(1, len(frames) // 3 + 1)
    other, shift = np.s_[:count] if rng.random() < 0.5 else np.s_[-count:], rng.integers(size)
    frames[other] = np.roll(frames[other][:, :, ::-1], shift[::-1], (1, 2))
    mirrored = (size[0] - 1, 0) + ball[:, other] * (-1, 1)
    inside = ((mirrored[0] > 0) & (mirrored[0] < size)).all(axis=1, keepdims=True)
    ball[:, other] = mirrored + inside * (shift - (mirrored[0] + shift >= size) * size)
