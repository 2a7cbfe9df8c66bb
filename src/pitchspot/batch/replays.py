"""Finding a scored video's replays, from what was read on the scoring pass."""

from collections.abc import Callable, Sequence
from enum import Enum
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from pitchspot.batch.budget import Budget, OutOfTime
from pitchspot.batch.job import Job
from pitchspot.batch.store import Store
from pitchspot.coverage import scored_time
from pitchspot.errors import UsageError
from pitchspot.grounding.likeness import source_of
from pitchspot.grounding.replays import Broadcast, choose_replays
from pitchspot.grounding.scenes import Changes, CueReader
from pitchspot.grounding.sure import GlanceReader, Glances, is_slowed_copy
from pitchspot.scores import Scores
from pitchspot.spans import Span, within

Answer = TypeVar("Answer")


class Dropped(Enum):
    """Which replays' events a run leaves out. Each value is the readers that this needs."""

    none = ()
    sure = (GlanceReader,)
    every = (CueReader,)

    @classmethod
    def of(cls, skip_replays: bool, keep_replays: bool) -> "Dropped":
        if skip_replays and keep_replays:
            raise UsageError("--skip-replays and --keep-replays contradict each other; give one of them")
        return cls.every if skip_replays else cls.none if keep_replays else cls.sure


class ReplaySearch:
    """Comparing a scene with the play before it costs more than scoring it, so that is done only for scenes
    that hold one of the `moments`, within the budget, and once.
    """

    def __init__(self, job: Job, moments: np.ndarray, budget: Budget, store: Store) -> None:
        self.unchecked: list[Span] = []  # for want of time
        self._job, self._moments, self._budget, self._store = job, moments, budget, store
        self._verdicts = store.load_verdicts(job)

    def sure(self, scores: Scores) -> list[Span]:
        replays: list[Span] = []
        video = self._job.video
        for part in _unbroken(scores):
            glances = Glances(video, part, self._moments)
            if flashes := glances.flashes():
                stretch = Span(flashes[0].start, flashes[-1].end)
                replays += self._in_time(stretch, partial(glances.between_wipes, flashes)) or []
            for scene in glances.scenes():
                if (
                    not within(replays, scene.middle)
                    and (source := self._in_time(scene, partial(glances.source_of, scene)))
                    and self._verdict("slowed", scene, partial(is_slowed_copy, video, scene, source))
                ):
                    replays.append(scene)
        return replays

    def every(self, scores: Scores, thorough: bool) -> list[Span]:
        """Unless the search is `thorough`, a scene is compared only if it looks familiar."""
        replays = []
        for part in _unbroken(scores):
            changes = Changes.from_cues(part.auxiliary, part.rate)
            replays += choose_replays(
                changes, partial(self._repeats, changes, part.start, thorough), part.start
            )
        return replays

    def _repeats(
        self, changes: Changes, start: float, thorough: bool, scene: Span, known: Sequence[Span]
    ) -> bool:
        own = Span(scene.start - start, scene.end - start)
        return (
            bool(within([scene], self._moments).any())
            and (thorough or source_of(changes, own) is not None)
            and self._verdict("repeats", scene, lambda: self._broadcast.repeats(scene, known))
        )

    def _verdict(self, question: str, scene: Span, compare: Callable[[], bool]) -> bool:
        if (key := f"{question} {scene.start:.2f}-{scene.end:.2f}") not in self._verdicts:
            if (verdict := self._in_time(scene, compare)) is None:
                return False
            self._verdicts[key] = verdict
            self._store.save_verdicts(self._job, self._verdicts)
        return self._verdicts[key]

    def _in_time(self, span: Span, work: Callable[[], Answer]) -> Answer | None:
        try:
            return self._budget.call(work)
        except OutOfTime:
            self.unchecked.append(span)
            return None

    @cached_property
    def _broadcast(self) -> Broadcast:
        return Broadcast(self._job.video)


def _unbroken(scores: Scores) -> list[Scores]:
    """The scored stretches that are long enough to hold a replay."""
    parts = (scores.between(*span) for span in scored_time(scores))
    return [part for part in parts if len(part) > part.rate]
