"""What Faster-TAD learns from: windows that hold a replay's moment, synthetic ones, and empty ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pitchspot.grounding import windows
from pitchspot.grounding.detector import Detector, mean_feature
from pitchspot.grounding.features import Features, Stream, read_streams
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.spans import Span
from pitchspot.grounding.windows import TARGET_S, TICKS_A_SECOND, WINDOW
from pitchspot.metrics.grounding import Case, average_map
from pitchspot.models.faster_tad import FasterTad
from pitchspot.models.faster_tad_loss import NOWHERE, faster_tad_loss

TARGET = round(TARGET_S * TICKS_A_SECOND)


class Example(NamedTuple):
    """One labelled replay, and the windows of its search span."""

    recording: Recording
    replay: Span
    moment: float  # in ticks
    holding: NDArray[np.int64]  # (windows, WINDOW) ticks of the windows that hold the whole target
    empty: NDArray[np.int64]  # and of those that hold none of it


def example_of(recording: Recording, replay: Span, time: float) -> Example:
    ticks, moment = windows.window_ticks(replay, windows.TRAINING_SEARCH_S), time * TICKS_A_SECOND
    starts, ends = ticks[:, 0], ticks[:, -1] + 1
    holding = (starts <= moment) & (moment + TARGET <= ends)
    empty = (ends <= moment) | (starts >= moment + TARGET)
    return Example(recording, replay, moment, ticks[holding], ticks[empty])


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
    ) -> None:
        self.streams, self.examples, self.held_out = streams, examples, held_out
        self.size, self.seed = size, seed
        self.means = [mean_feature(streams, example.recording, example.replay) for example in examples]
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
            "replays": torch.from_numpy(np.stack([self.means[index] for index, _, _ in chosen])),
            "targets": torch.tensor(targets, dtype=torch.float32),
        }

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
        return read_streams(self.streams, example.recording, ticks), (
            start / WINDOW,
            (start + TARGET) / WINDOW,
        )

    def loss(self, model: FasterTad, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return faster_tad_loss(model, **batch)

    def validate(self, model: FasterTad) -> float:
        return max(self.scores_by_power(model).values())

    def scores_by_power(self, model: FasterTad) -> dict[float, float]:
        """The tight average-mAP over whole searches, for each strength of the offset prior."""
        detector, prior = Detector(model, self.streams), model.config.prior
        found = [
            (replay, link, detector.unweighed(recording, replay))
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
