"""Fine-tuning in minutes: small crops at surveyed sites, and simulated samples against forgetting."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pitchspot.families.stack.config import CELL, STACKS, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.survey import Site
from pitchspot.families.stack.training.whole_frames import known_bce
from pitchspot.inference.presets import SMALL_SIZES
from pitchspot.training.augment import augment
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.loop import Task
from pitchspot.training.parallel import Batch
from pitchspot.video import VideoReader, fit_size

PATCH = 256  # the side of what is kept round a site, in pixels of the full size
CROP = (160, 128)
SHIFT = 2  # the most frames between a site and the middle of a sample
MOMENTS = 3  # predictions to a sample; each after the first costs one more stack, not five
FROZEN_STAGES = 3  # these see the most pixels, and a few dozen events have little to teach them
REPLAY = "replay/"

# The full size, and the sizes at which the cheap passes look: a tuned model must still serve them all.
_SCOUT_ZOOMS = [(width / 1024, height / 1024) for width, height in SMALL_SIZES]


class Patch(NamedTuple):
    pictures: NDArray[np.uint8]  # consecutive frames, with the site's in the middle
    centre: tuple[float, float]  # the site, in their pixels
    targets: NDArray[np.float32]  # (frames, classes), NaN where nothing is to be learned


def cut_patches(data: LabelledSet, sites: Sequence[Site], config: StackConfig, reach: int) -> list[Patch]:
    """A patch for each site, from one pass over the frames that each video needs."""
    half = config.step * (STACKS + MOMENTS - 2) // 2 + 1 + SHIFT
    offsets = np.arange(-half, half + 1)
    patches = {}
    for index in sorted({site.video for site in sites}):
        video = data.videos[index]
        size = fit_size((config.width, config.height), video.aspect)
        reader = VideoReader(video.path, size, config.fps)
        width, height = np.minimum(size, PATCH).tolist()
        wanted = defaultdict(list)
        for number, site in enumerate(sites):
            if site.video != index:
                continue
            x, y = site.x * size[0], site.y * size[1]
            left = int(np.clip(x - width / 2, 0, size[0] - width))
            top = int(np.clip(y - height / 2, 0, size[1] - height))
            frames = site.frame + offsets
            # Labelled times are a frame or so out, and another event may be outside this patch.
            targets = video.targets(frames, config.fps, len(data.classes), reach + 1)
            own = np.zeros(targets.shape, bool)
            if site.event >= 0:
                own[np.abs(offsets) <= reach, video.kinds[site.event]] = True
            targets[(targets == 1) & ~own] = np.nan
            pictures = np.empty((len(frames), height, width), np.uint8)
            patches[number] = Patch(pictures, (x - left, y - top), targets)
            for picture, frame in zip(pictures, frames.clip(0, len(reader.times) - 1).tolist(), strict=True):
                wanted[frame].append((picture, (left, top, width, height), targets))
        for decoded in reader.frames(sorted(wanted)):
            for picture, box, targets in wanted[decoded.index]:
                picture[:] = decoded.grey(size, box)
                if decoded.lost:
                    targets[:] = np.nan
    return [patches[number] for number in range(len(sites))]


def freeze_early_layers(model: StackNet) -> StackNet:
    model.stem.requires_grad_(False)
    model.stages[:FROZEN_STAGES].requires_grad_(False)
    return model


class TuningTask:
    """Half of the draws are events and half are false alarms, the worse ones more often.

    A batch holds `crops` (N, stacks, 3, H, W), `targets` (N, moments, classes) and `bags` (N,). The crops of
    a bag are guesses at one event's place, and only the best of them has to show it.
    `replay` is a task for the classes of `original`, the model before its head was swapped.
    """

    def __init__(
        self,
        sites: Sequence[Site],
        patches: Sequence[Patch],
        original: StackNet,
        batch_size: int,
        seed: int,
        replay: Task | None = None,
    ) -> None:
        self.batch_size, self.seed, self.replay = batch_size, seed, replay
        self._config, self._head = original.config, copy.deepcopy(original.classifier).requires_grad_(False)
        events = defaultdict(list)
        self._others, odds = [], []
        for site, patch in zip(sites, patches, strict=True):
            if site.event >= 0:
                events[site.video, site.event].append(patch)
            else:
                self._others.append([patch])
                odds.append(0.05 + 0.5 * (1 + np.tanh(site.logit / 2)))
        self._events, self._other_odds = list(events.values()), np.divide(odds, sum(odds))

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step, 1])
        stacks = self._config.step * (np.arange(STACKS + MOMENTS - 1) - (STACKS + MOMENTS - 2) // 2)
        crops, targets, bags = [], [], []
        for draw in range(self.batch_size):
            if self._others and (draw + step) % 2:
                bag = self._others[rng.choice(len(self._others), p=self._other_odds)]
            else:
                bag = self._events[rng.integers(len(self._events))]
            centres = len(bag[0].pictures) // 2 + rng.integers(-SHIFT, SHIFT + 1) + stacks
            frames = (centres[:, None] + np.arange(-1, 2)).ravel()
            scale = _SCOUT_ZOOMS[rng.integers(len(_SCOUT_ZOOMS))] if rng.random() < 0.5 else (1.0, 1.0)
            zoom = np.multiply(scale, np.exp(rng.uniform(-0.15, 0.15)))
            for place, patch in enumerate(bag):
                centre = patch.centre + rng.uniform(-0.75, 0.75, 2) * CELL / zoom
                crop = augment(patch.pictures[frames], rng, CROP, tuple(centre), tuple(zoom))
                crops.append(crop.reshape(len(centres), 3, *crop.shape[1:]))
                wanted = patch.targets[centres[STACKS // 2 : -(STACKS // 2)]]
                targets.append(np.where(wanted == 1, np.nan, wanted) if place else wanted)
                bags.append(draw)
        batch = {"crops": np.stack(crops), "targets": np.stack(targets), "bags": np.array(bags)}
        replayed = self.replay.batch(step) if self.replay else {}
        return {k: torch.from_numpy(v) for k, v in batch.items()} | {
            REPLAY + k: v for k, v in replayed.items()
        }

    def loss(self, model: StackNet, batch: Batch) -> dict[str, Tensor]:
        model.eval()  # a handful of crops would spoil the norms' statistics
        crops, targets, bags = batch["crops"], batch["targets"], batch["bags"]
        # Side by side, a crop has picture at its edges and not padding, as it would in a whole frame.
        maps = model(torch.cat(crops.unbind(), -1)[None])[0, :, :-2].float()
        logits = maps.unflatten(3, (len(crops), -1)).amax((2, 4)).permute(2, 0, 1)
        apart = (bags[:, None] != bags)[..., None, None]
        best = logits.expand(len(crops), -1, -1, -1).masked_fill(apart, -torch.inf).amax(1)
        terms = {"labelled": MOMENTS * known_bce(torch.where(targets == 1, best, logits), targets)}
        if self.replay:
            replayed = {k.removeprefix(REPLAY): v for k, v in batch.items() if k.startswith(REPLAY)}
            losses = self.replay.loss(self._with_old_head(model), replayed)
            terms["replay"] = torch.stack([loss.float() for loss in losses.values()]).sum()
        return terms

    def _with_old_head(self, model: StackNet) -> StackNet:
        """`model`, sharing every layer but the classifier if that was swapped."""
        if model.config.classes == self._config.classes:
            return model
        twin = copy.copy(model)
        twin._modules = {**model._modules, "classifier": self._head.to(model.classifier.weight.device)}
        twin.config = self._config
        return twin
