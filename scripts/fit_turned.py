"""Fit the small network that tells which way up a player stands, and write it into the package.

    python scripts/fit_turned.py STILLS

STILLS is a folder of upright match pictures, at any depth; they need no labels. Simulated views from every
kind of camera are added. Whatever is found on the grass is taught as upright, so things that are not people
come to count for nothing.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch

from pitchspot.simulation import VIEWS
from pitchspot.simulation.dataset import film_match
from pitchspot.video.turned import PATCH, WEIGHTS, figures_in, uprightness

MATCHES, FIRST_SEED = 140, 2_000_000
HIDDEN, STEPS, BATCH = 64, 6000, 128


def real_pictures(folder: Path, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each whole, and a part of it, as a closer camera would show the players."""
    for path in sorted(folder.rglob("*.jpg")):
        picture = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
        height, width = (np.array(picture.shape[:2]) * rng.uniform(0.3, 0.7)).astype(int)
        top, left = rng.integers(0, np.subtract(picture.shape[:2], (height, width)))
        yield from (picture, picture[top : top + height, left : left + width])


def simulated_pictures() -> Iterator[np.ndarray]:
    for number in range(MATCHES):
        view, look = [*VIEWS][number % len(VIEWS)], "usual" if number % 3 else "amateur"
        yield from film_match(FIRST_SEED + number, 2, (960, 540), view, look).render(np.array([0.5, 1.5]))


def fit(figures: torch.Tensor) -> dict[str, torch.Tensor]:
    """Of a figure's four turns, the upright one must score highest."""
    torch.manual_seed(0)
    shapes = {"hidden": (2 * PATCH**2, HIDDEN), "bias": (HIDDEN,), "out": (HIDDEN,)}
    weights = {name: (0.03 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS)
    for step in range(STEPS):
        batch = figures[torch.randint(len(figures), (BATCH,))].flip([2] * (step % 2))
        batch = batch.roll(torch.randint(-1, 2, (2,)).tolist(), (1, 2)) + 0.2 * torch.randn_like(batch)
        logits = torch.stack([uprightness(batch.rot90(turn, (1, 2)), weights) for turn in range(4)])
        optimiser.zero_grad()
        (-logits.log_softmax(0)[0].mean()).backward()
        optimiser.step()
        schedule.step()
    return {name: one.detach().half() for name, one in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("stills", type=Path)
    pictures = real_pictures(parser.parse_args().stills, np.random.default_rng(0)), simulated_pictures()
    figures = np.concatenate([figures_in(picture) for some in pictures for picture in some])
    safetensors.torch.save_file(fit(torch.from_numpy(figures)), WEIGHTS)
    print(f"{WEIGHTS}: learned from {len(figures):,} figures")


if __name__ == "__main__":
    main()
