"""A short simulated match on video, for the demo and the benchmark."""

from pathlib import Path

import numpy as np

from pitchspot.events import Events, Labels
from pitchspot.simulation import Shot, draw_camera, draw_look, play_match
from pitchspot.simulation.broadcast import Programme
from pitchspot.video import prefetch, write_video

FPS = 25


def film_sample(path: Path, seconds: float, size: tuple[int, int], seed: int = 0) -> Labels:
    """Write the match as a broadcast's main camera sees it, and return its true events."""
    match, rng = play_match(seed, seconds), np.random.default_rng(seed)
    shot = Shot(match, draw_look(rng), draw_camera(rng, "broadcast"), size)
    write_video(path, prefetch(Programme([], seconds, FPS, seed).render(shot)), FPS, crf=20)
    rows = [
        (path.stem, one.time, one.event) for one in match.contacts if one.event and 0 <= one.time < seconds
    ]
    return Labels(Events.from_rows(rows), [(path.stem, 0, seconds)])
