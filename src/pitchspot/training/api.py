"""`pitchspot.train`, which is all that the `train` command does."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitchspot.errors import UsageError
from pitchspot.files import check_folder
from pitchspot.models.registry import FAMILIES, resolve
from pitchspot.times import Time, parse_duration
from pitchspot.training.options import parse_classes, parse_size

if TYPE_CHECKING:
    from pitchspot.formats import Source

SIMULATOR = "sim"
_FOLDERS = ("stills", "motion", "tracking")


def train(
    data: "Source",
    out: str | os.PathLike[str],
    *,
    model: str | None = None,
    init: str | os.PathLike[str] | None = None,
    budget: Time | None = None,
    steps: int | None = None,
    videos: str | os.PathLike[str] | None = None,
    classes: str | Sequence[str] | None = None,
    val: str | Sequence[str] | None = None,
    folds: int | None = None,
    metric: str | None = None,
    lr: float | None = None,
    batch: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    **options: object,
) -> list[Path]:
    """Train or fine-tune, as `pitchspot train` does, and return the weights files.

    The same call resumes a run, and a larger `budget` or `steps` extends it.

        pitchspot.train(labels, "tuned", videos="match.mp4", init="shipped", budget="10m")
        pitchspot.spot("next-match.mp4", weights="tuned")

    Args:
        data: A dataset's folder, a file of labels, a DataFrame with the columns video_id, time and event,
            or "sim" for the simulator.
        out: The run's folder, which is then a value for `weights`.
        model: An architecture, such as "b1" or "regnet-gsm". By default, the pair of b0 and b1.
        init: Weights or a run to start from. "shipped" tunes the shipped pair.
        budget: Time for the whole run: seconds, or text such as "20m".
        steps: Steps for each model, with or without a budget.
        videos: The video or its folder, if it is not beside the labels. A DataFrame needs it.
        classes: The classes to learn, as a list or as "pass,shot". By default, those of the labels.
        val: Videos or matches to hold out and score.
        folds: Train this many times, holding out each part in turn.
        metric: For validation. By default, the one that `evaluate` would use.
        lr: The peak learning rate.
        batch: Samples a step, in each process.
        seed: Seeds the samples and any new layers.
        device: "auto", "cpu", "cuda", "cuda:1" or "mps".
        **options: Any other option of the command, such as `whole_frames=True` or `size="512x512"`.

    Raises:
        PitchspotError: The labels, videos or weights are refused, or an option does not fit the recipe.
    """
    started = time.monotonic()
    options |= {"model": model, "init": init, "budget": budget, "steps": steps, "videos": videos}
    options |= {"classes": classes, "val": val, "folds": folds, "metric": metric}
    options |= {"lr": lr, "batch": batch, "seed": seed, "device": device}
    given = _parsed({name: one for name, one in options.items() if one is not None and one is not False})
    check_folder(Path(out))
    simulated = isinstance(data, str) and data == SIMULATOR
    recipe = _family_recipe(given.get("model")).choose(simulated, given).of(given)

    from pitchspot.training.parallel import process_group

    with process_group(recipe.device):
        return recipe.train(data, recipe.start(Path(out), started))


def architectures() -> dict[str, str]:
    """Each value of `--model`, with its family's recipe. The first family is the default."""
    return {name: one.recipe for one in FAMILIES.values() if one.recipe for name in one.architectures}


def _family_recipe(model: str | None) -> Any:
    recipes = architectures()
    if model is not None and model not in recipes:
        raise UsageError(f"unknown model {model!r}; choose from {', '.join(recipes)}")
    return resolve(recipes[model or next(iter(recipes))])


def _parsed(given: dict[str, Any]) -> dict[str, Any]:
    """The options as a recipe's fields hold them."""
    parsers: dict[str, Any] = {
        "model": lambda name: str(name).lower(),
        "activation": str,
        "init": os.fspath,
        "budget": parse_duration,
        "size": parse_size,
        "classes": parse_classes,
        **dict.fromkeys(("val", "features"), _names),
        **dict.fromkeys(("videos", *_FOLDERS), Path),
    }
    parsed = {name: parsers[name](value) if name in parsers else value for name, value in given.items()}
    for name in _FOLDERS:
        if name in parsed and not parsed[name].is_dir():
            raise UsageError(f"--{name} {parsed[name]}: no such folder")
    return parsed


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple | set) else [value]))
