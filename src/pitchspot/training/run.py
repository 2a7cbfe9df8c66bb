"""A run: its folder, what tells it from other runs, and how its budget is shared among its models."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsFloat

import torch

from pitchspot.errors import PitchspotError
from pitchspot.training.loop import Loop, Task
from pitchspot.training.parallel import World
from pitchspot.training.run_files import RunFiles
from pitchspot.training.schedule import LoopOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What `fit` needs besides a model and its task."""

    folder: Path
    options: LoopOptions
    started: float = field(default_factory=time.monotonic)
    identity: dict[str, Any] = field(default_factory=dict)  # what may not change when the run resumes
    settings: dict[str, Any] = field(default_factory=dict)  # what is only recorded
    validate: Callable[[Any], SupportsFloat] | None = None  # in place of the task's own
    suffix: str = ""  # of each file's name, to tell folds apart

    @cached_property
    def world(self) -> World:
        return World(self.options.device)

    def say(self, message: str, level: int = logging.INFO) -> None:
        """Log once, however many processes there are."""
        if self.world.rank == 0:
            log.log(level, message)

    def with_options(self, **changes: Any) -> "Run":
        return replace(self, options=replace(self.options, **changes))

    def with_identity(self, more: dict[str, Any]) -> "Run":
        return replace(self, identity=self.identity | more)

    def check(self) -> None:
        """Refuse a folder that holds another run or other weights, before anything is written to it."""
        for file in [*self.folder.glob("[!.]*.resume"), *self.folder.glob("[!.]*.safetensors")]:
            RunFiles(self.folder, file.stem, self.identity).check()

    def begun(self) -> dict[str, Any]:
        """The identity and config of a model that the run has begun, or {}.

        Defaults follow it, so that a run still resumes after they or the shipped weights have changed.
        """
        state = min(self.folder.glob("[!.]*.resume"), default=None)
        return RunFiles(self.folder, state.stem, {}).saved_identity() if state else {}

    def weights(self, name: str) -> Path:
        return self.folder / f"{name}{self.suffix}.safetensors"

    def fit(self, model: Any, task: Task, name: str, finish: Callable[[Any], None] | None = None) -> Any:
        """Train `model`, or resume it, and return its average as saved in `weights(name)`.

        `finish` may change the average before it is saved for good.
        """
        identity = {"family": model.family, **asdict(model.config), **self.identity}
        files = RunFiles(self.folder, name + self.suffix, identity)
        validate = self.validate or getattr(task, "validate", None)
        try:
            loop = Loop(model, task, files, self.options, validate, finish)
            loop.run(self.started, self.settings)
        except torch.OutOfMemoryError as error:
            raise PitchspotError("the GPU ran out of memory; run again with a smaller --batch") from error
        return loop.learner.average.model

    def split(self, shares: Sequence[float]) -> Iterator["Run"]:
        """The run with each share of the budget, begun when asked for. An overrun comes out of the next."""
        started, whole_s = self.started, self.options.budget_s
        for share in shares:
            budget_s = whole_s and whole_s * share
            yield replace(self.with_options(budget_s=budget_s), started=started)
            started = min(time.monotonic(), started + (budget_s or math.inf))
