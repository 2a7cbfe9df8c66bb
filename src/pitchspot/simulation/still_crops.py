"""Training crops of real pictures, set in motion: real balls, and socks and crowds that are not."""

import cv2
import numpy as np

from pitchspot.simulation.lens import degrade
from pitchspot.simulation.render import Size
from pitchspot.simulation.stills import STILL_SIZE, Still, Stills

NOWHERE = np.array([-1e4, -1e4])
_MARGIN = 24  # pixels around a crop for the picture to move in


def draw_still_crop(
    rng: np.random.Generator, stills: Stills, times: np.ndarray, whole: Size, size: Size
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frames at `times` of a picture as large as `whole`; the ball's pixel in each, and its velocity."""
    still = stills.boxed[rng.integers(len(stills.boxed))]
    scale = rng.uniform(0.9, 1.5) * np.divide(whole, STILL_SIZE)
    centre = np.rint(_choose_place(rng, still) + rng.uniform(-0.35, 0.35, 2) * size / scale)
    extent = size[0] + 2 * _MARGIN, size[1] + 2 * _MARGIN
    picture = still.piece(centre, scale, extent).astype(np.float32)
    ball, velocity, sprite = NOWHERE, np.zeros(2), None
    if len(still.balls):
        ball = (still.balls[0, :2] - centre) * scale + np.divide(extent, 2) - 0.5
        if rng.random() < 0.8:
            sprite = _lift(picture, ball, np.ceil(still.balls[0, 2:] * scale * 0.7 + 1.5).astype(int))
    if sprite is not None:
        velocity = rng.normal(0, (1, 0.5)) * whole * rng.uniform(0.02, 0.25)

    # Grass shows no sway, so a smooth field of it moves people and crowds much as they move themselves.
    reach = rng.uniform(0, 4) * scale.mean()
    knots = rng.normal(0, reach, (size[1] // 14 + 2, size[0] // 14 + 2, 2)).astype(np.float32)
    sway, pace = cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC), rng.uniform(4, 14)
    grid = np.indices(size[::-1], np.float32)[::-1].transpose(1, 2, 0) + _MARGIN
    pan = (rng.normal(0, (25, 7)) * (rng.random() < 0.7)).astype(np.float32)
    frames = np.empty((len(times), *size[::-1]), np.uint8)
    for frame, time in zip(frames, times.tolist(), strict=True):
        scene = picture
        if sprite is not None:
            scene = picture + cv2.warpAffine(sprite, np.column_stack([np.eye(2), velocity * time]), extent)
        source = grid + pan * time + sway * float(np.sin(pace * time))
        frame[:] = cv2.remap(
            scene, source[..., 0], source[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        ).clip(0, 255)
    places = ball - _MARGIN + np.outer(times, velocity - pan)
    if rng.random() < 0.5:
        frames, places[:, 0], velocity[0] = frames[..., ::-1].copy(), size[0] - 1 - places[:, 0], -velocity[0]
    frames = degrade(rng, frames, whole[0]) if rng.random() < 0.6 else frames
    return frames, places, np.tile(velocity, (len(times), 1))


def _choose_place(rng: np.random.Generator, still: Still) -> np.ndarray:
    choice = rng.random()
    if choice < 0.45 and len(still.balls):
        return still.balls[0, :2]
    if choice < 0.8 and len(still.people):
        return still.people[rng.integers(len(still.people)), :2]
    return rng.uniform(0, STILL_SIZE) * (1, rng.choice([0.3, 1]))


def _lift(picture: np.ndarray, ball: np.ndarray, radii: np.ndarray) -> np.ndarray | None:
    """Take a ball that lies clear of everything out of `picture`, and return the levels that it added."""
    low, high = np.rint(ball).astype(int) - radii, np.rint(ball).astype(int) + radii + 1
    if (low < 0).any() or (high > picture.shape[::-1]).any():
        return None
    box = np.s_[low[1] : high[1], low[0] : high[0]]
    rim = np.concatenate([picture[box][[0, -1]].ravel(), picture[box][:, [0, -1]].ravel()])
    if rim.std() > 7:
        return None
    sprite = np.zeros_like(picture)
    sprite[box] = picture[box] - np.median(rim)
    picture -= sprite
    return sprite
