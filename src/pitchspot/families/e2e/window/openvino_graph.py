"""A window model as an OpenVINO graph, so that a CPU need not import PyTorch. It follows `network.py`."""

from itertools import count, takewhile
from typing import Any

import numpy as np

from pitchspot.families.e2e.window.config import BLANK, CHANNELS, MIXING, MOVES
from pitchspot.families.stack.inference.openvino_graph import Node, op, openvino
from pitchspot.models.checkpoint import Checkpoint

NORM_EPSILON = 1e-5


def clip_graph(checkpoint: Checkpoint) -> Any:
    """From one clip's pictures and moves to its logits, (steps, stride * (1 + kinds))."""
    config, layers = checkpoint.config, _Layers(checkpoint)
    clip = op.parameter([config.steps, config.side, config.side, CHANNELS], np.uint8)
    moves = op.parameter([config.steps, MOVES], np.float32)
    x = op.transpose(op.subtract(op.convert(clip, "f32"), np.float32(BLANK)), [0, 3, 1, 2])
    x = op.convolution(x, op.constant(MIXING[..., None, None]), [1, 1], [0, 0], [0, 0], [1, 1])
    x = op.relu(layers.normed(x, "backbone.stem", 2))
    for stage in range(1, 5):
        blocks = (f"backbone.s{stage}.b{number}" for number in count(1))
        for block in takewhile(lambda name: layers.has(f"{name}.conv2.conv"), blocks):
            x = layers.block(x, block)
    both = op.concat([op.reduce_mean(x, [2, 3]), op.relu(layers.linear(moves, "moves"))], 1)
    return openvino.Model([layers.linear(layers.gru(both), "classifier")], [clip, moves])


class _Layers:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    def has(self, layer: str) -> bool:
        return f"{layer}.weight" in self._checkpoint.arrays

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._checkpoint.arrays:
            raise self._checkpoint.mismatch(name)
        return self._checkpoint.arrays[name].astype(np.float32)

    def linear(self, x: Node, name: str) -> Node:
        return op.add(op.matmul(x, self[f"{name}.weight"], False, True), self[f"{name}.bias"])

    def conv(self, x: Node, name: str, stride: int = 1) -> Node:
        kernel = self[f"{name}.weight"]
        groups, pad = x.shape[1] // kernel.shape[1], [kernel.shape[-1] // 2] * 2
        convolve = op.group_convolution if groups > 1 else op.convolution
        kernel = kernel.reshape(groups, -1, *kernel.shape[1:]) if groups > 1 else kernel
        x = convolve(x, op.constant(kernel), [stride] * 2, pad, pad, [1, 1])
        biased = f"{name}.bias" in self._checkpoint.arrays
        return op.add(x, self[f"{name}.bias"].reshape(1, -1, 1, 1)) if biased else x

    def norm(self, x: Node, name: str) -> Node:
        parts = (self[f"{name}.{part}"] for part in ("weight", "bias", "running_mean", "running_var"))
        return op.batch_norm_inference(x, *parts, NORM_EPSILON)

    def normed(self, x: Node, name: str, stride: int = 1) -> Node:
        return self.norm(self.conv(x, f"{name}.conv", stride), f"{name}.bn")

    def block(self, x: Node, name: str) -> Node:
        """A bottleneck with squeeze-and-excite. The first of a stage halves the picture."""
        stride, first = 1 + self.has(f"{name}.downsample.conv"), f"{name}.conv1"
        skip = self.normed(x, f"{name}.downsample", stride) if stride > 1 else x
        if not self.has(f"{first}.conv"):
            x, first = self.gate_shift(x, f"{first}.0"), f"{first}.1"
        x = op.relu(self.normed(op.relu(self.normed(x, first)), f"{name}.conv2", stride))
        squeezed = op.relu(self.conv(op.reduce_mean(x, [2, 3], True), f"{name}.se.fc1"))
        x = op.multiply(x, op.sigmoid(self.conv(squeezed, f"{name}.se.fc2")))
        return op.relu(op.add(self.normed(x, f"{name}.conv3"), skip))

    def gate_shift(self, frames: Node, name: str) -> Node:
        shifted = len(self[f"{name}.norm.weight"])
        x, rest = op.variadic_split(frames, 1, [shifted, -1]).outputs()
        taps = op.split(self.conv(op.relu(self.norm(x, f"{name}.norm")), f"{name}.taps"), 1, 6).outputs()
        halves = []
        for number, half in enumerate(op.split(x, 1, 2).outputs()):
            before, now, after = taps[3 * number : 3 * number + 3]
            gate = op.add(op.add(_later(before, 1), now), _later(after, -1))
            moving = op.multiply(op.tanh(op.add(gate, self[f"{name}.bias"][number])), half)
            moved = op.add(op.subtract(half, moving), _later(moving, 2 * number - 1))
            halves.append(op.shuffle_channels(moved, 1, 2))
        return op.concat([*halves, rest], 1)

    def gru(self, x: Node) -> Node:
        def both_ways(name: str) -> np.ndarray:
            """OpenVINO has the update gate before the reset gate."""
            ways = np.stack([self[f"gru.{name}_l0"], self[f"gru.{name}_l0_reverse"]])
            reset, update, new = np.split(ways, 3, 1)
            return np.concatenate([update, reset, new], 1)

        inputs, hidden, first, second = map(both_ways, ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
        size, steps = hidden.shape[2], x.shape[0]
        gates = (first + second)[:, : 2 * size]
        biases = np.concatenate([gates, first[:, 2 * size :], second[:, 2 * size :]], 1)
        start = np.zeros((1, 2, size), np.float32), np.array([steps], np.int32)
        states = op.gru_sequence(
            op.unsqueeze(x, 0),
            *start,
            inputs,
            hidden,
            biases,
            size,
            "bidirectional",
            linear_before_reset=True,
        )
        return op.reshape(op.transpose(states.output(0), [0, 2, 1, 3]), [steps, -1], False)


def _later(x: Node, steps: int) -> Node:
    """Each step holds the value of this many before it, or zero."""
    return op.pad(x, [steps, 0, 0, 0], [-steps, 0, 0, 0], "constant")
