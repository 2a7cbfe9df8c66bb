"""Training Faster-TAD on the replays of a SoccerNet folder."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pitchspot.errors import FormatError, PitchspotError, UsageError
from pitchspot.families.faster_tad import windows
from pitchspot.families.faster_tad.cues import CUES
from pitchspot.families.faster_tad.detector import EXTRACTORS, Detector
from pitchspot.families.faster_tad.features import Stream, open_stream, read_streams
from pitchspot.families.faster_tad.network import PLAY, FasterTad, FasterTadConfig
from pitchspot.families.faster_tad.play_recipe import PlayRecipe
from pitchspot.families.faster_tad.task import DetectorTask, Example, VariedTask, example_of
from pitchspot.formats import Source
from pitchspot.grounding.recordings import (
    Recording,
    games_folder,
    labelled_recordings,
    split_identity,
    split_recordings,
)
from pitchspot.grounding.spans import SEARCH_S, search_span
from pitchspot.metrics.intervals import score_interval
from pitchspot.models.checkpoint import find_weights
from pitchspot.spans import Span, describe_spans
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions

EPOCHS = 12  # the run's length, given neither a budget nor steps
MEASURED_STREAMS = ("motion", "grass")
SMALL: dict[str, Any] = {"hidden": 32, "proposals": 40}
FOR_CUES: dict[str, Any] = {"replay_parts": 4, "surroundings": True}
STANDARDISING_WINDOWS = 200


class SteppedSchedule(LoopOptions):
    """The rate falls tenfold after three epochs of the twelve."""

    def rate(self, step: int, done: float) -> float:
        return self.lr if done < 3 / EPOCHS else self.lr / 10


@dataclass(frozen=True, kw_only=True)
class FasterTadRecipe(Recipe):
    name = "faster-tad"

    lr: float = 8e-4
    batch: int = 32
    features: tuple[str, ...] = ()  # by default those of the run so far or of `init`, or `MEASURED_STREAMS`
    negatives: int = 1  # empty windows for each that holds a target
    val: tuple[str, ...] = ()
    small: bool = False  # a model that a CPU can train
    from_scratch: bool = True  # there are no pretrained weights to do without

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(negatives=(0, 100))

    @classmethod
    def choose(cls, simulated: bool, options: Mapping[str, Any]) -> type[Recipe]:
        return PlayRecipe if simulated else cls

    def loop_options(self) -> LoopOptions:
        # A batch is a few small reads, and a worker would need its own extractors.
        options = replace(SteppedSchedule(**asdict(super().loop_options())), weight_decay=1e-4, workers=0)
        return replace(
            options, mixed_precision=not self.small
        )  # casting costs a small model more than it saves

    def train(self, data: Source, run: Run) -> list[Path]:
        linked = [recording for recording in labelled_recordings(games_folder(data)) if recording.links]
        training, held_out = split_recordings(linked, self.val)
        links = [(r, replay, link.time, link.label) for r in training for replay, link in r.links]
        examples = [example for link in links if len((example := example_of(*link)).holding)]
        if not examples:
            raise FormatError(f"{data}: holds no replay of an action 3 to 120 s before it")
        run = run.with_identity(split_identity(training, held_out))
        run.check()
        offsets = np.array([replay.start - moment for _, replay, moment, _ in links])
        run.say(f"{len(examples)} of {len(links)} replays can be learnt from")
        run.say(
            f"{np.mean(offsets > SEARCH_S):.1%} show a moment beyond the {SEARCH_S:g} s that are searched"
        )

        streams = self._streams(run)
        names = tuple(stream.keep(run.folder / EXTRACTORS, number) for number, stream in enumerate(streams))
        widths = tuple(stream.width(training[0]) for stream in streams)
        torch.manual_seed(self.seed)
        model = self._starting_model(names, widths, windows.offset_prior(offsets))
        for recording in training + held_out:
            Detector(model, streams).check(recording, [replay for replay, _ in recording.links])
        _extract(streams, examples, held_out, run)
        if not self.init:
            some = examples[:: math.ceil(len(examples) / STANDARDISING_WINDOWS)]
            seen = [read_streams(streams, example.recording, example.holding[0]) for example in some]
            model.standardise(torch.from_numpy(np.concatenate(seen)))

        kind = VariedTask if model.config.surroundings else DetectorTask
        task = kind(
            streams, examples, held_out, self.negatives, self.batch, self.seed, model.config.replay_parts
        )
        if not (self.steps or self.budget):
            run = run.with_options(steps=math.ceil(EPOCHS * len(task.epoch) / self.batch))
        if not held_out:
            run = run.with_options(validations=0)
            run.say("no validation game, so the offset prior is not applied; name one with --val")
        run.fit(model, task, FasterTad.family, partial(_choose_prior_power, task, run) if held_out else None)
        return [run.weights(FasterTad.family)]

    def _streams(self, run: Run) -> list[Stream]:
        names, kept = self.features or MEASURED_STREAMS, None
        if not self.features and (begun := run.begun().get("streams")):
            names, kept = begun, run.folder / EXTRACTORS
        elif not self.features and self.init:
            names = self.load_init(FasterTad.family).config.streams
            kept = find_weights(self.init)[0].parent / EXTRACTORS
        if PLAY in names:
            raise UsageError("the `play` stream learns only from `sim`; give other --features, and no --init")
        return [open_stream(name, run.folder / "cache", str(run.world.device), kept) for name in names]

    def _starting_model(
        self, names: tuple[str, ...], widths: tuple[int, ...], prior: tuple[float, ...]
    ) -> FasterTad:
        if self.init:
            model = self.load_init(FasterTad.family)
            if model.config.widths != widths:
                raise UsageError(f"{self.init}: takes features of widths {model.config.widths}, not {widths}")
            model.config = replace(model.config, streams=names, prior=prior, prior_power=0.0)
            return model
        shape = (SMALL if self.small else {}) | (FOR_CUES if CUES.keys() & names else {})
        try:
            return FasterTad(FasterTadConfig(names, widths, prior=prior, **shape))
        except ValueError as error:
            raise UsageError(f"--features: {error}") from error


def _choose_prior_power(task: DetectorTask, run: Run, model: FasterTad) -> None:
    scores = task.scores_by_power(model)
    power = max(scores, key=scores.__getitem__)
    count = sum(len(recording.links) for recording in task.held_out)
    run.say(
        f"offset prior to the power {power:g}: tight average-mAP {scores[power]:.4f} on the "
        f"{count} validation replay{'s' * (count != 1)} that chose it "
        f"(95% interval {score_interval(scores[power], count)})"
    )
    model.config = replace(model.config, prior_power=power)


def _extract(
    streams: list[Stream], examples: Sequence[Example], held_out: Sequence[Recording], run: Run
) -> None:
    """Fill the cache for each replay, and for the time before it that is searched."""
    needed = [(example.recording, example.replay, windows.TRAINING_SEARCH_S) for example in examples]
    needed += [(recording, replay, SEARCH_S) for recording in held_out for replay, _ in recording.links]
    for recording, replay, seconds in tqdm(needed, "features", unit="replay", leave=False, disable=None):
        read_streams(
            streams, recording, windows.ticks_of(Span(search_span(replay, seconds).start, replay.end))
        )
        if time.monotonic() > run.started + (run.options.budget_s or math.inf):
            raise PitchspotError(
                "the budget ran out while extracting features; they are cached, so run again"
            )
    for recording in dict.fromkeys(recording for recording, _, _ in needed if recording.lost):
        run.say(
            f"{recording}: damaged at {describe_spans(recording.lost)}; it shows as a still", logging.WARNING
        )
