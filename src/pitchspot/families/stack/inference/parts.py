"""An effort as a plain list: which model is shown which frames, at what size, and how much it counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pitchspot.families.stack.config import WORK
from pitchspot.families.stack.inference.stream import Model
from pitchspot.inference.presets import DEFAULT_SIZE, FULL_SIZE, PRESETS, Term, within
from pitchspot.video.scaling import Size

LABEL_FRAMES = 5  # an event shows for this long, so a longer stride could step over it
SMALLEST_SIDE = 256  # of a model that can be shown small pictures
FULL_WORK = 1024**2 * (WORK["b0"] + WORK["b1"]) / 2  # of the pair taking turns at full size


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
        return self.model.work / self.stride * width * height / FULL_WORK


def parts_of(effort: str, models: Sequence[Model]) -> list[Part]:
    """`models` are of one size and rate, the smallest first."""
    terms = PRESETS[effort] if all(map(_suits_small_pictures, models)) else [Term("both", FULL_SIZE)]
    groups, parts = defaultdict(list), []
    for model in models:
        groups[model.checkpoint.group].append(model)
    for term in terms:
        chosen = [model for group in groups.values() for model in _chosen(term, group)]
        own = [model for model in models if model in chosen]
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


def _chosen(term: Term, group: list[Model]) -> list[Model]:
    """Of models that were given as one, a student can stand for all, and either of a pair for both."""
    students = [model for model in group if model.checkpoint.config.is_student]
    others = [model for model in group if model not in students]
    if students and (term.models == "smallest" or not others):
        return students
    is_pair = len(others) == 2 and others[0].work < others[1].work
    return [others[term.models == "larger"]] if is_pair and term.models != "both" else others
