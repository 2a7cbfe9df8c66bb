"""A whole search: split the videos, find the blend, and set it beside simpler choices."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pitchspot.ensemble.candidates import Candidate, load_candidates
from pitchspot.ensemble.report import Addition, Report, Row
from pitchspot.ensemble.search import Judge, Weights, greedy_search
from pitchspot.errors import FormatError
from pitchspot.events import Labels
from pitchspot.formats import matches
from pitchspot.formats.ensemble import Ensemble
from pitchspot.formats.text import listed
from pitchspot.metrics import Evaluator, default_metric
from pitchspot.metrics.intervals import lead_interval, score_interval
from pitchspot.postprocess.peaks import Radii

log = logging.getLogger(__name__)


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
    judges = [judge, unseen] if unseen else [judge]

    def row(name: str, score_of: Callable[[Judge], float]) -> Row:
        cells: list[Any] = []
        for one in judges:
            cells += [score := score_of(one), score_interval(score, one.evaluator.truth_counts)]
        return Row(name, *cells)

    def blend_row(name: str, weights: Weights, radii: Radii = None) -> Row:
        return row(name, lambda one: one.score(weights, radii))

    steps = greedy_search(judge)
    weights = steps[-1].weights
    ours, single, average = (
        (blend, judge.best_radii(blend) if tune_radius else {})
        for blend in (weights, steps[0].weights, np.ones(len(candidates)))
    )
    lead = None
    if unseen:
        lead = lead_interval(unseen.evaluator, unseen.predictions(*ours), unseen.predictions(*single))
    gains = [None, *np.diff([step.score for step in steps]).tolist()]
    report = Report(
        metric,
        searched,
        held_out,
        int(judge.evaluator.truth_counts.sum()),
        int(unseen.evaluator.truth_counts.sum()) if unseen else 0,
        [blend_row(one.name, alone) for one, alone in zip(candidates, np.eye(len(candidates)), strict=True)],
        [
            Addition(candidates[step.candidate].name, step.share, weights[step.candidate], step.score, gain)
            for step, gain in zip(steps, gains, strict=True)
        ],
        ours[1],
        blend_row("ensemble", *ours),
        blend_row("best single model", *single),
        blend_row("plain average", *average),
        row("random peaks", Judge.chance),
        lead,
    )
    members = tuple(
        member
        for step in steps
        for member in candidates[step.candidate].members_at(float(weights[step.candidate]))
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
