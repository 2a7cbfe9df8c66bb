"""OpenVINO graphs built straight from a checkpoint's arrays, with no converter and no PyTorch."""

import importlib
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from pitchspot.families.stack.heads import HEADS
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
Shapes = Sequence[tuple[int, ...]]  # of a graph's inputs. They and its outputs are (N, H, W, channels).
_ACTIVATIONS = {"silu": op.swish, "hardswish": op.hswish}


def features_graph(model: FoldedStack, shapes: Shapes) -> Any:
    """From one 8-bit stack, which alone has its channels first, to its taps."""
    stack = op.parameter(list(shapes[0]), np.uint8)
    return _model([stack], _run(model.features, op.convert(stack, "f32")))


def mix_graph(model: FoldedStack, shapes: Shapes) -> Any:
    return _graph(shapes, lambda *triple: [op.add(_run(model.mix, op.concat(triple, 1))[-1], triple[1])])


def head_graph(model: FoldedStack, shapes: Shapes) -> Any:
    return _graph(shapes, lambda *triple: _run(model.head, op.concat(triple, 1)))


def sight_graph(head: str, convs: dict[str, Conv], shapes: Shapes) -> Any:
    """The players head or the pitch head."""

    def see(*taps: Node) -> list[Node]:
        return [HEADS[head].run(taps, lambda name, x: _convolve(convs[name], x), op.relu, _enlarge)]

    return _graph(shapes, see)


def trial_graph() -> Any:
    """The least that shows whether OpenVINO can compile."""
    return _graph([(1, 1, 1, 1)], lambda x: [op.relu(x)])


def _graph(shapes: Shapes, layers: Callable[..., list[Node]]) -> Any:
    inputs = [op.parameter(list(shape), np.float32) for shape in shapes]
    return _model(inputs, layers(*(op.transpose(x, [0, 3, 1, 2]) for x in inputs)))


def _model(inputs: list[Node], outputs: list[Node]) -> Any:
    """OpenVINO convolves with the channels last. At a fixed shape, this transpose spares it a reordering."""
    return openvino.Model([op.transpose(x, [0, 2, 3, 1]) for x in outputs], inputs)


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
