"""The small network of who has the ball. `scripts/fit_possession.py` trains this same code in PyTorch."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from pitchspot.possession.clues import Clues

WEIGHTS = Path(__file__).with_name("network.safetensors")
DILATIONS = (1, 2, 4, 8, 12, 2)  # in looks


class Verdicts(NamedTuple):
    """Log odds for each look."""

    side: Any  # that the first kit has the ball, or played it last
    arrives: Any  # that a kick is met here by its next contact
    lost: Any  # that a pass made here reaches an opponent or goes out


@cache
def shipped_weights() -> dict[str, np.ndarray]:
    return safetensors.numpy.load_file(WEIGHTS)


def judge(clues: Clues, seen: Any, weights: Mapping[str, Any], xp: ModuleType = np) -> Verdicts:
    """For (N, L) looks, of which only those where `seen` is 1 count. `xp` is numpy or torch.

    Each team has a row of features, and both go through the same layers. So swapping the kits swaps the
    sides and changes nothing else, and neither a lighter kit nor the commoner one is favoured.
    """

    def layer(name: str, x: Any) -> Any:
        flat = x.reshape(-1, x.shape[-1]) @ weights[f"{name}.weight"] + weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    claims = 1 + xp.tanh(layer("claims", layer("players", clues.players).clip(min=0)))
    by_kit = clues.kits.swapaxes(2, 3) @ claims
    shared = layer("ball", xp.concatenate([clues.ball, by_kit[:, :, 2]], -1))
    seen, length = seen[..., None, None], seen.shape[1]
    x = (layer("teams", by_kit[:, :, :2]) + shared[:, :, None]) * seen
    for number, step in enumerate(DILATIONS):
        margin = xp.zeros_like(x[:, :step])
        padded = xp.concatenate([margin, x, margin], 1)
        around = xp.concatenate([padded[:, :length], x, padded[:, -length:], xp.flip(x, (2,))], -1)
        x = (x + layer(f"mix{number}", layer(f"time{number}", around).clip(min=0))) * seen
    out = layer("out", x)
    first, second = out[:, :, 0], out[:, :, 1]
    return Verdicts(first[..., 0] - second[..., 0], *((first + second)[..., one] for one in (1, 2)))
