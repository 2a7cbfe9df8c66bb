"""Training a Swin classifier on SoccerNet's actions, to give Faster-TAD its features."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from pitchspot.errors import FormatError
from pitchspot.families.swin.network import Swin, SwinConfig
from pitchspot.families.swin.task import STYLES, Style, SwinTask, cut_clips
from pitchspot.formats import Source, read_labels
from pitchspot.formats.soccernet import ACTION_LABELS
from pitchspot.grounding.recordings import (
    Recording,
    games_folder,
    half_videos,
    split_identity,
    split_recordings,
)
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run
from pitchspot.training.schedule import LoopOptions

EPOCHS = 30  # the run's length, given neither a budget nor steps
SMALL: dict[str, Any] = {"frames": 8, "size": 28, "embedding": 32, "depths": (1, 1, 1)}


@dataclass(frozen=True, kw_only=True)
class SwinRecipe(Recipe):
    name = "swin"

    model: str = "swin-6s"
    lr: float = 1e-4
    batch: int = 8
    val: tuple[str, ...] = ()
    small: bool = False  # a model that a CPU can train
    from_scratch: bool = False  # without Kinetics-400

    def loop_options(self) -> LoopOptions:
        return replace(super().loop_options(), muon=self.small)

    def train(self, data: Source, run: Run) -> list[Path]:
        folder, style = games_folder(data), STYLES[self.model]
        videos, clips = half_videos(folder), {}
        for half, rows in read_labels(folder, [ACTION_LABELS]).events.table.groupby("video_id"):
            recording = videos.get(half) or Recording(half, None, folder / half)
            actions = rows[["time", "event"]].to_numpy().tolist()
            clips[recording] = cut_clips(style, recording.need_video(), actions)
        parts = split_recordings(list(clips), self.val)
        training, held_out = ([clip for recording in part for clip in clips[recording]] for part in parts)
        if not training:
            raise FormatError(f"{folder}: holds none of SoccerNet's 17 actions to train on")

        run = run.with_identity(split_identity(*parts) | {"--from-scratch": self.from_scratch})
        if not (self.steps or self.budget):
            run = run.with_options(steps=math.ceil(EPOCHS * len(training) / self.batch))
        if not held_out:
            run = run.with_options(validations=0)
        torch.manual_seed(self.seed)
        run.check()
        model = self._starting_model(style, run.begun() if run.weights(self.model).exists() else {})
        run.fit(model, SwinTask(model.config, training, held_out, self.batch, self.seed), self.model)
        return [run.weights(self.model)]

    def _starting_model(self, style: Style, begun: dict[str, Any]) -> Swin:
        if self.init:
            start = self.load_init(Swin.family)
            model = Swin(replace(start.config, classes=style.classes, seconds=style.seconds))
            model.backbone = start.backbone
            return model
        shape = SMALL if self.small else {}
        if self.small and begun:  # `--small` has not always been this size
            shape = {name: begun[name] for name in SMALL} | {"depths": tuple(begun["depths"])}
        model = Swin(SwinConfig(style.classes, style.seconds, **shape))
        if self.small or self.from_scratch:
            model.attend_to_motion()
        elif not begun:
            model.load_kinetics()
        return model
