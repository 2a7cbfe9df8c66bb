"""Choose an ensemble on a few labelled videos, and score that way of choosing with each match left out.

    python scripts/choose_ensemble.py LABELS.csv SCORES... --matches MATCHES.csv -o ensemble.json

On a few dozen events, one greedy search fits noise. So many searches each see a random half of the matches,
and their shares are averaged. A match is scored with the average of the searches that never saw it.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from pitchspot.ensemble.candidates import load_candidates
from pitchspot.ensemble.search import Judge, Weights, greedy_search
from pitchspot.formats import read_labels
from pitchspot.formats.ensemble import Ensemble
from pitchspot.metrics import Evaluator
from pitchspot.metrics.intervals import Predictions, lead_interval


@cache
def found_by(judge: Judge, weights: tuple[float, ...]) -> Predictions:
    return judge.predictions(np.array(weights))


def found_in(judge: Judge, weights: Weights, video_ids: list[str]) -> Predictions:
    found = found_by(judge, tuple(weights))
    kept = np.isin(found.video, judge.evaluator.video_index(video_ids))
    return Predictions(*(values[kept] for values in found))


class PartJudge(Judge):
    """A judge that sees only some of another's videos."""

    def __init__(self, whole: Judge, video_ids: list[str]) -> None:
        labels = whole.evaluator.labels
        own = labels.with_events(labels.events[labels.events.table["video_id"].isin(video_ids)])
        self.count, self.evaluator = whole.count, Evaluator(own, classes=whole.evaluator.classes)
        self._whole, self._video_ids = whole, video_ids

    def predictions(self, weights: Weights, radii: object = None) -> Predictions:
        return found_in(self._whole, weights, self._video_ids)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("labels", type=Path)
    parser.add_argument("scores", type=Path, nargs="+", help="a folder of saved scores for each candidate")
    parser.add_argument("--matches", type=Path, required=True, help="a CSV of video_id,match")
    parser.add_argument("--splits", type=int, default=20, help="of the matches into two halves")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()

    labels = read_labels(args.labels)
    candidates = load_candidates(args.scores, labels)
    judge, names = Judge(candidates, evaluator := Evaluator(labels)), [one.name for one in candidates]
    rows = {name: judge.predictions(alone) for name, alone in zip(names, np.eye(len(names)), strict=True)}
    best = max(rows, key=lambda name: evaluator.score(*rows[name]))
    rows["plain average"] = judge.predictions(np.ones(len(names)))

    videos = pd.read_csv(args.matches).query("video_id in @labels.video_ids")
    numbers = pd.factorize(videos["match"])[0]
    rng = np.random.default_rng(0)
    halves = np.array([rng.permutation(numbers.max() + 1)[numbers] % 2 == 0 for _ in range(args.splits)])
    seen = np.concatenate([halves, ~halves])  # whether each search sees each video
    parts = (PartJudge(judge, videos["video_id"][own].tolist()) for own in tqdm(seen, disable=None))
    chosen = np.array([greedy_search(part)[-1].weights for part in parts])
    unseen = [
        found_in(judge, chosen[~seen[:, column]].mean(0), [video_id])
        for column, video_id in enumerate(videos["video_id"])
    ]
    rows["ensemble, each match left out"] = ours = Predictions(
        *map(np.concatenate, zip(*unseen, strict=True))
    )
    rows["ensemble, as saved"] = judge.predictions(shares := chosen.mean(0).round(3))

    table = pd.DataFrame({name: evaluator.per_class(*own) for name, own in rows.items()}, evaluator.classes).T
    print(table.assign(mean=table.mean(axis=1), share=pd.Series(shares, names)).round(3).to_string(na_rep=""))
    print(f"Labels: {dict(zip(evaluator.classes, evaluator.truth_counts.tolist(), strict=True))}")
    for other in (best, "plain average"):
        print(f"Left out, its lead over {other} is {lead_interval(evaluator, ours, rows[other])} (95%)")
    used = [(one, share) for one, share in zip(candidates, shares.tolist(), strict=True) if share]
    Ensemble(tuple(member for one, share in used for member in one.members_at(share))).save(args.output)


if __name__ == "__main__":
    main()
