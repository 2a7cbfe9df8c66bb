"""What the stack family's three recipes share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import torch

from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.head_training.carrying import carry_heads
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.start import load_start, starting_weights
from pitchspot.models.checkpoint import load_model, read_checkpoint
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run


@dataclass(frozen=True, kw_only=True)
class StackRecipe(Recipe):
    """Without `model`, it trains each architecture that `init` holds, or else both."""

    usual_budget_s = 3600
    shares: ClassVar[Mapping[str, float]] = {"b0": 0.6, "b1": 0.4}  # of the budget, in the order of training

    @cached_property
    def starts(self) -> dict[str, Path | None]:
        return starting_weights(self.init, self.model)

    @cached_property
    def starting_configs(self) -> list[StackConfig]:
        return [read_checkpoint(path).config for path in self.starts.values() if path]

    def members(self, run: Run, shares: Mapping[str, float] | None = None) -> Iterator[tuple[str, Run]]:
        """Each architecture in turn, with its share of the run."""
        shares = {name: share for name, share in (shares or self.shares).items() if name in self.starts}
        parts = run.split([share / sum(shares.values()) for share in shares.values()])
        for architecture, own in zip(shares, parts, strict=True):
            torch.manual_seed(self.seed)
            yield architecture, own

    def starting_model(self, architecture: str, run: Run, otherwise: Path | None = None) -> StackNet:
        """A model that the run has begun keeps its own config, whatever `init` names by now."""
        begun = run.weights(architecture)
        return load_start(architecture, begun if begun.exists() else self.starts[architecture] or otherwise)

    def keep_heads(self, model: StackNet, after: Callable[[StackNet], None] | None = None) -> None:
        """A model's last step, `after` any other: training has moved the backbone that its heads read."""
        if after:
            after(model)
        start = self.starts[model.config.architecture] or next(iter(self.starts.values()))
        if model.config.heads and start and (old := load_model(start)).config.heads:
            carry_heads(old, model)

    def weights(self, run: Run) -> list[Path]:
        return [run.weights(architecture) for architecture in self.starts]
