"""The running average of a model's weights, which is what a run saves."""

import copy

import torch
from torch import nn

EVERY = 4  # steps between updates: neighbouring steps add little, and an update reads every weight


class Average:
    """A copy of `model` that each `update` moves a share of the way towards it."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        self.model = copy.deepcopy(model).eval().requires_grad_(False)
        self.decay = decay
        self._pairs = list(zip(self.model.state_dict().values(), model.state_dict().values(), strict=True))

    def exponential_share(self, step: int) -> float:
        """What an update takes from the live weights. The memory is about a ninth of the run so far."""
        return 1 - min(self.decay, step / (step + 9)) ** EVERY

    @torch.no_grad()
    def update(self, share: float) -> None:
        for mean, live in self._pairs:
            if mean.is_floating_point():
                mean.lerp_(live, share)
            else:
                mean.copy_(live)
