"""`train sim --model regnet-window`: the recipe that made the shipped E2E-Spot weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from pitchspot.errors import UsageError
from pitchspot.families.e2e.recipe import SWA_SHARE, from_imagenet
from pitchspot.families.e2e.window.config import ARCHITECTURE, WindowConfig
from pitchspot.families.e2e.window.network import BACKBONE, WindowNet
from pitchspot.families.e2e.window.store import ClipStore
from pitchspot.families.e2e.window.task import WindowTask
from pitchspot.formats import Source
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions

CLIPS = "clips"  # the store's folder in a run


@dataclass(frozen=True, kw_only=True)
class WindowRecipe(Recipe):
    """A run that starts from another run shares that one's clips."""

    name = "windows"
    usual_steps = 6000

    model: str = ARCHITECTURE
    lr: float = 1.5e-3
    batch: int = 12
    stills: Path | None = None
    motion: Path | None = None
    tracking: Path | None = None
    clips: int = 16384
    player: int = 26
    delta: int = 3
    swa: bool = False
    from_scratch: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(clips=(1, 10**7), player=(20, 40), delta=(1, 12))
        if self.init and self.from_scratch:
            raise UsageError("give --init or --from-scratch, not both")

    @classmethod
    def choose(cls, simulated: bool, options: Mapping[str, Any]) -> type[Recipe]:
        if not simulated:
            raise UsageError(f"{ARCHITECTURE} learns from `sim` alone; regnet-gsm learns from labelled video")
        return cls

    def loop_options(self) -> LoopOptions:
        return replace(super().loop_options(), muon=True, swa_share=SWA_SHARE * self.swa)

    def train(self, data: Source, run: Run) -> list[Path]:
        run = run.with_identity({"delta": self.delta, "swa": self.swa, "from scratch": self.from_scratch})
        run.check()
        torch.manual_seed(self.seed)
        config, weights = WindowConfig(player=self.player), run.weights(self.model)
        if self.init or self.from_scratch or weights.exists():
            model = WindowNet(config)
        else:
            model = from_imagenet(WindowNet, config, BACKBONE)
        if self.init:
            model.load_state_dict(self.load_init(WindowNet.family).state_dict())
            model.freeze_front()
        inherited = self.init and Path(self.init, CLIPS).is_dir()
        store = ClipStore(Path(str(self.init) if inherited else run.folder, CLIPS), self.clips)
        if run.world.rank == 0:
            store.fill(self.stills, self.motion, self.tracking)
        run.world.wait()
        run.fit(model, WindowTask(config, store, self.delta, self.batch, self.seed), self.model)
        return [weights]
