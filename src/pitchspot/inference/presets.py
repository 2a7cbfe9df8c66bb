"""What each `--effort` does. This table is all that needs retuning for new weights."""

from enum import StrEnum
from typing import Literal, NamedTuple

Size = tuple[int, int]  # width and height, for 16:9 video; other shapes get about as many pixels


class Effort(StrEnum):
    """Best first."""

    exact = "exact"
    thorough = "thorough"
    standard = "standard"
    quick = "quick"


class Pass(NamedTuple):
    """One way of showing the video to stack models. An effort is the weighted mean of its passes."""

    models: Literal["both", "larger", "smaller"]  # of a pair; models that are not a pair all run
    # With no size, every frame is scored at the models' full size, and otherwise one frame in four. Four
    # sizes are for close, usual, wide and fixed views. One is chosen for each shot, without the crowd.
    sizes: tuple[Size, ...] = ()
    weight: float = 1.0


CLOSE_SIZE, DEFAULT_SIZE, WIDE_SIZE, FIXED_SIZE = (384, 256), (512, 320), (768, 448), (1024, 576)
# At the default size, a view is wide or close if its players are beyond these heights in pixels.
WIDE_PLAYER, CLOSE_PLAYER = 17, 22
BY_VIEW = CLOSE_SIZE, DEFAULT_SIZE, WIDE_SIZE, FIXED_SIZE

PRESETS: dict[str, tuple[Pass, ...]] = {
    Effort.exact: (Pass("both"), Pass("smaller", (DEFAULT_SIZE,)), Pass("smaller", (CLOSE_SIZE,))),
    Effort.thorough: (Pass("smaller", BY_VIEW), Pass("larger", (WIDE_SIZE,), 0.5)),
    Effort.standard: (Pass("smaller", BY_VIEW),),
    Effort.quick: (Pass("smaller", (CLOSE_SIZE,)),),
}
CPU_DEFAULT, GPU_DEFAULT = Effort.standard, Effort.exact
