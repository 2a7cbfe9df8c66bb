"""Scoring weights on held-out video, through the same inference and metric as `predict` and `evaluate`."""

import logging
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from torch import nn

from pitchspot.api.spotter import Spotter
from pitchspot.batch.schedule import score_spans
from pitchspot.events import Events
from pitchspot.metrics import Result, evaluate
from pitchspot.metrics.intervals import Measured
from pitchspot.models.checkpoint import save_model
from pitchspot.postprocess.events import events_of, margin_of
from pitchspot.scores import Scores, join
from pitchspot.spans import Span, pad_spans, within
from pitchspot.training.dataset import LabelledSet, LabelledVideo

log = logging.getLogger(__name__)

TILE_S = 4.0

Tile = tuple[LabelledVideo, float, float]


class Validator:
    """Given `allowance_s`, it scores a random part of the held-out time, and the same part from then on."""

    def __init__(self, held_out: LabelledSet, device: str, allowance_s: float | None) -> None:
        self.held_out, self.device, self._allowance_s = held_out, device, allowance_s
        self.share = 1.0  # of the held-out time that is scored
        tiles = []
        for video in held_out.videos:
            for start, end in np.minimum(pad_spans(video.spans, margin_of(held_out.classes)), video.duration):
                count = 1 if allowance_s is None else math.ceil((end - start) / TILE_S)
                tiles += [(video, *span) for span in pairwise(np.linspace(start, end, count + 1).tolist())]
        self._tiles: list[Tile] = [tiles[index] for index in np.random.default_rng(0).permutation(len(tiles))]
        # The first tile is scored whatever the time, and a score needs an event.
        first = next(tile for tile in self._tiles if within(np.array([tile[1:]]), tile[0].times).any())
        self._tiles.sort(key=lambda tile: tile is not first)

    def __call__(self, model: nn.Module) -> Measured:
        return Measured(self.judge(model).score, self.label_counts)

    @property
    def label_counts(self) -> tuple[int, ...]:
        """Of each class, in the time that is scored."""
        return tuple(self._scored().counts.values())

    def judge(self, model: nn.Module) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            save_model(model, weights := Path(folder) / "model.safetensors")
            return self.result(self.scores([weights]))

    def scores(self, weights: Sequence[Path]) -> list[Scores]:
        deadline = time.monotonic() + (math.inf if self._allowance_s is None else self._allowance_s)
        spotter, parts = Spotter([weights], self.device), defaultdict(list)
        for done, (video, start, end) in enumerate(self._tiles, 1):
            part = score_spans(spotter, video.path, [Span(start, end)], spotter.effort)
            parts[video].append(part.named(video.video_id))
            if done < len(self._tiles) and time.monotonic() > deadline:
                lengths = [end - start for _, start, end in self._tiles]
                self._tiles, self.share = self._tiles[:done], sum(lengths[:done]) / sum(lengths)
                log.warning(f"the budget has time to validate on {self.share:.0%} of the held-out labels")
                break
        self._allowance_s = None
        return [join(own) for own in parts.values()]

    def result(self, scores: Sequence[Scores]) -> Result:
        return score(self._scored(), scores)

    def _scored(self) -> LabelledSet:
        tiles = defaultdict(list)
        for video, start, end in self._tiles:
            tiles[video].append((start, end))
        scored = tuple(video.part(within(spans, video.times), video.spans) for video, spans in tiles.items())
        return replace(self.held_out, videos=scored)


def score(held_out: LabelledSet, scores: Sequence[Scores]) -> Result:
    return evaluate(held_out.labels, Events.concat(map(events_of, scores)), held_out.metric)
