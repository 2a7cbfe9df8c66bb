"""Stack models that see the same pictures, and so can share the frames between them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pitchspot.families.stack.config import DEPTHS
from pitchspot.families.stack.inference.backend import open_backend
from pitchspot.families.stack.inference.curves import frames_to_score
from pitchspot.families.stack.inference.framing import Framer
from pitchspot.families.stack.inference.passes import SharedPictures, StackPass
from pitchspot.families.stack.inference.stream import Model
from pitchspot.inference.hardware import Device
from pitchspot.inference.presets import DEFAULT_SIZE, PRESETS, Pass
from pitchspot.inference.scorer import Request
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.video import fit_size
from pitchspot.video.scaling import Size

LABEL_FRAMES = 5  # an event shows for this long, so a sparser pass could step over it
SMALLEST_SIDE = 256  # of a model that can be shown small pictures


def load_scorers(checkpoints: Sequence[Checkpoint], device: Device) -> list["StackScorer"]:
    groups = defaultdict(list)
    for one in checkpoints:
        config = one.config
        groups[config.outputs, config.width, config.height, config.fps].append(one)
    return [StackScorer(group, device) for group in groups.values()]


class StackScorer:
    def __init__(self, checkpoints: Sequence[Checkpoint], device: Device) -> None:
        self.checkpoints = sorted(checkpoints, key=_depth)
        self.backend = open_backend(device, checkpoints)
        self.models = [Model(one, self.backend.load(one)) for one in self.checkpoints]
        self.runtime = f"{device.runtime} {self.backend.precision}"
        self._full = checkpoints[0].config.width, checkpoints[0].config.height
        self._suits_small_passes = min(self._full) >= SMALLEST_SIDE and all(
            one.config.multiscale and one.config.step <= LABEL_FRAMES for one in checkpoints
        )

    def cost(self, effort: str) -> float:
        cost = 0.0
        for one in self._passes(effort):
            width, height = (sizes := self._sizes(one))[len(sizes) > 1]
            share = sum(_depth(model.checkpoint) / turn.step for model, turn in self._turns(one, range(1)))
            cost += share * width * height
        return cost / (1024**2 * np.mean([sum(depths) for depths in DEPTHS.values()]).item())

    def begin(self, request: Request) -> StackPass:
        parts = []
        for one in self._passes(request.effort):
            sizes = [fit_size(size, request.aspect) for size in self._sizes(one)]
            framer = Framer(sizes, fit_size(DEFAULT_SIZE, request.aspect)) if sizes[1:] else sizes[0]
            pictures = SharedPictures(self._turns(one, request.wanted), framer, self.backend, request.live)
            parts.append((pictures, one.weight))
        return StackPass(parts, request.wanted)

    def _passes(self, effort: str) -> Sequence[Pass]:
        return PRESETS[effort] if self._suits_small_passes else [Pass("both")]

    def _sizes(self, one: Pass) -> list[Size]:
        return [(min(width, self._full[0]), min(height, self._full[1])) for width, height in one.sizes] or [
            self._full
        ]

    def _turns(self, one: Pass, wanted: range) -> list[tuple[Model, range]]:
        """Each model's frames. At full size they take turns, unless an odd step needs every frame."""
        left_out = {pair[one.models == "smaller"].checkpoint for pair in self._pairs if one.models != "both"}
        models = [model for model in self.models if model.checkpoint not in left_out]
        if one.sizes:
            return [(model, frames_to_score(wanted, model.step)) for model in models]
        return [
            (model, frames_to_score(wanted, 2 if len(models) > 1 and model.step % 2 == 0 else 1, phase))
            for phase, model in enumerate(models)
        ]

    @cached_property
    def _pairs(self) -> list[list[Model]]:
        """Two sizes of model from one folder, the smaller first: either can stand for both."""
        folders = defaultdict(list)
        for model in self.models:
            folders[model.checkpoint.path.parent].append(model)
        return [
            own
            for own in folders.values()
            if len(own) == 2 and _depth(own[0].checkpoint) < _depth(own[1].checkpoint)
        ]


def _depth(checkpoint: Checkpoint) -> int:
    return sum(DEPTHS[checkpoint.config.architecture])
