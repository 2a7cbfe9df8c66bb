"""What a window model learns from: stored clips, each shown anew, with a label a frame and facts a step."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.families.e2e.window.config import BLANK, CHANNELS, WindowConfig, describe_moves
from pitchspot.families.e2e.window.network import WindowNet
from pitchspot.families.e2e.window.store import SHAPE, ClipStore
from pitchspot.simulation.match import KINDS
from pitchspot.training.parallel import Batch

SPREADS = np.array([{"challenge": 1.7, "throwin": 1.3}.get(kind, 1) for kind in KINDS])  # times `delta`
FACT_WEIGHT = 0.5
Sample = dict[str, np.ndarray]


@dataclass(frozen=True)
class WindowTask:
    config: WindowConfig
    store: ClipStore
    delta: int  # frames from a contact at which its label has fallen to a half
    batch_size: int
    seed: int

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        samples = [self._edited(rng) for _ in range(self.batch_size)]
        return {key: torch.from_numpy(np.stack([one[key] for one in samples])) for key in samples[0]}

    def loss(self, model: WindowNet, batch: Batch) -> dict[str, Tensor]:
        logits, facts = model(batch["clips"], batch["moves"])
        classes = functional.cross_entropy(logits.float().flatten(0, 1), batch["targets"].flatten(0, 1))
        errors = functional.smooth_l1_loss(
            facts.float(), batch["facts"].nan_to_num(), reduction="none", beta=0.2
        )
        return {"classes": classes, "facts": FACT_WEIGHT * (errors * batch["facts"].isfinite()).mean()}

    def _edited(self, rng: np.random.Generator) -> Sample:
        """A clip, which may have a cut in it, or run past an end of its video."""
        sample, edit = self._sample(rng), rng.random()
        at = rng.integers(1, self.config.steps)
        if edit < 0.1:
            for key, other in self._sample(rng).items():
                sample[key][at:] = other[at:]
            sample["track"][at, :2] = rng.normal(0, (3, 1.5))
        elif edit < 0.17:
            beyond = np.s_[:at] if rng.random() < 0.5 else np.s_[at:]
            for key, blank in {"clips": BLANK, "track": 0, "targets": 0, "facts": np.nan}.items():
                sample[key][beyond] = blank
            sample["track"][at, :2] = 0
        moves = describe_moves(sample.pop("track"))
        moves *= rng.random() > 0.2  # the pictures must be able to do without them
        return sample | {"moves": moves, "targets": sample["targets"].reshape(-1, 1 + len(KINDS))}

    def _sample(self, rng: np.random.Generator) -> Sample:
        config, clip = self.config, self.store.draw(rng)
        angle, zoom = rng.normal(0, 0.04), config.player / SHAPE.player * np.exp(rng.uniform(-0.1, 0.2))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = zoom * turn * (rng.choice([-1, 1]) * rng.uniform(0.92, 1.08), 1)
        shifts = rng.normal(0, 1.5, 2) + rng.normal(0, 0.7, (config.steps, 2))
        pictures = _regraded(_warped(clip, linear, shifts, config.side), rng)

        in_heights = linear.T * SHAPE.player / config.player
        track, ball = clip["track"], clip["ball"]
        track[:, :2] = track[:, :2] @ in_heights
        place, move = ball[:, :2] @ in_heights + shifts / config.player, ball[:, 2:] @ in_heights
        in_sight = np.abs(place).max(1) < 0.47 * config.side / config.player
        gaps, height, speed, held = np.split(clip["play"], [2, 3, 4], 1)
        facts = [in_sight, 2 * place, np.arcsinh(4 * move), 2 * np.log1p(gaps.clip(0, 3)), height.clip(0, 3)]
        known = np.column_stack([*facts, np.log1p(speed), held]).astype(np.float32)
        known[~in_sight, 1:] = np.nan

        levels = (1.5 - clip["lags"] * config.fps / (self.delta * SPREADS)).clip(0, 1)
        levels /= np.maximum(levels.sum(1, keepdims=True), 1)
        targets = np.nan_to_num(np.column_stack([1 - levels.sum(1), levels])).astype(np.float32)
        by_step = targets.reshape(config.steps, config.stride, -1)
        return {"clips": pictures, "track": track, "targets": by_step, "facts": known}


def _warped(clip: Sample, linear: np.ndarray, shifts: np.ndarray, side: int) -> np.ndarray:
    """(steps, side, side, CHANNELS): the stored pictures through `linear`, about their middles."""
    pictures = np.empty((len(shifts), side, side, CHANNELS), np.uint8)
    for picture, grey, chroma, shift in zip(pictures, clip["grey"], clip["chroma"], shifts, strict=True):
        planes = []
        for source in (grey, chroma):
            own = linear * len(grey) / len(source)
            matrix = np.column_stack([own, (side - 1) / 2 + shift - own.sum(1) * (len(source) - 1) / 2])
            planes.append(cv2.warpAffine(source, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE))
        cv2.mixChannels(planes, [picture], [number for number in range(CHANNELS) for _ in range(2)])
    return pictures


def _regraded(pictures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other levels, hues and saturation; and at times the picture's edge, beyond which pixels repeat."""
    side = pictures.shape[1]
    hue = rng.uniform(-np.pi, np.pi) if rng.random() < 0.15 else rng.normal(0, 0.15)
    saturation = rng.uniform(0.45, 1.25) * (rng.random() > 0.05)
    matrix = np.diag(np.repeat([rng.uniform(0.75, 1.3), 0.0], [3, 2]))
    matrix[3:, 3:] = saturation * np.array([[np.cos(hue), -np.sin(hue)], [np.sin(hue), np.cos(hue)]])
    offset = BLANK * (1 - matrix.sum(1)) + np.repeat([rng.normal(0, 12), 0], [3, 2])
    sheet = cv2.transform(pictures.reshape(-1, side, CHANNELS), np.column_stack([matrix, offset]))
    pictures = sheet.reshape(pictures.shape)
    if rng.random() < 0.1:
        turned, edge = np.rot90(pictures, int(rng.integers(4)), (1, 2)), rng.integers(side // 2 - 3)
        turned[:, :edge] = turned[:, edge : edge + 1]
    return pictures
