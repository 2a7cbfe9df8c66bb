"""`train sim`: the recipe that made the shipped weights."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import ACTIVATIONS
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.recipes import StackRecipe
from pitchspot.families.stack.training.settling import measure_norms, settle
from pitchspot.families.stack.training.simulated import (
    AUXILIARY,
    CLASSES,
    SimulatedTask,
    check_outputs,
    mosaic,
)
from pitchspot.families.stack.training.start import with_outputs
from pitchspot.formats import Source
from pitchspot.models.checkpoint import find_weights
from pitchspot.possession.maps import BALL, HOLDER
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions

NORM_BATCHES = 3
REACH_CELLS = 3  # for a model that has none. At 1024 pixels a pass crosses two or three from stack to stack.
LIKENESSES = {"shot": "play", HOLDER: BALL}  # a new output starts as the one that it is most like


@dataclass(frozen=True, kw_only=True)
class SimulatorRecipe(StackRecipe):
    name = "simulator"
    title = "training on the simulator"

    lr: float = 6e-4
    batch: int = 8
    stills: Path | None = None
    motion: Path | None = None
    tracking: Path | None = None
    reuse: int = 1
    activation: str | None = None  # by default, that of the starting weights

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(reuse=(1, 64))
        if self.activation not in (None, *ACTIVATIONS):
            raise UsageError(f"--activation {self.activation}: choose from {', '.join(ACTIVATIONS)}")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """The default seed follows from the starting weights, which so meet matches that are new to them."""
        files = find_weights(options["init"]) if "init" in options else []
        return super().of({"seed": sum(zlib.crc32(path.read_bytes()) for path in files) % 2**20, **options})

    def loop_options(self) -> LoopOptions:
        return replace(super().loop_options(), muon=True)

    def train(self, data: Source, run: Run) -> list[Path]:
        """A model with no start of its own grows from the one trained before it."""
        run.check()
        previous = None
        for architecture, own in self.members(run):
            model = self.starting_model(architecture, own, otherwise=previous)
            if not own.weights(architecture).exists():  # a run that has begun keeps its outputs
                model = self._with_all_outputs(model)
            task = SimulatedTask(
                model.config, self.batch, self.seed, self.stills, self.reuse, self.motion, self.tracking
            )
            measure = partial(_measure_norms, task) if settle(model) else None
            own.fit(model, task, architecture, finish=partial(self.keep_heads, after=measure))
            previous = own.weights(architecture)
        return self.weights(run)

    def _with_all_outputs(self, model: StackNet) -> StackNet:
        config = model.config
        check_outputs(config.outputs)
        rows = {new: config.outputs.index(old) for new, old in LIKENESSES.items() if old in config.outputs}
        activation, cells = self.activation or config.activation, config.reach_cells or REACH_CELLS
        return with_outputs(model, CLASSES, AUXILIARY, rows, activation=activation, reach_cells=cells)


def _measure_norms(task: SimulatedTask, model: StackNet) -> None:
    measure_norms(model, (mosaic(task.batch(step)["stacks"])[None] for step in range(NORM_BATCHES)))
