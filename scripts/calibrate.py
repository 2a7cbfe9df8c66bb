"""Calibrate stack models on labelled video that they were not trained on.

    python scripts/calibrate.py DATA WEIGHTS... -o FOLDER

Training crops are mostly aimed at events, so raw scores are too high for a whole match. This fits a logistic
curve from each peak's score to whether it was a hit, and folds the curve into the models' last layer.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot import Spotter
from pitchspot.events import Events
from pitchspot.formats import read_dataset
from pitchspot.metrics import match
from pitchspot.models.checkpoint import load_model, save_model

LOWEST = 0.2  # of the raw scores that are fitted


def fit(logits: Tensor, classes: Tensor, hits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """One slope, and a shift for each class.

    Rare classes have few peaks, and are commoner in simulated play than in real play, so none is trusted
    further than the commonest class.
    """
    slope, shift, own = (torch.tensor(x, requires_grad=True) for x in (1.0, 0.0, [0.0] * count))
    optimiser = torch.optim.LBFGS([slope, shift, own], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        fitted = slope * logits + shift + own[classes]
        value = functional.binary_cross_entropy_with_logits(fitted, hits, reduction="sum")
        value = value + 4 * (slope - 1) ** 2 + own.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    shifts = (shift + own).detach()
    return slope.detach(), shifts.clamp(max=shifts[classes[hits > 0].mode().values])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder in the DFL's layout")
    parser.add_argument("weights", nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()

    data, spotter = read_dataset(args.data), Spotter(args.weights)
    scores = (
        spotter.scores_around(path, data.labels.spans(name), video_id=name)
        for name, path in data.videos.items()
    )
    peaks = Events.concat(spotter.events(one, 1.01 * LOWEST) for one in scores)
    peaks = peaks[data.labels.covers(peaks)]
    hits = np.asarray(match(data.labels, peaks).truth) >= 0
    logits = torch.tensor(peaks.table["score"].tolist()).logit(1e-6)
    classes = torch.tensor([spotter.classes.index(name) for name in peaks.table["event"]])
    slope, shifts = fit(logits, classes, torch.tensor(hits).float(), len(spotter.classes))
    print(f"{len(peaks)} peaks, {hits.sum()} hits: slope {slope:.2f}, shifts {shifts.numpy().round(2)}")

    for path in spotter.files:
        model = load_model(path)
        model.classifier.weight.data *= slope
        model.classifier.bias.data = slope * model.classifier.bias.data + shifts
        save_model(model, args.output / path.name)


if __name__ == "__main__":
    main()
