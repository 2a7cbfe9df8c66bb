"""Training one E2E-Spot model: the paper's recipe and schedule, and a smaller one for a CPU."""

import logging
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.optim.swa_utils import update_bn

from pitchspot.devices import training_precision
from pitchspot.errors import UsageError, WeightsError
from pitchspot.families.e2e.config import BACKBONES, E2EConfig
from pitchspot.families.e2e.network import E2ENet
from pitchspot.families.e2e.task import E2ETask
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.heads import matching_rows, swap_head
from pitchspot.training.labelled import LabelledRecipe
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions
from pitchspot.training.step import autocast

PAPER_STEPS = 100 * 5000 // 8  # 100 epochs of 5,000 clips, 8 to a step
SWA_SHARE = 0.59  # from epoch 41
NORM_SHARE = 0.003  # of a run's steps, 30% of an epoch, to measure the averaged model's batch norms again
MIN_NORM_BATCHES = 24
CPU_PIXELS = 8 * 10**6  # a step; the paper's takes five times as many


@dataclass(frozen=True)
class PaperSchedule(LoopOptions):
    def rate(self, step: int, done: float) -> float:
        """Linear from 1%, then a cosine to zero; SWA holds half the peak."""
        if done < self.warm_up:
            return self.lr * (0.01 + 0.99 * done / self.warm_up)
        if done > 1 - self.swa_share:
            return self.lr / 2
        return self.lr * (1 + math.cos(math.pi * (done - self.warm_up) / (1 - self.warm_up))) / 2


@dataclass(frozen=True, kw_only=True)
class E2ERecipe(LabelledRecipe):
    """The defaults are the paper's. Without `init` or `from_scratch`, a model starts from ImageNet."""

    name = "clips"
    usual_steps = PAPER_STEPS

    model: str = "b2-gsm"
    lr: float = 1e-3
    batch: int = 8
    size: tuple[int, int] = (398, 224)
    clip_length: int = 100
    stride: int = 1
    delta: int = 5
    crop: int | None = None  # by default, the largest square that there is room for
    overlap: float = 0.5
    centre_crop: bool = False
    focus: int = 0
    swa: bool = False
    from_scratch: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(clip_length=(4, 500), delta=(0, 100))
        if self.init and self.from_scratch:
            raise UsageError("give --init or --from-scratch, not both")
        self.config(("event",))
        side = self.focus or min(self.size)
        if not 32 <= self.crop_side <= side:
            limit = "--focus" if self.focus else "the picture's shorter side"
            raise UsageError(f"--crop must be from 32 to {limit}, {side}")

    @classmethod
    def choose(cls, simulated: bool, options: Mapping[str, Any]) -> type[Recipe]:
        super().choose(simulated, options)
        return SmallE2ERecipe if options.get("small") else E2ERecipe

    @property
    def crop_side(self) -> int:
        return self.focus or min(self.size) if self.crop is None else self.crop

    def config(self, classes: tuple[str, ...]) -> E2EConfig:
        width, height = self.size
        sampling = self.clip_length, self.stride, self.overlap, self.centre_crop
        try:
            return E2EConfig(self.model, classes, width, height, *sampling, focus=self.focus)
        except ValueError as error:
            raise UsageError(f"{self.model}: {error}") from error

    def loop_options(self) -> LoopOptions:
        paper: dict[str, Any] = {"weight_decay": 0.01, "ema_decay": 0.0, "swa_share": SWA_SHARE * self.swa}
        return PaperSchedule(**asdict(super().loop_options()) | paper)

    def fit(self, data: LabelledSet, run: Run) -> list[Path]:
        crop, on_cpu = self.crop_side, run.world.device.type == "cpu"
        run = run.with_identity(
            {"delta": self.delta, "swa": self.swa, "crop": crop, "from scratch": self.from_scratch}
        )
        if (
            on_cpu and self.model == "b2-gsm"
        ):  # the gradients of its depthwise convolutions are slower in bf16
            run = run.with_options(mixed_precision=False)
        if on_cpu and self.batch * self.clip_length * crop**2 > CPU_PIXELS:
            run.say(
                "steps of this size are meant for a GPU and need tens of GB; for a CPU, give --small",
                logging.WARNING,
            )

        torch.manual_seed(self.seed)
        config, weights = self.config(data.classes), run.weights(self.model)
        model = E2ENet(config) if weights.exists() else self.starting_model(config)
        task = E2ETask(config, data.videos, self.delta, crop, self.batch, self.seed)
        run.fit(model, task, self.model, partial(_measure_norms, task, run) if self.swa else None)
        return [weights]

    def starting_model(self, config: E2EConfig) -> E2ENet:
        """From `init`, the background and each class that it knew keep their rows of the last layer."""
        if self.init is None:
            return (
                E2ENet(config) if self.from_scratch else from_imagenet(E2ENet, config, BACKBONES[self.model])
            )
        old, model = self.load_init(E2ENet.family), E2ENet(config)
        if old.config.architecture != self.model:
            raise UsageError(f"--init {self.init}: give the weights of one {self.model} model")
        known = matching_rows(old.config.classes, config.classes)
        swap_head(
            old, model, {0: 0} | {1 + config.classes.index(name): 1 + row for name, row in known.items()}
        )
        return model


@dataclass(frozen=True, kw_only=True)
class SmallE2ERecipe(E2ERecipe):
    """Short clips and small crops, for close views on a CPU."""

    small: bool = True
    lr: float = 4e-4  # a step sees about a tenth of the paper's frames
    batch: int = 4
    size: tuple[int, int] = (228, 128)
    clip_length: int = 24
    centre_crop: bool = True


def from_imagenet(network: Any, config: Any, backbone: str) -> Any:
    try:
        return network(config, imagenet=True)
    except (OSError, RuntimeError) as error:
        raise WeightsError(
            f"cannot download the ImageNet weights timm/{backbone} "
            f"({type(error).__name__}); --from-scratch trains {config.architecture} without them"
        ) from error


def _measure_norms(task: E2ETask, run: Run, average: E2ENet) -> None:
    """A mean of weights has other activations than any of them, so its batch norms need new statistics."""
    steps, device = run.options.steps, run.world.device
    count = min(steps, max(MIN_NORM_BATCHES, round(NORM_SHARE * steps))) if steps else MIN_NORM_BATCHES
    with autocast(device, training_precision(device)):
        update_bn((task.batch(step)["clips"] for step in range(count)), average, device)
