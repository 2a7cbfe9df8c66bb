"""`pitchspot train`. The defaults and limits of its options are the recipes', in each family's folder."""

import os
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pitchspot.families.stack.config import ACTIVATIONS
from pitchspot.training import api

Model = StrEnum("Model", {name: name for name in api.architectures()})  # type: ignore[misc]
Activation = StrEnum("Activation", {name: name for name in ACTIVATIONS})  # type: ignore[misc]

_labels = partial(Option, rich_help_panel="Labelled video")
_loop = partial(Option, rich_help_panel="The loop")
_stack = partial(Option, rich_help_panel="b0 and b1")
_e2e = partial(Option, rich_help_panel="regnet-gsm, b2-gsm and regnet-window")
_other = partial(Option, rich_help_panel="faster-tad and swin")


def train(
    data: Annotated[
        str, Argument(help="A DFL or SoccerNet folder, a CSV of labels, or `sim`: the simulator.")
    ],
    out: Annotated[Path, Option("--output", "-o", help="The run's folder; `--weights RUN` uses it.")],
    model: Annotated[Model | None, Option(case_sensitive=False, help="Default: the pair, b0 and b1.")] = None,
    init: Annotated[
        str | None, Option(help="Weights or a run to start from; `shipped` tunes the pair.")
    ] = None,
    budget: Annotated[
        str | None, Option(help="Time for the whole run. By default b0 and b1 get 1h, or 10m to tune.")
    ] = None,
    videos: Annotated[Path | None, _labels(help="The video or its folder, if not beside the labels.")] = None,
    classes: Annotated[str | None, _labels(help="The classes to learn, such as pass,shot.")] = None,
    drop_others: Annotated[bool, _labels("--drop-others", help="Leave out labels of other classes.")] = False,
    val: Annotated[list[str] | None, _labels(help="A video or game to hold out. Repeatable.")] = None,
    folds: Annotated[int | None, _labels(help="Train this many folds and save out-of-fold scores.")] = None,
    metric: Annotated[str | None, _labels(help="For validation. Default: as for `evaluate`.")] = None,
    size: Annotated[str | None, _labels(help="The size that frames are scaled to, such as 1024x576.")] = None,
    steps: Annotated[int | None, _loop(help="Steps for each model, with or without a budget.")] = None,
    lr: Annotated[float | None, _loop(help="The peak learning rate.")] = None,
    batch: Annotated[int | None, _loop(help="Samples a step, in each process.")] = None,
    seed: Annotated[int | None, _loop(help="Seeds the samples and new layers.")] = None,
    device: Annotated[
        str, _loop(help="auto, cpu, cuda, cuda:1 or mps. For several GPUs, use torchrun.")
    ] = "auto",
    workers: Annotated[int | None, _loop(help="Processes that load batches.")] = None,
    compile: Annotated[bool, _loop("--compile", help="Use torch.compile; it pays in long runs.")] = False,
    whole_frames: Annotated[
        bool, _stack("--whole-frames", help="Train on whole frames, even from `shipped`.")
    ] = False,
    step: Annotated[int | None, _stack(help="Whole frames: frames between stacks.")] = None,
    mixup: Annotated[float | None, _stack(help="Whole frames: the share of samples that are mixed.")] = None,
    reach: Annotated[int | None, _stack(help="Frames labelled 1 on each side of an event.")] = None,
    simulated: Annotated[int | None, _stack(help="Tuning: simulated samples in each step.")] = None,
    stills: Annotated[Path | None, _stack(help="A folder of real match pictures for the simulator.")] = None,
    motion: Annotated[Path | None, _stack(help="A folder of animations for the simulator's players.")] = None,
    tracking: Annotated[
        Path | None, _stack(help="sim: a folder of a real match's tracks and events.")
    ] = None,
    reuse: Annotated[
        int | None, _stack(help="sim: train on each crop this often, to keep a GPU busy.")
    ] = None,
    activation: Annotated[Activation | None, _stack(help="sim: change the activation.")] = None,
    clip_length: Annotated[int | None, _e2e(help="Frames in a clip. Default: 100.")] = None,
    stride: Annotated[int | None, _e2e(help="A clip takes every n-th frame. Default: 1.")] = None,
    delta: Annotated[int | None, _e2e(help="How far a label is spread. Default: 5.")] = None,
    crop: Annotated[int | None, _e2e(help="The side of a training crop. Default: 224.")] = None,
    overlap: Annotated[float | None, _e2e(help="Of clips, at inference. Default: 0.5.")] = None,
    centre_crop: Annotated[bool, _e2e("--centre-crop", help="At inference, see only the middle.")] = False,
    focus: Annotated[
        int | None, _e2e(help="If the camera follows the ball: use only a middle square of this side.")
    ] = None,
    clips: Annotated[int | None, _e2e(help="regnet-window: simulated clips to keep. Default: 16384.")] = None,
    player: Annotated[int | None, _e2e(help="regnet-window: a player's height. Default: 26 pixels.")] = None,
    swa: Annotated[bool, _e2e("--swa", help="Average the weights of the run's last 59%.")] = False,
    from_scratch: Annotated[bool, _loop("--from-scratch", help="Random weights; not b0, b1.")] = False,
    features: Annotated[
        list[str] | None,
        _other(help="faster-tad: b0, b1, a Swin run or NAME.npy. Repeatable. Default: motion and grass."),
    ] = None,
    negatives: Annotated[int | None, _other(help="faster-tad: empty windows for each with a target.")] = None,
    small: Annotated[bool, _loop("--small", help="A model that suits a CPU; not b0, b1.")] = False,
) -> None:
    """Train or fine-tune. The same command resumes a run, and a larger --budget extends it."""
    weights = api.train(**locals())
    if os.environ.get("RANK", "0") == "0":
        print(*weights, sep="\n")
