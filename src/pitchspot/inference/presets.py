"""What each `--effort` does."""

from enum import StrEnum
from typing import Literal, NamedTuple

Size = tuple[int, int]  # width and height, for 16:9 video; other shapes get about as many pixels


class Effort(StrEnum):
    """Best first."""

    exact = "exact"
    thorough = "thorough"
    standard = "standard"
    quick = "quick"


class Term(NamedTuple):
    """One way of showing the video to stack models. An effort is the weighted mean of its terms."""

    # Of a pair; the smallest is its student, if it has one. Models that are not a pair all run.
    models: Literal["both", "larger", "smaller", "smallest"]
    size: Size | None  # at `FULL_SIZE` every frame is scored, and otherwise one frame in four
    weight: float = 1.0


CLOSE_SIZE, DEFAULT_SIZE, WIDE_SIZE, FIXED_SIZE = (384, 256), (512, 320), (768, 448), (1024, 576)
VIEW_SIZES = CLOSE_SIZE, DEFAULT_SIZE, WIDE_SIZE, FIXED_SIZE
FULL_SIZE = 4096, 4096  # no model is shown more than its own size
BY_VIEW = None  # whichever of `VIEW_SIZES` suits each scene
# At the default size, a view is wide or close if its players are beyond these heights in pixels.
WIDE_PLAYER, CLOSE_PLAYER = 19, 24

PRESETS: dict[str, tuple[Term, ...]] = {
    Effort.exact: (Term("both", FULL_SIZE), Term("smaller", DEFAULT_SIZE), Term("smaller", CLOSE_SIZE)),
    Effort.thorough: (Term("smaller", BY_VIEW), Term("larger", WIDE_SIZE, 0.5)),
    Effort.standard: (Term("smallest", BY_VIEW),),
    Effort.quick: (Term("smallest", CLOSE_SIZE),),
}
CPU_DEFAULT, GPU_DEFAULT = Effort.standard, Effort.exact


def within(size: Size, largest: Size) -> Size:
    return min(size[0], largest[0]), min(size[1], largest[1])
