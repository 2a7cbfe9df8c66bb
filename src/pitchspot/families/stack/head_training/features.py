"""The backbone's features, in eight bits, so that thousands of pictures fit in memory."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pitchspot.families.stack.heads import TAPS
from pitchspot.families.stack.network import Head, StackNet

LEVELS = 12  # to a standard deviation


class Features:
    """Each channel is standardised as it is in the `first` stacks."""

    def __init__(self, model: StackNet, first: Sequence[np.ndarray], half: bool) -> None:
        """`half` runs the backbone in bfloat16."""
        self._model, self._half = model.eval().to(memory_format=torch.channels_last), half  # type: ignore[call-overload]
        cells = [torch.cat([x.flatten(0, 1) for x in tap]) for tap in zip(*map(self.raw, first), strict=True)]
        self._means, self._deviations = [x.mean(0) for x in cells], [x.std(0) + 1e-3 for x in cells]

    @torch.no_grad()
    def raw(self, stack: np.ndarray) -> list[Tensor]:
        """(h, w, channels) for each tap."""
        stacks = torch.from_numpy(stack)[None].contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16, self._half):
            return [x[0].permute(1, 2, 0).float() for x in self._model.taps(stacks)]

    def packed(self, stack: np.ndarray) -> list[Tensor]:
        """`raw`, in `LEVELS` to a deviation."""
        taps = zip(self.raw(stack), self._means, self._deviations, strict=True)
        return [
            ((x - mean) * (LEVELS / one)).round_().clamp_(-127, 127).to(torch.int8) for x, mean, one in taps
        ]

    @torch.no_grad()
    def absorb(self, head: Head) -> None:
        """Make a head that has learned from standardised features read raw ones."""
        for number in range(len(TAPS)):
            kernel, bias = head[f"tap{number}"].parameters()
            kernel.div_(self._deviations[number][:, None, None])
            bias.sub_(kernel.flatten(1) @ self._means[number])
