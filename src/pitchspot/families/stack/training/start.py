"""Where a stack model's training starts: given weights, grown or with other outputs, or ImageNet's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import DEPTHS, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.pretrained import from_imagenet, grow
from pitchspot.models.checkpoint import find_weights, load_model, read_checkpoint
from pitchspot.training.heads import matching_rows, swap_head


def starting_weights(init: str | None, architecture: str | None) -> dict[str, Path | None]:
    """Each architecture to train, smallest first, with the file that it starts from, if it has one."""
    if init is None:
        return dict.fromkeys([architecture] if architecture else DEPTHS)
    found: dict[str, Path | None] = {}
    for path in find_weights(init):
        checkpoint = read_checkpoint(path)
        if checkpoint.family != StackNet.family:
            raise UsageError(
                f"{path}: not a b0 or b1 but of the family {checkpoint.family}; say so with --model"
            )
        if checkpoint.config.is_student:  # it is taught anew, by the trained B0
            continue
        if checkpoint.config.architecture in found:
            raise UsageError(f"{init}: holds several {checkpoint.config.architecture} models; name one file")
        found[checkpoint.config.architecture] = path
    if not found:
        raise UsageError(f"{init}: a student cannot be trained further; start from its teacher")
    if architecture is None:
        return dict(sorted(found.items()))
    start = found.get(architecture) or found.get("b0")  # a B0 grows into any deeper model
    if start is None:
        raise UsageError(f"{init}: holds no model that {architecture} can start from")
    return {architecture: start}


def load_start(architecture: str, weights: Path | None) -> StackNet:
    """The model in `weights`, grown if it is shallower, or else ImageNet's."""
    if weights is None:
        return from_imagenet(StackConfig(architecture))
    model = load_model(weights)
    return model if model.config.architecture == architecture else grow(model, architecture)


def with_outputs(
    model: StackNet,
    classes: Sequence[str],
    auxiliary: Sequence[str] = (),
    rows: Mapping[str, int] | None = None,
    **changes: Any,
) -> StackNet:
    """A copy with these outputs, and `changes` to its config.

    An output that `model` has keeps its weights. Another starts from the old row that `rows` gives it, or
    else is silent.
    """
    swapped = StackNet(replace(model.config, classes=tuple(classes), auxiliary=tuple(auxiliary), **changes))
    for layer in filter(None, (swapped.classifier, swapped.chest)):
        nn.init.zeros_(layer.weight)
    outputs = swapped.config.outputs
    known = {**(rows or {}), **matching_rows(model.config.outputs, outputs)}
    swap_head(model, swapped, {row: known[name] for row, name in enumerate(outputs) if name in known})
    return swapped
