"""Training crops: a few grey frames of a small window on a match, with the truth about them."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from pitchspot.simulation.camera import draw_camera
from pitchspot.simulation.clutter import close_up, flakes
from pitchspot.simulation.graphics import overlay
from pitchspot.simulation.lens import cadence, degrade
from pitchspot.simulation.look import PHOTO_TOP, PHOTO_WHOLE, draw_look
from pitchspot.simulation.match import PEOPLE, PLAYERS, TEAM_SIZE, Contact, Match
from pitchspot.simulation.play import play_match
from pitchspot.simulation.render import WIDESCREEN, Shot, Size, moved
from pitchspot.simulation.stills import Stills

MATCH_SECONDS = 45.0
FIRST_TRAINING_SEED = 2**40  # far above the seeds of `simulate`, whose matches are therefore unseen
OUT_OF_SIGHT = np.array([0, 0, -1e4])
VIEW_ODDS = {"broadcast": 0.44, "wide": 0.26, "endzone": 0.12, "fixed": 0.12, "close": 0.06}
# What a crop is aimed at. "near" is just before or after an event, and "touch" any contact that is no event.
# A "mime" is a contact with the ball taken away: a stride can look like a kick, so the ball must decide.
# "pressed" is a pass or touch with an opponent close by, and "aerial" one above the waist: they look like
# challenges and throw-ins.
AIM_ODDS = {
    "play": 0.22,
    "challenge": 0.13,
    "throwin": 0.055,
    "near": 0.11,
    "touch": 0.13,
    "pressed": 0.07,
    "aerial": 0.025,
    "mime": 0.06,
    "ball": 0.06,
    "runner": 0.06,
    "person": 0.04,
    "anywhere": 0.04,
}
_CLASS_ODDS = {"play": 0.55, "challenge": 0.2, "throwin": 0.25}  # for "near" and "mime"
PRESSED_WITHIN_M = 1.8
HEADERS = 0.15  # of passes: left to itself, a match has too few to learn from


@dataclass(frozen=True)
class Crop:
    frames: np.ndarray  # (n, H, W) uint8
    events: list[tuple[str, float, np.ndarray]]  # class, seconds after the crop's moment, pixel
    ball: np.ndarray  # (n, 2) pixels
    ball_velocity: np.ndarray  # (n, 2) pixels a second, against the grass


@lru_cache(maxsize=4)
def training_match(seed: int) -> Match:
    return play_match(FIRST_TRAINING_SEED + seed, MATCH_SECONDS, HEADERS)


def _pressed(match: Match, contact: Contact) -> bool:
    teams = match.people[match.tick(contact.time), :PLAYERS, :2].reshape(2, TEAM_SIZE, 2)
    return bool(np.linalg.norm(teams - contact.point[:2], axis=2).min(axis=1).max() < PRESSED_WITHIN_M)


def _contacts(rng: np.random.Generator, match: Match, aim: str) -> list[Contact]:
    """Those that a crop with this aim may show."""
    contacts = [c for c in match.contacts if c.time > 1]
    if aim in ("pressed", "aerial"):
        plain = [c for c in contacts if c.event in ("play", None)]
        return [c for c in plain if (_pressed(match, c) if aim == "pressed" else c.point[2] > 1.1)]
    if aim in ("near", "mime"):
        aim = str(rng.choice(list(_CLASS_ODDS), p=list(_CLASS_ODDS.values())))
    return [c for c in contacts if (c.event or "touch") == aim]


def _aim(rng: np.random.Generator, match: Match, aim: str) -> tuple[float, np.ndarray]:
    """A moment and a place in the match."""
    if contacts := _contacts(rng, match, aim):
        contact = contacts[rng.integers(len(contacts))]
        lag = rng.uniform(-0.085, 0.085) * (1.5 if aim in ("touch", "challenge") else 1)
        if aim == "near":
            lag = rng.choice([-1, 1]) * (0.15 + min(rng.exponential(0.15), 0.8))
            lag *= 1 if contact.event == "play" else 2  # these build up and die away more slowly
        return max(contact.time + lag, 0.5), np.array(contact.point)
    time = rng.uniform(1, match.seconds - 1)
    if aim in ("person", "runner"):
        people = match.people[match.tick(time)]
        appeal = rng.gumbel(size=PEOPLE) + (aim == "runner") * 2 * np.hypot(people[:, 2], people[:, 3])
        return time, np.array([*people[np.argmax(appeal), :2], 0.2])
    return time, match.ball[match.tick(time)]


def _picture_size(rng: np.random.Generator) -> Size:
    """The size that a whole 16:9 frame is squeezed to: the model's own, or a cheap pass's."""
    if rng.random() < 0.5:
        width = rng.uniform(900, 1150)
        return round(width), round(width * rng.uniform(0.85, 1.05))
    width = rng.uniform(600, 1000)
    return round(width), round(width * rng.uniform(0.55, 0.8))


def _shoot(rng: np.random.Generator, match: Match, time: float, point: np.ndarray) -> Shot:
    """A random look, and a camera that sees `point` large enough for there to be a ball."""
    look, size = draw_look(rng), _picture_size(rng)
    for _ in range(20):
        view = str(rng.choice(list(VIEW_ODDS), p=list(VIEW_ODDS.values())))
        shot = Shot(match, look, draw_camera(rng, view), size, WIDESCREEN)
        foot, head = shot.locate(time, np.array([point, point + np.array([0, 0, 1.8])]))
        if ((foot > 0) & (foot < size)).all() and 14 < foot[1] - head[1] < 300:
            break
    return shot


def draw_crop(
    rng: np.random.Generator, match: Match, offsets: np.ndarray, size: Size, stills: Stills | None
) -> Crop:
    """Frames of `size` at `offsets` seconds around a random moment of `match`."""
    aim = str(rng.choice(list(AIM_ODDS), p=list(AIM_ODDS.values())))
    time, point = _aim(rng, match, aim)
    shot = _shoot(rng, match, time, point)
    if aim in ("person", "runner", "mime") and rng.random() < 0.5:  # the likeliest false balls
        shot = replace(shot, look=shot.look.with_white_feet(socks=rng.random() < 0.4))
    if stills and len(stills.people) and rng.random() < 0.4:
        pattern = PHOTO_TOP if rng.random() < 0.65 else PHOTO_WHOLE
        shot = replace(shot, look=shot.look.with_photos(rng, stills.people, pattern))
    frozen_odds = 0.05 if aim in _CLASS_ODDS else 0.1
    if rng.random() < frozen_odds:  # at a video's ends the first or last frame is repeated
        edge = offsets.max() * rng.random() ** 2
        offsets = np.minimum(offsets, edge) if rng.random() < 0.5 else np.maximum(offsets, -edge)
    times = cadence(rng, time + offsets * rng.uniform(0.88, 1.1))  # some games are played faster than others

    target = shot.locate(time, point)
    if aim == "anywhere" or target[0] < 0:
        target = rng.uniform((0, 0), shot.size) * (1, rng.choice([0.3, 1]))
    above = 0.5 if point[2] < 1.2 else 0.12  # leave room for the body above a foot, and below a head
    corner = target - rng.uniform((0.22, above), (0.78, above + 0.38)) * size
    matrices = moved(-corner) @ shot.matrices(times)
    plate = None
    if stills and rng.random() < (0.8 if aim == "anywhere" else 0.3):
        plate = partial(stills.cut, rng, top=0.0 if aim == "anywhere" else 0.25)
    frames = shot.backdrop(matrices, size, 1, plate)
    if rng.random() < 0.06:  # animated boards behind the play
        overlay(rng, frames, int(rng.integers(10, 36)), int(rng.integers(size[1] // 3)), rng.normal(0, 3))
    if aim == "mime" or (aim == "runner" and rng.random() < 0.5):
        match = replace(match, ball=match.ball + OUT_OF_SIGHT, contacts=[])
    replace(shot, match=match).populate(frames, matrices, times)
    if aim == "anywhere" and rng.random() < 0.4:
        close_up(rng, frames[..., 0], plate(size) if plate else frames[0, ..., 0].copy())
    if rng.random() < 0.03:
        flakes(rng, frames[..., 0], times - time)
    if rng.random() < (0.3 if aim == "anywhere" else 0.03):  # graphics in front of it
        overlay(rng, frames, int(rng.integers(10, 30)), int(rng.integers(size[1] // 4)))
    if aim in ("ball", "person", "anywhere") and rng.random() < 0.08:  # a cut, to anywhere else
        cut = rng.integers(1, len(frames))
        frames[:cut] = np.roll(frames[:cut, :, ::-1], rng.integers(size, size=2)[::-1], (1, 2))

    places = np.array([[match.ball_at(t + lag) for t in times] for lag in (0, -0.02, 0.02)])
    ball, before, after = shot.camera.project(matrices, places)
    events = [
        (c.event, c.time - time, shot.locate(time, c.point) - corner)
        for c in match.contacts
        if c.event and abs(c.time - time) < 0.5
    ]
    return Crop(degrade(rng, frames[..., 0]), events, ball, (after - before) / 0.04)
