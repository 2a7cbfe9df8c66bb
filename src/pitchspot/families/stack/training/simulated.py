"""Learning from the simulator, which knows where every event and the ball are."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import CELL, DFL_CLASSES, STACKS, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.pool import Pool
from pitchspot.simulation.crops import Crop, draw_crop, training_match
from pitchspot.simulation.stills import load_stills
from pitchspot.training.parallel import Batch

TILE = (192, 160)
CROPS_A_MATCH = 32
# Seconds from an event within which a frame is positive, and within which it is at least not negative.
WINDOWS = {"play": (0.088, 0.14), "throwin": (0.088, 0.16), "challenge": (0.13, 0.32)}
VELOCITY_UNIT = 100.0  # pixels a second


class SimulatedTask:
    """A step trains on one mosaic of unrelated crops.

    A crop alone is nearly all border, so a model would lean on the padding and then fail in a full frame.
    In a mosaic it learns that whatever is far away says nothing.

    A batch holds, for each new crop: `stacks` (5, 3, H, W); `events` (2, classes, h, w) and `ball`
    (2, 5, h, w), each a target and its weight; `places` (3, h, w) and `motion` (5, 5, h, w), each a weight
    and then the values to regress. With `reuse`, only one crop in that many is new, and a pool has the rest.
    """

    def __init__(
        self, config: StackConfig, batch_size: int, seed: int, stills: Path | None = None, reuse: int = 1
    ) -> None:
        if unknown := sorted(set(config.classes) - set(DFL_CLASSES)):
            raise UsageError(f"the simulator has no {', '.join(unknown)}; it has {', '.join(DFL_CLASSES)}")
        self.config, self.batch_size, self.seed, self.stills = config, batch_size, seed, stills
        if stills:
            load_stills(stills)  # a fault shows now; each loading process reads them for itself
        self._new = -(-batch_size // reuse)
        self._pool = Pool(batch_size) if reuse > 1 else None

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        stills = load_stills(self.stills) if self.stills else None
        offsets = np.ravel(self.config.offsets) / self.config.fps
        tiles = []
        for index in range(step * self._new, (step + 1) * self._new):
            match = training_match(self.seed * 2**24 + index // CROPS_A_MATCH)
            tiles.append(self._targets(draw_crop(rng, match, offsets, TILE, stills)))
        return {key: torch.from_numpy(np.stack([tile[key] for tile in tiles])) for key in tiles[0]}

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

    def loss(self, model: StackNet, batch: Batch) -> dict[str, Tensor]:
        tiles = disguise(self._pool.exchange(batch)) if self._pool else batch
        batch = {key: mosaic(value) for key, value in tiles.items()}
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


def mosaic(tiles: Tensor) -> Tensor:
    """(rows * columns, ..., h, w) -> (..., rows * h, columns * w), as near to square as it can be."""
    rows = max(n for n in range(1, math.isqrt(len(tiles)) + 1) if len(tiles) % n == 0)
    return tiles.unflatten(0, (rows, -1)).movedim((0, 1), (-4, -2)).flatten(-2).flatten(-3, -2)


def disguise(tiles: Batch) -> Batch:
    """The same crops, with the first half mirrored and each one graded anew."""
    half = len(tiles["stacks"]) // 2
    tiles = {key: torch.cat([value[:half].flip(-1), value[half:]]) for key, value in tiles.items()}
    tiles["places"][:half, 1] *= -1
    tiles["motion"][:half, :, 1::2] *= -1
    levels = tiles["stacks"].float()
    gain, lift, grain = torch.rand(3, len(levels), 1, 1, 1, 1, device=levels.device)
    levels = (levels - 110) * (0.85 + 0.35 * gain) + (98 + 24 * lift)
    levels.addcmul_(torch.randn_like(levels), 2 * grain**3)
    return tiles | {"stacks": levels.round_().clamp_(0, 255).to(torch.uint8)}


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
