"""What a match looks like: kits, grass, light, the ball and the lens. Colours are RGB from 0 to 255."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pitchspot.simulation.match import (
    GOAL_HALF_WIDTH,
    GOAL_HEIGHT,
    HALF_LENGTH,
    HALF_WIDTH,
    PEOPLE,
    PLAYERS,
    TEAM_SIZE,
    Match,
)

SHIRT, TRIM, SLEEVE, SHORTS, SOCK, BOOT, SKIN, HAIR, FOREARM, ANKLE_TAPE = range(10)
PLAIN, STRIPES, HOOPS, BADGE, PANELS, PHOTO_TOP, PHOTO_WHOLE = range(7)
LOOKS = ("usual", "amateur", "snow")
KITS_APART = 130.0  # the least distance in RGB between the two teams' shirts, which the laws keep distinct
# The ends of the posts and the bar, from the middle of the goal line.
GOAL_FRAME = np.array([(-1, 0, -1, 1), (1, 0, 1, 1), (-1, 1, 1, 1)]).reshape(3, 2, 2) @ np.array(
    [(0, GOAL_HALF_WIDTH, 0), (0, 0, GOAL_HEIGHT)]
)


class Ground(NamedTuple):
    """The numbers that paint the grass and what stands around it."""

    stripe_width: float
    stripe_contrast: float
    cross_contrast: float
    patchiness: float
    grain: float
    line_width: float
    line_strength: float
    margin: float  # metres from the lines to the boards
    board_height: float
    stand_height: float  # sky above it
    shade_edge: float  # where the roof's shadow falls across the pitch
    shade_angle: float
    shade_depth: float
    offset: float  # into the textures
    pools: float  # how unevenly floodlights light the grass
    pitches_apart: float = 1e4  # from this pitch's middle to that of the next one beside it
    other_lines: float = 0.0  # how clearly smaller pitches are marked across this one


class Extras(NamedTuple):
    """People who have no part in the match. They act out one of their own, moved by `offset`."""

    match: Match
    offset: np.ndarray
    kits: np.ndarray
    builds: np.ndarray
    has_ball: bool = False


@dataclass(frozen=True)
class Look:
    ground: Ground
    grass: np.ndarray
    line: np.ndarray
    surroundings: int  # which textures the boards and stands have
    kits: np.ndarray  # (PEOPLE, 10, 3)
    builds: np.ndarray  # (PEOPLE, 3): height and girth as multiples of the usual, and the shirt's pattern
    ball: np.ndarray  # (2, 3): its colour and that of its panels
    ball_size: float  # lenses make a bright ball look larger than it is
    props: np.ndarray  # (n, 10): two ends, a radius and a colour, for goals, spare balls and litter
    lights: np.ndarray  # (n, 4): a shadow's x and y for each metre of height, its darkness and its softness
    relief: float  # how strongly bodies are shaded
    shutter: float  # seconds
    blur: float  # pixels
    net: tuple[float, float]  # how opaque the goals' nets are, and their grey level
    ball_length: float = 0.0  # between the centres of an oval ball's ends
    extras: tuple[Extras, ...] = ()
    crowd: np.ndarray | None = None  # a real picture for the stands: grey, with sides that are powers of two
    # (PEOPLE, rows, columns, 2): the grey cut-outs of those whose pattern is PHOTO_TOP or PHOTO_WHOLE
    photos: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 0, 2), np.uint8))

    def with_white_feet(self, socks: bool) -> "Look":
        kits = self.kits.copy()
        kits[:, [SOCK, BOOT, ANKLE_TAPE] if socks else [BOOT]] = 250
        return replace(self, kits=kits)

    def with_photos(self, rng: np.random.Generator, cutouts: np.ndarray, pattern: int) -> "Look":
        """Most people become real ones, above the knees or from head to foot."""
        builds = self.builds.copy()
        builds[rng.random(PEOPLE) < 0.85, 2] = pattern
        return replace(self, builds=builds, photos=cutouts[rng.integers(len(cutouts), size=PEOPLE)])


def props(starts: np.ndarray, radius: ArrayLike, colour: ArrayLike, reach: ArrayLike = 0.0) -> np.ndarray:
    """Rows of `Look.props`, each running from a start to `reach` beyond it."""
    rows = np.empty((len(starts), 10))
    rows[:, :3], rows[:, 3:6], rows[:, 6], rows[:, 7:] = starts, np.add(starts, reach), radius, colour
    return rows


def _cloth(rng: np.random.Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.33:
        return np.full(3, rng.uniform(215, 285))  # white, which often clips
    if kind < 0.5:
        return rng.uniform(12, 50, 3)
    return rng.permutation(np.array([130, 20, 10]) + rng.random(3) * (125, 235, 80))


def _strip(rng: np.random.Generator) -> tuple[np.ndarray, int]:
    strip = np.tile(_cloth(rng), (10, 1))
    for part, odds in ((TRIM, 1.0), (SLEEVE, 0.2), (SHORTS, 0.55), (SOCK, 0.45)):
        if rng.random() < odds:
            strip[part] = _cloth(rng)
    return strip, int(rng.choice([BADGE, STRIPES, HOOPS, PLAIN], p=[0.66, 0.2, 0.07, 0.07]))


def draw_people(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    strips = [_strip(rng) for _ in range(6)]
    while (
        min(np.linalg.norm(strips[0][0][SHIRT] - strips[1][0][cloth]) for cloth in (SHIRT, SLEEVE))
        < KITS_APART
    ):
        strips[1] = _strip(rng)
    wears = [0] * TEAM_SIZE + [1] * TEAM_SIZE + [2] * 3 + [3] * (PEOPLE - PLAYERS - 3)
    wears[0], wears[TEAM_SIZE] = 4, 5
    kits = np.stack([strips[index][0] for index in wears])
    kits[:, SKIN] = rng.uniform(0.3, 1.05, (PEOPLE, 1)) ** 0.7 * (220, 165, 135)
    kits[:, HAIR] = (15 + rng.exponential(30, (PEOPLE, 1))) * (1.2, 1, 0.8)
    kits[:, BOOT] = np.where(rng.random((PEOPLE, 1)) < 0.35, 245, rng.uniform(10, 255, (PEOPLE, 3)))
    kits[rng.random(PEOPLE) < 0.25, BOOT] = 25
    kits[:, FOREARM] = np.where(rng.random((PEOPLE, 1)) < 0.3, kits[:, SLEEVE], kits[:, SKIN])
    kits[:, ANKLE_TAPE] = np.where(rng.random((PEOPLE, 1)) < 0.25, 240, kits[:, SOCK])
    girth = rng.uniform(0.85, 1.35) * rng.uniform(0.93, 1.07, PEOPLE)
    return kits, np.column_stack([rng.uniform(0.93, 1.07, PEOPLE), girth, [strips[i][1] for i in wears]])


def _lights(rng: np.random.Generator) -> np.ndarray:
    angle, kind = rng.uniform(0, 2 * np.pi), rng.random()
    if kind < 0.25:  # sun
        length = rng.uniform(0.4, 2.2)
        return np.array([[length * np.cos(angle), length * np.sin(angle), rng.uniform(0.25, 0.6), 0.04]])
    lights = [[0.15 * np.cos(angle), 0.15 * np.sin(angle), rng.uniform(0.02, 0.16), 0.25]]
    if kind < 0.5:  # floodlights
        length, darkness = rng.uniform(0.7, 1.6), rng.uniform(0.04, 0.14)
        for turn in angle + np.arange(3) * 2.1:
            lights.append([length * np.cos(turn), length * np.sin(turn), darkness, 0.1])
    return np.array(lights)


def draw_look(rng: np.random.Generator, name: str = "usual") -> Look:
    """A random look. Training never sees `snow`, which is there to try fine-tuning on.

    `amateur.py` makes the rest of an amateur ground.
    """
    kits, builds = draw_people(rng)
    ground = Ground(
        stripe_width=rng.uniform(2.5, 8),
        stripe_contrast=rng.uniform(0, 0.12),
        cross_contrast=rng.uniform(0, 0.06) * (rng.random() < 0.35),
        patchiness=rng.uniform(0.01, 0.07),
        grain=min(rng.exponential(0.035), 0.16),
        line_width=rng.uniform(0.09, 0.2),
        line_strength=rng.uniform(0.5, 1),
        margin=rng.uniform(3, 7) if rng.random() < 0.85 else rng.uniform(7, 40),
        board_height=rng.uniform(0.8, 1.5),
        stand_height=rng.uniform(4, 14) if rng.random() < 0.25 else 200.0,
        shade_edge=rng.uniform(-30, 30),
        shade_angle=rng.uniform(0, 2 * np.pi),
        shade_depth=rng.uniform(0.2, 0.55) * (rng.random() < 0.14),
        offset=rng.uniform(200, 900),
        pools=rng.uniform(0.1, 0.35) * (rng.random() < 0.2),
    )
    white = np.full(3, rng.uniform(180, 300))
    ball = white if rng.random() < 0.8 else white * (1, rng.uniform(0.6, 0.95), rng.uniform(0.1, 0.5))
    litter = int(rng.choice([0, 6, 120], p=[0.5, 0.35, 0.15]))
    spare = np.column_stack([rng.uniform(-50, 50, 5), rng.choice([-36, 36], 5), np.full(5, 0.11)])
    scraps = rng.uniform((-HALF_LENGTH, -HALF_WIDTH, 0), (HALF_LENGTH, HALF_WIDTH, 0.05), (litter, 3))
    bars = np.concatenate([GOAL_FRAME + np.array([end * HALF_LENGTH, 0, 0]) for end in (-1, 1)])
    if name == "snow":
        ball = np.array([150.0, 45, 20])
    strewn = props(spare, 0.11, ball), props(scraps, rng.uniform(0.03, 0.1, litter), ball)
    look = Look(
        ground=ground,
        grass=rng.uniform(75, 165) * np.array([rng.uniform(0.55, 0.9), 1, rng.uniform(0.25, 0.55)]),
        line=np.full(3, rng.uniform(200, 255)),
        surroundings=int(rng.integers(24)),
        kits=kits,
        builds=builds,
        ball=np.stack([ball, ball * rng.uniform(0.15, 1) * rng.uniform(0.7, 1, 3)]),
        ball_size=rng.uniform(0.85, 1.45),
        props=np.concatenate([props(bars[:, 0], 0.07, 240, bars[:, 1] - bars[:, 0]), *strewn]),
        lights=_lights(rng),
        relief=rng.uniform(0.1, 0.6),
        shutter=float(rng.choice([0.002, 0.008, 0.018, 0.03], p=[0.25, 0.25, 0.42, 0.08])),
        blur=rng.uniform(0.3, 0.8),
        net=(rng.uniform(0.08, 0.45), rng.uniform(190, 255) if rng.random() < 0.85 else 30.0),
    )
    if name == "snow":
        return replace(look, grass=np.array([205.0, 210, 218]), line=np.array([60.0, 70, 150]))
    return look
