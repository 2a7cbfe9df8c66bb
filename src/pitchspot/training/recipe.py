"""A recipe is one way to train a family: its options with their defaults, and the method that trains."""

import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from pitchspot.errors import UsageError
from pitchspot.formats import Source
from pitchspot.models.checkpoint import find_weights, load_model
from pitchspot.training.options import flag
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions

MAX_SEED = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Each field is an option of `pitchspot train`. An option that a recipe has no field for is refused."""

    name: ClassVar[str]  # a run's files record it, and only the same recipe resumes the run
    title: ClassVar[str] = ""  # for messages, if `model` does not say enough
    usual_budget_s: ClassVar[float | None] = None  # the run's length, given neither `budget` nor `steps`
    usual_steps: ClassVar[int | None] = None
    fewest_steps: ClassVar[int] = 200  # a run that ends sooner is reported as too short

    model: str | None = None
    init: str | None = None
    budget: float | None = None  # seconds
    steps: int | None = None
    lr: float = 1e-3
    batch: int = 8
    seed: int = 0
    device: str = "auto"
    workers: int | None = None
    compile: bool = False

    def __post_init__(self) -> None:
        self.require(steps=(1, math.inf), batch=(1, 4096), seed=(0, MAX_SEED), workers=(0, 256))
        if not (isinstance(self.lr, numbers.Real) and 0 < self.lr <= 1):
            raise UsageError("--lr must be above 0 and at most 1")

    def require(self, **ranges: tuple[int, float]) -> None:
        """Refuse a field that is neither None nor a whole number in its range."""
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and low <= value <= high):
                allowed = f"from {low} to {high}" if high < math.inf else f"of {low} or more"
                raise UsageError(f"{flag(name)} must be a whole number {allowed}, not {value!r}")

    @classmethod
    def choose(cls, simulated: bool, options: Mapping[str, Any]) -> type["Recipe"]:
        """Which of the family's recipes the options mean. `simulated` is true if the data is `sim`."""
        if simulated:
            raise UsageError(f"`sim` cannot train {options['model']}; write videos with `pitchspot simulate`")
        return cls

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        known = {field.name for field in fields(cls)}
        for name in options:
            if name not in known:
                raise UsageError(f"{flag(name)} does not apply to {cls.title or options['model']}")
        return cls(**options)

    def loop_options(self) -> LoopOptions:
        chosen = self.steps or self.budget
        steps, budget_s = (self.steps, self.budget) if chosen else (self.usual_steps, self.usual_budget_s)
        return LoopOptions(
            steps,
            budget_s,
            self.lr,
            fewest_steps=self.fewest_steps,
            validations=2 if budget_s and budget_s < 1200 else 4,
            seed=self.seed,
            device=self.device,
            workers=self.workers,
            compile=self.compile,
        )

    def start(self, folder: Path, started: float) -> Run:
        """The run in `folder`, whose budget counts from `started`, a `time.monotonic()`."""
        identity = {"recipe": self.name, "--init": os.path.normpath(self.init or "none")}
        return Run(folder, self.loop_options(), started, identity, {"options": asdict(self)})

    def load_init(self, family: str) -> Any:
        """The one model that `init` names, which must be of this family."""
        path, *others = find_weights(self.init)
        if others or (model := load_model(path)).family != family:
            raise UsageError(f"--init {self.init}: give the weights of one {self.model} model")
        return model

    def train(self, data: Source, run: Run) -> list[Path]:
        """Train or resume, and give the weights files."""
        raise NotImplementedError
