"""Cameras that follow the ball. Each stays in one place, so two of its pictures differ by a homography."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pitchspot.simulation.match import HALF_LENGTH, HALF_WIDTH, RATE, Match

# Ranges of: metres back from the line, height, and the width of pitch in the picture at the point aimed at.
VIEWS = {
    "wide": ((20, 45), (14, 30), (50, 78)),
    "broadcast": ((15, 45), (9, 25), (28, 54)),
    "endzone": ((12, 35), (22, 45), (52, 88)),
    "fixed": ((4, 16), (3.5, 11), (62, 85)),
    "fisheye": ((3, 10), (4, 10), (85, 120)),
    "close": ((5, 25), (1.8, 9), (11, 26)),
    "sideline": ((2, 8), (1.5, 5), (20, 45)),
}
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]
_LAGS = np.linspace(-1.2, 0.8, 41)
_LAG_WEIGHTS = np.hanning(len(_LAGS)) / np.hanning(len(_LAGS)).sum()


@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    span: float  # metres across the picture at the point aimed at
    follow: float  # 1 keeps the ball in the middle; 0 never moves
    smoothing: float  # seconds over which the operator averages the ball's place
    zoom: float  # how much the span breathes
    shake: float  # in picture widths
    roll: float
    phase: float
    aim_height: float = 1.0  # metres above the grass
    tremor: float = 0.0  # the quick shake of a hand, in picture widths
    home: tuple[float, float] = (0.0, 0.0)  # the place on the grass that it points at if it does not follow
    barrel: float = 0.0  # a fisheye's radians from the middle of the picture to a corner

    def matrices(self, match: Match, times: np.ndarray, size: tuple[int, int], aspect: float) -> np.ndarray:
        """(times, 3, 3): a world offset from `position` -> homogeneous pixels in a picture of `size`.

        `aspect` is the picture's displayed width over its height; `size` may squeeze it.
        """
        lags, clock = _LAGS * self.smoothing, np.arange(len(match.ball)) / RATE
        aim = np.full((len(times), 3), self.aim_height)
        for axis, home in enumerate(self.home):
            followed = np.interp(times[:, None] + lags, clock, match.ball[:, axis]) @ _LAG_WEIGHTS
            aim[:, axis] = home + self.follow * (followed - home)
        sway = np.sin(times[:, None] * (2.3, 7.1, 3.7, 11.3) + self.phase * np.arange(1, 5)) * (
            1,
            0.4,
            1,
            0.3,
        )
        quick = np.sin(times[:, None] * (13.0, 23.0, 31.0, 57.0) * (1 + 0.1 * self.phase) + self.phase)
        aim[:, ::2] += self.shake * self.span * (sway[:, ::2] + sway[:, 1::2])
        aim[:, ::2] += self.tremor * self.span * (quick[:, :2] + 0.5 * quick[:, 2:])
        ahead = aim - self.position
        distance = np.linalg.norm(ahead, axis=1, keepdims=True)
        ahead /= distance
        right = np.stack([ahead[:, 1], -ahead[:, 0], np.full(len(times), self.roll)], 1)
        right /= np.linalg.norm(right, axis=1, keepdims=True)
        down = ahead[:, _NEXT] * right[:, _LAST] - ahead[:, _LAST] * right[:, _NEXT]  # np.cross is slow
        # Operators zoom to make up for only part of the play's distance.
        reference = np.sqrt(distance * np.linalg.norm(self.position))
        focal = (
            size[0] * reference / (self.span * (1 + self.zoom * np.sin(0.6 * times[:, None] + self.phase)))
        )
        tall = focal * aspect * size[1] / size[0]
        rows = [focal * right + (size[0] - 1) / 2 * ahead, tall * down + (size[1] - 1) / 2 * ahead, ahead]
        return np.stack(rows, 1)

    def project(self, matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
        """World points (..., 3) -> pixels (..., 2); far outside the picture if they are behind the camera."""
        seen = np.einsum("...ij,...j->...i", matrices, points - self.position)
        return np.where(seen[..., 2:] > 0.5, seen[..., :2] / np.maximum(seen[..., 2:], 0.5), -1e6)


class Fisheye(NamedTuple):
    """A lens that sees `barrel` radians out at `corner` pixels from the `middle`."""

    middle: np.ndarray
    corner: float
    barrel: float

    def bent(self, pixels: np.ndarray, undo: bool = False) -> np.ndarray:
        """Where it shows the pixels of a lens with straight lines; or, to `undo` it, the other way."""
        radii = np.linalg.norm(pixels - self.middle, axis=-1, keepdims=True) / self.corner + 1e-9
        slope = np.tan(self.barrel)
        moved = np.tan(radii * self.barrel) / slope if undo else np.arctan(radii * slope) / self.barrel
        return self.middle + (pixels - self.middle) * moved / radii


def draw_camera(rng: np.random.Generator, view: str) -> Camera:
    back, height, span = (rng.uniform(*bounds) for bounds in VIEWS[view])
    side = rng.choice([-1, 1])
    if view == "endzone":
        position = (side * (HALF_LENGTH + back), rng.uniform(-8, 8), height)
    else:
        position = (
            rng.uniform(-1, 1) * (35 if view in ("close", "sideline") else 8),
            side * (HALF_WIDTH + back),
            height,
        )
    fixed = view in ("fixed", "fisheye")
    return Camera(
        position=np.array(position),
        span=span,
        follow=0.0 if fixed else 1.0 if view == "close" else rng.uniform(0.8, 0.98),
        smoothing=span / 30 * rng.uniform(0.6, 1.3),
        zoom=0.0 if fixed else rng.uniform(0, 0.16),
        shake=rng.exponential(0.0001 if fixed else 0.0005),
        roll=rng.normal(0, 0.04 if fixed else 0.008),
        phase=rng.uniform(0, 2 * np.pi),
        tremor=rng.uniform(0, 0.003) if view == "sideline" else 0.0,
        barrel=rng.uniform(0.7, 1.0) if view == "fisheye" else 0.0,
    )


def draw_close_up(rng: np.random.Generator, point: np.ndarray) -> Camera:
    """A camera on somebody's shoulder near `point`, or a long lens further off, from any side."""
    distance, angle = 4 + rng.exponential(9), rng.uniform(0, 2 * np.pi)
    x, y = point[:2] + distance * np.array([np.cos(angle), np.sin(angle)])
    return replace(
        draw_camera(rng, "close"),
        position=np.array([x, y, 1.3 + distance * rng.uniform(0, 0.25)]),
        follow=rng.uniform(0, min(distance / 20, 1)),
        smoothing=rng.uniform(0.7, 1.5),
        home=(point[0], point[1]),
    )
