"""E2E-Spot: an ImageNet backbone with gate-shift modules on every frame of a clip, then a GRU."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from pitchspot.families.e2e.config import BACKBONES, E2EConfig

MAX_HIDDEN = 768
IMAGENET_MEAN = (123.675, 116.28, 103.53)  # in levels from 0 to 255
IMAGENET_STD = (58.395, 57.12, 57.375)
PIECE_VALUES = 3_000_000  # of a block's input, where it takes a few frames at a time


def _from_next(clips: Tensor) -> Tensor:
    """(B, L, ...) -> each step holds its successor's value, and the last holds zero."""
    return torch.cat([clips[:, 1:], torch.zeros_like(clips[:, :1])], 1)


def _from_previous(clips: Tensor) -> Tensor:
    return torch.cat([torch.zeros_like(clips[:, :1]), clips[:, :-1]], 1)


def _interleave(halves: Tensor) -> Tensor:
    """(..., 2, channels) -> (..., 2 * channels), with each half's own two halves taking turns."""
    return halves.unflatten(-1, (2, -1)).transpose(-1, -2).flatten(-3)


class GateShift(nn.Module):
    """Moves a gated part of a quarter of the channels one step backward or forward in time.

    The gate is a 3x3x3 convolution in two groups. It is written as a 2D convolution with one output for each
    group and temporal tap, which is the same sum and leaves the frames in the backbone's memory layout.
    """

    def __init__(self, channels: int, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.shifted = 4 * math.ceil(channels // 4 / 4)
        self.norm = nn.BatchNorm2d(self.shifted)
        self.taps = nn.Conv2d(self.shifted, 2 * 3, 3, padding=1, groups=2, bias=False)
        self.bias = nn.Parameter(torch.zeros(2))
        nn.init.zeros_(self.taps.weight)
        self._pieces: Iterator[Tensor] | None = None

    def forward(self, frames: Tensor) -> Tensor:
        """(B * L, C, h, w) -> the same shape."""
        shifted, rest = self._split(frames)
        moved = next(self._pieces) if self._pieces else self._moved(shifted)
        return torch.cat([moved, rest], -1).permute(0, 3, 1, 2)

    def in_pieces(self, block: Callable[[Tensor], Tensor], frames: Tensor) -> Tensor:
        """`block(frames)`, for the block that this belongs to. Only the shift needs every frame at once."""
        count = max(PIECE_VALUES // frames[0].numel(), 1)
        self._pieces = iter(self._moved(self._split(frames)[0]).split(count))
        try:
            return torch.cat([block(piece) for piece in frames.split(count)])
        finally:
            self._pieces = None

    def _split(self, frames: Tensor) -> tuple[Tensor, ...]:
        """The shifted channels and the rest, last. Slices would get gradients in another memory layout."""
        return frames.permute(0, 2, 3, 1).split([self.shifted, frames.shape[1] - self.shifted], -1)

    def _moved(self, shifted: Tensor) -> Tensor:
        """(B * L, h, w, shifted) -> the same. Inside, the shape is (B, L, h, w, half, channel)."""
        x = shifted.contiguous().permute(0, 3, 1, 2)
        taps = self._by_half(self.taps(functional.relu(self.norm(x))))
        before, now, after = taps.unbind(-1)
        gate = torch.tanh(_from_previous(before) + now + _from_next(after) + self.bias.to(now.dtype))
        x = self._by_half(x)
        moving = gate.unsqueeze(-1) * x
        backward, forward = moving.unbind(-2)
        x = x - moving + torch.stack([_from_next(backward), _from_previous(forward)], -2)
        return _interleave(x).flatten(0, 1)

    def _by_half(self, frames: Tensor) -> Tensor:
        return frames.permute(0, 2, 3, 1).unflatten(0, (-1, self.steps)).unflatten(-1, (2, -1))


def _shifting_blocks(backbone: nn.Module) -> list[nn.Module]:
    return [m for m in backbone.modules() if type(m).__name__ in ("Bottleneck", "InvertedResidual")]


def add_gate_shifts(backbone: nn.Module, steps: int) -> None:
    """Put a gate shift before each block's first convolution; the block's shortcut stays unshifted.

    A fresh gate shift reorders channels. The convolution's inputs are reordered to match, so that a
    pretrained backbone starts out computing what it did before.
    """
    for block in _shifting_blocks(backbone):
        name = "conv1" if hasattr(block, "conv1") else "conv_pw"
        first = getattr(block, name)
        shift = GateShift(first.in_channels, steps)
        kernel = next(first.parameters()).data[:, : shift.shifted]
        kernel.copy_(_interleave(kernel.movedim(1, -1).unflatten(-1, (2, -1))).movedim(-1, 1))
        setattr(block, name, nn.Sequential(shift, first))


class E2ENet(nn.Module):
    family = "e2e"
    mean: Tensor
    std: Tensor

    def __init__(self, config: E2EConfig, imagenet: bool = False) -> None:
        """With `imagenet`, timm downloads the backbone's pretrained weights."""
        super().__init__()
        self.config = config
        self.backbone = timm.create_model(BACKBONES[config.architecture], pretrained=imagenet, num_classes=0)
        add_gate_shifts(self.backbone, config.steps)
        features: int = self.backbone.num_features  # type: ignore[assignment]
        hidden = min(features, MAX_HIDDEN)
        self.gru = nn.GRU(features, hidden, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(0.5)
        self.classifier = nn.Linear(2 * hidden, 1 + len(config.classes))
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD), persistent=False)

    def work_in_pieces(self) -> None:
        """For inference on a CPU, which would otherwise spend half of its time on fetching fresh memory."""
        for block in _shifting_blocks(self.backbone):
            (shift,) = (one for one in block.modules() if isinstance(one, GateShift))
            block.forward = partial(shift.in_pieces, block.forward)

    def forward(self, clips: Tensor) -> Tensor:
        """(B, L, H, W, 3) RGB levels from 0 to 255, of any dtype -> (B, L, 1 + classes) logits.

        Class 0 is the background.
        """
        frames = (clips.flatten(0, 1) - self.mean).div_(self.std).permute(0, 3, 1, 2)
        features = self.backbone(frames).unflatten(0, clips.shape[:2])
        return self.classifier(self.dropout(self.gru(features)[0]))
