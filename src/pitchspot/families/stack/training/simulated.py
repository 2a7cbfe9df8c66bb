"""Learning from the simulator, which knows where every event and the ball are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import BALL_PRIOR, STACKS, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.pool import Pool
from pitchspot.families.stack.training.targets import RANGE, Targets, crop_targets, unrelated_targets
from pitchspot.possession.maps import BALL, GOAL, HOLDER
from pitchspot.simulation.aims import Fixtures, fixtures
from pitchspot.simulation.crops import LARGE, LONG, MEDIUM, SCENE, SMALL, Window, draw_crop, draw_real_crop
from pitchspot.simulation.match import KINDS
from pitchspot.simulation.motion import load_motion
from pitchspot.simulation.reenactment import load_real
from pitchspot.simulation.stills import load_stills
from pitchspot.training.parallel import Batch

PANEL = SCENE.size
# Panels take these kinds of crop in turn. None stands for real pictures, and is left out without stills.
# B1 is only ever shown large pictures. Samples of its own also make it err where B0 does not.
TURNS = {
    "b0": (LONG, SMALL, LARGE, MEDIUM, LONG, SCENE, LARGE, MEDIUM) * 2 + (None,),
    "b1": (LONG, LARGE, LONG, MEDIUM, LARGE, SCENE, LONG, None),
}
PANELS_A_FIXTURE_LIST = 96
CROPS_A_PANEL = 3  # on average, so that the loss is about that of one crop
CLASSES = ("challenge", "play", "shot", "throwin")
AUXILIARY = (*(name for name in KINDS if name not in CLASSES), RANGE, BALL, HOLDER, GOAL)
OUTPUTS = (*CLASSES, *AUXILIARY)


def check_outputs(outputs: Sequence[str]) -> None:
    if unknown := sorted(set(outputs) - set(OUTPUTS)):
        raise UsageError(f"the simulator has no {', '.join(unknown)}; it has {', '.join(OUTPUTS)}")


class SimulatedTask:
    """A sample is a panel filled with unrelated crops of one kind, and a step trains on a mosaic of panels.

    A crop alone is nearly all border, so a model would lean on the padding and then fail in a full frame.
    In a mosaic it learns that whatever lies beyond a seam says nothing.

    A batch holds the `crop_targets` of each new panel. With `reuse`, only one panel in that many is new.
    """

    def __init__(
        self,
        config: StackConfig,
        batch_size: int,
        seed: int,
        stills: Path | None = None,
        reuse: int = 1,
        motion: Path | None = None,
        tracking: Path | None = None,
    ) -> None:
        check_outputs(config.outputs)
        self.config, self.seed, self.stills, self.motion = config, seed, stills, motion
        # A fault in any shows now; each loading process reads them for itself.
        if stills:
            load_stills(stills)
        if motion:
            load_motion(motion)
        if tracking:
            load_real(tracking)
        self.tracking = tracking
        self._turns = [turn for turn in TURNS[config.architecture] if turn or stills]
        self._new = -(-batch_size // reuse)
        self._pool: Pool[Batch] | None = Pool(reuse) if reuse > 1 else None

    def batch(self, step: int) -> Batch:
        panels = [self._panel(index) for index in range(step * self._new, (step + 1) * self._new)]
        return {key: torch.stack([panel[key] for panel in panels]) for key in panels[0]}

    def _panel(self, index: int) -> Batch:
        rng, turn = np.random.default_rng([self.seed, index]), self._turns[index % len(self._turns)]
        columns, rows = np.floor_divide(PANEL, (turn or SMALL).size).tolist()
        tiles = [self._tile(rng, index, turn) for _ in range(rows * columns)]
        return {
            key: mosaic(torch.from_numpy(np.stack([tile[key] for tile in tiles])), rows) for key in tiles[0]
        }

    def _tile(self, rng: np.random.Generator, index: int, window: Window | None) -> Targets:
        stills = load_stills(self.stills) if self.stills else None
        offsets = np.array(self.config.offsets) / self.config.fps
        if window:
            matches = fixtures_for(self.seed, index, self.motion, self.tracking)
            return crop_targets(draw_crop(rng, matches, offsets.ravel(), window, stills), self.config.outputs)
        assert stills
        windows = [replace(SMALL if rng.random() < 0.6 else LARGE, size=SMALL.size) for _ in range(STACKS)]
        crops = [draw_real_crop(rng, stills, offsets[STACKS // 2], window) for window in windows]
        return unrelated_targets(crops, self.config.outputs)

    def loss(self, model: StackNet, batch: Batch) -> dict[str, Tensor]:
        tiles = disguise(self._pool.exchange(batch)) if self._pool else batch
        batch = {key: mosaic(value) for key, value in tiles.items()}
        features = model.features(batch["stacks"].contiguous(memory_format=torch.channels_last))
        maps, ball = model.maps(features[None])[0, 0].float(), model.ball(features).float()
        places, chests, motion = batch["places"], batch["chests"], batch["motion"]
        outputs = len(self.config.outputs)
        terms = {
            "events": _cross_entropy(maps[:outputs], batch["events"]),
            "places": 0.4 * _regression(maps[-2:], places[1:], places[:1]),
            "ball": 0.12 * _cross_entropy(ball[:, 0] + BALL_PRIOR, batch["ball"]),
            "motion": 0.08 * _regression(ball[:, 1:], motion[:, 1:], motion[:, :1]),
        }
        if HOLDER in self.config.outputs and model.chest:
            terms["chests"] = 0.8 * _regression(maps[-4:-2], chests[1:], chests[:1], beta=0.03)
        return {name: term / (CROPS_A_PANEL * len(tiles["stacks"])) for name, term in terms.items()}


def fixtures_for(seed: int, panel: int, motion: Path | None, tracking: Path | None) -> Fixtures:
    return fixtures(seed * 2**24 + panel // PANELS_A_FIXTURE_LIST, motion, tracking)


def mosaic(tiles: Tensor, rows: int = 0) -> Tensor:
    """(rows * columns, ..., h, w) -> (..., rows * h, columns * w); by default with about as many of each."""
    rows = rows or max(n for n in range(1, math.isqrt(len(tiles)) + 1) if len(tiles) % n == 0)
    return tiles.unflatten(0, (rows, -1)).movedim((0, 1), (-4, -2)).flatten(-2).flatten(-3, -2)


def disguise(tiles: Batch) -> Batch:
    """The same crops, with the first half mirrored and each one graded anew."""
    half = len(tiles["stacks"]) // 2
    tiles = {key: torch.cat([value[:half].flip(-1), value[half:]]) for key, value in tiles.items()}
    tiles["places"][:half, 1] *= -1
    tiles["chests"][:half, 1] *= -1
    tiles["motion"][:half, :, 1::2] *= -1
    levels = tiles["stacks"].float()
    gain, lift, grain = torch.rand(3, len(levels), 1, 1, 1, 1, device=levels.device)
    levels = (levels - 110) * (0.85 + 0.35 * gain) + (98 + 24 * lift)
    levels.addcmul_(torch.randn_like(levels), 2 * grain**3)
    return tiles | {"stacks": levels.round_().clamp_(0, 255).to(torch.uint8)}


def _cross_entropy(logits: Tensor, heat: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, heat[0], heat[1], reduction="sum")


def _regression(output: Tensor, target: Tensor, weight: Tensor, beta: float = 0.3) -> Tensor:
    """Errors under `beta` count for little. A chest is a tenth of a cell wide, so it needs a small one."""
    return (functional.smooth_l1_loss(output, target, reduction="none", beta=beta) * weight).sum()
