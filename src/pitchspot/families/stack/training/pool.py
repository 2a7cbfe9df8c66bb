"""Recent samples, kept on the training device, for a model that is far quicker than its loader."""

from collections import deque
from typing import Generic, TypeVar

import torch

from pitchspot.training.parallel import Batch

STEPS_APART = 20  # between two uses of a sample

Samples = TypeVar("Samples")


class Pool(Generic[Samples]):
    """Each sample is used `reuse` times; only a run's first few are used more."""

    def __init__(self, reuse: int) -> None:
        self._ages = range(0, reuse * STEPS_APART, STEPS_APART)
        self._kept: deque[Samples] = deque(maxlen=self._ages[-1] + 1)

    @torch.compiler.disable
    def turns(self, new: Samples) -> list[Samples]:
        """The `new` samples, and those whose turn has come again."""
        self._kept.appendleft(new)
        return [self._kept[age % len(self._kept)] for age in self._ages]

    @torch.compiler.disable
    def exchange(self: "Pool[Batch]", new: Batch) -> Batch:
        """`turns`, as one batch."""
        drawn = self.turns(new)
        return {key: torch.stack([batch[key] for batch in drawn], 1).flatten(0, 1) for key in new}
