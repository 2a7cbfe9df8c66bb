"""What tuning learns from: small crops at the survey's sites, and simulated crops made to look like them."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pitchspot.families.stack.config import CELL, STACKS, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.patches import MOMENTS, SHIFT, Patches
from pitchspot.families.stack.training.survey import Site
from pitchspot.training.augment import augment
from pitchspot.training.loop import Task
from pitchspot.training.parallel import Batch

CROP = (160, 128)
HEADROOM = 12  # pixels by which a crop is raised, since the player stands above the ball
ZOOM = 0.28  # the log of the most that a crop is scaled by: the default pass has other sizes too
SMALL_SHARE = 0.6  # of the crops are at the default pass's size, and the rest at the full size
REGRADED_SHARE = 0.75  # of the simulated crops; the rest keep the starting weights' own conditions in mind
BRIGHT_GROUND = (150, 200)  # grey levels between which a ball that can be seen turns from light to dark
SIMULATED = "simulated"


@dataclass(frozen=True)
class Rehearsal:
    """A task for a model with `config`, whose outputs are these `rows` of the tuned model's.

    It keeps what the labels do not teach. A few dozen labels also cannot show every kind of event under
    new conditions, and simulated crops that are regraded to those conditions can.
    """

    task: Task
    config: StackConfig
    rows: Sequence[int]

    def batch(self, step: int, grounds: NDArray[np.float64], rng: np.random.Generator) -> Batch:
        batch = self.task.batch(step)
        for pictures in batch.values():
            for crop in pictures.numpy() if pictures.dtype == torch.uint8 and pictures.ndim == 5 else ():
                if rng.random() < REGRADED_SHARE:
                    crop[:] = regrade(crop, rng.choice(grounds), rng)
        return batch

    def loss(self, model: StackNet, batch: Batch) -> Tensor:
        twin = copy.copy(model)  # it shares every layer
        twin._modules = {**model._modules, "classifier": _Rows(model.classifier, self.rows)}
        twin.config = self.config
        return torch.stack([term.float() for term in self.task.loss(twin, batch).values()]).sum()


class _Rows(nn.Module):
    def __init__(self, layer: nn.Module, rows: Sequence[int]) -> None:
        super().__init__()
        self.layer, self.rows = layer, rows

    def forward(self, x: Tensor) -> Tensor:
        maps = self.layer(x).unbind(1)
        return torch.stack([maps[row] for row in self.rows], 1)


def regrade(pictures: NDArray[np.uint8], ground: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    """The same play on ground of this grey level. On snow, sand or concrete, what stands out is darker."""
    own, levels = max(ground_level(pictures), 1.0), np.arange(256.0)
    if ground > rng.uniform(*BRIGHT_GROUND):
        graded = ground - np.abs(levels - own) * rng.uniform(0.9, 1.5)
    else:
        graded = levels * ground / own
    return np.rint(graded).clip(0, 255).astype(np.uint8)[pictures]


def ground_level(pictures: NDArray[np.uint8]) -> float:
    return float(np.median(pictures[..., ::8, ::8]))


class TuningTask:
    """Half of the draws are events and half false alarms. Rare classes and worse alarms come more often.

    A batch holds `crops` (N, stacks, 3, H, W), `targets` (N, moments, classes) and `bags` (N,). The crops of
    a bag are guesses at one event's place, and the event need show in only one of them.
    """

    def __init__(
        self,
        sites: Sequence[Site],
        patches: Patches,
        batch_size: int,
        seed: int,
        rehearsal: Rehearsal | None = None,
    ) -> None:
        self.patches, self.batch_size, self.seed, self.rehearsal = patches, batch_size, seed, rehearsal
        events = defaultdict(list)
        for site in sites:
            if site.event >= 0:
                events[site.video, site.event].append(site)
        kinds = np.array([patches.data.videos[video].kinds[event] for video, event in events])
        self._events = list(events.values()), np.bincount(kinds)[kinds] ** -0.5
        others = [[site] for site in sites if site.event < 0]
        self._others = others, np.array([0.05 + 0.5 * (1 + np.tanh(site.logit / 2)) for (site,) in others])

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step, 1])
        stacks = self.patches.config.step * (np.arange(STACKS + MOMENTS - 1) - (STACKS + MOMENTS - 2) // 2)
        crops, targets, bags, grounds = [], [], [], []
        for draw in range(self.batch_size):
            choices, odds = self._others if self._others[0] and (draw + step) % 2 else self._events
            bag, small = choices[rng.choice(len(odds), p=odds / odds.sum())], rng.random() < SMALL_SHARE
            shift, zoom = rng.integers(-SHIFT, SHIFT + 1), np.exp(rng.uniform(-ZOOM, ZOOM))
            for place, site in enumerate(bag):
                patch = self.patches.get(site, small)
                centres = len(patch.stacks) // 2 + shift + stacks
                pictures = np.concatenate(patch.stacks[centres])
                x, y = patch.centre + rng.uniform(-0.6, 0.6, 2) * CELL / zoom
                crop = augment(pictures, rng, CROP, (x, y - HEADROOM), (zoom, zoom))
                crops.append(crop.reshape(len(centres), 3, *crop.shape[1:]))
                wanted = patch.targets[centres[STACKS // 2 : -(STACKS // 2)]]
                targets.append(np.where(wanted == 1, np.nan, wanted) if place else wanted)
                bags.append(draw)
                grounds.append(ground_level(pictures))
        arrays = {"crops": np.stack(crops), "targets": np.stack(targets), "bags": np.array(bags)}
        batch = {key: torch.from_numpy(value) for key, value in arrays.items()}
        simulated = self.rehearsal.batch(step, np.array(grounds), rng) if self.rehearsal else {}
        return batch | {f"{SIMULATED}/{key}": value for key, value in simulated.items()}

    def loss(self, model: StackNet, batch: Batch) -> dict[str, Tensor]:
        model.eval()  # a handful of crops would spoil the norms' statistics
        crops, targets, bags = batch["crops"], batch["targets"], batch["bags"]
        # Side by side, a crop has picture at its edges and not padding, as it would in a whole frame.
        maps = model(torch.cat(crops.unbind(), -1)[None])[0, :, : targets.shape[2]].float()
        cells = maps.unflatten(3, (len(crops), -1)).permute(3, 0, 1, 2, 4).flatten(3)
        apart = (bags[:, None] != bags)[..., None, None]
        best = cells.amax(3).expand(len(crops), -1, -1, -1).masked_fill(apart, -torch.inf).amax(1)
        missed, alarms = functional.softplus(-best), functional.softplus(cells).sum(3)
        terms = {"labelled": (missed * (targets == 1) + alarms * (targets == 0)).sum() / self.batch_size}
        if self.rehearsal:
            own = {key.partition("/")[2]: value for key, value in batch.items() if key.startswith(SIMULATED)}
            terms[SIMULATED] = self.rehearsal.loss(model, own)
        return terms
