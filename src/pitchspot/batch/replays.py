"""Finding a scored video's replays, from cues that were read on the scoring pass."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from tqdm import tqdm

from pitchspot.batch.budget import Budget, OutOfTime
from pitchspot.batch.job import Job
from pitchspot.batch.store import Store
from pitchspot.grounding.replays import Broadcast, choose_replays
from pitchspot.grounding.scenes import Changes
from pitchspot.grounding.spans import search_span
from pitchspot.scores import SKIPPED, Scores
from pitchspot.spans import Span, subtract_spans, within


class ReplaySearch:
    """Cuts, wipes and slow motion cost little. Comparing a scene with the play before it costs more than
    scoring it, so that is done only for scenes that hold one of the `moments`, within the budget, and once.
    Unless the search is `thorough`, the scene must also look familiar.
    """

    def __init__(self, job: Job, moments: np.ndarray, thorough: bool, budget: Budget, store: Store) -> None:
        self._thorough = thorough
        self.unchecked: list[Span] = []  # for want of time
        self._job, self._moments, self._budget, self._store = job, moments, budget, store
        self._verdicts = store.load_verdicts(job)
        self._broadcast: Broadcast | None = None

    def run(self, scores: Scores, shown: bool) -> list[Span]:
        replays = []
        label = f"{self._job.video_id}: looking for replays"
        with tqdm(desc=label, unit=" scenes", leave=False, disable=None if shown else True) as self._bar:
            for span in subtract_spans([(scores.start, scores.end)], scores.spans(SKIPPED)):
                if len(part := scores.between(*span)):
                    changes = Changes.from_cues(part.auxiliary, part.rate)
                    replays += choose_replays(
                        changes, partial(self._repeats, changes, part.start), part.start
                    )
        return replays

    def _repeats(self, changes: Changes, start: float, scene: Span, replays: Sequence[Span]) -> bool:
        if not within([scene], self._moments).any():
            return False
        own = Span(scene.start - start, scene.end - start)
        if not (self._thorough or changes.looks_familiar(own, search_span(own))):
            return False
        if (key := f"{scene.start:.2f}-{scene.end:.2f}") not in self._verdicts:
            try:
                self._verdicts[key] = self._budget.call(self._compare, scene, replays)
            except OutOfTime:
                self.unchecked.append(scene)
                return False
            self._store.save_verdicts(self._job, self._verdicts)
            self._bar.update()
        return self._verdicts[key]

    def _compare(self, scene: Span, replays: Sequence[Span]) -> bool:
        self._broadcast = self._broadcast or Broadcast(self._job.video)
        return self._broadcast.repeats(scene, replays)
