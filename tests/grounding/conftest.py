"""A small broadcast with known answers: dots that wander over a striped pitch, under a panning camera."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from videos import encode

FPS, WIDTH, HEIGHT = 25, 256, 144
FLASH_S = 3.4


def picture(time, seed=0, zoom=1.0, pan=30):
    rng = np.random.default_rng(seed)
    frame = np.full((2 * HEIGHT, 2 * WIDTH, 3), (50, 110 + 10 * (seed % 3), 50), np.uint8)
    frame[:, (np.arange(2 * WIDTH) + round(pan * time)) % (90 + 20 * seed) < 45] += 8
    for phase, pace, shade in zip(*rng.uniform(0, 6.3, (2, 40, 2)), rng.choice([10, 200], 40), strict=True):
        x, y = (1 + np.sin(phase + 0.05 * (1 + pace) * time)) * (WIDTH, HEIGHT)
        cv2.circle(frame, (round(16 * x), round(16 * y)), 80, [int(shade)] * 3, -1, cv2.LINE_AA, 4)
    if abs(time - FLASH_S) < 0.14 and seed == 0:
        frame[100:170, 200:300] = 255 - 750 * abs(time - FLASH_S)
    left, top = (round((1 - 1 / zoom) * side * 0.8) for side in (WIDTH, HEIGHT))
    crop = frame[top : top + round(2 * HEIGHT / zoom), left : left + round(2 * WIDTH / zoom)]
    return cv2.resize(crop, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def scene(start, end, speed=1.0, repeats=False, **view):
    times = start + np.arange(round((end - start) / speed * FPS)) * speed / FPS
    return [picture(time, **view) for time in (np.floor(times * FPS) / FPS if repeats else times)]


def add_wipe(frames, seconds):
    for step in range(-6, 6):
        reach = round(WIDTH * (1 - abs(step + 0.5) / 6))
        frames[round(seconds * FPS) + step][:, :reach] = (30, 20, 140)


@pytest.fixture(scope="session")
def broadcast(tmp_path_factory):
    """Three replays, each with one sign of being one: its pictures, its repeated frames, its wipes."""
    frames = [
        *scene(0, 7),
        *scene(2, 4, speed=0.5, zoom=1.6),
        *scene(7, 10),
        *scene(20, 21, speed=0.5, repeats=True, seed=1),
        *scene(10, 13),
        *scene(30, 33, seed=2),
        *scene(13, 15),
    ]
    add_wipe(frames, 19)
    add_wipe(frames, 22)
    path = encode(tmp_path_factory.mktemp("broadcast") / "match.mp4", frames)
    return SimpleNamespace(path=path, replays=[(7, 11), (14, 16), (19, 22)], shown=(2, 4), flash=FLASH_S)


@pytest.fixture(scope="session")
def film():
    """`scene` and `add_wipe`, for tests that cut their own."""
    return SimpleNamespace(scene=scene, add_wipe=add_wipe)
