"""Runs the source of the fused CUDA kernels with no GPU, by reading its formulas as Python."""

import re
from contextlib import contextmanager
from unittest import mock

import torch
from torch.cuda import jiterator

from pitchspot.families.stack.inference import fused

FUNCTIONS = {"fminf": torch.clamp_max, "fmaxf": torch.clamp_min, "expf": torch.exp}


@contextmanager
def interpreted_kernels(values=True):
    """Yields the names of the kernels that are called. Without `values`, a kernel only adds its inputs."""
    calls, create = [], jiterator._create_jit_fn

    def interpret(source):
        name = create(source).kernel_name  # PyTorch's own parser must accept it
        inputs, x, result = re.search(r"\((.*)\) \{ float x = (.*); return (.*); \}", source).groups()

        def kernel(*tensors):
            calls.append(name)
            named = dict(zip(inputs.replace("T ", "").split(", "), tensors, strict=True))
            return (
                eval(result, FUNCTIONS | named | {"x": eval(x, {}, named)})
                if values
                else sum(tensors[1:], tensors[0])
            )

        return kernel

    with (
        mock.patch.object(jiterator, "_create_jit_fn", interpret),
        mock.patch.object(fused, "_kernel", fused._kernel.__wrapped__),
    ):
        yield calls
