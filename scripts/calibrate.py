"""Calibrate stack models on real labelled video that they were not trained on.

    python scripts/calibrate.py DATA WEIGHTS... -o FOLDER [--videos DIR] [--matches FILE]

Simulated crops are mostly aimed at events, and differ from real ones, so raw scores are not chances. This
fits a logistic curve from each peak's score to whether it was a hit, and folds it into the models' last
layer: one slope, and a shift for each class. It prints each class's AP and counts with each match left
out of its own fit, which are the figures to quote.
"""

import argparse
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot import Spotter, evaluate
from pitchspot.api.labelled import score_labelled
from pitchspot.formats import read_dataset
from pitchspot.metrics import match
from pitchspot.models.checkpoint import load_model, save_model

LOWEST = 0.1  # of the raw scores that are fitted
TOLERANCE_S = 0.35


def fit(logits: Tensor, classes: Tensor, hits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The slope and the shifts. A class with few peaks stays near the shift that all share."""
    logits, classes, hits = (column[logits.sigmoid() >= LOWEST] for column in (logits, classes, hits))
    slope, shift, own = (torch.tensor(x, requires_grad=True) for x in (1.0, 0.0, [0.0] * count))
    optimiser = torch.optim.LBFGS([slope, shift, own], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        fitted = slope * logits + shift + own[classes]
        value = functional.binary_cross_entropy_with_logits(fitted, hits, reduction="sum")
        value = value + 4 * (slope - 1) ** 2 + 0.5 * own.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return slope.detach(), (shift + own).detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder in the DFL's layout, or a CSV of labels")
    parser.add_argument("weights", nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--videos", type=Path)
    parser.add_argument(
        "--matches", type=Path, help="a CSV of video_id,match; by default each video is a match"
    )
    args = parser.parse_args()

    data, spotter = read_dataset(args.data, args.videos), Spotter(args.weights)
    peaks = score_labelled(spotter, data.videos, data.labels)[1]
    peaks = peaks[data.labels.covers(peaks) & peaks.table["event"].isin(data.labels.events.classes)]
    table = peaks.table.assign(hit=match(data.labels, peaks, "dfl", TOLERANCE_S).hits, chance=0.0)
    logits, hits = (
        torch.tensor(table["score"].tolist()).logit(1e-6),
        torch.tensor(table["hit"].tolist()).float(),
    )
    classes, count = (
        torch.tensor([spotter.classes.index(name) for name in table["event"]]),
        len(spotter.classes),
    )

    names = pd.read_csv(args.matches, index_col="video_id")["match"].to_dict() if args.matches else {}
    for rows in table.groupby(table["video_id"].replace(names)).indices.values():
        others = torch.tensor(~table.index.isin(rows))
        slope, shifts = fit(logits[others], classes[others], hits[others], count)
        table.loc[rows, "chance"] = (slope * logits + shifts[classes])[rows].sigmoid().double().numpy()
    print(evaluate(data.labels, table.assign(score=table["chance"]), count_from=0.5))
    bands = pd.cut(table["chance"], [0.5, 0.8, 1], include_lowest=True)
    print(table.groupby(["event", bands], observed=True)["hit"].agg(right="sum", found="count"))

    slope, shifts = fit(logits, classes, hits, count)
    print(
        f"slope {slope:.2f}; shifts", *(f"{n} {s:.2f}" for n, s in zip(spotter.classes, shifts, strict=True))
    )
    for path in spotter.files:
        model = load_model(path)
        model.classifier.weight.data[:count] *= slope
        model.classifier.bias.data[:count] = slope * model.classifier.bias.data[:count] + shifts
        save_model(model, args.output / path.name)


if __name__ == "__main__":
    main()
