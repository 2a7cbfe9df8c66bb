"""Training one head on features that are kept in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pitchspot.families.stack.head_training.features import LEVELS
from pitchspot.families.stack.network import Head
from pitchspot.training.optimiser import Optimiser

BATCH_CELLS = 1300  # of the backbone's last map: eight whole pictures of 512x320
WEIGHT_DECAY, WARM_UP = 0.05, 30

Sample = list[Tensor]  # the taps, and then the targets, all with their channels last


class Lesson(NamedTuple):
    loss: Callable[[Tensor, Tensor], dict[str, Tensor]]
    rate: float
    windows: tuple[float, float]  # the range of the share of each side that a step sees


def train_head(
    head: Head, samples: Sequence[Sample], lesson: Lesson, steps: int, dtype: torch.dtype, seed: int = 0
) -> Iterator[dict[str, float]]:
    """Gives each step's losses."""
    rng, by_shape = np.random.default_rng(seed), defaultdict(list)
    for sample in samples:
        by_shape[sample[2].shape[:2]].append(sample)
    groups, areas = list(by_shape.values()), np.prod(list(by_shape), 1)
    odds = np.array([len(group) for group in groups]) * areas**0.5
    head.to(memory_format=torch.channels_last).requires_grad_(True)  # type: ignore[call-overload]
    optimiser = Optimiser(list(head.parameters()), WEIGHT_DECAY, dtype)
    for step in range(steps):
        for group in optimiser.param_groups:
            group["lr"] = lesson.rate * min((step + 1) / WARM_UP, 1, 1.4 * (1 - step / steps))
        *taps, targets = _batch(rng, groups[rng.choice(len(groups), p=odds / odds.sum())], lesson.windows)
        with torch.autocast("cpu", torch.bfloat16, dtype == torch.bfloat16):
            maps = head([x.to(dtype).div_(LEVELS).permute(0, 3, 1, 2) for x in taps])
        terms = lesson.loss(maps.permute(0, 2, 3, 1).float(), targets.float())
        optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        optimiser.step()
        yield {name: term.item() for name, term in terms.items()}


def _batch(rng: np.random.Generator, group: Sequence[Sample], windows: tuple[float, float]) -> Sample:
    """Windows of one size on samples of one shape. Half of the steps see the widest."""
    whole = np.array(group[0][2].shape[:2])
    size = np.ceil(whole * (rng.uniform(*windows) if rng.random() < 0.5 else windows[1])).astype(int)
    cut = []
    for index in rng.integers(len(group), size=max(BATCH_CELLS // size.prod(), 2)):
        (top, left), (rows, columns) = rng.integers(whole - size + 1), size
        scales = (len(x) // whole[0] for x in group[index])
        cut.append(
            [
                x[n * top : n * (top + rows), n * left : n * (left + columns)]
                for x, n in zip(group[index], scales, strict=True)
            ]
        )
    return [torch.stack(parts) for parts in zip(*cut, strict=True)]
