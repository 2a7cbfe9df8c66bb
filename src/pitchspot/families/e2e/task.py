"""What an E2E-Spot model learns from: clips drawn as D(stride, delta), augmented, with a label a step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pitchspot.events import within
from pitchspot.families.e2e.config import E2EConfig
from pitchspot.families.e2e.scorer import picture_size
from pitchspot.training.augment import Pictures, mix_up
from pitchspot.training.dataset import LabelledVideo
from pitchspot.training.parallel import Batch
from pitchspot.video import VideoReader

EVENT_WEIGHT = 5.0  # in the loss, beside the background's 1
MIXUP_CONCENTRATION = 0.2
JITTER_CHANCE = 0.25
_LUMA = np.array([0.299, 0.587, 0.114])


@dataclass
class E2ETask:
    config: E2EConfig
    videos: Sequence[LabelledVideo]
    delta: int  # frames on each side of an event that carry its label
    crop: int
    batch_size: int
    seed: int
    _readers: dict[LabelledVideo, VideoReader] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._spans: list[tuple[LabelledVideo, int, int]] = [
            (video, first, last)
            for video in self.videos
            for first, last in video.frame_spans(self.config.fps)
        ]
        lengths = np.array([last - first + 1 for _, first, last in self._spans])
        self._chances = lengths / lengths.sum()

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        samples = [self.sample(rng) for _ in range(self.batch_size)]
        clips = np.stack([jitter(clip, rng) for clip, _ in samples])
        targets = np.stack([targets for _, targets in samples])
        clips, targets = mix_up(clips, targets, rng, 1.0, MIXUP_CONCENTRATION)
        return {"clips": torch.from_numpy(clips), "targets": torch.from_numpy(targets)}

    def loss(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        logits = model(batch["clips"]).float().flatten(0, 1)
        weights = torch.where(torch.arange(logits.shape[1], device=logits.device) > 0, EVENT_WEIGHT, 1.0)
        return {"classes": functional.cross_entropy(logits, batch["targets"].flatten(0, 1), weights)}

    def sample(self, rng: np.random.Generator) -> tuple[Pictures, NDArray[np.float32]]:
        """A clip from labelled time, blank beyond the video's ends, and its targets."""
        config = self.config
        video, first, last = self._spans[rng.choice(len(self._spans), p=self._chances)]
        overhang, length = config.overhang * config.stride, (config.steps - 1) * config.stride
        earliest, latest = sorted([first - overhang, last + overhang - length])  # a short span lies inside
        frames = rng.integers(earliest, latest, endpoint=True) + np.arange(config.steps) * config.stride
        targets = clip_targets(video, frames, config, self.delta)

        if video not in self._readers:
            size = picture_size(config, video.aspect)
            self._readers[video] = VideoReader(
                video.path, size, config.fps, colour=True, threads=1, mend=True
            )
        reader = self._readers[video]
        left, top = (self._crop_start(pixels, rng) for pixels in reader.size)
        clip = np.zeros((config.steps, self.crop, self.crop, 3), np.uint8)
        real = np.flatnonzero((frames >= 0) & (frames < len(reader)))
        for row, frame in zip(real, reader.frames(frames[real]), strict=True):
            clip[row] = frame.picture(reader.size, True, (left, top, self.crop, self.crop))
            if frame.lost:
                targets[row] = 0
        return clip, targets

    def _crop_start(self, pixels: int, rng: np.random.Generator) -> int:
        """Along one side of the picture. A crop that is too large for that side covers it."""
        seen = min(self.config.focus or pixels, pixels)
        slack = seen - self.crop
        return (pixels - seen) // 2 + int(rng.integers(min(slack, 0), max(slack, 0), endpoint=True))


def clip_targets(
    video: LabelledVideo, frames: NDArray[np.intp], config: E2EConfig, delta: int
) -> NDArray[np.float32]:
    """(steps, 1 + classes), one-hot with the background first; all zero, so no loss, in unlabelled time."""
    labels, reach = np.zeros(len(frames), np.intp), delta // config.stride
    steps = (video.event_frames(config.fps) - frames[0]) // config.stride
    near = (steps >= -reach) & (steps < len(frames) + reach)
    for step, kind in zip(steps[near], video.kinds[near], strict=True):
        labels[max(step - reach, 0) : step + reach + 1] = 1 + kind
    last = round(video.duration * config.fps) - 1
    labelled = within(video.frame_spans(config.fps).astype(float), frames.clip(0, last).astype(float))
    return np.eye(1 + len(config.classes), dtype=np.float32)[labels] * labelled[:, None]


def jitter(clip: Pictures, rng: np.random.Generator) -> Pictures:
    """One draw of mirroring, hue, saturation, brightness, contrast and blur, for every frame of a clip."""

    def sometimes(low: float, high: float, otherwise: float) -> float:
        return rng.uniform(low, high) if rng.random() < JITTER_CHANCE else otherwise

    # Each colour change is linear, with hue as a turn about the grey axis, so they make one matrix.
    turn = cv2.Rodrigues(np.full(3, 2 * np.pi * sometimes(-0.2, 0.2, 0) / np.sqrt(3)))[0]
    saturation, brightness, contrast = (sometimes(0.7, 1.2, 1) for _ in range(3))
    colours = brightness * (saturation * np.eye(3) + (1 - saturation) * _LUMA) @ turn
    grey = _LUMA @ colours @ clip[:, ::4, ::4].mean((0, 1, 2))
    matrix = np.column_stack([contrast * colours, np.full(3, (1 - contrast) * grey)])
    mirror, blur = rng.random() < 0.5, sometimes(0.1, 2.0, 0)

    pictures = (cv2.transform(cv2.flip(picture, 1) if mirror else picture, matrix) for picture in clip)
    return np.stack([cv2.GaussianBlur(picture, (5, 5), blur) if blur else picture for picture in pictures])
