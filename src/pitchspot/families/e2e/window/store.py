"""Simulated clips on disk. Drawing one takes as long as learning from it, so each is used several times."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pitchspot.families.e2e.window.config import WindowConfig
from pitchspot.files import atomic
from pitchspot.simulation.aims import Fixtures
from pitchspot.simulation.following import draw_clip
from pitchspot.simulation.stills import load_stills

SHAPE = WindowConfig(side=96, player=30)  # a stored clip has room to be zoomed and turned
FILE_CLIPS = 128  # from one list of fixtures


@dataclass(frozen=True)
class ClipStore:
    """Clip `n` is the same however many there are, so a store can grow."""

    folder: Path
    count: int

    def fill(self, stills: Path | None, motion: Path | None, tracking: Path | None) -> None:
        frames = np.arange(SHAPE.steps * SHAPE.stride).reshape(SHAPE.steps, -1) / SHAPE.fps
        missing = [first for first in range(0, self.count, FILE_CLIPS) if not self._file(first).exists()]
        for first in tqdm(missing, "simulating", disable=None if missing else True):
            rng, fixtures = np.random.default_rng(first), Fixtures(first, motion, tracking)
            real = load_stills(stills) if stills else None
            clips = [
                draw_clip(rng, fixtures, real, frames, SHAPE.side, SHAPE.player)
                for _ in range(min(FILE_CLIPS, self.count - first))
            ]
            fields = [(name, array.dtype, array.shape) for name, array in clips[0].items()]
            with atomic(self._file(first)) as scratch:
                np.save(scratch, np.array([tuple(clip.values()) for clip in clips], fields))

    def draw(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        clips = np.load(self._file(int(rng.integers(self.count))), mmap_mode="r")
        clip = clips[rng.integers(len(clips))]
        return {name: np.array(clip[name]) for name in clips.dtype.names}

    def _file(self, number: int) -> Path:
        return self.folder / f"{number // FILE_CLIPS:05}.npy"
