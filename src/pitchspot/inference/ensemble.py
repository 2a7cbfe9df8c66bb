"""From `--weights` values to the scorers that run, and how much each counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pitchspot.classes import spelt_as
from pitchspot.errors import UsageError, WeightsError
from pitchspot.formats.ensemble import Ensemble, is_ensemble_file
from pitchspot.formats.shipped import SHIPPED, shipped_file
from pitchspot.inference.hardware import Device
from pitchspot.inference.scorer import MakeReader, Scorer, outputs_of
from pitchspot.models.checkpoint import Checkpoint, WeightsArgument, find_weights, read_checkpoint
from pitchspot.models.registry import FAMILIES, resolve
from pitchspot.pitch.reader import PitchReader
from pitchspot.possession.maps import reads_play
from pitchspot.possession.reader import PictureReader
from pitchspot.scores import blended_classes


class Member(NamedTuple):
    scorer: Scorer
    weight: float


class LoadedEnsemble:
    """An ensemble with its checkpoints read. Plain weights files are an ensemble of one member."""

    def __init__(self, weights: WeightsArgument) -> None:
        self.given = [weights] if isinstance(weights, str | Path) else list(weights or [SHIPPED])
        groups = [find_weights(value) for value in self.given]
        self.files = [file for group in groups for file in group]
        if not any(map(is_ensemble_file, self.files)):
            self.ensemble = Ensemble.of(*groups)
        elif len(self.files) == 1:
            self.ensemble = Ensemble.load(self.files[0])
            self.files += [file for member in self.ensemble.members for file in member.files]
        else:
            raise UsageError("an ensemble file names all of its weights, so give it as the only --weights")
        self._checkpoints = [
            [replace(read_checkpoint(file), group=n) for file, n in zip(one.files, one.groups, strict=True)]
            for one in self.ensemble.members
        ]

        every = [one for own in self._checkpoints for one in own]
        for one in every:
            if not FAMILIES[one.family].scorer:
                raise WeightsError(
                    f"{one.path}: a {one.family} model spots no events; it is for `pitchspot ground`"
                )
        self._guide = None
        if guide := next(filter(None, map(_guide_of, every)), None):
            self._guide = read_checkpoint(guide)
            every, self.files = [self._guide, *every], list(dict.fromkeys([*self.files, guide]))
        usual = [name for one in every for name in one.config.classes]
        self.classes = blended_classes((str(one.path), spelt_as(one.config.classes, usual)) for one in every)
        self.rate: float = max(one.config.fps for one in every)
        outputs = {name for one in every for name in outputs_of(one)}
        self.readers: list[MakeReader] = [PictureReader] if reads_play(outputs - set(self.classes)) else []
        if any(getattr(one.config, "heads", False) for one in every):
            self.readers.append(PitchReader)

    def load(self, device: Device) -> list[Member]:
        """Files that are given together count equally. Models that follow a guide share one run of it."""
        members: list[Member] = []
        guided: dict[Checkpoint, float] = {}
        for member, checkpoints in zip(self.ensemble.members, self._checkpoints, strict=True):
            each, by_family = member.weight / _count(checkpoints), defaultdict(list)
            for one in checkpoints:
                if _guide_of(one) or (self._guide and member.files == (self._guide.path,)):
                    guided[one] = each
                else:
                    by_family[FAMILIES[one.family].scorer or ""].append(one)
            for load_scorers, own in by_family.items():
                scorers = resolve(load_scorers)(own, device)
                members += [Member(scorer, each * _count(scorer.checkpoints)) for scorer in scorers]
        if self._guide:
            weight = sum(guided.values())
            shares = {one: own / weight for one, own in guided.items() if _guide_of(one)}
            follow = resolve(FAMILIES[next(iter(shares)).family].scorer or "")
            members.append(Member(follow(self._guide, shares, device), weight))
        return members


def _count(checkpoints: Sequence[Checkpoint]) -> int:
    """A student counts only where it was given without the models that it stands in for."""
    taught = {one.group for one in checkpoints if not _is_student(one)}
    return sum(not (_is_student(one) and one.group in taught) for one in checkpoints)


def _is_student(checkpoint: Checkpoint) -> bool:
    return getattr(checkpoint.config, "is_student", False)


def _guide_of(checkpoint: Checkpoint) -> Path | None:
    """The shipped model that shows this one where to look, if it needs one."""
    name = getattr(checkpoint.config, "guide", None)
    return shipped_file(name) if name else None
