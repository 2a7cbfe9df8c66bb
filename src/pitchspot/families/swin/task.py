"""What the Swin classifiers learn from: clips cut round labelled actions, in one of two label styles."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.families.swin.network import Swin, SwinConfig
from pitchspot.formats.soccernet import ACTION_CLASSES
from pitchspot.metrics.intervals import Measured
from pitchspot.video import VideoReader, probe

FPS = 25.0
ACTIONS_TO_A_BACKGROUND = 4  # clips
REMEMBERED_BYTES = 2**28  # of decoded clips, which is all of them for a small model
MOST_SHIFT, MOST_TINT = 0.1, 0.25  # shares of a clip's side, and of each colour's level


class Style(NamedTuple):
    seconds: float
    centres: Mapping[str, float]  # each clip of an action: its class's suffix, and its centre from the action

    @property
    def classes(self) -> tuple[str, ...]:
        return ("background", *(action + suffix for action in ACTION_CLASSES for suffix in self.centres))


STYLES = {
    "swin-6s": Style(6.0, {"": 1.0}),
    "swin-3s": Style(3.0, {" (before)": -1.5, " (after)": 1.5}),
}


class Clip(NamedTuple):
    video: Path
    centre: float
    label: int


def cut_clips(style: Style, video: Path, actions: Sequence[tuple[float, str]]) -> list[Clip]:
    """The clips of each (time, name), and some of background, spread over the time that none covers."""
    classes, duration = style.classes, probe(video).duration
    clips = [
        Clip(video, time + centre, classes.index(name + suffix))
        for time, name in actions
        if name in ACTION_CLASSES and time < duration
        for suffix, centre in style.centres.items()
    ]
    taken = np.array([clip.centre for clip in clips])
    centres = np.arange(style.seconds / 2, duration - style.seconds / 2)
    free = [centre for centre in centres.tolist() if not (np.abs(taken - centre) < style.seconds).any()]
    count = min(len(free), -(-len(clips) // ACTIONS_TO_A_BACKGROUND))
    return clips + [Clip(video, free[(2 * k + 1) * len(free) // (2 * count)], 0) for k in range(count)]


class SwinTask:
    def __init__(
        self, config: SwinConfig, clips: Sequence[Clip], held_out: Sequence[Clip], size: int, seed: int
    ) -> None:
        self.config, self.clips, self.held_out, self.size, self.seed = config, clips, held_out, size, seed
        self._remembered: dict[Clip, Tensor] = {}

    def pictures(self, clip: Clip) -> Tensor:
        if clip in self._remembered:
            return self._remembered[clip]
        reader = VideoReader(clip.video, (self.config.size, self.config.size), FPS, colour=True, threads=1)
        frames = np.rint(np.add(self.config.offsets, clip.centre) * FPS).astype(int)
        pictures = torch.from_numpy(reader.read(frames))
        if len(self._remembered) * pictures.nbytes < REMEMBERED_BYTES:
            self._remembered[clip] = pictures
        return pictures

    def batch(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([self.seed, step])
        chosen = [self.clips[place] for place in rng.integers(len(self.clips), size=self.size)]
        clips = [_varied(self.pictures(clip).numpy(), rng) for clip in chosen]
        return {"clips": torch.stack(clips), "labels": torch.tensor([clip.label for clip in chosen])}

    def loss(self, model: Swin, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"class": functional.cross_entropy(model(batch["clips"]).float(), batch["labels"])}

    def validate(self, model: Swin) -> Measured:
        """Top-1 accuracy."""
        device = model.classifier.weight.device
        guesses = [int(model(self.pictures(clip)[None].to(device)).argmax()) for clip in self.held_out]
        right = np.equal(guesses, [clip.label for clip in self.held_out])
        return Measured(float(right.mean()), (len(right),))


def _varied(pictures: np.ndarray, rng: np.random.Generator) -> Tensor:
    """Mirrored or not, shifted and tinted, so that a ground's look does not give its actions away."""
    side = pictures.shape[1]
    across, down = rng.uniform(-MOST_SHIFT, MOST_SHIFT, 2) * side
    way = rng.choice([-1, 1])
    move = np.array([[way, 0, across + (side - 1) * (way < 0)], [0, 1, down]])
    tint = np.diag(1 + rng.uniform(-MOST_TINT, MOST_TINT, 3))
    moved = [cv2.warpAffine(one, move, (side, side), borderMode=cv2.BORDER_REPLICATE) for one in pictures]
    return torch.from_numpy(np.stack([cv2.transform(one, tint) for one in moved]))
