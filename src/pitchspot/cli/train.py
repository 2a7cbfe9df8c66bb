"""`pitchspot train`."""

import os
import re
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import ACTIVATIONS, CELL, DEPTHS
from pitchspot.times import parse_duration

if TYPE_CHECKING:
    from pitchspot.training.job import Job
    from pitchspot.training.labelled import Recipe

CLIP_MODELS = ("regnet-gsm", "b2-gsm")
GROUNDING_MODELS = ("faster-tad", "swin-6s", "swin-3s")
MODELS = (*DEPTHS, *CLIP_MODELS, *GROUNDING_MODELS)

_LOOP = ("steps", "seed", "device", "workers", "compile")
_ALWAYS = ("data", "output", "model", "init", "budget", "lr", "batch", *_LOOP)
_LABELLED = ("videos", "classes", "drop_others", "val", "folds", "metric")


_labels = partial(Option, rich_help_panel="Labelled video")
_loop = partial(Option, rich_help_panel="The loop")
_stack = partial(Option, rich_help_panel="b0 and b1")
_clips = partial(Option, rich_help_panel="regnet-gsm and b2-gsm")
_other = partial(Option, rich_help_panel="faster-tad and swin")


def train(
    data: Annotated[
        str, Argument(help="A DFL or SoccerNet folder, a CSV of labels, or `sim`: the simulator.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The run's folder; `--weights RUN` uses it.")],
    model: Annotated[str | None, Option(help=f"{', '.join(MODELS)}. Default: the pair, b0 and b1.")] = None,
    init: Annotated[
        str | None, Option(help="Weights or a run to start from; `shipped` tunes the pair.")
    ] = None,
    budget: Annotated[
        str | None, Option(help="Time for the whole run. By default b0 and b1 get 1h, or 10m to tune.")
    ] = None,
    videos: Annotated[Path | None, _labels(help="The video or its folder, if not beside the labels.")] = None,
    classes: Annotated[str | None, _labels(help="Your own class names, such as pass,shot.")] = None,
    drop_others: Annotated[bool, _labels("--drop-others", help="Leave out labels of other classes.")] = False,
    val: Annotated[list[str] | None, _labels(help="A video or game to hold out. Repeatable.")] = None,
    folds: Annotated[
        int | None, _labels(help="Train this many folds and save out-of-fold scores.", min=2)
    ] = None,
    metric: Annotated[
        str | None, _labels(help="For validation. Default: that of the labels' dataset.")
    ] = None,
    steps: Annotated[int | None, _loop(help="Steps for each model, with or without a budget.", min=1)] = None,
    lr: Annotated[float | None, _loop(help="The peak learning rate.")] = None,
    batch: Annotated[int | None, _loop(help="Samples a step, in each process.", min=1, max=4096)] = None,
    seed: Annotated[int, _loop(help="Seeds the samples and new layers.", min=0, max=2**31 - 1)] = 0,
    device: Annotated[
        str, _loop(help="auto, cpu, cuda, cuda:1 or mps. For several GPUs, use torchrun.")
    ] = "auto",
    workers: Annotated[int | None, _loop(help="Processes that load batches.", min=0, max=256)] = None,
    compile: Annotated[bool, _loop("--compile", help="Use torch.compile; it pays in long runs.")] = False,
    size: Annotated[str | None, _labels(help="The size that frames are scaled to, such as 1024x576.")] = None,
    whole_frames: Annotated[
        bool, _stack("--whole-frames", help="Train on whole frames, even from `shipped`.")
    ] = False,
    step: Annotated[int | None, _stack(help="Whole frames: frames between stacks.", min=1, max=50)] = None,
    mixup: Annotated[float | None, _stack(help="Whole frames: the share mixed.", min=0, max=1)] = None,
    reach: Annotated[
        int | None, _stack(help="Frames labelled 1 on each side of an event.", min=0, max=250)
    ] = None,
    replay: Annotated[int | None, _stack(help="Tuning: simulated samples a step.", min=0, max=4096)] = None,
    stills: Annotated[Path | None, _stack(help="Real match pictures for the simulator to use.")] = None,
    reuse: Annotated[
        int | None, _stack(help="sim: train on each crop this often, to keep a GPU busy.", min=1, max=64)
    ] = None,
    activation: Annotated[str | None, _stack(help="sim: change to silu or hardswish.")] = None,
    clip_length: Annotated[int | None, _clips(help="Frames in a clip. Default: 100.", min=4, max=500)] = None,
    stride: Annotated[int | None, _clips(help="A clip takes every n-th frame. Default: 1.")] = None,
    delta: Annotated[
        int | None, _clips(help="How far a label is spread. Default: 5.", min=0, max=100)
    ] = None,
    crop: Annotated[int | None, _clips(help="The side of a training crop. Default: 224.", min=32)] = None,
    overlap: Annotated[float | None, _clips(help="Of clips, at inference. Default: 0.5.")] = None,
    centre_crop: Annotated[bool, _clips("--centre-crop", help="At inference, see only the middle.")] = False,
    focus: Annotated[
        int | None, _clips(help="If the camera follows the ball: use only a middle square of this side.")
    ] = None,
    swa: Annotated[bool, _clips("--swa", help="Average the weights of the run's last 59%.")] = False,
    from_scratch: Annotated[bool, _other("--from-scratch", help="Random weights; not b0, b1.")] = False,
    features: Annotated[
        list[str] | None,
        _other(help="faster-tad: motion, grass, b0, b1, a Swin run or NAME.npy. Repeatable."),
    ] = None,
    negatives: Annotated[
        int | None, _other(help="faster-tad: empty windows for each with a target.", min=0)
    ] = None,
    small: Annotated[bool, _other("--small", help="A model small enough for a CPU.")] = False,
) -> None:
    """Train or fine-tune. The same command resumes a run, and a larger --budget extends it."""
    args = SimpleNamespace(**locals())
    started = time.monotonic()
    args.budget = None if budget is None else parse_duration(budget)
    args.size = None if size is None else parse_size(size)
    args.classes = None if classes is None else parse_classes(classes)
    args.model = model and model.lower()
    if args.model not in (None, *MODELS):
        raise UsageError(f"unknown model {model!r}; choose from {', '.join(MODELS)}")
    if lr is not None and not 0 < lr <= 1:
        raise UsageError("--lr must be above 0 and at most 1")
    if any(path.is_file() for path in (output, *output.parents)):
        raise UsageError(f"{output}: a run needs a folder, and a file is in the way")
    if stills and not stills.is_dir():
        raise UsageError(f"{stills}: no such folder of stills")
    if val and folds:
        raise UsageError("--folds holds out every video in turn, so leave out --val")

    way = _on_simulator if data == "sim" else _grounding if args.model in GROUNDING_MODELS else _on_labels
    weights = way(args, started)
    if os.environ.get("RANK", "0") == "0":
        print(*weights, sep="\n")


def _on_simulator(args: SimpleNamespace, started: float) -> list[Path]:
    _allow(args, "training on the simulator", "stills", "reuse", "activation")
    if args.activation not in (None, *ACTIVATIONS):
        raise UsageError(f"--activation {args.activation}: choose from {', '.join(ACTIVATIONS)}")
    if args.model not in (None, *DEPTHS):
        raise UsageError(
            f"`sim` trains b0 and b1; for {args.model}, first write videos with `pitchspot simulate`"
        )
    from pitchspot.families.stack.training.pair import starting_models, train_on_simulator

    starts = starting_models(args.init, args.model, args.output)
    job = _job(args, started, "simulator", 1.2e-3, muon=True)
    return train_on_simulator(
        starts, job, args.batch or 12, args.stills, **_given(args, "reuse", "activation")
    )


def _on_labels(args: SimpleNamespace, started: float) -> list[Path]:
    from pitchspot.training.dataset import load_labelled
    from pitchspot.training.labelled import train_labelled

    recipe, job, usual = (_clip_recipe if args.model in CLIP_MODELS else _stack_recipe)(args, started)
    data = load_labelled(
        args.data, args.videos, args.classes or (), usual=usual, **_given(args, "drop_others", "metric")
    )
    return train_labelled(data, recipe, job, args.val or (), args.folds)


def _stack_recipe(args: SimpleNamespace, started: float) -> tuple["Recipe", "Job", tuple[str, ...]]:
    """The recipe, its job, and the classes that the starting weights know."""
    from pitchspot.families.stack.training.pair import starting_models
    from pitchspot.families.stack.training.recipes import Tuning, WholeFrames

    starts = starting_models(args.init, args.model, args.output)
    configs = [start.config for start in starts.values() if start]
    usual = configs[0].classes if configs else ()
    if configs and all(config.multiscale for config in configs) and not args.whole_frames:
        own = "reach", "replay", "stills"
        _allow(args, "tuning on crops; --whole-frames chooses the other recipe", *_LABELLED, *own)
        job = _job(args, started, "tuning", 2e-4, default_budget_s=600)
        return Tuning(starts, **_given(args, "batch", *own)), job, usual
    own = "reach", "size", "step", "mixup"  # type: ignore[assignment]
    _allow(args, "training on whole frames", *_LABELLED, "whole_frames", *own)
    return (
        WholeFrames(starts, **_given(args, "batch", *own)),
        _job(args, started, "whole frames", 5e-4),
        usual,
    )


def _clip_recipe(args: SimpleNamespace, started: float) -> tuple["Recipe", "Job", tuple[str, ...]]:
    from pitchspot.families.e2e.recipe import PAPER_LR, PAPER_STEPS, SMALL_LR, ClipRecipe

    own = "size", "clip_length", "stride", "overlap", "centre_crop", "focus", "delta", "swa", "crop"
    _allow(args, args.model, *_LABELLED, "from_scratch", "small", *own)
    recipe = ClipRecipe.of(args.model, **_given(args, "init", "from_scratch", "small", "batch", *own))
    args.steps = args.steps or (None if args.budget else PAPER_STEPS)
    return recipe, _job(args, started, "clips", SMALL_LR if args.small else PAPER_LR), ()


def _grounding(args: SimpleNamespace, started: float) -> list[Path]:
    from pitchspot.grounding.training import Recipe, train_grounding

    own = "features", "negatives", "val", "small", "from_scratch"
    _allow(args, args.model, *own)
    recipe = Recipe(**_given(args, "init", "batch", "lr", *own))
    loop = _given(args, *_LOOP) | {"budget_s": args.budget}
    return [train_grounding(Path(args.data), args.output, args.model, recipe, started, **loop)]


def _job(
    args: SimpleNamespace,
    started: float,
    recipe: str,
    lr: float,
    default_budget_s: float = 3600,
    muon: bool = False,
) -> "Job":
    from pitchspot.training.job import Job
    from pitchspot.training.loop import LoopOptions

    budget_s = args.budget or (None if args.steps else default_budget_s)
    validations = 2 if budget_s and budget_s < 1200 else 4
    options = LoopOptions(
        budget_s=budget_s, lr=args.lr or lr, validations=validations, muon=muon, **_given(args, *_LOOP)
    )
    identity = {"recipe": recipe}
    if args.data != "sim":
        identity["--init"] = os.path.normpath(args.init or "none")
    return Job(args.output, options, started, identity, {"command": _given(args, *vars(args))})


def _given(args: SimpleNamespace, *names: str) -> dict[str, Any]:
    """Those of the options that the user gave."""
    return {
        name: value for name in names if (value := getattr(args, name)) is not None and value is not False
    }


def _allow(args: SimpleNamespace, what: str, *names: str) -> None:
    for name in _given(args, *vars(args)):
        if name not in (*_ALWAYS, *names):
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {what}")


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,4})(?:\s*[x\N{MULTIPLICATION SIGN},]\s*(\d{1,4}))?", text.strip().lower())
    width, height = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not CELL <= min(width, height) <= max(width, height) <= 4096:
        raise UsageError(f"--size {text}: give a width and height from {CELL} to 4096, such as 1024x576")
    return width, height


def parse_classes(text: str) -> tuple[str, ...]:
    names = tuple(filter(None, map(str.strip, text.split(","))))
    folded = {name.casefold() for name in names}
    if not names or len(folded) < len(names) or folded & {"start", "end"}:
        raise UsageError(f"--classes {text}: give distinct names other than start and end, such as pass,shot")
    return names
