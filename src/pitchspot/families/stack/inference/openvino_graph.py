"""OpenVINO graphs built straight from a checkpoint's arrays, with no converter and no PyTorch."""

import importlib
import sys
from types import ModuleType
from typing import Any

import numpy as np

from pitchspot.families.stack.inference.folded import Block, Conv, FoldedStack, Int8


def _import_silently() -> ModuleType:
    """Importing OpenVINO imports its converter if it can, and that reports home and writes to `~`."""
    converter = "openvino.tools.ovc"
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    sys.modules[converter] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("openvino")
    finally:
        del sys.modules[converter]


openvino = _import_silently()
op = openvino.opset13
Node = Any
_ACTIVATIONS = {"silu": op.swish, "hardswish": op.hswish}


def features_graph(model: FoldedStack, shape: tuple[int, ...]) -> Any:
    """From one 8-bit stack of `shape`, (1, H, W, 3)."""
    stack = op.parameter(list(shape), np.uint8)
    x = op.transpose(op.convert(stack, "f32"), op.constant(np.array([0, 3, 1, 2])))
    return openvino.Model([_run(model.features, x)], [stack])


def mix_graph(model: FoldedStack, shape: tuple[int, ...]) -> Any:
    triple = [op.parameter(list(shape), np.float32) for _ in range(3)]
    return openvino.Model([op.add(_run(model.mix, op.concat(triple, 1)), triple[1])], triple)


def head_graph(model: FoldedStack, shape: tuple[int, ...]) -> Any:
    triple = [op.parameter(list(shape), np.float32) for _ in range(3)]
    return openvino.Model([_run(model.head, op.concat(triple, 1))], triple)


def _in_int8(x: Node, int8: Int8) -> tuple[Node, Node]:
    """An input and a kernel in the form that OpenVINO convolves as integers."""
    steps = int8.steps.reshape(1, -1, 1, 1)
    ends = (op.constant(np.asarray(end, np.float32)) for end in (-128 * steps, 127 * steps, -128, 127))
    kernel = op.multiply(op.convert(op.constant(int8.levels), "f32"), op.constant(int8.scale))
    return op.fake_quantize(x, *ends, 256), kernel


def _run(blocks: list[Block], x: Node) -> Node:
    for convs, residual in blocks:
        x = op.add(_convolve(convs, x), x) if residual else _convolve(convs, x)
    return x


def _convolve(convs: list[Conv], x: Node) -> Node:
    for conv in convs:
        depthwise = conv.groups > 1
        if conv.int8:
            x, kernel = _in_int8(x, conv.int8)
        else:
            kernel = op.constant(conv.kernel[:, None] if depthwise else conv.kernel, shared_memory=True)
        pad = [conv.kernel.shape[-1] // 2] * 2
        convolve = op.group_convolution if depthwise else op.convolution
        x = convolve(x, kernel, [conv.stride] * 2, pad, pad, [1, 1])
        x = op.add(x, op.constant(conv.bias.reshape(1, -1, 1, 1)))
        if conv.activation:
            x = _ACTIVATIONS[conv.activation](x)
    return x
