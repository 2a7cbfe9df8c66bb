"""Train a Swin classifier or a Faster-TAD on a SoccerNet folder, through the one loop."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pitchspot.devices import find_devices
from pitchspot.errors import FormatError, PitchspotError, UsageError
from pitchspot.families.faster_tad.network import FasterTad, FasterTadConfig
from pitchspot.families.swin.network import Swin, SwinConfig
from pitchspot.formats import read_labels
from pitchspot.formats.soccernet import ACTION_LABELS
from pitchspot.grounding import windows
from pitchspot.grounding.cues import CUES
from pitchspot.grounding.detector import EXTRACTORS, Detector
from pitchspot.grounding.detector_task import DetectorTask, VariedTask, example_of
from pitchspot.grounding.features import Stream, open_stream, read_streams
from pitchspot.grounding.recordings import Recording, half_videos, hold_out, labelled_recordings
from pitchspot.grounding.spans import SEARCH_S, Span, search_span
from pitchspot.grounding.swin_task import STYLES, SwinTask, cut_clips
from pitchspot.models.checkpoint import find_weights, load_model, save_model
from pitchspot.training.loop import LoopOptions, fit

SWIN_EPOCHS, DETECTOR_EPOCHS = 30, 12
SMALL_SWIN: dict[str, Any] = {"frames": 8, "size": 112, "embedding": 32, "depths": (1, 1, 2)}
SMALL_DETECTOR: dict[str, Any] = {"hidden": 32, "proposals": 40}
FOR_CUES: dict[str, Any] = {"replay_parts": 4, "surroundings": True}
STANDARDISING_WINDOWS = 200


@dataclass(frozen=True)
class Recipe:
    """What is None takes the paper's value."""

    features: Sequence[str] = ()  # Faster-TAD's streams; by default the shipped B0
    negatives: int = 1  # empty windows for each that holds a target
    val: Sequence[str] = ()
    init: str | None = None
    batch: int | None = None
    lr: float | None = None
    small: bool = False  # a model that a CPU can train
    from_scratch: bool = False  # Swin without Kinetics-400


class SteppedOptions(LoopOptions):
    """Faster-TAD's rate falls tenfold after three epochs of the twelve."""

    def rate(self, step: int, done: float) -> float:
        return self.lr if done < 3 / DETECTOR_EPOCHS else self.lr / 10


def train_grounding(
    data: Path, run: Path, model: str, recipe: Recipe, started: float | None = None, **loop: Any
) -> Path:
    """Train `faster-tad`, `swin-6s` or `swin-3s`, or resume it, and return the weights file.

    `loop` are `LoopOptions`. With neither `steps` nor `budget_s`, the run lasts the paper's epochs.
    """
    started = time.monotonic() if started is None else started
    if not data.is_dir():
        raise PitchspotError(f"{data}: is not a folder of SoccerNet games")
    torch.manual_seed(loop.get("seed", 0))
    if model in STYLES:
        _train_swin(data, run, model, recipe, started, loop)
    else:
        _train_detector(data, run, recipe, started, loop)
    return run / f"{model}.safetensors"


def _settings(loop: dict[str, Any], usual_steps: float, validates: bool) -> dict[str, Any]:
    length = {} if loop.get("steps") or loop.get("budget_s") else {"steps": math.ceil(usual_steps)}
    return loop | length | ({} if validates else {"validations": 0})


def _initial(init: str, kind: type) -> Any:
    files = find_weights(init)
    model = load_model(files[0])
    if len(files) > 1 or not isinstance(model, kind):
        raise UsageError(f"{init}: --init must name one {kind.__name__} model")
    return model


def _train_swin(
    data: Path, run: Path, name: str, recipe: Recipe, started: float, loop: dict[str, Any]
) -> None:
    if recipe.features:
        raise UsageError("--features is for --model faster-tad")
    style, videos, clips = STYLES[name], half_videos(data), {}
    for half, rows in read_labels(data, [ACTION_LABELS]).events.table.groupby("video_id"):
        recording = videos.get(half) or Recording(half, None, data / half)
        clips[recording] = cut_clips(
            style, recording.need_video(), rows[["time", "event"]].to_numpy().tolist()
        )
    parts = hold_out(list(clips), recipe.val)
    training, held_out = ([clip for recording in part for clip in clips[recording]] for part in parts)
    if not training:
        raise FormatError(f"{data}: holds none of SoccerNet's 17 actions to train on")

    if recipe.init:
        backbone = _initial(recipe.init, Swin)
        model = Swin(replace(backbone.config, classes=style.classes, seconds=style.seconds))
        model.backbone = backbone.backbone
    else:
        model = Swin(SwinConfig(style.classes, style.seconds, **(SMALL_SWIN if recipe.small else {})))
        if not (recipe.small or recipe.from_scratch):
            model.load_kinetics()
    batch = recipe.batch or 8
    settings = _settings(loop, SWIN_EPOCHS * len(training) / batch, bool(held_out))
    task = SwinTask(model.config, training, held_out, batch, loop.get("seed", 0))
    options, noted = LoopOptions(lr=recipe.lr or 1e-4, **settings), {"data": data, "batch": batch}
    fit(model, task, run, name, options, identity=_identity(*parts), settings=noted, started=started)


def _identity(training: Sequence[Recording], held_out: Sequence[Recording]) -> dict[str, Any]:
    return {"training halves": len(training), "validation": [recording.video_id for recording in held_out]}


def _train_detector(data: Path, run: Path, recipe: Recipe, started: float, loop: dict[str, Any]) -> None:
    training, held_out = hold_out([r for r in labelled_recordings(data) if r.links], recipe.val)
    links = [(r, replay, link.time, link.label) for r in training for replay, link in r.links]
    examples = [example for link in links if len((example := example_of(*link)).holding)]
    if not examples:
        raise FormatError(f"{data}: holds no replay of an action 3 to 120 s before it")
    offsets = np.array([replay.start - moment for _, replay, moment, _ in links])
    _say(f"{len(examples)} of {len(links)} replays can be learnt from")
    _say(f"{np.mean(offsets > SEARCH_S):.1%} show a moment beyond the {SEARCH_S:g} s that are searched")

    device = find_devices(loop.get("device", "auto"))[0]
    streams = [open_stream(name, run / "cache", device) for name in recipe.features or ["b0"]]
    names = tuple(stream.keep(run / EXTRACTORS, number) for number, stream in enumerate(streams))
    widths = tuple(stream.width(training[0]) for stream in streams)
    prior = windows.offset_prior(offsets)
    if recipe.init:
        model = _initial(recipe.init, FasterTad)
        if model.config.widths != widths:
            raise UsageError(f"{recipe.init}: takes features of widths {model.config.widths}, not {widths}")
        model.config = replace(model.config, streams=names, prior=prior, prior_power=0.0)
    else:
        shape = (SMALL_DETECTOR if recipe.small else {}) | (FOR_CUES if CUES.keys() & names else {})
        try:
            config = FasterTadConfig(names, widths, prior=prior, **shape)
        except ValueError as error:
            raise UsageError(f"--features: {error}") from error
        model = FasterTad(config)
    for recording in training + held_out:
        Detector(model, streams).check(recording, [replay for replay, _ in recording.links])

    needed = [(example.recording, example.replay, windows.TRAINING_SEARCH_S) for example in examples]
    needed += [(recording, replay, SEARCH_S) for recording in held_out for replay, _ in recording.links]
    _extract(streams, needed, started + (loop.get("budget_s") or math.inf))
    batch, parts = recipe.batch or 32, model.config.replay_parts
    kind = VariedTask if model.config.surroundings else DetectorTask
    task = kind(streams, examples, held_out, recipe.negatives, batch, loop.get("seed", 0), parts)
    if not recipe.init:
        some = examples[:: math.ceil(len(examples) / STANDARDISING_WINDOWS)]
        seen = [read_streams(streams, example.recording, example.holding[0]) for example in some]
        model.standardise(torch.from_numpy(np.concatenate(seen)))

    settings = _settings(loop, DETECTOR_EPOCHS * len(task.epoch) / batch, bool(held_out))
    settings["workers"] = 0  # a batch is a few small reads, and a worker would need its own extractors
    options = SteppedOptions(lr=recipe.lr or 8e-4, weight_decay=1e-4, **settings)
    identity = _identity(training, held_out)
    noted = {"data": data, "batch": batch, "negatives": recipe.negatives}
    trained = fit(model, task, run, model.family, options, identity=identity, settings=noted, started=started)
    if held_out:
        scores = task.scores_by_power(trained)
        power = max(scores, key=scores.__getitem__)
        _say(f"offset prior to the power {power:g}: tight average-mAP {scores[power]:.4f} on validation")
        trained.config = replace(trained.config, prior_power=power)
        save_model(trained, run / f"{FasterTad.family}.safetensors")
    else:
        _say("no validation game, so the offset prior is not applied; name one with --val")


def _extract(streams: list[Stream], needed: Sequence[tuple[Recording, Span, float]], deadline: float) -> None:
    """Fill the cache for each replay, and for so many seconds before it."""
    for recording, replay, seconds in tqdm(needed, "features", unit="replay", leave=False, disable=None):
        read_streams(
            streams, recording, windows.ticks_of(search_span(replay, seconds)._replace(end=replay.end))
        )
        if time.monotonic() > deadline:
            raise PitchspotError(
                "the budget ran out while extracting features; they are cached, so run again"
            )
    for recording in dict.fromkeys(recording for recording, _, _ in needed if recording.lost):
        _say(f"{recording}: damaged at {', '.join(map(str, recording.lost))} s; those features show a still")


def _say(message: str) -> None:
    print(f"{FasterTad.family}: {message}", file=sys.stderr)
