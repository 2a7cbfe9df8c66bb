"""Lettering: advertising boards, score bugs and tickers."""

import string

import cv2
import numpy as np

_LETTERS = np.array(list(string.ascii_uppercase + "aeiou0123456789    ..:-"))


def banner(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Meaningless words, light on dark or dark on light: (height, width, 3) uint8."""
    dark, light = rng.uniform(0, 130, 3), rng.uniform(215, 255, 3)
    paper, ink = (dark, light) if rng.random() < 0.7 else (light, dark)
    picture = np.full((height, width, 3), paper, np.uint8)
    text = "".join(rng.choice(_LETTERS, 2 + 2 * width // height))
    scale, weight = height / rng.uniform(30, 52), int(rng.integers(1, 2 + height // 12))
    origin = (int(rng.integers(height // 2 + 1)), int(0.8 * height))
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_DUPLEX, scale, ink.tolist(), weight, cv2.LINE_AA)
    return picture


def overlay(rng: np.random.Generator, frames: np.ndarray, height: int, top: int, speed: float = 0.0) -> None:
    """Lay a banner over (n, H, W, channels) `frames`, scrolling by `speed` pixels a frame."""
    full = frames.shape[2]
    width = full if speed else int(rng.uniform(0.2, 0.5) * full)
    left = int(rng.integers(full - width + 1))
    picture = banner(rng, width, height)
    if frames.shape[3] == 1:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
    for index, frame in enumerate(frames):
        frame[top : top + height, left : left + width] = np.roll(picture, round(index * speed), axis=1)
