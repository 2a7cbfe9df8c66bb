"""Augmentation for grey frames. One draw serves every frame of a sample, so it adds no motion."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

Pictures = NDArray[np.uint8]
Pair = tuple[float, float]

TURN_DEGREES = 2.0


def augment(
    frames: Iterable[Pictures],
    rng: np.random.Generator,
    size: tuple[int, int],
    centre: Pair,
    zoom: Pair,
) -> Pictures:
    """(N, height, width): the part of each frame round `centre`, zoomed, and at random mirrored, turned,
    blurred and regraded. What lies outside a frame is black, as a convolution's padding is."""
    angle = np.radians(rng.uniform(-TURN_DEGREES, TURN_DEGREES))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = np.diag([zoom[0] * rng.choice([-1, 1]), zoom[1]]) @ turn
    warp = np.column_stack([linear, (np.array(size) - 1) / 2 - linear @ centre])
    blur = rng.uniform(0.4, 0.8) if rng.random() < 0.2 else 0.0
    gamma, gain = np.exp(rng.uniform(-0.2, 0.2, 2))
    levels = 128 + (255 * np.linspace(0, 1, 256) ** gamma - 128) * gain + rng.uniform(-15, 15)
    grade = np.rint(levels).clip(0, 255).astype(np.uint8)

    pictures = []
    for frame in frames:
        picture = cv2.warpAffine(cv2.LUT(frame, grade), warp, size)
        pictures.append(cv2.GaussianBlur(picture, (3, 3), blur) if blur else picture)
    return np.stack(pictures)


def mix_up(
    pictures: Pictures,
    targets: NDArray[np.float32],
    rng: np.random.Generator,
    chance: float,
    concentration: float = 0.5,
) -> tuple[Pictures, NDArray[np.float32]]:
    """With `chance`, blend each sample and its targets with the next one's."""
    mixed, soft = pictures.copy(), targets.copy()
    for index in np.flatnonzero(rng.random(len(pictures)) < chance):
        other, share = (index + 1) % len(pictures), float(rng.beta(concentration, concentration))
        own, theirs = (pictures[i].reshape(-1, pictures.shape[-1]) for i in (index, other))
        mixed[index] = cv2.addWeighted(own, share, theirs, 1 - share, 0).reshape(pictures.shape[1:])
        soft[index] = share * targets[index] + (1 - share) * targets[other]
    return mixed, soft
