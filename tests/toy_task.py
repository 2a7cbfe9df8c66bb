"""A model and a task small enough to test the training loop itself. Run it to train under torchrun."""

import sys
from dataclasses import dataclass
from pathlib import Path

import torch

from pitchspot.errors import VideoError
from pitchspot.training import run as runs
from pitchspot.training.parallel import process_group
from pitchspot.training.recipe import Recipe
from pitchspot.training.schedule import LoopOptions


@dataclass(frozen=True)
class ToyConfig:
    dropout: float = 0.0


class Toy(torch.nn.Sequential):
    family = "toy"

    def __init__(self, dropout=0.0):
        torch.manual_seed(0)
        super().__init__(
            torch.nn.Conv2d(2, 8, 3), torch.nn.Dropout(dropout), torch.nn.SiLU(), torch.nn.Conv2d(8, 1, 1)
        )
        self.config = ToyConfig(dropout)


@dataclass
class ToyTask:
    """Learn the sum of a picture. `joined` makes each batch of that many neighbouring ones."""

    fail_at: int = -1
    joined: int = 1

    def batch(self, step):
        if step == self.fail_at:
            raise VideoError("match.mp4: gone")
        seeds = range(step * self.joined, (step + 1) * self.joined)
        return {
            "x": torch.cat(
                [torch.randn(8, 2, 3, 3, generator=torch.Generator().manual_seed(s)) for s in seeds]
            )
        }

    def loss(self, model, batch):
        return {
            "error": (model(batch["x"]).flatten().float() - batch["x"].sum((1, 2, 3)) / 4).square().mean()
        }


@dataclass(frozen=True, kw_only=True)
class ToyRecipe(Recipe):
    name = "toy"
    dropout: float = 0.0

    def train(self, data, run):
        run.fit(Toy(self.dropout), ToyTask(), "toy")
        return [run.weights("toy")]


def fit(model, task, folder, name, options, finish=None, **run):
    run.setdefault("started", runs.time.monotonic())
    return runs.Run(folder, options, **run).fit(model, task, name, finish)


PEER_OPTIONS = LoopOptions(steps=12, lr=0.01, mixed_precision=False, workers=0, device="cpu")

if __name__ == "__main__":
    with process_group("cpu"):
        fit(Toy(), ToyTask(), Path(sys.argv[1]), "toy", PEER_OPTIONS)
    # One that outlived Python would abort the process, on some runs.
    threads = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    assert not any("gloo" in name for name in threads), threads
