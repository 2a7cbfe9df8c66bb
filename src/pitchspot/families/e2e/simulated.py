"""Simulated close views with SoccerNet's two ball classes, for a grid that has no dataset."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pitchspot.formats.soccernet import BALL_LABELS
from pitchspot.simulation.dataset import film_match, write_game

CLASSES = ("PASS", "DRIVE")
SIZE = (398, 224)
SPAN_M = (6.0, 9.0)  # of pitch across the picture; wider, and a small model can hardly see the ball
AIM_HEIGHT_M = 0.4
SMALL_SHAPE = {"focus": 64, "clip_length": 16}  # the camera keeps the ball near the middle
SCORED_S = 600  # to search on, and again to hold out: about 300 events each


def simulate_close_views(run: Path, matches: int, seconds: int, seed: int, write: bool = True) -> Path:
    """The dataset's folder, in SoccerNet's layout. With `write`, the games that it lacks are made."""
    folder = run / f"matches-{matches}x{seconds}s-seed{seed}"
    missing = [number for number in range(matches) if not (folder / _game(number) / BALL_LABELS).exists()]
    if write and missing:
        for number in tqdm(missing, "simulating", unit="match"):
            _write_game(folder, _game(number), seconds, np.random.default_rng([seed, number]))
    return folder


def _game(number: int) -> str:
    return f"game{number:03}"


def _write_game(folder: Path, game: str, seconds: int, rng: np.random.Generator) -> None:
    seed, span = int(rng.integers(2**31)), rng.uniform(*SPAN_M)
    film = film_match(seed, seconds, SIZE, "wide")  # from high up, other players seldom hide the ball
    smoothing = film.camera.smoothing * span / film.camera.span
    camera = replace(film.camera, span=span, smoothing=smoothing, follow=1.0, aim_height=AIM_HEIGHT_M)
    write_game(folder, game, replace(film, camera=camera), seed, replays=False, two_classes=True)
