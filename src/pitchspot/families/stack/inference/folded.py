"""A stack model as plain convolutions, with its normalisation and batch norms folded in. No PyTorch."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pitchspot.families.stack.config import (
    FEATURE_WIDTH,
    GREY_SCALE,
    MOTION_GAIN,
    NORM_EPS,
    REACH_WIDTH,
    STEM_WIDTH,
    BlockShape,
)
from pitchspot.families.stack.heads import HEADS, TAPS
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.possession.maps import HOLDER

MID_GREY = 115


class Int8(NamedTuple):
    """An input is rounded to whole `steps`, and the kernel that reads those is `levels * scale`."""

    steps: np.ndarray  # by input channel
    levels: np.ndarray
    scale: np.ndarray  # by output channel


class Conv(NamedTuple):
    """Zero-padded to keep the size."""

    kernel: np.ndarray
    bias: np.ndarray
    stride: int
    groups: int
    activation: str | None
    spread: tuple[np.ndarray, np.ndarray] | None = None  # each output's mean and deviation, before activation
    int8: Int8 | None = None


class Block(NamedTuple):
    convs: list[Conv]
    residual: bool = False
    tapped: bool = False  # whether the players head and the pitch head read its output too


class FoldedStack(NamedTuple):
    """The three stages of `StackNet`.

    `mix` and `head` read three inputs joined along the channels. The centre one is added to `mix`'s output.
    """

    features: list[Block]
    mix: list[Block]
    head: list[Block]


def fold(checkpoint: Checkpoint) -> FoldedStack:
    activation, widths = checkpoint.config.activation, checkpoint.config.shape
    tensor = partial(_tensor, checkpoint)

    def conv(
        name: str,
        inputs: int,
        outputs: int,
        side: int = 1,
        stride: int = 1,
        groups: int = 1,
        act: bool = True,
    ) -> Conv:
        kernel = tensor(f"{name}.conv.weight", outputs, inputs // groups, side, side)
        weight, mean, seen_mean, seen_variance = (
            tensor(f"{name}.norm.{part}", outputs)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = weight / np.sqrt(seen_variance + NORM_EPS)
        kernel *= gain[:, None, None, None]
        spread = mean, np.abs(gain) * np.sqrt(seen_variance)
        return Conv(kernel, mean - seen_mean * gain, stride, groups, activation if act else None, spread)

    def layers(name: str, shape: BlockShape) -> list[Conv]:
        kind, inputs, hidden, outputs, stride = shape
        if kind == "plain":
            return [conv(f"{name}.0", inputs, outputs, 3, stride)]
        if kind == "fused":
            return [
                conv(f"{name}.0", inputs, hidden, 3, stride),
                conv(f"{name}.1", hidden, outputs, act=False),
            ]
        return [
            conv(f"{name}.0", inputs, hidden),
            conv(f"{name}.1", hidden, hidden, 3, stride, groups=hidden),
            conv(f"{name}.2", hidden, outputs, act=False),
        ]

    def reach(name: str) -> list[Block]:
        if not (cells := checkpoint.config.reach_cells):
            return []
        convs = [
            conv(f"{name}.layers.0", 3 * FEATURE_WIDTH, REACH_WIDTH),
            conv(f"{name}.layers.1", REACH_WIDTH, REACH_WIDTH, 2 * cells + 1),
            conv(f"{name}.layers.2", REACH_WIDTH, 3 * FEATURE_WIDTH, act=False),
        ]
        return [Block(convs, residual=True)]

    stem = conv("stem", 3, STEM_WIDTH, 3, 2)
    still = stem.kernel.mean(1, keepdims=True)
    features = [Block([stem._replace(kernel=(still + MOTION_GAIN * (stem.kernel - still)) / GREY_SCALE)])]
    for i, stage in enumerate(widths.stages):
        features += [Block(layers(f"stages.{i}.{j}.layers", s), s.residual) for j, s in enumerate(stage)]
        features[-1] = features[-1]._replace(tapped=checkpoint.config.heads and i in TAPS)

    chest = {"chest": 2} if HOLDER in checkpoint.config.auxiliary else {}
    outputs = {"classifier": len(checkpoint.config.outputs), **chest, "locator": 2}
    kernel = np.concatenate([tensor(f"{name}.weight", n, widths.head, 1, 1) for name, n in outputs.items()])
    bias = np.concatenate([tensor(f"{name}.bias", n) for name, n in outputs.items()])
    mix = layers("block3d", BlockShape("inverted", 3 * FEATURE_WIDTH, widths.mix, FEATURE_WIDTH, 1))
    head = [conv("conv3d", 3 * FEATURE_WIDTH, widths.head), Conv(kernel, bias, 1, 1, None)]
    return FoldedStack(features, [*reach("mix_reach"), Block(mix)], [*reach("head_reach"), Block(head)])


def fold_heads(checkpoint: Checkpoint) -> dict[str, dict[str, Conv]]:
    """The layers of the players head and of the pitch head, by name, if the model has them."""
    heads: dict[str, dict[str, Conv]] = {head: {} for head in HEADS if checkpoint.config.heads}
    for head, convs in heads.items():
        for name, (inputs, outputs, side, stride) in HEADS[head].layers().items():
            kernel = _tensor(checkpoint, f"heads.{head}.{name}.weight", outputs, inputs, side, side)
            convs[name] = Conv(
                kernel, _tensor(checkpoint, f"heads.{head}.{name}.bias", outputs), stride, 1, None
            )
    return heads


def _tensor(checkpoint: Checkpoint, name: str, *shape: int) -> np.ndarray:
    array = checkpoint.arrays.get(name)
    if array is None or array.shape != shape or (name.endswith("running_var") and array.min() < 0):
        raise checkpoint.mismatch(name)
    return array.astype(np.float32)


def for_bfloat16(model: FoldedStack) -> FoldedStack:
    """Round the stem's kernel now, and take the error that this makes on mid-grey out of its bias.

    The stem reads raw grey levels, whose mean dwarfs the edges and motion that it looks for.
    """
    (stem,) = model.features[0].convs
    kernel = ((stem.kernel.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
    bias = stem.bias + MID_GREY * (stem.kernel - kernel).sum((1, 2, 3))
    return model._replace(features=[Block([stem._replace(kernel=kernel, bias=bias)]), *model.features[1:]])
