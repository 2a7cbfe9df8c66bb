"""Runs real GPU code with no GPU, on PyTorch's fake tensors: devices, dtypes and shapes, but no values.

    with fake_cuda() as gpu:
        model = model.to("cuda:1")
        with gpu.watching():
            model(pictures.to("cuda:1", non_blocking=True))
    assert gpu.waits == [] and {one.dtype for one in gpu.convolutions} == {torch.float16}

Mixed devices, mixed dtypes and wrong shapes raise. It sees neither values, races nor speed, and it holds only
on the thread that entered it. `Tensor.new_tensor` always lands on the first GPU.
"""

import graphlib
import os
import traceback
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
import torch
from torch._subclasses import fake_tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import pitchspot

OUR_FOLDERS = os.path.dirname(pitchspot.__file__), os.path.dirname(__file__)
aten = torch.ops.aten
ONE_DTYPE = {aten.convolution, aten.mm, aten.addmm, aten.bmm, aten.baddbmm}
# The host reads a value, or the size of the result depends on the values.
READS_VALUES = {aten._local_scalar_dense, aten.equal}
SIZED_BY_VALUES = {aten.nonzero, aten.masked_select, aten.bincount, aten._unique2}


class Convolution(NamedTuple):
    device: str
    dtype: torch.dtype
    shape: tuple
    kernel: tuple
    channels_last: bool


class Gpu(TorchDispatchMode):
    """What the device was asked to do, while `watching`."""

    def __init__(self):
        super().__init__()
        self.waits = []  # each point in the source at which the host would wait for the device
        self.convolutions = []
        self.operations = []  # the name of each one that ran on the device
        self._watching = False

    @contextmanager
    def watching(self):
        self._watching = True
        try:
            yield self
        finally:
            self._watching = False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, op = kwargs or {}, func.overloadpacket
        if op is torch.ops.prim.device:
            return func(*args, **kwargs)
        tensors = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
        on_device = [one for one in tensors if one.device.type != "cpu"]
        if op in READS_VALUES:
            self._wait(on_device, "reads a value")
            return False if op is aten.equal or args[0].dtype == torch.bool else 0.0 if on_device else 1.0
        if op in ONE_DTYPE and on_device and len({one.dtype for one in tensors}) > 1:
            raise TypeError(f"{func} mixes {[one.dtype for one in tensors]}")
        if op is aten.convolution and len({one.device for one in tensors}) > 1:  # PyTorch 2.10 lets this by
            raise RuntimeError(f"{func} has tensors on more than one device")
        indexed = op in (aten.index, aten.index_put_, aten.index_put) and on_device
        indices = [one for one in args[1] if one is not None] if indexed else []
        if on_device and (
            op in SIZED_BY_VALUES or (op is aten.index and any(i.dtype == torch.bool for i in indices))
        ):
            raise RuntimeError(f"{func} waits for the device, to learn the size of its result")
        self._wait([one for one in indices if one.device.type == "cpu" and one.ndim], "uploads indices")
        if op is aten._thnn_fused_gru_cell:  # these two have no fake kernels
            return args[2].clone(), args[2].repeat(1, 5)
        if op is aten._thnn_fused_gru_cell_backward:
            gates = args[0].repeat(1, 3)
            return gates, gates.clone(), args[0].clone(), gates.sum(0), gates.sum(0)
        result = func(*args, **kwargs)
        if op is aten.convolution and on_device and any(map(_channels_last, args[:2])):
            result = result.contiguous(memory_format=torch.channels_last)  # as cuDNN's would be
        if op in (aten._to_copy, aten.copy_) and not (kwargs.get("non_blocking") or True in args[2:]):
            source = args[op is aten.copy_]
            self._wait((source.device.type == "cpu") != (result.device.type == "cpu"), "copies and blocks")
        if op is aten.lift_fresh and result.device.type != "cpu":
            self._wait(True, "uploads Python's numbers")
        made = [
            one for one in tree_leaves(result) if isinstance(one, torch.Tensor) and one.device.type != "cpu"
        ]
        if any(one.dtype == torch.float64 and one.ndim for one in made):
            raise TypeError(f"{func} gives float64, which is slow on most GPUs and which Apple's lack")
        if self._watching and (on_device or made) and not func.is_view:
            self.operations.append(op.__name__)
            if op is aten.convolution:
                x, kernel = args[:2]
                self.convolutions.append(
                    Convolution(
                        str(x.device), x.dtype, tuple(x.shape), tuple(kernel.shape), _channels_last(x)
                    )
                )
        return result

    def _wait(self, happens, what):
        if happens and self._watching:
            ours = [
                one
                for one in traceback.extract_stack()
                if one.filename.startswith(OUR_FOLDERS)
                and one.filename != __file__
                and one.name != "__torch_dispatch__"
            ]
            self.waits.append(f"{ours[-1].name} {what}: {ours[-1].line}")


@contextmanager
def fake_cuda(gpus=2, capability=(8, 0), memory=16 * 2**30):
    """A machine with so many GPUs. A capability of (7, 5) is a T4, and from (8, 0) they have bf16."""
    if not hasattr(torch._C, "_ensureCUDADeviceGuardSet"):
        pytest.skip("this PyTorch cannot stand in for a GPU's driver")
    current = SimpleNamespace(index=0)
    properties = SimpleNamespace(total_memory=memory, major=capability[0], minor=capability[1], name="Fake")
    cuda = {
        "is_available": lambda: True,
        "_lazy_init": lambda: None,
        "device_count": lambda: gpus,
        "current_device": lambda: current.index,
        "set_device": lambda device: setattr(current, "index", torch.device(device).index),
        "get_device_capability": lambda device=None: capability,
        "get_device_properties": lambda device=None: properties,
        "is_bf16_supported": lambda including_emulation=True: capability[0] >= 8,
        "is_current_stream_capturing": lambda: False,
        "current_stream": mock.Mock(),
        "Event": mock.Mock(),
    }
    with ExitStack() as stack:
        mode = stack.enter_context(fake_tensor.FakeTensorMode(allow_non_fake_inputs=True))
        for patch in (
            mock.patch.multiple(torch.cuda, **cuda),
            mock.patch.object(fake_tensor, "init_gpu_context"),
            mock.patch.object(type(mode), "avoid_device_init", True),
            mock.patch.object(fake_tensor.FakeTensor, "numpy", _zeros),
            mock.patch.object(torch.nn.Module, "_apply", _replace_tensors),
            mock.patch.object(torch.Tensor, "backward", _backward),
            mock.patch.object(fake_tensor.FakeTensor, "__deepcopy__", _copy, create=True),
        ):
            stack.enter_context(patch)
        # Optimisers and clipping choose their many-tensor kernels only for the types in these lists.
        for module in ("torch.optim.optimizer", "torch.utils._foreach_utils"):
            kinds = [torch.Tensor, torch.nn.Parameter, fake_tensor.FakeTensor]
            stack.enter_context(mock.patch(f"{module}._foreach_supported_types", kinds))
        yield stack.enter_context(Gpu())


def _channels_last(tensor):
    return tensor.ndim == 4 and tensor.stride(1) == 1


def _replace_tensors(module, convert, recurse=True):
    """`Module.to` changes its parameters in place, and a fake tensor cannot change its device."""
    for one in module.modules():
        for name, old in one.named_parameters(recurse=False):
            if (new := convert(old)) is not old:
                one._parameters[name] = torch.nn.Parameter(new.detach(), old.requires_grad)
        one._buffers |= {name: convert(old) for name, old in one.named_buffers(recurse=False)}
    return module


@torch.no_grad()
def _backward(loss):
    """Run autograd's own nodes in order. Its engine would ask the driver for streams."""
    users, pending = {}, [loss.grad_fn]
    while pending:
        if (node := pending.pop()) not in users:
            users[node] = [one for one, _ in node.next_functions if one]
            pending += users[node]
    gradients = {loss.grad_fn: {0: torch.ones_like(loss)}}
    for node in reversed([*graphlib.TopologicalSorter(users).static_order()]):
        if not (given := gradients.pop(node, None)):
            continue
        results = node(*(given.get(number) for number in range(len(node._input_metadata))))
        results = results if isinstance(results, tuple) else (results,)
        for result, (earlier, number) in zip(results, node.next_functions, strict=False):
            if earlier and result is not None:
                wanted, own = earlier._input_metadata[number], gradients.setdefault(earlier, {})
                result = result.sum_to_size(wanted.shape).to(wanted.dtype)
                own[number] = own[number] + result if number in own else result


def _copy(tensor, memo):
    copy = tensor.detach().clone()
    return torch.nn.Parameter(copy, tensor.requires_grad) if isinstance(tensor, torch.nn.Parameter) else copy


def _zeros(tensor):
    if tensor.device.type != "cpu":
        raise TypeError(f"cannot convert a tensor on {tensor.device} to numpy")
    return np.zeros(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."))
