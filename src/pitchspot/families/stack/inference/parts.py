"""An effort as a plain list: which model is shown which frames, at what size, and how much it counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pitchspot.families.stack.config import DEPTHS
from pitchspot.families.stack.inference.stream import Model
from pitchspot.inference.presets import DEFAULT_SIZE, FULL_SIZE, PRESETS, Term, within
from pitchspot.video.scaling import Size

LABEL_FRAMES = 5  # an event shows for this long, so a longer stride could step over it
SMALLEST_SIDE = 256  # of a model that can be shown small pictures
FULL_WORK = 1024**2 * sum(map(sum, DEPTHS.values())) / len(DEPTHS)  # of the pair taking turns at full size


@dataclass(frozen=True, eq=False)
class Part:
    """The model scores one frame in `stride`, from the frame `phase`."""

    model: Model
    size: Size | None  # for 16:9 video; None if it is chosen for each view
    stride: int
    phase: int
    weight: float

    @property
    def cost(self) -> float:
        width, height = self.size or within(DEFAULT_SIZE, self.model.size)
        return self.model.depth / self.stride * width * height / FULL_WORK


def parts_of(effort: str, models: Sequence[Model]) -> list[Part]:
    """`models` are of one size and rate, the shallowest first."""
    terms = PRESETS[effort] if all(map(_suits_small_pictures, models)) else [Term("both", FULL_SIZE)]
    parts = []
    for term in terms:
        left_out = [pair[term.models == "smaller"] for pair in _pairs(models) if term.models != "both"]
        own = [model for model in models if model not in left_out]
        for turn, model in enumerate(own):
            size = term.size and within(term.size, model.size)
            stride, phase = model.step, 0
            if term.size == FULL_SIZE:  # they take turns, unless an odd step needs every frame
                stride, phase = 2 if len(own) > 1 and model.step % 2 == 0 else 1, turn
            parts.append(Part(model, size, stride, phase, term.weight / len(own)))
    return parts


def _suits_small_pictures(model: Model) -> bool:
    return (
        model.checkpoint.config.multiscale and model.step <= LABEL_FRAMES and min(model.size) >= SMALLEST_SIDE
    )


def _pairs(models: Sequence[Model]) -> list[list[Model]]:
    """Two depths of model that were given as one group, the smaller first: either can stand for both."""
    groups = defaultdict(list)
    for model in models:
        groups[model.checkpoint.group].append(model)
    return [own for own in groups.values() if len(own) == 2 and own[0].depth < own[1].depth]
