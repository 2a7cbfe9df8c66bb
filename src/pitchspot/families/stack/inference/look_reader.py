"""One model reading a second look's crops, which are few enough to hold and to ask about in any order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pitchspot.families.stack.inference.track import Model


class CropReader:
    """`crops` are numbered from `first`. Their features are kept for the next question.

    The first and last crops stand in for any that are needed beyond them.
    """

    def __init__(self, model: Model, crops: Sequence[Any], first: int) -> None:
        self._model, self._crops, self._first = model, crops, first
        self._features: dict[int, Any] = {}  # by the place of a stack's middle crop

    def maps(self, frames: range) -> np.ndarray:
        network, step, last = self._model.network, self._model.step, len(self._crops) - 1
        mixed_at = sorted({frame + offset for frame in frames for offset in (-step, 0, step)})
        places = [[min(max(at + d - self._first, -1), last + 1) for d in (-step, 0, step)] for at in mixed_at]
        new = sorted({place for triple in places for place in triple} - self._features.keys())
        stacks = [[self._crops[min(max(place + d, 0), last)] for d in (-1, 0, 1)] for place in new]
        if stacks:
            self._features.update(zip(new, network.features(stacks), strict=True))
        triples = [[self._features[place] for place in triple] for triple in places]
        mixed = dict(zip(mixed_at, network.mix(triples), strict=True))
        maps = network.head([[mixed[frame + d] for d in (-step, 0, step)] for frame in frames])()
        return self._model.checked(maps)
