"""How long a run lasts, and how its learning rate and averaging go."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class LoopOptions:
    """A run ends at `steps` or `budget_s`, whichever is first. Both count earlier commands on the run."""

    steps: int | None = None
    budget_s: float | None = None
    lr: float = 1e-3
    weight_decay: float = 0.02
    muon: bool = False  # see `optimiser`
    warm_up: float = 0.03  # share of the run
    clip_norm: float = 2.0
    ema_decay: float = 0.999  # 0 saves the live weights
    swa_share: float = 0.0  # this last share of the run holds its rate and is averaged equally
    validations: int = 4  # spread evenly, the last at the end
    fewest_steps: int = 0  # a run that ends sooner is reported as too short
    seed: int = 0
    device: str = "auto"
    mixed_precision: bool = True
    workers: int | None = None
    compile: bool = False
    save_every_s: float = 60.0

    def rate(self, step: int, done: float) -> float:
        """The learning rate at `step`, with the share `done` of the run behind it."""
        rise = min(1.0, max(done / self.warm_up if self.warm_up else 1.0, (step + 1) / 300))
        fall = (1 + math.cos(math.pi * min(done, 1 - self.swa_share))) / 2
        return self.lr * rise * (0.01 + 0.99 * fall)
