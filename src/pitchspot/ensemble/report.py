"""A whole search: split the videos, find the blend, and set it beside simpler choices."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pitchspot.ensemble.candidates import Candidate, load_candidates
from pitchspot.ensemble.search import Judge, Weights, greedy_search
from pitchspot.errors import FormatError
from pitchspot.events import Labels
from pitchspot.formats import matches
from pitchspot.formats.ensemble import Ensemble
from pitchspot.formats.text import listed
from pitchspot.metrics import Evaluator, default_metric

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    """A model's or a blend's score on the videos of the search, and on the held-out ones."""

    name: str
    search: float
    held_out: float | None


@dataclass(frozen=True)
class Addition:
    name: str
    share: float  # of the blend when it joined
    weight: float  # in the final blend
    score: float
    gain: float | None


@dataclass(frozen=True)
class Report:
    metric: str
    search_videos: list[str]
    held_out_videos: list[str]
    candidates: list[Row]
    members: list[Addition]
    radii: dict[str, float]
    ensemble: Row
    best_single: Row  # chosen on the videos of the search, as the ensemble is
    plain_average: Row
    random_peaks: Row

    @property
    def verdict(self) -> str:
        ours, single = self.ensemble.held_out, self.best_single.held_out
        if ours is None or single is None:
            return "No video was held out: the ensemble was tuned on what it is scored on, which flatters it."
        if ours > single:
            return f"On held-out videos the ensemble beats the best single model by {ours - single:.4f}."
        name = self.members[0].name
        return f"On held-out videos the ensemble is no better than the best single model, {name}."

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict}

    def __str__(self) -> str:
        summary = [self.ensemble, self.best_single, self.plain_average, self.random_peaks]
        width = max(len(row.name) for row in [*self.candidates, *summary])

        def line(name: str, *cells: str | float | None) -> str:
            texts = (f"{cell:.4f}" if isinstance(cell, float) else cell or "-" for cell in cells)
            return name.ljust(width) + "".join(text.rjust(10) for text in texts)

        def table(title: str, rows: list[Row]) -> list[str]:
            return [
                line(title, "search", "held-out"),
                *(line(r.name, r.search, r.held_out) for r in rows),
                "",
            ]

        lines = [f"Metric: {self.metric}", f"Search: {listed(self.search_videos)}"]
        lines += [f"Held out: {listed(self.held_out_videos) or 'nothing'}", ""]
        lines += table("candidate", self.candidates)
        lines += [line("member", "share", "weight", "search", "gain")]
        lines += [line(one.name, f"{one.share:.1f}", one.weight, one.score, one.gain) for one in self.members]
        lines += [f"Peak radius of {name}: {seconds:g} s" for name, seconds in self.radii.items()]
        return "\n".join([*lines, "", *table("result", summary), self.verdict])


def build_ensemble(
    labels: Labels,
    folders: Sequence[Path],
    metric: str | None = None,
    hold_out: Sequence[str] | None = None,
    tune_radius: bool = False,
) -> tuple[Ensemble, Report]:
    """Search the folders of saved scores. By default the last third of the matches is held out."""
    metric = metric or default_metric(labels)
    candidates = load_candidates(folders, labels)
    if unscored := set(labels.video_ids) - candidates[0].scores.keys():
        log.warning(f"no candidate has scores for {listed(unscored)}; left out")
    searched, held_out = _split(sorted(candidates[0].scores), hold_out)
    judge = _judge(candidates, labels.of_videos(searched), metric)
    unseen = _judge(candidates, labels.of_videos(held_out), metric) if held_out else None

    def row(name: str, weights: Weights, tuned: bool = False) -> Row:
        radii = judge.best_radii(weights) if tuned else None
        return Row(name, judge.score(weights, radii), unseen.score(weights, radii) if unseen else None)

    steps = greedy_search(judge)
    weights = steps[-1].weights
    gains = [None, *np.diff([step.score for step in steps]).tolist()]
    report = Report(
        metric,
        searched,
        held_out,
        [row(one.name, alone) for one, alone in zip(candidates, np.eye(len(candidates)), strict=True)],
        [
            Addition(candidates[step.candidate].name, step.share, weights[step.candidate], step.score, gain)
            for step, gain in zip(steps, gains, strict=True)
        ],
        judge.best_radii(weights) if tune_radius else {},
        row("ensemble", weights, tune_radius),
        row("best single model", steps[0].weights, tune_radius),
        row("plain average", np.ones(len(candidates)), tune_radius),
        Row("random peaks", judge.chance(), unseen.chance() if unseen else None),
    )
    members = tuple(
        replace(member, weight=round(member.weight * float(weights[step.candidate]), 12) or 1e-12)
        for step in steps
        for member in candidates[step.candidate].members
    )
    return Ensemble(members, report.radii), report


def _split(video_ids: list[str], names: Sequence[str] | None) -> tuple[list[str], list[str]]:
    count = len(matches.by_match(video_ids))
    last_third = slice(count - max(1, count // 3) or 1, None)
    return matches.hold_out(video_ids, names or (), "--hold-out", last_third if names is None else slice(0))


def _judge(candidates: list[Candidate], labels: Labels, metric: str) -> Judge:
    if not len(labels.events):
        raise FormatError(
            f"the labels hold no event in {listed(labels.video_ids)}; choose other --hold-out videos"
        )
    evaluator, first = Evaluator(labels, metric), candidates[0]
    if (evaluator.class_index(first.classes) < 0).all():
        raise FormatError(
            f"{first.folder}: has the classes {', '.join(first.classes)}, "
            f"but the labels have {', '.join(labels.events.classes)}"
        )
    return Judge(candidates, evaluator)
