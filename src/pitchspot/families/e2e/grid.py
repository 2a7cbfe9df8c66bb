"""The grid of E2E-Spot candidates: train each, and save its scores for the videos that it never saw."""

import logging
import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pitchspot.api.spotter import Spotter
from pitchspot.errors import UsageError
from pitchspot.families.e2e.config import BACKBONES
from pitchspot.families.e2e.recipe import PAPER_STEPS, E2ERecipe, SmallE2ERecipe
from pitchspot.formats.ensemble import Ensemble, origin_path, save_scores
from pitchspot.formats.matches import by_match, choose_videos, hold_out
from pitchspot.scores import LOST, SUFFIX
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.run import Run

FOLLOWERS_RATE = 0.3  # of the learning rate, for a candidate that starts from a trained one


@dataclass(frozen=True)
class Grid:
    candidates: tuple[tuple[str, int, int, bool], ...]  # architecture, stride, delta, SWA
    recipe: type[E2ERecipe] = E2ERecipe
    steps: int | None = None  # for each candidate
    budget_s: float | None = None  # for all
    lead: int = 1  # above 1, a backbone's first candidate trains this many times as long, and starts the rest

    def plan(
        self,
        folder: Path,
        steps: int | None = None,
        budget_s: float | None = None,
        from_scratch: Collection[str] = (),
        seed: int = 0,
        **options: Any,
    ) -> list[E2ERecipe]:
        """Each candidate's recipe, with its share of the training. `options` apply to them all."""
        if not (steps or budget_s):
            steps, budget_s = self.steps, self.budget_s
        shares = len(self.candidates) + (self.lead - 1) * len({name for name, *_ in self.candidates})
        recipes: list[E2ERecipe] = []
        for number, (name, stride, delta, swa) in enumerate(self.candidates):
            recipe = self.recipe(
                model=name, stride=stride, delta=delta, swa=swa, seed=seed + number, **options
            )
            leader = next((one for one in recipes if one.model == name and self.lead > 1), None)
            if leader:
                start = folder / candidate_name(leader) / f"{name}.safetensors"
                recipe, share = replace(recipe, init=str(start), lr=recipe.lr * FOLLOWERS_RATE), 1
            else:
                recipe, share = replace(recipe, from_scratch=name in from_scratch), self.lead
            recipes.append(
                replace(recipe, steps=steps and steps * share, budget=budget_s and budget_s * share / shares)
            )
        return recipes


GRIDS = {
    # The paper also has D(2,5), which labels the same frames as D(2,4).
    "paper": Grid(
        tuple(
            (architecture, stride, delta, swa)
            for stride, delta in ((1, 5), (1, 4), (2, 4), (2, 2))
            for architecture in BACKBONES
            for swa in (False, True)
        ),
        steps=PAPER_STEPS,
    ),
    "two-core": Grid(
        (
            ("b2-gsm", 2, 4, False),
            ("b2-gsm", 2, 2, True),
            ("b2-gsm", 1, 4, False),
            ("regnet-gsm", 2, 4, False),
            ("regnet-gsm", 2, 2, True),
            ("regnet-gsm", 1, 4, True),
        ),
        SmallE2ERecipe,
        budget_s=3 * 3600,
        lead=6,
    ),
    "backbones": Grid(
        (("b2-gsm", 2, 4, False), ("regnet-gsm", 2, 4, False)), SmallE2ERecipe, budget_s=3 * 3600
    ),
}


def candidate_name(recipe: E2ERecipe) -> str:
    return f"{recipe.model}-s{recipe.stride}-d{recipe.delta}" + "-swa" * recipe.swa


def fetch_backbones(recipes: Sequence[E2ERecipe], folder: Path) -> None:
    """A download that is going to fail should fail before hours of work."""
    pretrained = (one for one in recipes if not (one.init or one.from_scratch))
    for recipe in {
        one.model: one for one in pretrained if not (folder / candidate_name(one)).exists()
    }.values():
        recipe.starting_model(recipe.config(("event",)))


def choose_split(
    data: LabelledSet, val: Sequence[str], test: Sequence[str], most: float = math.inf
) -> tuple[list[str], list[str]]:
    """The videos to search on and to hold out.

    Each defaults to a fifth of the matches, from the end, but no more than `most` of them.
    """
    video_ids = [video.video_id for video in data.videos]
    if len(by_match(video_ids)) < 3 and not (val and test):
        raise UsageError("a grid needs three matches or more: to train on, for --val, and for --test")
    last = slice(-max(1, round(min(len(by_match(video_ids)) / 5, most))), None)
    named = choose_videos(val, video_ids, "--val")
    if both := sorted(set(named) & set(choose_videos(test, video_ids, "--test"))):
        raise UsageError(f"--val and --test both name {', '.join(both)}")
    rest, held_out = hold_out([one for one in video_ids if one not in named], test, "--test", last)
    searched = named or hold_out(rest, (), "--val", last)[1]
    for side in (searched, held_out):
        data.split(side)  # refuses videos with no event to score
    return searched, held_out


def train_grid(
    recipes: Sequence[E2ERecipe], train: LabelledSet, unseen: LabelledSet, folder: Path
) -> list[Path]:
    """Each candidate gets a run below `folder`. Gives their folders of scores."""
    folders = []
    for number, recipe in enumerate(recipes, 1):
        name = candidate_name(recipe)
        run = Run(folder / name, recipe.loop_options(), time.monotonic(), {"labels": train.digest})
        run.say(f"candidate {number} of {len(recipes)}: {name}")
        weights = run.weights(recipe.model)
        if run.begun() or not weights.exists():  # weights whose state has been deleted are final
            recipe.fit(train, run)
        folders.append(run.folder / "scores")
        if run.world.rank == 0:
            _score_once(weights, unseen, folders[-1], run)
        run.world.wait()
    return folders


def _score_once(weights: Path, unseen: LabelledSet, folder: Path, run: Run) -> None:
    ensemble, spotter = Ensemble.of([weights.resolve()]), None
    for video in unseen.videos:
        saved, note = folder / f"{video.video_id}{SUFFIX}", origin_path(folder, video.video_id)
        if not (saved.exists() and note.exists() and Ensemble.load(note, check=False) == ensemble):
            run.say(f"scoring {video.video_id}")
            spotter = spotter or Spotter(weights, str(run.world.device))
            scores = spotter.scores(video.path, video_id=video.video_id)
            if scores.spans(LOST):
                run.say(f"{video.path}: damaged; events in its lost frames count as missed", logging.WARNING)
            save_scores(scores, folder, ensemble)
