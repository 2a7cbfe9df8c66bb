"""Matching predictions to labels and scoring them, for every spotting metric."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.classes import class_key
from pitchspot.errors import FormatError
from pitchspot.events import Events, Labels
from pitchspot.formats.pairing import pair_unnamed, pair_videos
from pitchspot.formats.soccernet import ACTION_CLASSES, BALL_CLASSES
from pitchspot.metrics import dfl, soccernet
from pitchspot.metrics.result import Result
from pitchspot.spans import within

METRICS = ("dfl", *soccernet.WIDTHS)

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
_GROUP_SPAN = 2.0**24  # sets each class and video apart on one axis, beyond any time or frame number


@dataclass(frozen=True)
class Matches:
    """Rows are those of the predictions' table and of the labels' table of events."""

    truth: Indices  # for each prediction, the row of the label that it found, or -1
    event: Indices  # for each prediction, its place in Evaluator.classes, or -1 if it is not scored
    error: Floats  # for each hit, seconds after its label; otherwise NaN
    missed: NDArray[np.bool_]  # for each label

    @property
    def hits(self) -> NDArray[np.bool_]:
        return self.truth >= 0

    @property
    def false_alarms(self) -> NDArray[np.bool_]:
        """Predictions in unlabelled time, or of a class that is not scored, are neither hits nor these."""
        return (self.event >= 0) & (self.truth < 0)


class Evaluator:
    """Labels made ready to score many sets of predictions.

    `tolerances` (± seconds) and `classes` replace the metric's own.
    """

    def __init__(
        self,
        labels: Labels,
        metric: str = "dfl",
        tolerances: Sequence[float] = (),
        classes: Sequence[str] = (),
    ) -> None:
        if not len(labels.events):
            raise FormatError("the labels hold no event to score against")
        # The organisers score both halves of a labelled game, with or without labels, and no other.
        self._empty_halves = sorted(labels.halves.difference(labels.video_ids))
        scored = labels.halves if labels.halves and metric != "dfl" else set(labels.video_ids)
        self.labels, self.metric = labels, metric
        self.video_ids = [*(name for name in labels.video_ids if name in scored), *self._empty_halves]
        self.classes = tuple(classes) or _classes(labels.events.classes, metric)
        self.tolerances = [tuple(sorted(tolerances)) or _tolerances(name, metric) for name in self.classes]
        self._spans = {
            self.video_ids.index(v): labels.spans(v) for v in labels.intervals["video_id"].unique()
        }

        table = labels.events.table
        video = _lookup(table["video_id"], {name: index for index, name in enumerate(self.video_ids)})
        event = np.where(video >= 0, self.class_index(table["event"]), -1)
        self._rows, self._places = self._arrange(
            np.flatnonzero(event >= 0), video, event, table["time"].to_numpy()
        )
        self._times = table["time"].to_numpy()[self._rows]
        self._groups = (event * len(self.video_ids) + video)[self._rows]
        self._bounds = np.searchsorted(self._groups, np.arange(len(self.classes) * len(self.video_ids) + 1))
        self.truth_counts = np.bincount(event[self._rows], minlength=len(self.classes))

    def video_index(self, video_ids: Iterable[str]) -> Indices:
        """Each id's place in `self.video_ids`, or -1. Give all the predicted videos in one call."""
        video_ids = list(video_ids)
        labelled = self.video_ids[: len(self.video_ids) - len(self._empty_halves)]
        if self.labels.named:
            pairs = pair_videos(video_ids, labelled)
        else:
            pairs = {ours: theirs for theirs, ours in pair_unnamed(labelled, video_ids).items()}
        if self._empty_halves:
            with_empty = pair_videos(video_ids, self.video_ids)
            pairs |= {ours: theirs for ours, theirs in with_empty.items() if theirs in self._empty_halves}
        places = {name: index for index, name in enumerate(self.video_ids)}
        return _lookup(video_ids, {ours: places[theirs] for ours, theirs in pairs.items()})

    def class_index(self, names: Iterable[str]) -> Indices:
        """Each name's place in `self.classes`, or -1. A class answers to all its spellings."""
        places = {class_key(name): index for index, name in enumerate(self.classes)}
        names = list(names)
        return _lookup(names, {name: places.get(class_key(name), -1) for name in set(names)})

    def per_class(self, video: Indices, event: Indices, time: Floats, score: Floats) -> Floats:
        """The AP of each of `self.classes`, for arrays made with `video_index` and `class_index`."""
        score, result = np.asarray(score, np.float64), np.zeros(len(self.classes))
        rules: Any = dfl if self.metric == "dfl" else soccernet
        for index, (rows, claims) in enumerate(self._claims(video, event, time, score)):
            values = [
                rules.average_precision(score[rows], row >= 0, self.truth_counts[index]) for row in claims
            ]
            result[index] = np.mean(values) if self.metric == "dfl" else soccernet.trapezoid(values)
        return result

    def score(self, video: Indices, event: Indices, time: Floats, score: Floats) -> float:
        return float(self.per_class(video, event, time, score).mean())

    def evaluate(self, predictions: Events) -> Result:
        """The score and each class's AP. A labelled class or video without predictions counts as missed."""
        values = self.per_class(*self._arrays(predictions))
        return Result(
            self.metric, float(values.mean()), dict(zip(self.classes, values.tolist(), strict=True))
        )

    def match(self, predictions: Events) -> Matches:
        """Hits, false alarms and misses at each class's widest tolerance."""
        arrays = self._arrays(predictions)
        truth, event = np.full((2, len(predictions)), -1, np.intp)
        for index, (rows, claims) in enumerate(self._claims(*arrays)):
            event[rows] = index
            found = claims[-1] >= 0
            truth[rows[found]] = self._rows[claims[-1][found]]
        missed = np.zeros(len(self.labels.events), bool)
        missed[self._rows] = True
        missed[truth[truth >= 0]] = False
        error = np.where(truth >= 0, arrays[2] - self.labels.events.table["time"].to_numpy()[truth], np.nan)
        return Matches(truth, event, error, missed)

    def _arrays(self, predictions: Events) -> tuple[Indices, Indices, Floats, Floats]:
        table = predictions.table
        (video, video_ids), (event, names) = table["video_id"].factorize(), table["event"].factorize()
        video, event = self.video_index(video_ids)[video], self.class_index(names)[event]
        return video, event, table["time"].to_numpy(), table["score"].to_numpy()

    def _arrange(self, rows: Indices, video: Indices, event: Indices, time: Floats) -> tuple[Indices, Floats]:
        """The rows by class, video and time, and their places on one axis that rises in that order."""
        at = time[rows] if self.metric == "dfl" else soccernet.to_frames(time[rows], self.metric)
        groups = event[rows] * len(self.video_ids) + video[rows]
        places = groups * _GROUP_SPAN + np.clip(at, -_GROUP_SPAN / 4, _GROUP_SPAN / 4)
        if self.metric == "dfl":
            order = np.lexsort((at, groups))
        else:
            order = np.argsort(places, kind="stable")
            order = order[np.diff(places[order], append=np.inf) > 0]  # the last on a frame wins
        return rows[order], places[order]

    def _claims(
        self, video: Indices, event: Indices, time: Floats, score: Floats
    ) -> list[tuple[Indices, Indices]]:
        """For each class: the rows that count and, for each tolerance, the sorted truth that each claims."""
        video, event = np.asarray(video, np.intp), np.asarray(event, np.intp)
        time = np.asarray(time, np.float64)
        counts = (video >= 0) & (event >= 0)
        if self._spans:
            by_video = np.argsort(video, kind="stable")
            edges = np.searchsorted(video[by_video], np.arange(len(self.video_ids) + 1))
            for index, spans in self._spans.items():
                rows = by_video[edges[index] : edges[index + 1]]
                counts[rows] &= within(spans, time[rows])
        arranged, all_places = self._arrange(np.flatnonzero(counts), video, event, time)
        edges = np.searchsorted(event[arranged], np.arange(len(self.classes) + 1))

        result = []
        for index, tolerances in enumerate(self.tolerances):
            of_class = slice(edges[index], edges[index + 1])
            rows, places = arranged[of_class], all_places[of_class]
            keep = np.argsort(-score[rows], kind="stable") if self.metric == "dfl" else score[rows] >= 0
            rows, places = rows[keep], places[keep]
            claims = np.full((len(tolerances), len(rows)), -1, np.intp)
            if self.metric == "dfl":
                groups = index * len(self.video_ids) + video[rows]
                around = np.searchsorted(self._places, places), self._bounds[groups], self._bounds[groups + 1]
                for tolerance, claimed in zip(tolerances, claims, strict=True):
                    dfl.claim(self._times, time[rows], *around, float(tolerance), claimed)
            else:
                for tolerance, claimed in zip(tolerances, claims, strict=True):
                    reach = min(tolerance * soccernet.RATES[self.metric], _GROUP_SPAN / 4)
                    soccernet.claim(self._places, places, score[rows], float(reach), claimed)
            result.append((rows, claims))
        return result


def _lookup(names: Iterable[str], places: dict[str, int]) -> Indices:
    return np.array([places.get(name, -1) for name in names], np.intp)


def _classes(labelled: list[str], metric: str) -> tuple[str, ...]:
    """SoccerNet's metrics average over a fixed list, unless the labels use none of its names."""
    fixed = () if metric == "dfl" else BALL_CLASSES if metric == "ball" else ACTION_CLASSES
    spellings = {class_key(name): name for name in labelled}
    if not set(labelled).intersection(fixed):
        return tuple(sorted(key if key in labelled else name for key, name in spellings.items()))
    later = {class_key(name) for name in fixed[2:]}
    return fixed[:2] if metric == "ball" and later.isdisjoint(spellings) else fixed


def _tolerances(name: str, metric: str) -> tuple[float, ...]:
    if metric == "dfl":
        return dfl.TOLERANCES.get(class_key(name), dfl.OTHER_TOLERANCES)
    return tuple(width / 2 for width in soccernet.WIDTHS[metric])
