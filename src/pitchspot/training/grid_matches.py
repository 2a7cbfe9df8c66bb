"""Simulated close views with SoccerNet's two ball classes, for a grid that has no dataset."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pitchspot.events import Events, Labels
from pitchspot.formats.soccernet import BALL_LABELS, write_labels
from pitchspot.simulation import Contact, Shot, draw_camera, draw_look, play_match
from pitchspot.simulation.broadcast import Programme
from pitchspot.video import write_video

CLASSES = ("PASS", "DRIVE")
SIZE = (398, 224)
FPS = 25
SPAN_M = (9.0, 14.0)  # of pitch across the picture; wider, and the ball is 2 pixels to a small model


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
    """The labels come last, so a game that has them is whole."""
    seed = int(rng.integers(2**31))
    match = play_match(seed, seconds)
    camera, span = draw_camera(rng, "close"), rng.uniform(*SPAN_M)
    camera = replace(camera, span=span, smoothing=camera.smoothing * span / camera.span)
    shot = Shot(match, draw_look(rng), camera, SIZE)
    write_video(folder / game / "1_224p.mkv", Programme([], seconds, FPS, seed).render(shot), FPS)
    shown = [contact for contact in match.contacts if 0 <= contact.time <= seconds - 1 / FPS]
    rows = [(f"{game}/1", contact.time, name) for contact in shown if (name := _class_of(contact))]
    write_labels(Labels(Events.from_rows(rows), video_ids=[f"{game}/1"]), folder)


def _class_of(contact: Contact) -> str | None:
    """Any delivery to a team-mate is a pass, and a drive starts when a player takes the ball in."""
    if contact.event in ("play", "throwin"):
        return "PASS"
    return "DRIVE" if contact.kind == "reception" else None
