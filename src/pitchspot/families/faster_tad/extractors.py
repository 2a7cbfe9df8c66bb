"""What turns the pictures round a tick into its features: a network, or a measurement."""

import hashlib
import math
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from pitchspot.devices import precision
from pitchspot.errors import WeightsError
from pitchspot.families.faster_tad.cues import CUES, Pictures
from pitchspot.families.stack.config import FEATURE_WIDTH
from pitchspot.files import write_bytes
from pitchspot.models.checkpoint import load_model
from pitchspot.training.step import autocast

SWIN_PIXELS = 4 * 32 * 224**2  # to a batch: four clips at full size
STACK_BATCH = 8


class Extractor(Protocol):
    width: int
    size: tuple[int, int]  # of the pictures that it takes
    colour: bool
    offsets: tuple[float, ...]  # seconds from a tick to each of its pictures
    digest: str  # differs between extractors whose features differ

    def embed(self, pictures: Pictures, clips: NDArray[np.intp]) -> NDArray[np.float32]:
        """(ticks, width), from the (ticks, offsets) places of each tick's pictures."""

    def keep(self, folder: Path, number: int) -> str:
        """As `Stream.keep`."""


class Measured:
    """One of `CUES`."""

    def __init__(self, name: str) -> None:
        self.digest = name
        self.measure, self.width, self.size, self.offsets, self.colour = CUES[name]

    def __str__(self) -> str:
        return self.digest

    def embed(self, pictures: Pictures, clips: NDArray[np.intp]) -> NDArray[np.float32]:
        return np.array([self.measure(pictures[clip]) for clip in clips], np.float32)

    def keep(self, folder: Path, number: int) -> str:
        return self.digest


class Network:
    """A Swin's pooled vector, or a spotter's backbone pooled over the picture and round the ball."""

    def __init__(self, weights: Path, size: tuple[int, int], device: str) -> None:
        self.weights, self.device = weights, torch.device(device)
        self.model = load_model(weights).to(self.device)
        if self.model.family not in ("swin", "stack"):
            raise WeightsError(
                f"{weights}: a {self.model.family} model gives no features; use Swin, b0 or b1"
            )
        self.is_swin, config = self.model.family == "swin", self.model.config
        self.width = config.feature_width if self.is_swin else 2 * FEATURE_WIDTH
        self.size, self.colour = (config.size, config.size) if self.is_swin else size, self.is_swin
        self.offsets = tuple(config.offsets if self.is_swin else np.arange(-1, 2) / config.fps)
        self.digest = hashlib.sha256(weights.read_bytes()).hexdigest()

    def __str__(self) -> str:
        return str(self.weights)

    def embed(self, pictures: Pictures, clips: NDArray[np.intp]) -> NDArray[np.float32]:
        fitting = max(SWIN_PIXELS // (len(self.offsets) * math.prod(self.size)), 1)
        parts = torch.from_numpy(clips).split(fitting if self.is_swin else STACK_BATCH)
        frames = torch.from_numpy(pictures)
        return torch.cat([self._pool(frames[part].to(self.device)) for part in parts]).numpy()

    def keep(self, folder: Path, number: int) -> str:
        # Named by its contents, so that a run cannot be resumed on features from other weights.
        name = f"{number}-{self.digest[:12]}.safetensors"
        write_bytes(folder / name, self.weights.read_bytes())
        return name if self.is_swin else f"{name}@{self.size[0]}x{self.size[1]}"

    @torch.no_grad()
    def _pool(self, clips: torch.Tensor) -> torch.Tensor:
        with autocast(self.device, precision(self.device)):
            if self.is_swin:
                return self.model.features(clips).float().cpu()
            maps = self.model.features(clips.contiguous(memory_format=torch.channels_last))
            ball = self.model.ball(maps)[:, :1].float().flatten(2).softmax(2)
        cells = maps.float().flatten(2)
        return torch.cat([cells.mean(2), (cells * ball).sum(2)], 1).cpu()
