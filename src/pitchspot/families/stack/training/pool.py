"""Recent samples, kept on the training device, for a model that is far quicker than its loader."""

from collections import deque

import torch

from pitchspot.training.parallel import Batch

STEPS_APART = 20  # between two uses of a sample


class Pool:
    """Each sample is used `reuse` times; only a run's first few are used more."""

    def __init__(self, reuse: int) -> None:
        self._ages = range(0, reuse * STEPS_APART, STEPS_APART)
        self._kept: deque[Batch] = deque(maxlen=self._ages[-1] + 1)

    @torch.compiler.disable
    def exchange(self, new: Batch) -> Batch:
        """The `new` samples, with those whose turn has come again."""
        self._kept.appendleft(new)
        drawn = [self._kept[age % len(self._kept)] for age in self._ages]
        return {key: torch.stack([batch[key] for batch in drawn], 1).flatten(0, 1) for key in new}
