"""Learning from the simulator, which knows where every event and the ball are."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.errors import UsageError
from pitchspot.models.stack import StackNet
from pitchspot.models.stack_config import CELL, DFL_CLASSES, STACKS, StackConfig
from pitchspot.simulation.crops import Crop, draw_crop, training_match
from pitchspot.simulation.stills import load_stills

TILE = (160, 128)
CROPS_A_MATCH = 72
# Seconds from an event within which a frame is positive, and within which it is at least not negative.
WINDOWS = {"play": (0.088, 0.14), "throwin": (0.088, 0.16), "challenge": (0.13, 0.32)}
VELOCITY_UNIT = 100.0  # pixels a second


class SimulatedTask:
    """A batch is one mosaic of unrelated crops.

    A crop alone is nearly all border, so a model would lean on the padding and then fail in a full frame.
    In a mosaic it learns that whatever is far away says nothing.

    Keys: `stacks` (5, 3, H, W); `events` (2, classes, h, w) and `ball` (2, 5, h, w), each a target and its
    weight; `places` (3, h, w) and `motion` (5, 5, h, w), each a weight and then the values to regress.
    """

    def __init__(self, config: StackConfig, batch_size: int, seed: int, stills: Path | None = None) -> None:
        if unknown := sorted(set(config.classes) - set(DFL_CLASSES)):
            raise UsageError(f"the simulator has no {', '.join(unknown)}; it has {', '.join(DFL_CLASSES)}")
        self.config, self.batch_size, self.seed = config, batch_size, seed
        self.stills = load_stills(stills) if stills else []
        self.rows = max(n for n in range(1, int(batch_size**0.5) + 1) if batch_size % n == 0)

    def batch(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([self.seed, step])
        offsets = np.ravel(self.config.offsets) / self.config.fps
        tiles = []
        for index in range(step * self.batch_size, (step + 1) * self.batch_size):
            # Two matches are in use at a time, which evens out what a batch holds.
            match = training_match(self.seed * 2**24 + index // (2 * CROPS_A_MATCH) * 2 + index % 2)
            tiles.append(self._targets(draw_crop(rng, match, offsets, TILE, self.stills)))
        across = self.batch_size // self.rows
        grid = [tiles[start : start + across] for start in range(0, len(tiles), across)]
        return {key: torch.from_numpy(np.block([[t[key] for t in row] for row in grid])) for key in tiles[0]}

    def _targets(self, crop: Crop) -> dict[str, np.ndarray]:
        classes, cells = self.config.classes, (TILE[1] // CELL, TILE[0] // CELL)
        events = np.zeros((2, len(classes), *cells), np.float32)
        ball = np.zeros((2, STACKS, *cells), np.float32)
        events[1] = ball[1] = 1
        places, motion = np.zeros((3, *cells), np.float32), np.zeros((STACKS, 5, *cells), np.float32)
        for name, lag, pixel in crop.events:
            positive, doubtful = WINDOWS[name]
            if name in classes and abs(lag) < doubtful:
                _mark(events[:, classes.index(name)], places, pixel, abs(lag) < positive)
        for stack in range(STACKS):
            _mark(ball[:, stack], motion[stack, :3], crop.ball[3 * stack + 1], True)
            motion[stack, 3:] = np.arcsinh(crop.ball_velocity[3 * stack + 1] / VELOCITY_UNIT)[:, None, None]
        stacks = crop.frames.reshape(STACKS, 3, *crop.frames.shape[1:])
        return {"stacks": stacks, "events": events, "places": places, "ball": ball, "motion": motion}

    def loss(self, model: StackNet, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        features = model.features(batch["stacks"].contiguous(memory_format=torch.channels_last))
        maps, ball = model.maps(features[None])[0, 0].float(), model.ball(features).float()
        places, motion = batch["places"], batch["motion"]
        terms = {
            "events": _cross_entropy(maps[:-2], batch["events"]),
            "places": 0.3 * _regression(maps[-2:], places[1:], places[:1]),
            "ball": 0.1 * _cross_entropy(ball[:, 0] - 3, batch["ball"]),
            "motion": 0.08 * _regression(ball[:, 1:], motion[:, 1:], motion[:, :1]),
        }
        return {name: term / self.batch_size for name, term in terms.items()}


def _mark(heat: np.ndarray, offsets: np.ndarray, pixel: np.ndarray, positive: bool) -> None:
    """Mark the cell that holds `pixel`, and excuse the cells that it is close to.

    `heat` is a map of targets and one of weights; `offsets` is a map of weights and the x and y to the pixel.
    """
    rows, columns = np.indices(heat.shape[1:])
    away = np.stack([pixel[0] / CELL - columns - 0.5, pixel[1] / CELL - rows - 0.5])
    distance = np.abs(away).max(axis=0)
    heat[1, distance < 1.1] = 0
    if positive:
        heat[:, distance <= 0.5] = 1
        offsets[0, distance < 0.8] = 1
        offsets[1:, distance < 0.8] = away[:, distance < 0.8]


def _cross_entropy(logits: Tensor, heat: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, heat[0], heat[1], reduction="sum")


def _regression(output: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    return (functional.smooth_l1_loss(output, target, reduction="none", beta=0.3) * weight).sum()
