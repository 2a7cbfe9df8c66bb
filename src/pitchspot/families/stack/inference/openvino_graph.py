"""OpenVINO graphs built straight from a checkpoint's arrays, with no converter and no PyTorch."""

import importlib
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from pitchspot.families.stack.config import FEATURE_WIDTH
from pitchspot.families.stack.heads import HEADS, TAPS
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
    """From one 8-bit stack of `shape`, (1, H, W, 3), to its taps."""
    stack = op.parameter(list(shape), np.uint8)
    x = op.transpose(op.convert(stack, "f32"), op.constant(np.array([0, 3, 1, 2])))
    return openvino.Model(_run(model.features, x), [stack])


def mix_graph(model: FoldedStack) -> Any:
    triple = _maps([FEATURE_WIDTH] * 3)
    return openvino.Model([op.add(_run(model.mix, op.concat(triple, 1))[-1], triple[1])], triple)


def head_graph(model: FoldedStack) -> Any:
    triple = _maps([FEATURE_WIDTH] * 3)
    return openvino.Model(_run(model.head, op.concat(triple, 1)), triple)


def sight_graph(head: str, convs: dict[str, Conv]) -> Any:
    """The players head or the pitch head."""
    taps = _maps(TAPS.values())
    return openvino.Model(
        [HEADS[head].run(taps, lambda name, x: _convolve(convs[name], x), op.relu, _enlarge)], taps
    )


def trial_graph() -> Any:
    """The least that shows whether OpenVINO can compile."""
    (x,) = _maps([1])
    return openvino.Model([op.relu(x)], [x])


def _maps(widths: Iterable[int]) -> list[Node]:
    return [op.parameter([1, width, -1, -1], np.float32) for width in widths]


def _enlarge(x: Node, like: Node) -> Node:
    axes = op.constant(np.array([2, 3]))
    return op.interpolate(x, op.gather(op.shape_of(like), axes, 0), "linear_onnx", "sizes", axes=axes)


def _in_int8(x: Node, int8: Int8) -> tuple[Node, Node]:
    """An input and a kernel in the form that OpenVINO convolves as integers."""
    steps = int8.steps.reshape(1, -1, 1, 1)
    ends = (op.constant(np.asarray(end, np.float32)) for end in (-128 * steps, 127 * steps, -128, 127))
    kernel = op.multiply(op.convert(op.constant(int8.levels), "f32"), op.constant(int8.scale))
    return op.fake_quantize(x, *ends, 256), kernel


def _run(blocks: list[Block], x: Node) -> list[Node]:
    """The outputs of the tapped blocks, and of the last."""
    outputs = []
    for block in blocks:
        skip = x
        for conv in block.convs:
            x = _convolve(conv, x)
        x = op.add(x, skip) if block.residual else x
        if block.tapped or block is blocks[-1]:
            outputs.append(x)
    return outputs


def _convolve(conv: Conv, x: Node) -> Node:
    depthwise = conv.groups > 1
    if conv.int8:
        x, kernel = _in_int8(x, conv.int8)
    else:
        kernel = op.constant(conv.kernel[:, None] if depthwise else conv.kernel, shared_memory=True)
    pad = [conv.kernel.shape[-1] // 2] * 2
    convolve = op.group_convolution if depthwise else op.convolution
    x = op.add(
        convolve(x, kernel, [conv.stride] * 2, pad, pad, [1, 1]), op.constant(conv.bias.reshape(1, -1, 1, 1))
    )
    return _ACTIVATIONS[conv.activation](x) if conv.activation else x
