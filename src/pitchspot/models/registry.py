"""The model families. Each is one folder below `pitchspot.families` and one entry here."""

import pkgutil
from typing import Any, NamedTuple


class Family(NamedTuple):
    """A family's parts, each as `module:name`, so that none is imported before it is needed."""

    config: str  # a frozen dataclass of settings, which is stored with the weights
    network: str  # the PyTorch module, built from a config
    scorer: str | None = None  # see `inference.scorer.LoadScorers`; None if the family spots no events
    recipe: str | None = None  # a dataclass that says how to train it
    architectures: tuple[str, ...] = ()  # what `train --model` calls its models


FAMILIES = {
    "stack": Family(
        ".stack.config:StackConfig",
        ".stack.network:StackNet",
        ".stack.inference.scorer:load_scorers",
        ".stack.training.choice:AnyStackRecipe",
        ("b0", "b1", "student"),
    ),
    "e2e": Family(
        ".e2e.config:E2EConfig",
        ".e2e.network:E2ENet",
        ".e2e.scorer:load_scorers",
        ".e2e.recipe:E2ERecipe",
        ("regnet-gsm", "b2-gsm"),
    ),
    "e2e-window": Family(
        ".e2e.window.config:WindowConfig",
        ".e2e.window.network:WindowNet",
        ".e2e.window.scorer:WindowScorer",
        ".e2e.window.recipe:WindowRecipe",
        ("regnet-window",),
    ),
    "faster-tad": Family(
        ".faster_tad.network:FasterTadConfig",
        ".faster_tad.network:FasterTad",
        recipe=".faster_tad.recipe:FasterTadRecipe",
        architectures=("faster-tad",),
    ),
    "swin": Family(
        ".swin.network:SwinConfig",
        ".swin.network:Swin",
        recipe=".swin.recipe:SwinRecipe",
        architectures=("swin-6s", "swin-3s"),
    ),
}


def resolve(part: str) -> Any:
    """Import one of a family's parts. A leading dot stands for `pitchspot.families`."""
    return pkgutil.resolve_name(f"pitchspot.families{part}" if part.startswith(".") else part)
