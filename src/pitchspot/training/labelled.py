"""What the recipes for labelled video share: reading it, the split or the folds, and validation."""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pitchspot.errors import UsageError
from pitchspot.files import write_text
from pitchspot.formats import Source
from pitchspot.formats.ensemble import Ensemble, save_scores
from pitchspot.metrics.intervals import Measured
from pitchspot.scores import load_folder
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.heads import matching_rows
from pitchspot.training.loading import load_labelled
from pitchspot.training.recipe import Recipe
from pitchspot.training.run import Run
from pitchspot.training.validation import Validator, score

SCORING_SHARE = 0.12  # of a budget, kept for scoring the finished weights
VALIDATION_SHARE = 0.02  # of a budget, for each validation on the way


@dataclass(frozen=True, kw_only=True)
class LabelledRecipe(Recipe):
    """A spotting family's recipe. It has only to write `fit`."""

    videos: Path | None = None
    classes: tuple[str, ...] = ()
    drop_others: bool = False
    val: tuple[str, ...] = ()
    folds: int | None = None
    metric: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(folds=(2, math.inf))
        if self.val and self.folds:
            raise UsageError("--folds holds out every video in turn, so leave out --val")

    def fit(self, data: LabelledSet, run: Run) -> list[Path]:
        """Train on `data`, which is the training side of a split, and give the weights files."""
        raise NotImplementedError

    def usual_classes(self) -> Sequence[Sequence[str]]:
        """Lists of classes to prefer, in order, to the datasets' own if they fit the labels as well."""
        return []

    def kept_classes(self) -> Sequence[str]:
        """The classes that the result will find even if none of them is labelled."""
        return ()

    def train(self, data: Source, run: Run) -> list[Path]:
        """Hold out `val`, or each of `folds` in turn, or nothing. Held-out scores go to `RUN/scores`."""
        begun = run.begun()
        usual = [begun["classes"]] if "classes" in begun else self.usual_classes()
        labelled = load_labelled(
            data, self.videos, self.classes, usual=usual, drop_others=self.drop_others, metric=self.metric
        )
        splits = labelled.folds(self.folds) if self.folds else [labelled.split(self.val)]
        held = [[video.video_id for video in held_out.videos] for _, held_out in splits]
        run = run.with_identity(
            {"labels": labelled.digest, "classes": labelled.classes, "held-out videos": held}
        )
        run.check()
        weights = []
        for number, own in enumerate(run.split([1 / len(splits)] * len(splits)), 1):
            own = replace(own, suffix=f"-fold{number}" if self.folds else "")
            weights += self._train_split(*splits[number - 1], own)
        if self.folds and run.world.rank == 0:
            result = score(labelled, list(load_folder(run.folder / "scores").values()))
            _report(result.as_dict(), tuple(labelled.counts.values()), run, "out of fold")
        return weights

    def _train_split(self, train: LabelledSet, held_out: LabelledSet, run: Run) -> list[Path]:
        run.say(f"training on {train}")
        unlabelled = [name for name, count in train.counts.items() if not count]
        if kept := list(matching_rows(self.kept_classes(), unlabelled)):
            run.say(
                f"no labels of {', '.join(kept)}: the starting weights' knowledge is kept", logging.WARNING
            )
        if lacking := [name for name in unlabelled if name not in kept]:
            run.say(
                f"no labels of {', '.join(lacking)}: the weights will find no such event", logging.WARNING
            )
        if not held_out.videos:
            return self.fit(train, run)
        run.say(f"validating on {held_out}")
        budget_s, device = run.options.budget_s, str(run.world.device)
        validator = Validator(held_out, device, budget_s and budget_s * VALIDATION_SHARE)
        weights = self.fit(train, replace(next(run.split([1 - SCORING_SHARE])), validate=validator))
        if run.world.rank == 0:
            # Out-of-fold scores with gaps would mislead an ensemble, so those are finished whatever the time.
            allowance_s = None if self.folds or budget_s is None else 0.7 * SCORING_SHARE * budget_s
            _score_weights(weights, Validator(held_out, device, allowance_s), run)
        run.world.wait()
        return weights


def _score_weights(weights: list[Path], validator: Validator, run: Run) -> None:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in weights)).hexdigest()
    file, metric = run.folder / f"validation{run.suffix}.json", f'"metric": "{validator.held_out.metric}"'
    if file.exists() and all(part.encode() in file.read_bytes() for part in (digest, metric)):
        return
    scores = validator.scores(weights)
    if validator.share == 1:
        ensemble = Ensemble.of(weights)
        for video in scores:
            save_scores(video, run.folder / "scores", ensemble)
    else:
        run.say("no scores are saved; `pitchspot predict --save-scores` writes them whole")
    result = validator.result(scores).as_dict()
    _report(result | {"share": validator.share, "weights": digest}, validator.label_counts, run, "held out")


def _report(result: dict[str, Any], labels: tuple[int, ...], run: Run, title: str) -> None:
    write_text(run.folder / f"validation{run.suffix}.json", json.dumps(result, indent=2) + "\n")
    classes = ", ".join(f"{name} {value:.3f}" for name, value in result["per_class"].items())
    run.say(f"{title}: {result['metric']} {Measured(result['score'], labels)}: {classes}")
