"""`train sim --model student`: a B0, pruned and then taught by its whole self."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import STUDENT
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.distillation import DistillationTask
from pitchspot.families.stack.training.pruning import prune
from pitchspot.families.stack.training.settling import fix_norms, measure_norms
from pitchspot.families.stack.training.start import starting_weights
from pitchspot.formats import Source
from pitchspot.formats.shipped import SHIPPED
from pitchspot.models.checkpoint import load_model
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions

MEASURED_BATCHES = 32  # for the pruning, and for int8's ranges; no more than the run has steps


@dataclass(frozen=True, kw_only=True)
class StudentRecipe(Recipe):
    name = "student"
    usual_budget_s = 3600

    init: str | None = SHIPPED
    lr: float = 6e-4
    batch: int = 6
    stills: Path | None = None
    motion: Path | None = None
    tracking: Path | None = None
    reuse: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(reuse=(1, 64))

    def loop_options(self) -> LoopOptions:
        return replace(super().loop_options(), muon=True)

    def train(self, data: Source, run: Run) -> list[Path]:
        run.check()
        teacher = load_model(starting_weights(self.init, "b0")["b0"] or "")
        if not teacher.config.multiscale:
            raise UsageError(f"--init {self.init}: a teacher must have been trained at many scales")
        panels = -(-self.batch // self.reuse)
        task = DistillationTask(
            teacher, panels, self.reuse, self.seed, self.stills, self.motion, self.tracking
        )
        measured = range(MEASURED_BATCHES)[: self.steps]
        torch.manual_seed(self.seed)
        if run.weights(STUDENT).exists():
            student = load_model(run.weights(STUDENT))
        else:
            student = prune(teacher, (task.answers(task.batch(step)) for step in measured))
        fix_norms(student)
        student.heads.requires_grad_(True)
        run.fit(student, task, STUDENT, finish=partial(_measure_norms, task, measured))
        return [run.weights(STUDENT)]


def _measure_norms(task: DistillationTask, steps: range, model: StackNet) -> None:
    measure_norms(model, (task.batch(step)["draft"][None] for step in steps))
