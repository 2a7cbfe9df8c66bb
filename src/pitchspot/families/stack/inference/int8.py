"""8-bit arithmetic for a stack model's convolutions. It needs no calibration video.

A block ends in a batch norm with no activation, which tells each channel's mean and deviation. The next
block's first convolution reads those channels. Where it is 3x3, 8 bits save the most time for their error.
The 1x1 layers save less, and many follow activations, whose rare large values, such as the ball, suffer in
8 bits: they join in only for small pictures, where they cost no AP on real video.
"""

from typing import NamedTuple

import numpy as np

from pitchspot.families.stack.inference.folded import Block, Conv, FoldedStack, Int8
from pitchspot.models.checkpoint import Checkpoint

DEVIATIONS = 16  # the range of a channel, on each side of its mean
ACTIVATED_DEVIATIONS = 12  # the same after an activation; with 8, the ball is clipped
KERNEL_LEVELS = 63  # with more, AVX2's 16-bit sums of two products overflow
SETTLED_BATCHES = 1000


class Source(NamedTuple):
    """What the batch norms tell of each channel of a layer's input, before any activation."""

    mean: np.ndarray
    deviation: np.ndarray
    activated: bool


def suits_int8(checkpoint: Checkpoint) -> bool:
    """Whether the batch norms were measured at length, and on crops, where the ball is no rarity."""
    batches = checkpoint.arrays.get("stem.norm.num_batches_tracked", 0)
    return checkpoint.config.multiscale and bool(np.all(batches >= SETTLED_BATCHES))


def for_int8(model: FoldedStack, whole: bool = False) -> FoldedStack:
    """With `whole`, only the backbone's first and depthwise layers, which gain nothing, stay in float."""
    blocks: list[Block] = []
    source: Source | None = None
    for block in model.features:
        blocks.append(block._replace(convs=_chain(block.convs, source, whole)))
        source = _output(block, source)
    return model._replace(features=blocks)


def _chain(convs: list[Conv], source: Source | None, whole: bool) -> list[Conv]:
    chain = []
    for conv in convs:
        if source and conv.groups == 1 and (whole or (conv.kernel.shape[-1] > 1 and not source.activated)):
            ranges = _activated if source.activated else _plain
            conv = _quantised(conv, *ranges(source.mean, source.deviation))
        chain.append(conv)
        source = _output(Block([conv]), None)
    return chain


def _output(block: Block, source: Source | None) -> Source | None:
    """What is known of a block's output. No batch norm has measured a sum of activations."""
    last = block.convs[-1]
    if last.spread is None:
        return None
    own = Source(*last.spread, bool(last.activation))
    if not block.residual:
        return own
    if source is None or source.activated or own.activated:
        return None
    return Source(source.mean + own.mean, np.hypot(source.deviation, own.deviation), False)


def _plain(mean: np.ndarray, deviation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean, and the largest value to allow for."""
    return mean, np.abs(mean) + DEVIATIONS * deviation + 1e-4


def _activated(mean: np.ndarray, deviation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_plain`, for normal values after hardswish or its likeness, SiLU."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    x = mean[:, None] + deviation[:, None] * nodes
    after = np.average(x * np.clip(x / 6 + 0.5, 0, 1), 1, weights).astype(np.float32)
    return after, np.maximum(mean + ACTIVATED_DEVIATIONS * deviation, 0.5)


def _quantised(conv: Conv, mean: np.ndarray, largest: np.ndarray) -> Conv:
    """The error that rounding the kernel makes on the mean input is taken out of the bias."""
    steps = largest / 127
    kernel = conv.kernel * steps[:, None, None]
    scale = np.abs(kernel).max((1, 2, 3), keepdims=True) / KERNEL_LEVELS + 1e-12
    levels = np.round(kernel / scale)
    bias = conv.bias + (kernel - levels * scale).sum((2, 3)) @ (mean / steps)
    # Without VNNI, oneDNN halves a kernel whose input is signed. Even levels lose nothing by that.
    return conv._replace(bias=bias, int8=Int8(steps, (2 * levels).astype(np.int8), scale / 2))
