"""The 2.5D/3D spotter: EfficientNetV2 on stacks of three grey frames, then two layers across five stacks.

Squeeze-and-excite is left out. It pools over the whole picture, so a crop and a full frame would
disagree; without it the network is purely convolutional and its maps mean the same at any size.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pitchspot.families.stack.config import (
    FEATURE_WIDTH,
    GREY_SCALE,
    MOTION_GAIN,
    NORM_EPS,
    REACH_WIDTH,
    STEM_WIDTH,
    BlockShape,
    StackConfig,
)
from pitchspot.families.stack.heads import HEADS, TAPS, HeadShape
from pitchspot.possession.maps import HOLDER


class ConvNorm(nn.Module):
    """Convolution, batch norm and, optionally, the activation."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, act: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs, eps=NORM_EPS)
        self.act, self.activation = act, functional.silu
        self.settled = False  # the norm keeps its statistics in training too

    def kernel(self) -> Tensor:
        return self.conv.weight

    def convolve(self, x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
        return functional.conv2d(x, kernel, bias, self.conv.stride, self.conv.padding, 1, self.conv.groups)

    def folded_norm(self) -> tuple[Tensor, Tensor]:
        """The gain and bias that the norm applies with its stored statistics."""
        gain = self.norm.weight * torch.rsqrt(self.norm.get_buffer("running_var") + NORM_EPS)
        return gain, self.norm.bias - gain * self.norm.get_buffer("running_mean")

    def forward(self, x: Tensor) -> Tensor:
        if self.norm.training and not self.settled:
            x = self.norm(self.convolve(x, self.kernel()))
        else:  # folding spares a pass over the maps each way
            gain, bias = self.folded_norm()
            x = self.convolve(x, self.kernel() * gain[:, None, None, None], bias)
        return self.activation(x) if self.act else x


class Stem(ConvNorm):
    """The first layer. It takes raw grey levels: the normalisation is part of its kernel."""

    def __init__(self) -> None:
        super().__init__(3, STEM_WIDTH, 3, 2)

    def kernel(self) -> Tensor:
        still = self.conv.weight.mean(1, keepdim=True)
        return (still + MOTION_GAIN * (self.conv.weight - still)) / GREY_SCALE

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.to(self.conv.weight.dtype))


class Block(nn.Module):
    def __init__(self, shape: BlockShape) -> None:
        super().__init__()
        kind, inputs, hidden, outputs, stride = shape
        if kind == "plain":
            layers = [ConvNorm(inputs, outputs, 3, stride)]
        elif kind == "fused":
            layers = [ConvNorm(inputs, hidden, 3, stride), ConvNorm(hidden, outputs, act=False)]
        else:
            layers = _inverted(inputs, hidden, outputs, stride)
        self.layers = nn.Sequential(*layers)
        self.residual = shape.residual

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.residual else self.layers(x)


def _inverted(inputs: int, hidden: int, outputs: int, stride: int) -> list[ConvNorm]:
    return [
        ConvNorm(inputs, hidden),
        ConvNorm(hidden, hidden, 3, stride, groups=hidden),
        ConvNorm(hidden, outputs, act=False),
    ]


class Head(nn.ModuleDict):
    """The players head or the pitch head, on the outputs of `StackNet.taps`."""

    def __init__(self, shape: HeadShape) -> None:
        super().__init__({name: nn.Conv2d(*one, one.side // 2) for name, one in shape.layers().items()})
        self.shape = shape

    def forward(self, taps: Sequence[Tensor]) -> Tensor:
        def enlarge(x: Tensor, like: Tensor) -> Tensor:
            return functional.interpolate(x, like.shape[2:], mode="bilinear")

        return self.shape.run(taps, lambda name, x: self[name](x), functional.relu, enlarge)


class Reach(nn.Module):
    """Adds to each cell of three joined stacks what lies up to `cells` away. It starts by adding nothing."""

    def __init__(self, cells: int) -> None:
        super().__init__()
        last = ConvNorm(REACH_WIDTH, 3 * FEATURE_WIDTH, act=False)
        nn.init.zeros_(last.conv.weight)
        self.layers = nn.Sequential(
            ConvNorm(3 * FEATURE_WIDTH, REACH_WIDTH), ConvNorm(REACH_WIDTH, REACH_WIDTH, 2 * cells + 1), last
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class StackNet(nn.Module):
    """Three stages, each of whose outputs can be cached: `features`, `mix` and `head`.

    The 3D layers have unpadded temporal kernels of 3. They are written as 2D convolutions over three
    neighbours joined along the channels, which is the same sum and runs faster on every runtime.
    """

    family = "stack"

    def __init__(self, config: StackConfig) -> None:
        super().__init__()
        self.config = config
        self.fixed_stages = 0  # this many, with the stem, take no gradient
        shape = config.shape
        self.stem = Stem()
        self.stages = nn.Sequential(*(nn.Sequential(*map(Block, stage)) for stage in shape.stages))
        self.block3d = nn.Sequential(*_inverted(3 * FEATURE_WIDTH, shape.mix, FEATURE_WIDTH, 1))
        self.conv3d = ConvNorm(3 * FEATURE_WIDTH, shape.head)
        self.classifier = nn.Conv2d(shape.head, len(config.outputs), 1)
        self.chest = nn.Conv2d(shape.head, 2, 1) if HOLDER in config.auxiliary else None
        self.locator = nn.Conv2d(shape.head, 2, 1)
        # A side output of `features` that only training uses: the ball's presence, offset and velocity.
        self.ball = nn.Conv2d(FEATURE_WIDTH, 5, 1)
        self.heads = nn.ModuleDict({name: Head(shape) for name, shape in HEADS.items() if config.heads})
        self.heads.requires_grad_(False)  # they are fitted apart, to the finished backbone
        self.mix_reach, self.head_reach = (
            Reach(config.reach_cells) if config.reach_cells else nn.Identity() for _ in range(2)
        )
        nn.init.constant_(self.classifier.bias, -5.0)  # type: ignore[arg-type]
        for layer in self.modules():
            if isinstance(layer, ConvNorm):
                layer.activation = getattr(functional, config.activation)

    def features(self, stacks: Tensor) -> Tensor:
        """(N, 3, H, W) grey levels from 0 to 255, of any dtype -> (N, 192, H/32, W/32), rounded up."""
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.fixed_stages):
            early = self.stages[: self.fixed_stages](self.stem(stacks))
        return self.stages[self.fixed_stages :](early)

    def taps(self, stacks: Tensor) -> list[Tensor]:
        """What the `heads` read: the maps at strides 8, 16 and 32, of which the last is `features`."""
        return self.taps_after(self.opening(stacks))

    def opening(self, stacks: Tensor) -> Tensor:
        """The stem and the first two blocks, which a student shares with its teacher."""
        return self.stages[1][0](self.stages[0](self.stem(stacks)))  # type: ignore[index]

    def taps_after(self, opening: Tensor) -> list[Tensor]:
        x, taps = opening, []
        for number, stage in enumerate([self.stages[1][1:], *self.stages[2:]], 1):  # type: ignore[index]
            x = stage(x)
            taps += [x] * (number in TAPS)
        return taps

    def mix(self, before: Tensor, centre: Tensor, after: Tensor) -> Tensor:
        """The last block, over the features of three stacks `step` apart."""
        return centre + self.block3d(self.mix_reach(torch.cat([before, centre, after], 1)))

    def head(self, before: Tensor, centre: Tensor, after: Tensor) -> Tensor:
        """Three outputs of `mix`, `step` apart -> (N, outputs + 2, h, w).

        A logit for each output comes first; a frame's score is the sigmoid of its map's maximum. The last two
        channels are the event's x and y from the centre of the cell, in cells. A model with a `HOLDER` map
        has two more channels before them, which say the same of that player's chest.
        """
        x = self.conv3d(self.head_reach(torch.cat([before, centre, after], 1)))
        return torch.cat([layer(x) for layer in (self.classifier, self.chest, self.locator) if layer], 1)

    def maps(self, features: Tensor) -> Tensor:
        """(B, S, 192, h, w) for S >= 5 consecutive stacks -> (B, S - 4, outputs + 2, h, w)."""
        x = features
        for layer in (self.mix, self.head):
            neighbours = (x[:, :-2], x[:, 1:-1], x[:, 2:])
            x = layer(*(n.flatten(0, 1) for n in neighbours)).unflatten(0, (len(x), -1))
        return x

    def forward(self, stacks: Tensor) -> Tensor:
        """The uncached pass: (B, S, 3, H, W) -> `maps`."""
        flat = stacks.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        return self.maps(self.features(flat).unflatten(0, stacks.shape[:2]))
