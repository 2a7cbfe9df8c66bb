"""Choose an ensemble on every labelled video, and score that way of choosing with each match left out.

    python scripts/choose_ensemble.py LABELS.csv SCORES... --matches MATCHES.csv -o ensemble.json

`pitchspot ensemble` holds out a third of the matches, which on a few clips leaves too little on both sides.
Here each match's events come from a search that never saw that match, and all are then scored together.
A class that only one match has cannot be left out, so it is scored, but no search is judged on it.
"""

import argparse
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from pitchspot.ensemble import build_ensemble
from pitchspot.ensemble.candidates import load_candidates
from pitchspot.ensemble.search import Judge, Weights, greedy_search
from pitchspot.formats import read_labels
from pitchspot.metrics import Evaluator
from pitchspot.metrics.intervals import Predictions, lead_interval


@cache
def found_by(judge: Judge, weights: tuple[float, ...]) -> Predictions:
    return judge.predictions(np.array(weights))


class Without(Judge):
    """A judge that does not see some of another's videos, and counts only `classes`."""

    def __init__(self, whole: Judge, video_ids: list[str], classes: list[str]) -> None:
        labels = whole.evaluator.labels
        rest = labels.with_events(labels.events[~labels.events.table["video_id"].isin(video_ids)])
        self.count, self.evaluator = whole.count, Evaluator(rest, classes=whole.evaluator.classes)
        self._whole, self._videos_left_out = whole, whole.evaluator.video_index(video_ids)
        self._counted = self.evaluator.class_index(classes)

    def score(self, weights: Weights, radii: object = None) -> float:
        return float(self.evaluator.per_class(*self.predictions(weights))[self._counted].mean())

    def predictions(self, weights: Weights, radii: object = None, left_out: bool = False) -> Predictions:
        found = found_by(self._whole, tuple(weights))
        kept = np.isin(found.video, self._videos_left_out) == left_out
        return Predictions(*(values[kept] for values in found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path)
    parser.add_argument("scores", type=Path, nargs="+", help="a folder of saved scores for each candidate")
    parser.add_argument("--matches", type=Path, required=True, help="a CSV of video_id,match")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()

    labels = read_labels(args.labels)
    candidates = load_candidates(args.scores, labels)
    judge, names = Judge(candidates, evaluator := Evaluator(labels)), [one.name for one in candidates]
    rows = {
        name: found_by(judge, tuple(alone)) for name, alone in zip(names, np.eye(len(names)), strict=True)
    }
    best = max(rows, key=lambda name: evaluator.score(*rows[name]))
    rows["plain average"] = judge.predictions(np.ones(len(names)))

    matches = pd.read_csv(args.matches).query("video_id in @labels.video_ids")
    events = labels.events.table.merge(matches[["video_id", "match"]])
    counted = [name for name, own in events.groupby("event")["match"] if own.nunique() > 1]
    parts, choices = [], Counter[str]()
    for _, video_ids in matches.groupby("match")["video_id"]:
        rest = Without(judge, video_ids.tolist(), counted)
        weights = greedy_search(rest)[-1].weights
        parts.append(rest.predictions(weights, left_out=True))
        choices[", ".join(f"{name} {w:.2f}" for name, w in zip(names, weights, strict=True) if w)] += 1
    rows["ensemble, each match left out"] = ours = Predictions(*map(np.concatenate, zip(*parts, strict=True)))

    common = labels.with_events(labels.events[labels.events.table["event"].isin(counted)])
    ensemble, _ = build_ensemble(common, args.scores, hold_out=())
    shares = {member.name: member.weight for member in ensemble.members}
    rows["ensemble, as saved"] = judge.predictions(np.array([shares.get(name, 0) for name in names]))
    table = pd.DataFrame({name: evaluator.per_class(*own) for name, own in rows.items()}, evaluator.classes).T
    table = table.assign(mean=table.mean(axis=1), judged=table[counted].mean(axis=1), share=pd.Series(shares))
    print(table.round(3).fillna("").to_string())
    print(f"Labels: {dict(zip(evaluator.classes, evaluator.truth_counts.tolist(), strict=True))}")
    for other in (best, "plain average"):
        print(f"Left out, its lead over {other} is {lead_interval(evaluator, ours, rows[other])} (95%)")
    print(*(f"{count} searches chose {choice}" for choice, count in choices.most_common()), sep="\n")
    ensemble.save(args.output)


if __name__ == "__main__":
    main()
