"""Training stack models: one, or the pair that shares a budget."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from pitchspot.errors import UsageError
from pitchspot.models.checkpoint import find_weights, load_model
from pitchspot.models.stack import StackNet
from pitchspot.models.stack_config import DEPTHS, StackConfig
from pitchspot.training.loop import LoopOptions, Task, fit


def starting_models(init: str | None, architecture: str | None) -> dict[str, StackNet | None]:
    """Each architecture to train, in order, with the model that it starts from, if it has one."""
    if init is None:
        return dict.fromkeys([architecture] if architecture else DEPTHS)
    found: dict[str, StackNet | None] = {}
    for path in find_weights(init):
        model = load_model(path)
        if not isinstance(model, StackNet):
            raise UsageError(f"{path}: a model of the family {model.family}; name it with --model")
        if model.config.architecture in found:
            raise UsageError(f"{init}: holds several {model.config.architecture} models; name one file")
        found[model.config.architecture] = model
    if architecture is None:
        return found
    start = found.get(architecture) or found.get("b0")  # a B0 grows into any deeper model
    if start is None:
        raise UsageError(f"{init}: holds no model that {architecture} can start from")
    return {architecture: start}


def fit_members(
    starts: dict[str, StackNet | None],
    prepare: Callable[[StackNet], tuple[StackNet, Task]],
    run: Path,
    options: LoopOptions,
    *,
    started: float,
    shares: Sequence[float] = (0.6, 0.4),
    **recorded: Any,
) -> list[Path]:
    """Train each of `starts` in turn. One with no start grows from the one before, or comes from ImageNet."""
    from pitchspot.training.pretrained import from_imagenet, grow

    trained = None
    for (architecture, model), share in zip(starts.items(), shares if len(starts) > 1 else [1], strict=True):
        torch.manual_seed(options.seed)
        model = model or trained or from_imagenet(StackConfig(architecture))
        if model.config.architecture != architecture:
            model = grow(model.cpu(), architecture)
        model, task = prepare(model.requires_grad_(True))
        budget_s = None if options.budget_s is None else options.budget_s * share
        own = replace(options, budget_s=budget_s)
        trained = fit(model, task, run, architecture, own, started=started, **recorded)
        # What one member runs over comes out of the next one's share.
        started = min(time.monotonic(), started + (budget_s or float("inf")))
    return [run / f"{architecture}.safetensors" for architecture in starts]
