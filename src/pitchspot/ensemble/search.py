"""The greedy search for a blend, and for its peak radii."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pitchspot.classes import radius_of
from pitchspot.ensemble.candidates import Candidate
from pitchspot.metrics import Evaluator
from pitchspot.metrics.intervals import Predictions
from pitchspot.postprocess.events import peaks_of
from pitchspot.postprocess.peaks import Radii
from pitchspot.scores import Blender, Scores, blended_classes

Weights = NDArray[np.float64]  # one for each candidate

SHARES = tuple(tenths / 10 for tenths in range(1, 11))  # of the blend, that a newcomer may take
RADIUS_FACTORS = (1.0, 0.75, 1.5, 0.5, 2.0, 0.25, 3.0)  # of a class's default; the earliest wins a tie
_ROUNDING = 1e-12  # a gain no larger than this is none


class Judge:
    """Scores blends of the candidates on some videos, with the blend and the events that `predict` gives."""

    def __init__(self, candidates: Sequence[Candidate], evaluator: Evaluator) -> None:
        self.count, self.evaluator = len(candidates), evaluator
        self.classes = blended_classes((one.name, one.classes) for one in candidates)
        self._videos = [[one.scores[video_id] for one in candidates] for video_id in evaluator.video_ids]
        self._blenders: dict[tuple[int, float], Blender] = {}

    def score(self, weights: Weights, radii: Radii = None) -> float:
        return self.evaluator.score(*self.predictions(weights, radii))

    def predictions(self, weights: Weights, radii: Radii = None) -> Predictions:
        return self._found(self._blends(weights), radii)

    def chance(self) -> float:
        """What the peaks of random curves score."""
        rng = np.random.default_rng(0)
        noise = (
            replace(blend, probabilities=rng.random(blend.probabilities.shape, np.float32), auxiliary={})
            for blend in self._blends(np.ones(self.count))
        )
        return self.evaluator.score(*self._found(noise, None))

    def best_radii(self, weights: Weights) -> dict[str, float]:
        """For each class that scores better with another radius than its default, the best one."""
        blends = list(self._blends(weights))
        trials = [{name: round(radius_of(name) * by, 3) for name in self.classes} for by in RADIUS_FACTORS]
        best = np.argmax([self.evaluator.per_class(*self._found(blends, radii)) for radii in trials], 0)
        places = zip(self.classes, self.evaluator.class_index(self.classes), strict=True)
        return {name: trials[best[place]][name] for name, place in places if place >= 0 and best[place]}

    def _blends(self, weights: Weights) -> Iterator[Scores]:
        for video, members in enumerate(self._videos):
            rate = max(members[number].rate for number in np.flatnonzero(weights))
            if (video, rate) not in self._blenders:
                self._blenders[video, rate] = Blender(members, rate=rate)
            yield self._blenders[video, rate].blend(weights.tolist())

    def _found(self, blends: Iterable[Scores], radii: Radii) -> Predictions:
        found = []
        for video, blend in enumerate(blends):
            peaks = peaks_of(blend, radii=radii)
            events = self.evaluator.class_index(blend.classes)[peaks.classes]
            found.append((np.full(len(events), video), events, peaks.times, peaks.heights))
        return Predictions(*map(np.concatenate, zip(*found, strict=True)))


@dataclass(frozen=True)
class Step:
    """A candidate joins the blend with this `share` of it."""

    candidate: int
    share: float
    weights: Weights
    score: float


def greedy_search(judge: Judge) -> list[Step]:
    """Start from the best candidate, and add the best unused one at its best share while that gains."""
    steps: list[Step] = []
    weights, unused = np.zeros(judge.count), list(range(judge.count))
    while unused:
        trials = [(candidate, share) for candidate in unused for share in (SHARES if steps else (1.0,))]
        shown = tqdm(trials, f"member {len(steps) + 1}", unit="blend", leave=False, disable=None)
        best = max((_try(judge, weights, *trial) for trial in shown), key=lambda step: step.score)
        if steps and best.score <= steps[-1].score + _ROUNDING:
            break
        steps.append(best)
        weights = best.weights
        unused.remove(best.candidate)
    return steps


def _try(judge: Judge, weights: Weights, candidate: int, share: float) -> Step:
    weights = weights * (1 - share)
    weights[candidate] = share
    return Step(candidate, share, weights, judge.score(weights))
