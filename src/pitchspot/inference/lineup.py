"""From `--weights` values to the members that run, and how their scores are blended."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from pitchspot.errors import UsageError, WeightsError
from pitchspot.families.stack.inference.int8 import suits_int8
from pitchspot.families.stack.inference.runtime import Runtime
from pitchspot.families.stack.inference.stack_member import StackMember
from pitchspot.formats.ensemble import Ensemble, is_ensemble_file
from pitchspot.inference.members import Member
from pitchspot.models.checkpoint import Checkpoint, WeightsArgument, find_weights, read_checkpoint
from pitchspot.scores import Scores, blend


class Lineup:
    """An ensemble's checkpoints in groups, each of which runs as one `Member`."""

    def __init__(self, weights: WeightsArgument) -> None:
        self.given = find_weights(weights)
        self.files = list(self.given)
        if not any(map(is_ensemble_file, self.files)):
            self.origin = Ensemble.of(self.files)
        elif len(self.files) == 1:
            self.origin = Ensemble.load(self.files[0])
            self.files += [file for member in self.origin.members for file in member.files]
        else:
            raise UsageError("an ensemble file names all of its weights, so give it as the only --weights")
        self._groups = [_group([*map(read_checkpoint, member.files)]) for member in self.origin.members]

        first, *others = (group[0] for groups in self._groups for group in groups)
        self.classes: tuple[str, ...] = first.config.classes
        for other in others:
            if set(other.config.classes) != set(self.classes):
                theirs, ours = ", ".join(other.config.classes), ", ".join(self.classes)
                raise WeightsError(f"{other.path} has the classes {theirs}, but {first.path} has {ours}")

    @property
    def suits_int8(self) -> bool:
        checkpoints = (one for groups in self._groups for group in groups for one in group)
        stacks = [one for one in checkpoints if one.family == "stack"]
        return bool(stacks) and all(map(suits_int8, stacks))

    def load(self, runtime: Runtime) -> list[Member]:
        return [_load(group, runtime) for groups in self._groups for group in groups]

    def blend(self, scores: Sequence[Scores]) -> Scores:
        """One for each of `load`'s members. Files that are given together count equally."""
        remaining = iter(scores)
        parts = [blend([*islice(remaining, len(groups))], [*map(len, groups)]) for groups in self._groups]
        return blend(parts, [member.weight for member in self.origin.members])


def _group(checkpoints: list[Checkpoint]) -> list[list[Checkpoint]]:
    groups = defaultdict(list)
    for one in checkpoints:
        if one.family not in ("stack", "e2e"):
            raise WeightsError(
                f"{one.path}: a {one.family} model spots no events; it is for `pitchspot ground`"
            )
        config = one.config
        key = (config.classes, config.width, config.height, config.fps) if one.family == "stack" else id(one)
        groups[key].append(one)
    return list(groups.values())


def _load(group: list[Checkpoint], runtime: Runtime) -> Member:
    if group[0].family == "stack":
        return StackMember(group, runtime)
    from pitchspot.families.e2e.scorer import ClipMember

    return ClipMember(group[0], runtime.device)
