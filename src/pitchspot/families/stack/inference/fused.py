"""A convolution's bias, activation and skip connection as one CUDA kernel.

PyTorch makes a pass over memory for each, and those passes are most of this network's traffic. Its jiterator
needs only the compiler that comes with PyTorch; `torch.compile` would need Triton and a C compiler.
"""

from collections.abc import Callable
from functools import cache

from torch import Tensor
from torch.cuda import jiterator

FORMULAS = {None: "x", "hardswish": "x * fminf(fmaxf(x + 3, 0), 6) / 6", "silu": "x / (1 + expf(-x))"}


def finish_fused(x: Tensor, bias: Tensor, activation: str | None, skip: Tensor | None) -> Tensor:
    """`activation(x + bias) + skip`, for tensors whose last axis is the channels."""
    return _kernel(activation, False)(x, bias) if skip is None else _kernel(activation, True)(x, bias, skip)


@cache
def _kernel(activation: str | None, skips: bool) -> Callable[..., Tensor]:
    name = f"pitchspot_{activation or 'linear'}{'_skip' * skips}"
    head = f"template <typename T> T {name}(T sum, T bias{', T skip' * skips})"
    body = f"float x = sum + bias; return {FORMULAS[activation]}{' + skip' * skips};"
    return jiterator._create_jit_fn(f"{head} {{ {body} }}")  # documented under this name, as a beta
