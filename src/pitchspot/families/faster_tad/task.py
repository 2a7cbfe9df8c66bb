"""What Faster-TAD learns from: windows that hold a replay's moment, synthetic ones, and empty ones."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pitchspot.families.faster_tad import windows
from pitchspot.families.faster_tad.detector import Detector, replay_feature
from pitchspot.families.faster_tad.features import Features, Stream, read_streams
from pitchspot.families.faster_tad.loss import NOWHERE, faster_tad_loss
from pitchspot.families.faster_tad.network import FasterTad
from pitchspot.families.faster_tad.windows import TARGET_S, TICKS_A_SECOND, WINDOW
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.spans import SEARCH_S, Span
from pitchspot.metrics.grounding import Case, average_map
from pitchspot.metrics.intervals import Measured

TARGET = round(TARGET_S * TICKS_A_SECOND)
SWAPPED = 0.5
MOST_TRIMMED = 0.2  # of a replay, at each end


class Example(NamedTuple):
    """One labelled replay, and the windows of its search span."""

    recording: Recording
    replay: Span
    moment: float  # in ticks
    action: str
    holding: NDArray[np.int64]  # (windows, WINDOW) ticks of the windows that hold the whole target
    empty: NDArray[np.int64]  # and of those that hold none of it


def example_of(recording: Recording, replay: Span, time: float, action: str = "") -> Example:
    ticks, moment = windows.window_ticks(replay, windows.TRAINING_SEARCH_S), time * TICKS_A_SECOND
    return Example(recording, replay, moment, action, *_split(ticks, moment))


def _split(ticks: NDArray[np.int64], moment: float) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The windows that hold the whole target, and those that hold none of it."""
    starts, ends = ticks[:, 0], ticks[:, -1] + 1
    holding = (starts <= moment) & (moment + TARGET <= ends)
    empty = (ends <= moment) | (starts >= moment + TARGET)
    return ticks[holding], ticks[empty]


class DetectorTask:
    """For each window that holds a target, an epoch has one synthetic positive and `negatives` empty ones."""

    def __init__(
        self,
        streams: list[Stream],
        examples: Sequence[Example],
        held_out: Sequence[Recording],
        negatives: int,
        size: int,
        seed: int,
        parts: int = 1,
    ) -> None:
        self.streams, self.examples, self.held_out = streams, examples, held_out
        self.size, self.seed, self.parts = size, seed, parts
        self._whole = cache(
            lambda i: replay_feature(streams, examples[i].recording, examples[i].replay, parts)
        )
        self.epoch = [
            (index, window, kind)
            for index, example in enumerate(examples)
            for window in range(len(example.holding))
            for kind in ["real", *(["synthetic", *["empty"] * negatives] if len(example.empty) else [])]
        ]

    def batch(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([self.seed, step])
        chosen = [self.epoch[place] for place in rng.integers(len(self.epoch), size=self.size)]
        live, targets = zip(*(self.sample(i, window, kind, rng) for i, window, kind in chosen), strict=True)
        return {
            "windows": torch.from_numpy(np.stack(live)),
            "replays": torch.from_numpy(np.stack([self.replay(index, rng) for index, _, _ in chosen])),
            "targets": torch.tensor(targets, dtype=torch.float32),
        }

    def replay(self, index: int, rng: np.random.Generator) -> Features:
        """What the model is shown of an example's replay."""
        return self._whole(index)

    def sample(
        self, index: int, window: int, kind: str, rng: np.random.Generator
    ) -> tuple[Features, tuple[float, float]]:
        """A window's features, and where the target is in it, as shares of its length."""
        example = self.examples[index]
        if kind == "real":
            ticks = example.holding[window]
            start = example.moment - ticks[0]
        else:
            ticks = rng.choice(example.empty)
            if kind == "empty":
                return read_streams(self.streams, example.recording, ticks), NOWHERE
            place, first = rng.integers(WINDOW - TARGET), round(example.moment)
            ticks = np.concatenate([ticks[:place], first + np.arange(TARGET), ticks[place + TARGET :]])
            start = place + example.moment - first
        return read_streams(self.streams, example.recording, ticks), _shares(start)

    def loss(self, model: FasterTad, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return faster_tad_loss(model, **batch)

    def validate(self, model: FasterTad) -> Measured:
        count = sum(len(recording.links) for recording in self.held_out)
        return Measured(max(self.scores_by_power(model).values()), (count,))

    def scores_by_power(self, model: FasterTad) -> dict[float, float]:
        """The tight average-mAP over whole searches, for each strength of the offset prior."""
        detector, prior = Detector(model, self.streams), model.config.prior
        found = [
            (replay, link, detector.unweighed(recording, replay, recording.replays))
            for recording in self.held_out
            for replay, link in recording.links
        ]
        # Reversed, because the metric keeps the last detection on each of its frames.
        return {
            power: average_map(
                [
                    Case(link, windows.weigh(moments, replay, prior, power)[::-1])
                    for replay, link, moments in found
                ]
            )
            for power in windows.PRIOR_POWERS
        }


class VariedTask(DetectorTask):
    """For features of one instant, where a pasted target would lack its run-up and show its seams.

    Windows start anywhere instead, and replays are trimmed, or swapped for another of the same action.
    """

    def replay(self, index: int, rng: np.random.Generator) -> Features:
        example = self.examples[index]
        if rng.random() < SWAPPED:
            alike = [other for other in self.examples if other.action == example.action]
            example = alike[rng.integers(len(alike))]
        early, late = rng.uniform(0, MOST_TRIMMED * example.replay.length, 2)
        span = Span(example.replay.start + early, example.replay.end - late)
        return replay_feature(self.streams, example.recording, span, self.parts)

    def sample(
        self, index: int, window: int, kind: str, rng: np.random.Generator
    ) -> tuple[Features, tuple[float, float]]:
        example = self.examples[index]
        every = windows.window_ticks(example.replay, SEARCH_S, hop=1)
        holding, empty = _split(every, example.moment)
        if kind == "empty":
            ticks = rng.choice(empty if len(empty) else example.empty)
            return read_streams(self.streams, example.recording, ticks), NOWHERE
        ticks = rng.choice(holding if len(holding) else example.holding)
        return read_streams(self.streams, example.recording, ticks), _shares(example.moment - ticks[0])


def _shares(start: float) -> tuple[float, float]:
    return start / WINDOW, (start + TARGET) / WINDOW
