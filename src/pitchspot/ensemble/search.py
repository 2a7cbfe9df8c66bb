"""The greedy search for a blend, and for its peak radii."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pitchspot.classes import radius_of
from pitchspot.ensemble.candidates import Candidate
from pitchspot.metrics import Evaluator
from pitchspot.postprocess.events import peaks_of
from pitchspot.postprocess.peaks import Radii
from pitchspot.scores import SCORED, SKIPPED, Blender, Scores, blended_classes

Weights = NDArray[np.float64]  # one for each candidate

SHARES = tuple(tenths / 10 for tenths in range(1, 11))  # of the blend, that a newcomer may take
RADIUS_FACTORS = (1.0, 0.75, 1.5, 0.5, 2.0, 0.25, 3.0)  # of a class's default; the earliest wins a tie
_ROUNDING = 1e-12  # a gain no larger than this is none


class Judge:
    """Scores blends of the candidates on some videos, with the blend and peaks that `predict` uses."""

    def __init__(self, candidates: Sequence[Candidate], evaluator: Evaluator) -> None:
        self.count = len(candidates)
        self.classes = blended_classes((one.name, one.classes) for one in candidates)
        self._placed = np.array(
            [any(np.isfinite(s.positions).any() for s in one.scores.values()) for one in candidates]
        )
        self._evaluator = evaluator
        self._videos = [[one.scores[video_id] for one in candidates] for video_id in evaluator.video_ids]
        self._blenders: dict[tuple[int, float], Blender] = {}

    def score(self, weights: Weights, radii: Radii = None) -> float:
        return float(self._per_class(self._blends(weights), radii).mean())

    def chance(self) -> float:
        """What the peaks of random curves score."""
        rng = np.random.default_rng(0)
        noise = [
            replace(blend, probabilities=rng.random(blend.probabilities.shape, np.float32))
            for blend in self._blends(np.ones(self.count))
        ]
        return float(self._per_class(noise, None).mean())

    def best_radii(self, weights: Weights) -> dict[str, float]:
        """For each class that scores better with another radius than its default, the best one."""
        blends = self._blends(weights)
        trials = [{name: round(radius_of(name) * by, 3) for name in self.classes} for by in RADIUS_FACTORS]
        best = np.array([self._per_class(blends, radii) for radii in trials]).argmax(0)
        places = zip(self.classes, self._evaluator.class_index(self.classes), strict=True)
        return {name: trials[best[place]][name] for name, place in places if place >= 0 and best[place]}

    def _blends(self, weights: Weights) -> list[Scores]:
        used, blends = np.flatnonzero(weights), []
        for video, members in enumerate(self._videos):
            rate = max(members[number].rate for number in used)
            if (video, rate) not in self._blenders:
                self._blenders[video, rate] = Blender(members, rate=rate)
            blender = self._blenders[video, rate]
            if self._placed[used].any():  # places say which peaks are one contact, but are slow to blend
                blends.append(blender.blend(weights.tolist()))
                continue
            scored = np.any([blender.members[number].state == SCORED for number in used], 0)
            state = np.where(scored, np.uint8(SCORED), np.uint8(SKIPPED))
            probabilities = blender.probabilities(weights.tolist())
            nowhere = np.broadcast_to(np.float32(np.nan), (*probabilities.shape, 2))
            blends.append(
                replace(blender.members[0], probabilities=probabilities, positions=nowhere, state=state)
            )
        return blends

    def _per_class(self, blends: list[Scores], radii: Radii) -> NDArray[np.float64]:
        found = []
        for video, blend in enumerate(blends):
            _, classes, times, heights, _ = peaks_of(blend, radii=radii)
            events = self._evaluator.class_index(blend.classes)[classes]
            found.append((np.full(len(times), video), events, times, heights))
        return self._evaluator.per_class(*map(np.concatenate, zip(*found, strict=True)))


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
