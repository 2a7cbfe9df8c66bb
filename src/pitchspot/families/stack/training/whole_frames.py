"""The write-up's recipe: whole frames of labelled video, hard labels in a window, mixup and BCE."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import DFL_CLASSES, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.reading import StackReader
from pitchspot.families.stack.training.recipes import StackRecipe
from pitchspot.families.stack.training.start import with_outputs
from pitchspot.training.augment import augment, mix_up
from pitchspot.training.dataset import LabelledSet, LabelledVideo
from pitchspot.training.labelled import LabelledRecipe
from pitchspot.training.parallel import Batch
from pitchspot.training.run import Run
from pitchspot.video import fit_size

REACH = 2  # frames on each side of an event that are labelled 1
ON_EVENTS = 0.5  # the share of samples drawn from those windows
NEAR_MISSES = 0.15  # the share drawn from just round them, which teaches timing


@dataclass(frozen=True, kw_only=True)
class WholeFramesRecipe(StackRecipe, LabelledRecipe):
    """Every layer moves and nothing rehearses the old outputs, so those that the labels lack are dropped."""

    name = "whole frames"
    title = "training on whole frames"

    lr: float = 5e-4
    batch: int = 2
    whole_frames: bool = True
    reach: int = REACH
    mixup: float = 0.5
    size: tuple[int, int] | None = None  # by default, the starting model's
    step: int | None = None  # likewise

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(reach=(0, 250), step=(1, 50))
        if not 0 <= self.mixup <= 1:
            raise UsageError("--mixup must be from 0 to 1")

    def usual_classes(self) -> list[Sequence[str]]:
        own = [config.classes for config in self.starting_configs[:1]]
        return [DFL_CLASSES, *own] if own and set(DFL_CLASSES) < set(own[0]) else [*own]

    def fit(self, data: LabelledSet, run: Run) -> list[Path]:
        for architecture, own in self.members(run):
            model = self.starting_model(architecture, own)
            width, height = self.size or (model.config.width, model.config.height)
            step = self.step or model.config.step
            # Trained at one size on whole frames, it can no longer be trusted with small ones or crops.
            model = with_outputs(model, data.classes, width=width, height=height, step=step, multiscale=False)
            task = FrameTask(data.videos, model.config, self.batch, self.seed, self.reach, self.mixup)
            own.fit(model, task, architecture, finish=self.keep_heads)
        return self.weights(run)


class Sampler:
    """Draws frames of labelled time. A class is drawn by the root of its count, so rare ones get seen."""

    def __init__(self, videos: Sequence[LabelledVideo], fps: float, reach: int) -> None:
        self.reach = reach
        self._spans = np.array([(i, *span) for i, v in enumerate(videos) for span in v.frame_spans(fps)])
        lengths = self._spans[:, 2] - self._spans[:, 1] + 1
        self.frames = int(lengths.sum())
        self._span_odds = lengths / self.frames
        self._events: list[tuple[int, int]] = []  # span, frame
        first_span = 0
        for video in videos:
            spans = first_span + np.searchsorted(video.spans[:, 0], video.times, side="right") - 1
            self._events += zip(spans, video.event_frames(fps), strict=True)
            first_span += len(video.spans)
        kinds = np.concatenate([video.kinds for video in videos])
        odds = np.bincount(kinds)[kinds] ** -0.5
        self._event_odds = odds / odds.sum()

    def draw(self, rng: np.random.Generator) -> tuple[int, int]:
        """A video's place in the list, and a frame."""
        luck = rng.random()
        if self._events and luck < ON_EVENTS + NEAR_MISSES:
            span, frame = self._events[rng.choice(len(self._events), p=self._event_odds)]
            video, first, last = self._spans[span]
            reach = self.reach if luck < ON_EVENTS else self.reach + 10
            first, last = max(first, frame - reach), min(last, frame + reach)
        else:
            video, first, last = self._spans[rng.choice(len(self._spans), p=self._span_odds)]
        return int(video), int(rng.integers(first, last + 1))


class FrameTask:
    """A batch holds `stacks` (B, 5, 3, H, W) and `targets` (B, classes), NaN where the video is damaged."""

    def __init__(
        self,
        videos: Sequence[LabelledVideo],
        config: StackConfig,
        batch_size: int,
        seed: int,
        reach: int = REACH,
        mixup: float = 0.5,
    ) -> None:
        self.config, self.batch_size, self.seed = config, batch_size, seed
        self.reach, self.mixup = reach, mixup
        by_size = defaultdict(list)  # a batch is all of one size, and videos of other shapes get other sizes
        for video in videos:
            by_size[fit_size((config.width, config.height), video.aspect)].append(
                StackReader(video, config.fps)
            )
        self._groups = [
            (size, readers, Sampler([one.video for one in readers], config.fps, reach))
            for size, readers in by_size.items()
        ]

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        lengths = np.array([sampler.frames for _, _, sampler in self._groups])
        size, readers, sampler = self._groups[rng.choice(len(lengths), p=lengths / lengths.sum())]
        draws = [sampler.draw(rng) for _ in range(self.batch_size)]
        samples = [self._sample(readers[video], size, frame, rng) for video, frame in draws]
        stacks, targets = (np.stack(column) for column in zip(*samples, strict=True))
        stacks, targets = mix_up(stacks, targets, rng, self.mixup)
        return {"stacks": torch.from_numpy(stacks), "targets": torch.from_numpy(targets)}

    def _sample(
        self, reader: StackReader, size: tuple[int, int], frame: int, rng: np.random.Generator
    ) -> tuple[NDArray, NDArray]:
        config = self.config
        (pictures,), rows, whole = reader.read(frame + np.array(config.offsets)[:, 1], (size, None))
        # The event can be anywhere, so the view may shrink freely but hardly grow or shift.
        x, y = np.subtract(size, 1) / 2 + size * rng.uniform(-0.02, 0.02, 2)
        across, down = rng.uniform(0.85, 1.03) * rng.uniform(0.97, 1.03, 2)
        pictures = augment(pictures, rng, size, (x, y), (across, down))
        (targets,) = reader.video.targets(np.array([frame]), config.fps, len(config.classes), self.reach)
        return pictures[rows], targets if whole else targets * np.nan

    def loss(self, model: StackNet, batch: Batch) -> dict[str, Tensor]:
        cells = model(batch["stacks"])[:, 0, : len(self.config.classes)].flatten(2).float()
        # The maximum is the score, but it teaches one cell a sample; the log-sum-exp reaches them all.
        return {
            "peak": known_bce(cells.amax(2), batch["targets"]),
            "spread": known_bce(cells.logsumexp(2), batch["targets"]),
        }


def known_bce(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy, summed over classes (the last axis) and averaged. NaN targets count nothing."""
    losses = functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return (losses * ~targets.isnan()).sum(-1).mean()
