"""A run on labelled video, for any spotting family: the split or the folds, validation and its files."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitchspot.files import write_text
from pitchspot.formats.ensemble import Ensemble, save_scores
from pitchspot.scores import load_folder
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.job import Job
from pitchspot.training.validation import Validator, score

SCORING_SHARE = 0.12  # of a budget, kept for scoring the finished weights
VALIDATION_SHARE = 0.02  # of a budget, for each validation on the way

Recipe = Callable[[LabelledSet, Job], list[Path]]  # trains, and gives the weights


def train_labelled(
    data: LabelledSet, recipe: Recipe, job: Job, val: Sequence[str] = (), folds: int | None = None
) -> list[Path]:
    """Hold out `val`, or each of `folds` in turn, or nothing. Held-out scores go to `RUN/scores`."""
    splits = data.folds(folds) if folds else [data.split(val)]
    held = [[video.video_id for video in held_out.videos] for _, held_out in splits]
    identity = {"labels": data.digest, "classes": data.classes, "held-out videos": held}
    job = replace(job, identity=job.identity | identity)
    job.check()
    weights = []
    for number, own in enumerate(job.split([1 / len(splits)] * len(splits)), 1):
        train, held_out = splits[number - 1]
        own = replace(own, suffix=f"-fold{number}" if folds else "")
        own.say(f"training on {train}")
        if not held_out.videos:
            weights += recipe(train, own)
            continue
        own.say(f"validating on {held_out}")
        budget_s, device = own.options.budget_s, str(own.peers.device)
        validator = Validator(held_out, device, budget_s and budget_s * VALIDATION_SHARE)
        training = replace(next(own.split([1 - SCORING_SHARE])), validate=validator)
        weights += (trained := recipe(train, training))
        if own.peers.rank == 0:
            # Out-of-fold scores with gaps would mislead an ensemble, so those are finished whatever the time.
            allowance_s = None if folds or budget_s is None else 0.7 * SCORING_SHARE * budget_s
            _score_weights(trained, Validator(held_out, device, allowance_s), own)
        own.peers.agree(0)
    if folds and job.peers.rank == 0:
        result = score(data, list(load_folder(job.run / "scores").values()))
        _report(result.as_dict(), job, "out of fold")
    return weights


def _score_weights(weights: list[Path], validator: Validator, job: Job) -> None:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in weights)).hexdigest()
    file = job.run / f"validation{job.suffix}.json"
    if file.exists() and digest.encode() in file.read_bytes():
        return
    scores = validator.scores(weights)
    if validator.share == 1:
        origin = Ensemble.of(weights)
        for video in scores:
            save_scores(video, job.run / "scores", origin)
    else:
        job.say("no scores are saved; `pitchspot predict --save-scores` writes them whole")
    _report(
        validator.result(scores).as_dict() | {"share": validator.share, "weights": digest}, job, "held out"
    )


def _report(result: dict[str, Any], job: Job, title: str) -> None:
    write_text(job.run / f"validation{job.suffix}.json", json.dumps(result, indent=2) + "\n")
    classes = ", ".join(f"{name} {value:.3f}" for name, value in result["per_class"].items())
    job.say(f"{title}: {result['metric']} {result['score']:.4f} ({classes})")
