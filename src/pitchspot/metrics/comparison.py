"""Labels beside predictions: their result, and what else may have changed it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pitchspot.classes import class_key
from pitchspot.coverage import WHY_PARTIAL, covered
from pitchspot.errors import FormatError
from pitchspot.events import Events, Labels
from pitchspot.formats.any_format import Source, name_of, read_whole
from pitchspot.formats.pairing import pair_unnamed
from pitchspot.formats.sides import SIDES, known_sides, likeliest_sides
from pitchspot.formats.text import listed
from pitchspot.metrics.choice import choose_labels
from pitchspot.metrics.evaluator import Evaluator
from pitchspot.metrics.result import Counts, Result
from pitchspot.spans import within
from pitchspot.times import Time, parse_duration

TEAM = "team"
_CUT_FROM = 0.1  # a model's full list reaches far below this score

Tolerances = Time | Sequence[Time]


class Comparison:
    """Labels and predictions that have been read, and found to be of the same videos.

    `intact` is false if a part of a file could not be read. `events_name` is for messages.
    """

    def __init__(
        self,
        truth: Source,
        events: Source,
        metric: str | None = None,
        tolerances: Tolerances = (),
        fps: float | None = None,
        events_name: str | None = None,
    ) -> None:
        self._tolerances, self._by_team = in_seconds(tolerances), metric == TEAM
        self._names = name_of(truth, "the labels"), events_name or name_of(events, "the predictions")
        labels, metric = choose_labels(truth, "ball" if self._by_team else metric, fps)
        found = read_whole(events, need_scores=True, fps=fps)
        self.intact = labels.intact and found.intact
        if not len(labels.events):
            raise FormatError(f"{self._names[0]}: holds no event to score against")
        self.evaluator, self.events = Evaluator(labels, metric, self._tolerances), found.events
        if len(self.events) and (self.evaluator.video_index(self.events.video_ids) < 0).all():
            pairs = {} if found.named else pair_unnamed(self.events.video_ids, labels.video_ids)
            if not pairs:
                ours, theirs = listed(self.events.video_ids), listed(labels.video_ids)
                raise FormatError(
                    f"{self._names[1]}: none of its videos ({ours}) is in {self._names[0]} ({theirs})"
                )
            self.events = Events(
                self.events.table.assign(video_id=self.events.table["video_id"].replace(pairs))
            )

    def result(self, count_from: float | None = None) -> Result:
        if self._by_team:
            result = self._team_result(count_from)
        else:
            result = _with_counts(self.evaluator, self.events, count_from)
        return replace(result, notes=tuple(self._notes()))

    def _team_result(self, count_from: float | None) -> Result:
        """SoccerNet's team mAP: a class's AP for each team, weighted by the team's share of its labels."""
        whole, labels = self.evaluator, self.evaluator.labels
        teams = sorted({team.casefold() for team in labels.events.teams})
        if not teams:
            raise FormatError(f"{self._names[0]}: names no team, which the team metric needs")
        if set(teams) <= set(SIDES) and known_sides(self.events).notna().any():  # as they would be written
            self.events = Events(self.events.table.assign(team=likeliest_sides(self.events)))
        if len(self.events) and not {team.casefold() for team in self.events.teams}.intersection(teams):
            ours = listed(self.events.teams) or "none"
            raise FormatError(
                f"{self._names[1]}: none of its teams ({ours}) is in {self._names[0]} ({listed(teams)})"
                + "; `pitchspot export --left TEAM` gives them their sides" * (set(teams) <= set(SIDES))
            )
        # Videos are paired once, since a team's events may be of fewer of them.
        video_ids = np.array([*whole.video_ids, ""], object)[whole.video_index(self.events.video_ids)]
        paired = self.events.table["video_id"].map(dict(zip(self.events.video_ids, video_ids, strict=True)))
        events = Events(self.events.table.assign(video_id=paired))[paired != ""]
        results = []
        for team in teams:
            own = Labels(
                _of_team(labels.events, team), labels.intervals, labels.video_ids, halves=labels.halves
            )
            evaluator = Evaluator(own, "ball", self._tolerances, whole.classes)
            results.append(_with_counts(evaluator, _of_team(events, team), count_from))
        per_class, counts = {}, {}
        for name in whole.classes:
            parts = [result.counts[name] for result in results]
            if weights := sum(part.labels for part in parts):
                per_class[name] = sum(r.per_class[name] * r.counts[name].labels for r in results) / weights
                counts[name] = Counts(
                    weights, sum(part.predictions for part in parts), sum(part.hits for part in parts)
                )
        return Result(TEAM, sum(per_class.values()) / max(len(per_class), 1), per_class, counts)

    def _labels_not_covered(self) -> int:
        evaluator, count = self.evaluator, 0
        for video_id, table in self.events.table.groupby("video_id"):
            if (spans := covered(table)) and (index := evaluator.video_index([video_id])[0]) >= 0:
                times = evaluator.labels.events.of_video(evaluator.video_ids[index]).table["time"]
                count += int((~within(spans, times)).sum())
        return count

    def _notes(self) -> Iterator[str]:
        """What changes a score without being the model's doing."""
        evaluator, events, labels = self.evaluator, self.events, self.evaluator.labels
        video_ids, classes, metric = events.video_ids, events.classes, evaluator.metric
        videos, places = evaluator.video_index(video_ids).tolist(), evaluator.class_index(classes).tolist()
        predicted = {evaluator.video_ids[index] for index in videos if index >= 0}
        if silent := set(labels.video_ids).intersection(evaluator.video_ids) - predicted:
            yield f"no predictions for {listed(silent)}; their labels count as missed"
        if unscored := self._labels_not_covered():
            yield f"{self._names[1]} is partial, and does not cover {unscored} of the labels: {WHY_PARTIAL}"
        if empty := predicted.difference(labels.video_ids):
            yield f"{listed(empty)}: an empty half of a labelled game; its predictions are false alarms"
        if unknown := [name for name, index in zip(video_ids, videos, strict=True) if index < 0]:
            yield f"no labels for {listed(unknown)}; their predictions are not scored"
        if others := set(labels.video_ids).difference(evaluator.video_ids):
            yield f"the {metric} metric has only halves 1 and 2; labels in {listed(others)} are not scored"
        if unknown := [name for name, index in zip(classes, places, strict=True) if index < 0]:
            yield f"no labels of class {listed(unknown)}; those predictions are not scored"
        for name, index in zip(classes, places, strict=True):
            if index >= 0 and evaluator.classes[index] != name:
                yield f"{name} is scored as {evaluator.classes[index]}"
        known = {class_key(name) for name in evaluator.classes}
        if unknown := [name for name in labels.events.classes if class_key(name) not in known]:
            yield f"the {metric} metric has no class {listed(unknown)}; those labels are not scored"
        for name, table in (("labels", labels.events.table), ("predictions", events.table)):
            if self._by_team and (count := (table["team"] == "").sum()):
                yield f"{count} of the {name} have no team, and are not scored"
        if repeats := events.table.duplicated(["video_id", "time", "event"]).sum():
            yield f"{repeats} of the predictions repeat the video, time and class of another"
        scores = events.table["score"]
        if not scores.between(0, 1).all():
            if metric != "dfl":
                yield f"the {metric} metric expects scores from 0 to 1, and some are outside that"
        elif _CUT_FROM <= scores.min() < 1:
            yield (
                f"the lowest score is {scores.min():.3f}, so the predictions seem to have been cut at a "
                "threshold, which lowers AP; predict with --min-score 0.01"
            )


def _with_counts(evaluator: Evaluator, events: Events, count_from: float | None) -> Result:
    matches = evaluator.match(events if count_from is None else events.above(count_from))
    predictions, hits = (
        np.bincount(matches.event[rows], minlength=len(evaluator.classes)).tolist()
        for rows in (matches.event >= 0, matches.hits)
    )
    counts = map(Counts, evaluator.truth_counts.tolist(), predictions, hits)
    return replace(evaluator.evaluate(events), counts=dict(zip(evaluator.classes, counts, strict=True)))


def _of_team(events: Events, team: str) -> Events:
    return events[events.table["team"].str.casefold() == team]


def in_seconds(tolerances: Tolerances) -> list[float]:
    several = isinstance(tolerances, Sequence | np.ndarray) and not isinstance(tolerances, str)
    return [parse_duration(value) for value in (tolerances if several else [tolerances])]  # type: ignore[arg-type,union-attr]
