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
        means, live = list(self.model.state_dict().values()), list(model.state_dict().values())
        self._weights = [[tensor for tensor in side if tensor.is_floating_point()] for side in (means, live)]
        self._counts = [
            [tensor for tensor in side if not tensor.is_floating_point()] for side in (means, live)
        ]

    def exponential_share(self, step: int) -> float:
        """What an update takes from the live weights. The memory is about a ninth of the run so far."""
        return 1 - min(self.decay, step / (step + 9)) ** EVERY

    @torch.no_grad()
    def update(self, share: float) -> None:
        means, live = self._weights
        torch._foreach_lerp_(means, live, share)
        if self._counts[0]:
            torch._foreach_copy_(self._counts[0], self._counts[1])
