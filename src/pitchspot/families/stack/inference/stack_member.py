"""Stack models that see the same pictures, and so can share the frames between them."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from pitchspot.families.stack.config import DEPTHS
from pitchspot.families.stack.inference import scout
from pitchspot.families.stack.inference.dense import DensePass
from pitchspot.families.stack.inference.runtime import Runtime, batch_size
from pitchspot.families.stack.inference.track import Model, Schedule
from pitchspot.inference.effort import Effort
from pitchspot.inference.members import Consumer, View
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.video import fit_size

LABEL_FRAMES = 5  # an event shows for this long, so a sparser glance could step over it


class StackMember:
    def __init__(self, checkpoints: Sequence[Checkpoint], runtime: Runtime) -> None:
        smallest_first = sorted(checkpoints, key=lambda one: sum(DEPTHS[one.config.architecture]))
        self.models = [Model(one, runtime.load(one)) for one in smallest_first]
        self.config = self.models[0].checkpoint.config
        self.classes = self.config.classes
        self.context_s = scout.context_frames(self.models) / self.config.fps
        self._runtime = runtime
        self.can_scout = (
            all(one.config.multiscale for one in checkpoints)
            and self.config.step <= LABEL_FRAMES
            and min(self.config.width, self.config.height) >= 256
        )

    @cached_property
    def _rough(self) -> Model:
        return self.models[0]._replace(network=self.models[0].network.rough())

    def view(self, aspect: float, effort: Effort) -> View:
        size = self.config.width + effort.grow, self.config.height + effort.grow
        return View(fit_size(size, aspect), False, self.config.fps, bool(effort.scout) and self.can_scout)

    def begin(self, first: int, wanted: range, view: View, effort: Effort) -> Consumer:
        runtime, size = self._runtime, view.size
        if effort.scout and self.can_scout:
            glancer = self._rough if effort.scout.threshold else self.models[0]
            return scout.ScoutPass(self.models, glancer, runtime, effort.scout, size, first, wanted)
        schedule = Schedule(runtime.submit, batch_size(runtime, size), runtime.workers)
        dense = partial(DensePass, self.models, schedule, runtime.upload, size)
        return Mirrored(dense(first, wanted), dense(first, wanted)) if effort.mirror else dense(first, wanted)

    def cost(self, effort: Effort) -> float:
        """Roughly the share of the exact pass's pixels that an effort puts through a backbone."""
        width, height = self.config.width, self.config.height
        share = (width + effort.grow) * (height + effort.grow) / (width * height)
        if effort.scout and self.can_scout:
            share *= effort.scout.scale[0] * effort.scout.scale[1] / self.config.step
            if effort.scout.threshold:  # one look a second, which is about one crop a frame
                share += effort.scout.crop**2 / (width * height)
            return share
        return share * (2 if effort.mirror else 1)


class Mirrored:
    """The mean of a pass over the pictures and one over their mirror images. Positions are the first's."""

    def __init__(self, plain: Consumer, flipped: Consumer) -> None:
        self._plain, self._flipped = plain, flipped

    def feed(self, picture: np.ndarray) -> None:
        self._plain.feed(picture)
        self._flipped.feed(np.ascontiguousarray(picture[:, ::-1]))

    def finish(self) -> tuple[np.ndarray, np.ndarray | None]:
        probabilities, positions = self._plain.finish()
        return (probabilities + self._flipped.finish()[0]) / 2, positions
