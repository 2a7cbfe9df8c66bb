"""Teaching the student to give its teacher's maps. It needs no labels, so real pictures teach it too."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pitchspot.families.stack.head_training import examples
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.imitation import Maps, differences, maps_of
from pitchspot.families.stack.training.pool import Pool
from pitchspot.families.stack.training.simulated import PANEL, fixtures_for, mosaic
from pitchspot.simulation.aims import Fixtures
from pitchspot.simulation.crops import LARGE, MEDIUM, SCENE, SMALL, draw_crop
from pitchspot.simulation.stills import Stills, load_stills
from pitchspot.training.parallel import Batch

TURNS = (MEDIUM, SCENE, SMALL) * 3 + (LARGE,)
REAL_SHARE = 0.65  # of whole pictures, if there are stills
# The shares of panels in which the student is shown the true frames, every other frame, and uneven ones.
DRAFT_ODDS = 0.25, 0.25, 0.5


class Answer(NamedTuple):
    """The opening of what the student is shown, and the teacher's maps of the true stacks."""

    opening: Tensor
    maps: Maps


@dataclass
class DistillationTask:
    """A batch is a few `panels` of five stacks, for the events, and one whole picture, for the heads.

    The teacher answers each once, and the student learns from it `reuse` times.
    """

    teacher: StackNet
    panels: int
    reuse: int
    seed: int
    stills: Path | None
    motion: Path | None
    tracking: Path | None

    @cached_property
    def _pool(self) -> Pool[list[Answer]]:
        return Pool(self.reuse)

    def batch(self, step: int) -> Batch:
        rng, first = np.random.default_rng([self.seed, step]), step * self.panels
        stills = load_stills(self.stills) if self.stills else None
        fixtures = fixtures_for(self.seed, first, self.motion, self.tracking)
        panels = [self._panel(rng, fixtures, stills, first + n) for n in range(self.panels)]
        true, draft = mosaic(torch.stack(panels).mT).mT  # they are wide, so go one above another
        shape, matches = examples.draw_format(rng), fixtures.matches
        if stills and rng.random() < REAL_SHARE:
            still = stills.pictures[rng.integers(len(stills.pictures))]
            example = examples.real(rng, examples.of_still(still), shape)
        else:
            example = examples.simulated(rng, matches[rng.integers(len(matches))], stills, shape)
        return {"true": true, "draft": draft, "picture": torch.from_numpy(example.frames.copy())[None]}

    def _panel(
        self, rng: np.random.Generator, fixtures: Fixtures, stills: Stills | None, index: int
    ) -> Tensor:
        """(2, 5, 3, H, W): the true stacks, and their draft."""
        config, window = self.teacher.config, TURNS[index % len(TURNS)]
        columns, rows = np.floor_divide(PANEL, window.size).tolist()
        true = np.array(config.offsets)
        offsets = np.stack([true, draft_offsets(rng, true)], 1)
        times = offsets.ravel() / config.fps
        crops = [draw_crop(rng, fixtures, times, window, stills).frames for _ in range(rows * columns)]
        stacks = mosaic(torch.from_numpy(np.stack(crops)), rows).unflatten(0, offsets.shape)
        for stack, side in np.argwhere(np.abs(offsets[:, 1] - offsets[:, 1, 1:2]) > 1):
            draft = stacks[stack, 1]  # a far neighbour is halved with the centre, as in inference
            draft[side] = (draft[side].short() + draft[1] + 1) // 2
        return stacks.transpose(0, 1)

    @torch.no_grad()
    def answers(self, batch: Batch) -> list[Answer]:
        teacher = self.teacher.requires_grad_(False)
        teacher.to(batch["true"].device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        true, draft, picture = (
            teacher.opening(batch[key].contiguous(memory_format=torch.channels_last))
            for key in ("true", "draft", "picture")
        )
        return [Answer(draft, maps_of(teacher, true)), Answer(picture, maps_of(teacher, picture))]

    def loss(self, model: StackNet, batch: Batch) -> dict[str, Tensor]:
        turns = self._pool.turns(self.answers(batch))
        terms = imitation_loss(model, [answer for answers in turns for answer in answers])
        return {name: term / len(turns) for name, term in terms.items()}


def draft_offsets(rng: np.random.Generator, true: np.ndarray) -> np.ndarray:
    """The frames that stand in when the decoder leaves out those that no other depends on."""
    kind, centres = rng.choice(3, p=DRAFT_ODDS), true[:, 1:2]
    if kind == 2:
        centres = centres + rng.choice([-1, 0, 0, 1], centres.shape)
    gaps = (1, 2, 1 + (rng.random(true.shape) < 0.6))[kind]
    return centres + gaps * np.array([-1, 0, 1])


def imitation_loss(model: StackNet, answers: list[Answer]) -> dict[str, Tensor]:
    terms: dict[str, Any] = defaultdict(int)
    for opening, wanted in answers:
        ours, theirs = ({k: v.float() for k, v in maps.items()} for maps in (maps_of(model, opening), wanted))
        for name, term in differences(ours, theirs, len(model.config.outputs)).items():
            terms[name] += term
    return terms
