"""AdamW, with Muon's orthogonalised steps for the kernels that mix channels if a run asks for them."""

from collections import defaultdict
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
        # None leaves a GPU its `foreach` kernels; False would mean a loop over the tensors.
        super().__init__(groups, betas=(0.9, 0.99), fused=fused or None)
        self.muon = muon

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group, by_shape = self.param_groups[0], defaultdict(list)
        for kernel in group["params"] if self.muon else ():
            if kernel.grad is not None and min(kernel.shape[:2]) >= SMALLEST:
                by_shape[kernel.shape].append(kernel)
        for kernels in by_shape.values():
            self._muon_step(kernels, group["lr"], group["weight_decay"])
        return super().step(closure)

    def _muon_step(self, kernels: list[Tensor], rate: float, weight_decay: float) -> None:
        """Kernels of one shape go together: on a GPU the launches would cost more than the arithmetic."""
        for kernel in kernels:
            if not self.state[kernel]:
                self.state[kernel].update(step=torch.zeros(()), exp_avg=torch.zeros_like(kernel))
        gradients: list[Any] = [kernel.grad for kernel in kernels]
        momenta = [self.state[kernel]["exp_avg"] for kernel in kernels]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        torch._foreach_lerp_(gradients, momenta, MOMENTUM)
        updates = orthogonal(torch.stack(gradients).flatten(2).to(self.muon))
        torch._foreach_copy_(gradients, updates.unflatten(2, kernels[0].shape[1:]).float().unbind())
        torch._foreach_mul_(kernels, 1 - rate * weight_decay)
        torch._foreach_sub_(kernels, gradients, alpha=rate * STEP_SIZE * max(updates.shape[1:]) ** 0.5)
        for kernel in kernels:
            kernel.grad = None


def orthogonal(matrices: Tensor) -> Tensor:
    """(N, rows, columns), each with its singular values brought near 1 by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT).mT
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).contiguous()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
