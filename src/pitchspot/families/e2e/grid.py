"""The grid of E2E-Spot candidates: train each, and save its scores for the videos that it never saw."""

import json
import math
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pitchspot.errors import UsageError
from pitchspot.families.e2e.config import BACKBONES
from pitchspot.families.e2e.recipe import PAPER_STEPS, ClipRecipe
from pitchspot.files import write_text
from pitchspot.formats.ensemble import Ensemble, origin_path, save_scores
from pitchspot.formats.matches import by_match, choose_videos
from pitchspot.inference.spotter import Spotter
from pitchspot.scores import LOST, SUFFIX
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.job import Job
from pitchspot.training.loop import LoopOptions

FOLLOWERS_RATE = 0.3  # of the learning rate, for a candidate that starts from a trained one


@dataclass(frozen=True)
class Preset:
    candidates: tuple[tuple[str, int, int, bool], ...]  # architecture, stride, delta, SWA
    small: bool = False
    steps: int | None = None  # for each candidate
    budget_s: float | None = None  # for all
    lead: int = 1  # above 1, a backbone's first candidate trains this many times as long, and starts the rest

    def recipes(self, from_scratch: Collection[str] = (), **options: Any) -> list[ClipRecipe]:
        return [
            ClipRecipe.of(
                name,
                self.small,
                stride=stride,
                delta=delta,
                swa=swa,
                from_scratch=name in from_scratch,
                **options,
            )
            for name, stride, delta, swa in self.candidates
        ]


PRESETS = {
    "paper": Preset(
        tuple(
            (architecture, stride, delta, swa)
            for stride, delta in ((1, 5), (1, 4), (2, 5), (2, 4), (2, 2))
            for architecture in BACKBONES
            for swa in (False, True)
        ),
        steps=PAPER_STEPS,
    ),
    "two-core": Preset(
        (
            ("b2-gsm", 2, 4, False),
            ("b2-gsm", 2, 2, True),
            ("b2-gsm", 1, 4, False),
            ("regnet-gsm", 2, 4, False),
            ("regnet-gsm", 2, 2, True),
            ("regnet-gsm", 1, 4, True),
        ),
        small=True,
        budget_s=3 * 3600,
        lead=6,
    ),
    "backbones": Preset(
        (("b2-gsm", 2, 4, False), ("regnet-gsm", 2, 4, False)), small=True, budget_s=3 * 3600
    ),
}


def fetch_backbones(candidates: Sequence[ClipRecipe], run: Path) -> None:
    """A download that is going to fail should fail before hours of work."""
    waiting = {one.model.architecture: one for one in candidates if not (run / one.name).exists()}
    for recipe in waiting.values():
        if not recipe.from_scratch:
            recipe.starting_model(recipe.model)


def choose_split(
    data: LabelledSet, val: Sequence[str], test: Sequence[str], most: float = math.inf
) -> tuple[list[str], list[str]]:
    """The videos to search on and to hold out.

    Each defaults to a fifth of the matches, from the end, but no more than `most` of them.
    """
    video_ids = [video.video_id for video in data.videos]
    count = max(1, round(min(len(by_match(video_ids)) / 5, most)))
    searched, held_out = choose_videos(val, video_ids, "--val"), choose_videos(test, video_ids, "--test")
    if both := sorted(set(searched) & set(held_out)):
        raise UsageError(f"--val and --test both name {', '.join(both)}")
    for side in (held_out, searched):
        if not side:
            free = [match for match in by_match(video_ids) if {*searched, *held_out}.isdisjoint(match)]
            side += [video_id for match in free[-count:] for video_id in match]
    if not searched or not held_out or len(searched) + len(held_out) == len(video_ids):
        raise UsageError("a grid needs three matches or more: to train on, for --val, and for --test")
    for side in (searched, held_out):
        data.split(side)  # refuses videos with no event to score
    return searched, held_out


def plan(candidates: Sequence[ClipRecipe], job: Job, lead: int) -> Iterator[tuple[ClipRecipe, LoopOptions]]:
    """Where each candidate starts from and how it trains. `lead` is as in `Preset`."""
    given, leaders = job.options, {one.model.architecture: one for one in reversed(candidates)}
    shares = len(candidates) + (lead - 1) * len(leaders)
    for number, recipe in enumerate(candidates):
        leader, share, lr = leaders[recipe.model.architecture], lead, given.lr
        if lead > 1 and recipe is not leader:
            start = replace(job, run=job.run / leader.name).weights(leader.model.architecture)
            recipe, share, lr = replace(recipe, init=str(start), from_scratch=False), 1, lr * FOLLOWERS_RATE
        steps, budget_s = (
            given.steps and given.steps * share,
            given.budget_s and given.budget_s * share / shares,
        )
        yield recipe, replace(given, steps=steps, budget_s=budget_s, lr=lr, seed=given.seed + number)


def train_grid(
    candidates: Sequence[ClipRecipe],
    train: LabelledSet,
    unseen: LabelledSet,
    job: Job,
    lead: int = 1,
) -> list[Path]:
    """Each candidate gets a folder and its share of the training. Gives the folders of scores."""
    folders = []
    for number, (recipe, options) in enumerate(plan(candidates, job, lead)):
        job.say(f"candidate {number + 1} of {len(candidates)}: {recipe.name}")
        own = Job(job.run / recipe.name, options, time.monotonic(), {"labels": train.digest})
        weights = _train_once(recipe, train, own)
        folders.append(own.run / "scores")
        if job.peers.rank == 0:
            _score_once(weights, unseen, folders[-1], own)
        job.peers.agree(0)
    return folders


def _train_once(recipe: ClipRecipe, train: LabelledSet, job: Job) -> Path:
    """A candidate that has finished these very orders is not even loaded."""
    orders = asdict(recipe) | job.identity | {"steps": job.options.steps, "budget_s": job.options.budget_s}
    text, note = json.dumps(orders, indent=2) + "\n", job.run / "finished.json"
    weights = job.weights(recipe.model.architecture)
    if not (weights.exists() and note.exists() and note.read_bytes() == text.encode()):
        recipe(train, job)
        if job.peers.rank == 0:
            write_text(note, text)
    return weights


def _score_once(weights: Path, unseen: LabelledSet, folder: Path, job: Job) -> None:
    origin, spotter = Ensemble.of([weights.resolve()]), None
    for video in unseen.videos:
        saved, note = folder / f"{video.video_id}{SUFFIX}", origin_path(folder, video.video_id)
        if not (saved.exists() and note.exists() and Ensemble.load(note, check=False) == origin):
            job.say(f"scoring {video.video_id}")
            spotter = spotter or Spotter(weights, str(job.peers.device))
            scores = spotter.scores(video.path, video_id=video.video_id)
            if scores.spans(LOST):
                job.say(f"{video.path}: damaged; events in its lost frames count as missed")
            save_scores(scores, folder, origin)
