"""What a stack model is, without PyTorch: its settings and its table of blocks."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pitchspot.models.config_checks import check_spotter

CELL = 32  # input pixels to a cell of the output map
STACKS = 5  # stacks to a prediction
STEM_WIDTH = 32
FEATURE_WIDTH = 192
REACH_WIDTH = 64
NORM_EPS = 1e-3
BALL_PRIOR = -3  # added to the logit of `StackNet.ball`, since few cells hold a ball
MOTION_GAIN = 3.0  # differences between a stack's frames count this many times their mean
GREY_SCALE = 58.0  # grey levels to one unit of an ImageNet input

DFL_CLASSES = ("challenge", "play", "throwin")
ACTIVATIONS = ("silu", "hardswish")  # as PyTorch names them; the second is a cheaper likeness of the first
DEPTHS = {"b0": (1, 2, 2, 3, 5, 8), "b1": (2, 3, 3, 4, 6, 9)}
STUDENT = "student"  # a pruned B0, for small pictures
# The hidden channels that it keeps in each of B0's blocks. The first two are whole: they hold the faint ball.
STUDENT_HIDDEN = (
    (32,),
    (64, 48),
    (112, 48),
    (160, 128, 128),
    (256, 192, 128, 128, 128),
    (256, 192, 128, 128, 128, 128, 64),
)
WORK = {STUDENT: 9, "b0": 21, "b1": 27}  # how their times for one picture compare

Kind = Literal["plain", "fused", "inverted"]
# EfficientNetV2's stages: kind, stride, expansion, width.
_STAGES: tuple[tuple[Kind, int, int, int], ...] = (
    ("plain", 1, 1, 16),
    ("fused", 2, 4, 32),
    ("fused", 2, 4, 48),
    ("inverted", 2, 4, 96),
    ("inverted", 1, 6, 112),
    ("inverted", 2, 6, FEATURE_WIDTH),
)


class BlockShape(NamedTuple):
    kind: Kind
    inputs: int
    hidden: int
    outputs: int
    stride: int

    @property
    def residual(self) -> bool:
        return self.stride == 1 and self.inputs == self.outputs


class Shape(NamedTuple):
    """The 2D blocks, stage by stage, and the hidden widths of the two 3D layers."""

    stages: list[list[BlockShape]]
    mix: int
    head: int


def _efficientnet(depths: tuple[int, ...]) -> Shape:
    stages, inputs = [], STEM_WIDTH
    for (kind, stride, expansion, width), depth in zip(_STAGES, depths, strict=True):
        first = BlockShape(kind, inputs, inputs * expansion, width, stride)
        stages.append([first] + [BlockShape(kind, width, width * expansion, width, 1)] * (depth - 1))
        inputs = width
    stages[-1].pop()  # the last block is the 3D one
    return Shape(stages, 6 * FEATURE_WIDTH, 512)


def _student(b0: Shape) -> Shape:
    stages = [
        [block._replace(hidden=hidden) for block, hidden in zip(stage, widths, strict=True)]
        for stage, widths in zip(b0.stages, STUDENT_HIDDEN, strict=True)
    ]
    return Shape(stages, 256, 192)


SHAPES = {name: _efficientnet(depths) for name, depths in DEPTHS.items()}
SHAPES[STUDENT] = _student(SHAPES["b0"])


@dataclass(frozen=True)
class StackConfig:
    architecture: str = "b0"
    classes: tuple[str, ...] = DFL_CLASSES
    width: int = 1024
    height: int = 1024
    step: int = 4  # frames between the centres of neighbouring stacks
    fps: float = 25.0
    multiscale: bool = True  # trained on crops at many scales, so a small pass and a cropped one both work
    activation: str = "silu"
    auxiliary: tuple[str, ...] = ()  # maps after those of the classes, which are not listed as events
    heads: bool = False  # whether it has the players head and the pitch head
    reach_cells: int = 0  # how far each layer across stacks looks to every side, to follow a fast ball

    def __post_init__(self) -> None:
        sides = CELL, 4096
        check_spotter(self, SHAPES, width=sides, height=sides, step=(1, 50), reach_cells=(0, 8))
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"unknown activation {self.activation!r}")

    @property
    def shape(self) -> Shape:
        return SHAPES[self.architecture]

    @property
    def is_student(self) -> bool:
        """A student stands in for the models that it is given with, and never joins their blend."""
        return self.architecture == STUDENT

    @property
    def outputs(self) -> tuple[str, ...]:
        """The name of each logit map, in order."""
        return (*self.classes, *self.auxiliary)

    @property
    def offsets(self) -> list[list[int]]:
        """For each stack of a prediction, its three frames relative to the predicted frame."""
        return [[k * self.step + d for d in (-1, 0, 1)] for k in range(-(STACKS // 2), STACKS // 2 + 1)]
