"""8-bit arithmetic for a stack model's widening convolutions. It needs no calibration video.

A block ends in a batch norm with no activation, which tells each channel's mean and deviation. The next
block's first convolution reads those channels, and is its costliest. The other layers stay in float: they
follow activations, whose rare large values, such as the ball, do not survive 8 bits.
"""

import numpy as np

from pitchspot.models.checkpoint import Checkpoint
from pitchspot.models.stack_folded import Block, Conv, FoldedStack, Int8

DEVIATIONS = 16  # the range of a channel, on each side of its mean
KERNEL_LEVELS = 63  # with more, AVX2's 16-bit sums of two products overflow
SETTLED_BATCHES = 1000


def suits_int8(checkpoint: Checkpoint) -> bool:
    """Whether the batch norms were measured at length, and on crops, where the ball is no rarity."""
    batches = checkpoint.arrays.get("stem.norm.num_batches_tracked", 0)
    return checkpoint.config.multiscale and bool(np.all(batches >= SETTLED_BATCHES))


def for_int8(model: FoldedStack) -> FoldedStack:
    blocks, known = [], None
    for convs, residual in model.features:
        first, last = convs[0], convs[-1]
        blocks.append(Block([_quantised(first, *known) if known else first, *convs[1:]], residual))
        if last.activation or last.spread is None:
            known = None
        elif not residual:
            known = last.spread
        elif known:
            known = known[0] + last.spread[0], np.hypot(known[1], last.spread[1])
    return model._replace(features=blocks)


def _quantised(conv: Conv, mean: np.ndarray, deviation: np.ndarray) -> Conv:
    """The error that rounding the kernel makes on the mean input is taken out of the bias."""
    steps = (np.abs(mean) + DEVIATIONS * deviation + 1e-4) / 127
    kernel = conv.kernel * steps[:, None, None]
    scale = np.abs(kernel).max((1, 2, 3), keepdims=True) / KERNEL_LEVELS + 1e-12
    levels = np.round(kernel / scale)
    bias = conv.bias + (kernel - levels * scale).sum((2, 3)) @ (mean / steps)
    # Without VNNI, oneDNN halves a kernel whose input is signed. Even levels lose nothing by that.
    return conv._replace(bias=bias, int8=Int8(steps, (2 * levels).astype(np.int8), scale / 2))
