"""A command's work on one run, and how its budget is shared among the models that it trains."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import nn

from pitchspot.training.loop import LoopOptions, Task, fit
from pitchspot.training.parallel import Peers
from pitchspot.training.record import Record


@dataclass(frozen=True)
class Job:
    """What `fit` needs besides a model and its task."""

    run: Path
    options: LoopOptions
    started: float = field(default_factory=time.monotonic)
    identity: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    validate: Callable[[Any], float] | None = None
    suffix: str = ""  # of each file's name, to tell folds apart

    @cached_property
    def peers(self) -> Peers:
        return Peers(self.options.device)

    def say(self, message: str) -> None:
        if self.peers.rank == 0:
            print(message, file=sys.stderr, flush=True)

    def check(self) -> None:
        """Refuse a folder that holds another run or other weights, before anything is written to it."""
        for file in [*self.run.glob("[!.]*.resume"), *self.run.glob("[!.]*.safetensors")]:
            Record(self.run, file.stem, self.identity).check()

    def weights(self, name: str) -> Path:
        return self.run / f"{name}{self.suffix}.safetensors"

    def fit(self, model: nn.Module, task: Task, name: str) -> Any:
        given = {key: getattr(self, key) for key in ("identity", "settings", "started", "validate")}
        return fit(model, task, self.run, name + self.suffix, self.options, **given)

    def split(self, shares: Sequence[float]) -> Iterator["Job"]:
        """A job for each share of the budget, begun when asked for. An overrun comes out of the next."""
        started, whole_s = self.started, self.options.budget_s
        for share in shares:
            budget_s = whole_s and whole_s * share
            yield replace(self, options=replace(self.options, budget_s=budget_s), started=started)
            started = min(time.monotonic(), started + (budget_s or float("inf")))
