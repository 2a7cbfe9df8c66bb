"""Training one E2E-Spot model: the paper's recipe and schedule, on the one loop."""

import math
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import torch
from torch.optim.swa_utils import update_bn

from pitchspot.devices import training_precision
from pitchspot.errors import UsageError, WeightsError
from pitchspot.families.e2e.config import BACKBONES, E2EConfig
from pitchspot.families.e2e.network import E2ENet
from pitchspot.families.e2e.task import ClipTask
from pitchspot.families.stack.training.heads import matching_rows
from pitchspot.models.checkpoint import find_weights, load_model, save_model
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.job import Job
from pitchspot.training.loop import LoopOptions

PAPER_LR = 1e-3
PAPER_STEPS = 100 * 5000 // 8  # 100 epochs of 5,000 clips, 8 to a step
SWA_SHARE = 0.59  # from epoch 41
NORM_SHARE = 0.003  # of a run's steps, 30% of an epoch, to measure the averaged model's batch norms again
MIN_NORM_BATCHES = 24
CPU_PIXELS = 8 * 10**6  # a step; the paper's takes five times as many

# Short clips and small crops, for close views on a CPU.
SMALL: dict[str, Any] = {"size": (228, 128), "clip_length": 24, "centre_crop": True, "batch": 4}
SMALL_LR = 4e-4  # a step sees about a tenth of the paper's frames


@dataclass(frozen=True)
class PaperSchedule(LoopOptions):
    def rate(self, step: int, done: float) -> float:
        """Linear from 1%, then a cosine to zero; SWA holds half the peak."""
        if done < self.warm_up:
            return self.lr * (0.01 + 0.99 * done / self.warm_up)
        if done > 1 - self.swa_share:
            return self.lr / 2
        return self.lr * (1 + math.cos(math.pi * (done - self.warm_up) / (1 - self.warm_up))) / 2


@dataclass(frozen=True)
class ClipRecipe:
    """The defaults are the paper's. Without `init` or `from_scratch`, a model starts from ImageNet."""

    model: E2EConfig  # its classes are replaced by those of the labels
    delta: int = 5
    swa: bool = False
    crop: int = 224
    batch: int = 8
    init: str | None = None
    from_scratch: bool = False

    @classmethod
    def of(cls, architecture: str, small: bool = False, **options: Any) -> "ClipRecipe":
        """From the options of `train`: the recipe's fields, and the model's settings."""
        options = (SMALL if small else {}) | options
        own = {field.name: options.pop(field.name) for field in fields(cls) if field.name in options}
        if own.get("init") and own.get("from_scratch"):
            raise UsageError("give --init or --from-scratch, not both")
        if "size" in options:
            options["width"], options["height"] = options.pop("size")
        if "clip_length" in options:
            options["steps"] = options.pop("clip_length")
        try:
            model = E2EConfig(architecture, **options)
        except ValueError as error:
            raise UsageError(f"{architecture}: {error}") from error
        side = model.focus or min(model.width, model.height)
        if own.setdefault("crop", side) > side or own["crop"] < 32:
            limit = "--focus" if model.focus else "the picture's shorter side"
            raise UsageError(f"--crop must be from 32 to {limit}, {side}")
        return cls(model, **own)

    @property
    def name(self) -> str:
        return f"{self.model.architecture}-s{self.model.stride}-d{self.delta}" + "-swa" * self.swa

    def __call__(self, data: LabelledSet, job: Job) -> list[Path]:
        """Train or resume the model, and give its weights."""
        name = self.model.architecture
        paper: dict[str, Any] = {"weight_decay": 0.01, "ema_decay": 0.0, "swa_share": SWA_SHARE * self.swa}
        on_cpu = job.peers.device.type == "cpu"
        if on_cpu and name == "b2-gsm":  # the gradients of its depthwise convolutions are slower in bf16
            paper["mixed_precision"] = False
        identity = {
            "delta": self.delta,
            "swa": self.swa,
            "crop": self.crop,
            "from scratch": self.from_scratch,
        }
        job = replace(
            job, options=PaperSchedule(**asdict(job.options) | paper), identity=job.identity | identity
        )
        if on_cpu and self.batch * self.model.steps * self.crop**2 > CPU_PIXELS:
            job.say("steps of this size are meant for a GPU and need tens of GB; for a CPU, give --small")

        torch.manual_seed(job.options.seed)
        config = replace(self.model, classes=data.classes)
        model = E2ENet(config) if job.weights(name).exists() else self.starting_model(config)
        task = ClipTask(config, data.videos, self.delta, self.crop, self.batch, job.options.seed)
        average = job.fit(model, task, name)
        if self.swa and job.peers.rank == 0:
            _measure_norms(average, task, job)
            save_model(average, job.weights(name))
        return [job.weights(name)]

    def starting_model(self, config: E2EConfig) -> E2ENet:
        if self.init is not None:
            return _with_other_head(config, self.init)
        try:
            return E2ENet(config, imagenet=not self.from_scratch)
        except (OSError, RuntimeError) as error:
            raise WeightsError(
                f"cannot download the ImageNet weights timm/{BACKBONES[config.architecture]} "
                f"({type(error).__name__}); --from-scratch trains {config.architecture} without them"
            ) from error


def _measure_norms(average: E2ENet, task: ClipTask, job: Job) -> None:
    """A mean of weights has other activations than any of them, so its batch norms need new statistics."""
    steps, device = job.options.steps, job.peers.device
    count = min(steps, max(MIN_NORM_BATCHES, round(NORM_SHARE * steps))) if steps else MIN_NORM_BATCHES
    dtype = training_precision(device)
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        update_bn((task.batch(step)["clips"] for step in range(count)), average, device)


def _with_other_head(config: E2EConfig, init: str) -> E2ENet:
    """The background, and each class that the old model knew, keep their rows of its last layer."""
    path, *others = find_weights(init)
    old, model = load_model(path), E2ENet(config)
    if others or not isinstance(old, E2ENet) or old.config.architecture != config.architecture:
        raise UsageError(f"--init {init}: give the weights of one {config.architecture} model")
    known, state = matching_rows(old.config.classes, config.classes), old.state_dict()
    rows = {0: 0} | {1 + config.classes.index(name): 1 + row for name, row in known.items()}
    for key, fresh in model.classifier.state_dict(prefix="classifier.").items():
        fresh[list(rows)] = state[key][list(rows.values())]
        state[key] = fresh
    model.load_state_dict(state)
    return model
