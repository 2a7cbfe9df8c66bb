"""Folders of saved scores as candidates, checked against the labels and one another."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pitchspot.classes import spelt_as
from pitchspot.errors import FormatError, UsageError, WeightsError
from pitchspot.events import Labels
from pitchspot.formats.ensemble import Ensemble, EnsembleMember, origin_path
from pitchspot.formats.pairing import pair_videos
from pitchspot.formats.text import listed
from pitchspot.scores import Scores, load_folder

log = logging.getLogger(__name__)

SPAN_SLACK_S = 1.0  # models at different rates end a little apart


@dataclass(frozen=True)
class Candidate:
    name: str
    folder: Path
    scores: dict[str, Scores]  # by the labels' video_id
    members: tuple[EnsembleMember, ...]  # what made the scores; their weights add up to 1

    @property
    def classes(self) -> tuple[str, ...]:
        return next(iter(self.scores.values())).classes

    def members_at(self, share: float) -> list[EnsembleMember]:
        """Its members, with weights that add up to `share`."""
        return [replace(one, weight=round(one.weight * share, 12) or 1e-12) for one in self.members]


def load_candidates(folders: Sequence[Path], labels: Labels) -> list[Candidate]:
    """Each folder's scores for the labelled videos. All must hold the same videos, and share a class."""
    candidates = [_load(name, folder, labels) for name, folder in zip(_names(folders), folders, strict=True)]
    usual = [name for one in candidates for name in one.classes]
    for scores in (scores for one in candidates for scores in one.scores.values()):
        scores.classes = spelt_as(scores.classes, usual)
    first, shared = candidates[0], set(candidates[0].classes)
    for candidate in candidates:
        for lacking, having in ((candidate, first), (first, candidate)):
            if missing := having.scores.keys() - lacking.scores.keys():
                raise FormatError(
                    f"{lacking.folder}: has no scores for {listed(missing)}, which {having.folder} has"
                )
        for video_id, scores in candidate.scores.items():
            if set(scores.classes) != set(candidate.classes) or not shared & set(scores.classes):
                raise FormatError(
                    f"{candidate.folder}: its scores for {video_id} have the classes "
                    f"{', '.join(scores.classes)}, but {first.folder} has {', '.join(first.classes)}"
                )
        shared &= set(candidate.classes)
    for video_id in first.scores:
        _check_spans(candidates, video_id, labels.events.of_video(video_id).table["time"].to_numpy())
    return candidates


def _names(folders: Sequence[Path]) -> list[str]:
    """The parts of each path that tell it from the others: `a` for `runs/a/scores`."""
    paths = [Path(os.path.abspath(folder)).parts for folder in folders]
    for number, folder in enumerate(folders):
        if paths.index(paths[number]) < number:
            raise UsageError(f"{folder}: given twice")
    if len(paths) == 1:
        return [paths[0][-1]]
    while len({parts[0] for parts in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [parts[1:] for parts in paths]
    while len({parts[-1] for parts in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [parts[:-1] for parts in paths]
    return ["/".join(parts) for parts in paths]


def _load(name: str, folder: Path, labels: Labels) -> Candidate:
    if not folder.is_dir():
        raise FormatError(f"{folder}: no such folder of saved scores")
    saved = load_folder(folder)
    pairs = pair_videos(saved, labels.video_ids)
    if not pairs:
        raise FormatError(
            f"{folder}: none of its videos ({listed(saved)}) is in the labels ({listed(labels.video_ids)})"
        )
    scores = {theirs: replace(saved[ours], video_id=theirs) for ours, theirs in pairs.items()}
    return Candidate(name, folder, scores, _members(name, folder, sorted(pairs)))


def _members(name: str, folder: Path, video_ids: list[str]) -> tuple[EnsembleMember, ...]:
    """Out-of-fold scores come from several models; the mean of those stands for them in the ensemble."""
    notes = [origin_path(folder, video_id) for video_id in video_ids]
    if not all(note.is_file() for note in notes):
        log.warning(
            f"{folder}: does not say which weights made its scores, so an ensemble with it cannot run"
        )
        return (EnsembleMember(name, 1.0, (), ()),)
    origins = list(dict.fromkeys(Ensemble.load(note, check=False).members for note in notes))
    if len(origins) > 1:
        log.warning(f"{folder}: {len(origins)} sets of weights made its scores, and would share its weight")
    members = [
        replace(member, weight=member.weight / sum(other.weight for other in origin) / len(origins))
        for origin in origins
        for member in origin
    ]
    members = [replace(one, name=f"{name}: {one.name}" if members[1:] else name) for one in members]
    for member in members:
        try:
            member.check(folder)
        except WeightsError as error:
            log.warning(str(error))
    return tuple(members)


def _check_spans(candidates: list[Candidate], video_id: str, times: np.ndarray) -> None:
    """Refuse scores that stop short of labelled events which another candidate's reach."""
    scores = [candidate.scores[video_id] for candidate in candidates]
    spans = [(one.start, one.start + len(one) / one.rate) for one in scores]
    reached = [(start <= times) & (times <= end) for start, end in spans]
    for candidate, (start, end) in zip(candidates, spans, strict=True):
        beyond = (times < start - SPAN_SLACK_S) | (times > end + SPAN_SLACK_S)
        for other, theirs, (their_start, their_end) in zip(candidates, reached, spans, strict=True):
            if (beyond & theirs).any():
                raise FormatError(
                    f"{candidate.folder}: its scores for {video_id} run from {start:.0f} to {end:.0f} s, "
                    f"but those in {other.folder} from {their_start:.0f} to {their_end:.0f} s"
                )
