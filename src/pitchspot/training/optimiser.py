"""AdamW, with Muon's orthogonalised steps for the kernels that mix channels if a run asks for them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
STEP_SIZE = 0.3  # the root mean square of a step at a rate of 1, which is about AdamW's
SMALLEST = 16  # outputs and inputs; narrower kernels, such as heads and depthwise ones, stay with AdamW


class Optimiser(torch.optim.AdamW):
    def __init__(self, parameters: Sequence[Tensor], weight_decay: float, muon: torch.dtype | None) -> None:
        """`muon` is the precision in which to orthogonalise, or None for plain AdamW."""
        groups = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        # A fused step would be trusted to skip float16 overflows itself, which Muon's part does not.
        fused = parameters[0].device.type in (("cpu",) if muon else ("cpu", "cuda"))
        super().__init__(groups, betas=(0.9, 0.99), fused=fused)
        self.muon = muon

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for kernel in group["params"] if self.muon else ():
            if kernel.grad is not None and min(kernel.shape[:2]) >= SMALLEST:
                state = self.state[kernel]
                if not state:
                    state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(kernel))
                ahead = kernel.grad.lerp(state["exp_avg"].lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
                update = orthogonal(ahead.flatten(1).to(self.muon))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(
                    update.reshape(kernel.shape), alpha=group["lr"] * STEP_SIZE * max(update.shape) ** 0.5
                )
                kernel.grad = None
        return super().step(closure)


def orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonal(matrix.T).T
    x = (matrix / (matrix.norm() + 1e-12)).contiguous()
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
