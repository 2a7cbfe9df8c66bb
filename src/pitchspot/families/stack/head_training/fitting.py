"""`pitchspot fit-heads`: new heads for any stack model."""

import logging
from collections.abc import Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from pitchspot.devices import precision
from pitchspot.families.stack.head_training import examples
from pitchspot.families.stack.head_training.carrying import with_heads
from pitchspot.families.stack.head_training.examples import Example
from pitchspot.families.stack.head_training.features import Features
from pitchspot.families.stack.head_training.loop import Lesson, Sample, train_head
from pitchspot.families.stack.head_training.real_pitches import load_pitches
from pitchspot.families.stack.head_training.targets import (
    pitch_loss,
    pitch_targets,
    player_loss,
    player_targets,
)
from pitchspot.families.stack.heads import HEADS
from pitchspot.families.stack.network import Head, StackNet
from pitchspot.simulation.stills import load_stills

log = logging.getLogger(__name__)

LESSONS = {"players": Lesson(player_loss, 6e-3, (0.5, 0.6)), "pitch": Lesson(pitch_loss, 4e-3, (0.7, 1.0))}
MEASURED = 32  # stacks, by which the features are standardised


def fit_heads(
    model: StackNet, stills: Path | None, pitch_stills: Path | None, pictures: int, steps: int, seed: int = 0
) -> StackNet:
    """A copy of `model` with heads that have each taken `steps` on their share of so many `pictures`."""
    torch.manual_seed(seed)
    model, dtype = with_heads(model), precision("cpu")
    drawn = _examples(stills, pitch_stills, seed)
    first = list(islice(drawn, MEASURED))
    features = Features(model, [one.frames for one in first], dtype == torch.bfloat16)
    samples: dict[str, list[Sample]] = {name: [] for name in LESSONS}
    for one in tqdm(islice(chain(first, drawn), pictures), "pictures", pictures, False, disable=None):
        taps = features.packed(one.frames)
        cells = taps[0].shape[0], taps[0].shape[1]
        if one.people is not None:
            samples["players"].append([*taps, player_targets(one.people, cells)])
        if one.from_pitch is not None:
            samples["pitch"].append([*taps, pitch_targets(one.from_pitch, one.lens, cells)])
    for name, lesson in LESSONS.items():
        head = Head(HEADS[name])
        training = train_head(head, samples[name], lesson, steps, dtype, seed)
        losses = [sum(terms.values()) for terms in tqdm(training, name, steps, False, disable=None)]
        log.info(f"{name}: {len(samples[name])} pictures, loss {np.mean(losses[-100:]):.3f}")
        features.absorb(head)
        model.heads[name] = head
    return model


def _examples(stills: Path | None, pitch_stills: Path | None, seed: int) -> Iterator[Example]:
    """Simulated and real ones in turn."""
    rng, boxed = np.random.default_rng([seed, 1]), load_stills(stills) if stills else None
    people = [examples.of_still(one) for one in boxed.pictures if len(one.people)] if boxed else []
    reals = [cycle(own) for own in (people, load_pitches(pitch_stills) if pitch_stills else []) if own]
    simulated = examples.simulated_examples(seed, boxed)
    while True:
        yield from islice(simulated, 3)
        yield from (examples.real(rng, next(own), examples.draw_format(rng)) for own in reals)
