"""The stack models of a run: where each starts from, and training them on the simulator."""

import copy
from collections.abc import Iterator
from pathlib import Path

import torch

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import DEPTHS, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.heads import swap_head
from pitchspot.models.checkpoint import find_weights, load_model, read_checkpoint
from pitchspot.training.job import Job

SHARES = (0.6, 0.4)  # of the budget: B0 alone makes the cheap pass, and B1 may grow from it

Starts = dict[str, StackNet | None]


def starting_models(init: str | None, architecture: str | None, run: Path) -> Starts:
    """Each architecture to train, smallest first, with the model that it starts from, if it has one."""
    if init is None:
        return dict.fromkeys([architecture] if architecture else DEPTHS)
    found: dict[str, StackNet] = {}
    for path in find_weights(init):
        model = load_model(path)
        if not isinstance(model, StackNet):
            raise UsageError(f"{path}: not a b0 or b1 but of the family {model.family}; say so with --model")
        if model.config.architecture in found:
            raise UsageError(f"{init}: holds several {model.config.architecture} models; name one file")
        found[model.config.architecture] = model
    if architecture is None:
        return {name: _as_begun(found[name], name, run) for name in sorted(found)}
    start = found.get(architecture) or found.get("b0")  # a B0 grows into any deeper model
    if start is None:
        raise UsageError(f"{init}: holds no model that {architecture} can start from")
    return {architecture: _as_begun(start, architecture, run)}


def _as_begun(start: StackNet, architecture: str, run: Path) -> StackNet:
    """A run keeps the activation that it began with, though `shipped` may name newer weights by now."""
    saved = min(run.glob(f"{architecture}*.safetensors"), default=None)
    if saved and (checkpoint := read_checkpoint(saved)).family == StackNet.family:
        return _with_activation(start, checkpoint.config.activation)
    return start


def _with_activation(model: StackNet, activation: str) -> StackNet:
    classes = model.config.classes
    return swap_head(model, classes, {name: row for row, name in enumerate(classes)}, activation=activation)


def members(starts: Starts, job: Job) -> Iterator[tuple[str, Job]]:
    """Each architecture in turn, with its share of the job."""
    for architecture, own in zip(starts, job.split(SHARES if len(starts) > 1 else [1]), strict=True):
        torch.manual_seed(job.options.seed)
        yield architecture, own


def begin(architecture: str, start: StackNet | None) -> StackNet:
    """A model to train: a copy of `start`, grown if it is shallower, or else ImageNet's."""
    model = copy.deepcopy(start).cpu().requires_grad_(True) if start else None
    if model and model.config.architecture == architecture:
        return model
    from pitchspot.families.stack.training.pretrained import from_imagenet, grow

    return grow(model, architecture) if model else from_imagenet(StackConfig(architecture))


def train_on_simulator(
    starts: Starts,
    job: Job,
    batch_size: int,
    stills: Path | None,
    reuse: int = 1,
    activation: str | None = None,
) -> list[Path]:
    """A model with no start grows from the one trained before it."""
    from pitchspot.families.stack.training.simulated import SimulatedTask

    trained = None
    for architecture, own in members(starts, job):
        model = begin(architecture, starts[architecture] or trained)
        if activation:
            model = _with_activation(model, activation)
        task = SimulatedTask(model.config, batch_size, job.options.seed, stills, reuse)
        trained = own.fit(model, task, architecture)
    return [job.weights(architecture) for architecture in starts]
