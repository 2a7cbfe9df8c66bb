"""Trace replays with a trained Faster-TAD."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.devices import find_devices
from pitchspot.errors import FormatError, UsageError, WeightsError
from pitchspot.events import within
from pitchspot.families.faster_tad import windows
from pitchspot.families.faster_tad.features import Features, Stream, open_stream, read_streams
from pitchspot.families.faster_tad.matcher import evidence
from pitchspot.families.faster_tad.network import FasterTad
from pitchspot.families.faster_tad.watching import Watcher
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.spans import SEARCH_S, Moment, Span, search_span
from pitchspot.inference.scorer import MakeReader
from pitchspot.models.checkpoint import find_weights, load_model
from pitchspot.possession.maps import LOOKS_A_SECOND
from pitchspot.scores import Scores
from pitchspot.video import VideoReader

EXTRACTORS = "extractors"  # the folder beside a Faster-TAD's weights that holds its streams' models
OFF_MIDDLE_S = 1.0  # how far a replay's action usually is from its middle, at most


class Detector:
    def __init__(self, model: FasterTad, streams: list[Stream]) -> None:
        self.model, self.streams = model, streams

    @classmethod
    def load(
        cls, weights: Path, cache: Path, device: str = "auto", features: Sequence[str] = ()
    ) -> "Detector":
        """From a run's folder or its weights file. `features` replace the streams that it was trained on."""
        files = find_weights(weights)
        file = next((file for file in files if file.stem == FasterTad.family), files[0])
        model, device = load_model(file), find_devices(device)[0]
        if not isinstance(model, FasterTad):
            hint = "a feature extractor" if model.family == "swin" else "for spotting: give it as --spotter"
            raise WeightsError(f"{file}: is not a Faster-TAD; this {model.family} model is {hint}")
        if model.matcher:
            if features:
                raise UsageError(f"{file}: takes only its own `play` stream, so no --features")
            return PlayDetector(model.to(device), Watcher(cache, device))
        if features and len(features) != len(model.config.streams):
            raise UsageError(f"{file}: takes {len(model.config.streams)} --features, not {len(features)}")
        folder = None if features else file.parent / EXTRACTORS
        streams = [open_stream(name, cache, device, folder) for name in features or model.config.streams]
        return cls(model.to(device), streams)

    def check(self, recording: Recording, replays: Sequence[Span]) -> None:
        """Refuse features of the wrong width, and replays that lie outside them."""
        for stream, width in zip(self.streams, self.model.config.widths, strict=True):
            if (found := stream.width(recording)) != width:
                raise FormatError(
                    f"{recording}: the features {stream} have {found} channels, but the model takes {width}"
                )
            duration = stream.duration(recording)
            for replay in replays:
                recording.check(replay, duration)

    def scan(self, recording: Recording, readers: Sequence[MakeReader]) -> Scores | None:
        """What `readers` make of the whole video, if the detector has to decode it anyway."""
        return None

    def trace(self, recording: Recording, replay: Span, replays: Sequence[Span] = ()) -> list[Moment]:
        """Up to 100 moments, best first. Time inside any of `replays` is not live."""
        config, moments = self.model.config, self.unweighed(recording, replay, replays)
        return windows.weigh(moments, replay, config.prior, config.prior_power)

    def unweighed(self, recording: Recording, replay: Span, replays: Sequence[Span]) -> list[Moment]:
        """As `trace`, before the offset prior."""
        self.check(recording, [replay])
        ticks = windows.window_ticks(replay, SEARCH_S)
        segments, scores = self._detect(recording, replay, replays, ticks)
        times = segments[:, 0].clip(min=0)
        usable = (times < replay.start) & ~within(np.reshape(replays, (-1, 2)), times)
        segments, scores = windows.soft_nms(segments[usable], scores[usable])
        starts = segments[:, 0].clip(min=0).tolist()
        return [Moment(*pair) for pair in zip(starts, scores.tolist(), strict=True)]

    def _detect(
        self, recording: Recording, replay: Span, replays: Sequence[Span], ticks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, 2) segments in seconds from the windows at `ticks`, and their scores."""
        shown = replay_feature(self.streams, recording, replay, self.model.config.replay_parts)
        return self._segments(ticks, *self._tensors(read_streams(self.streams, recording, ticks), shown))

    def _tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(one).float().to(self.model.feature_mean.device) for one in arrays]

    def _segments(self, ticks: np.ndarray, live: Tensor, sought: Tensor) -> tuple[np.ndarray, np.ndarray]:
        shares, scores = (
            part.cpu().numpy() for part in self.model.detect(live, sought.expand(len(live), -1))
        )
        segments = (ticks[:, :1, None] + shares * windows.WINDOW) / windows.TICKS_A_SECOND
        return segments.reshape(-1, 2), scores.ravel()


class PlayDetector(Detector):
    """For the `play` stream. A segment's score is weighed by the matcher's chance of its being there."""

    def __init__(self, model: FasterTad, watcher: Watcher) -> None:
        super().__init__(model, [])
        self._watcher = watcher
        self._duration = lru_cache(1)(lambda recording: VideoReader(recording.need_video()).duration)

    def check(self, recording: Recording, replays: Sequence[Span]) -> None:
        duration = self._duration(recording)
        for replay in replays:
            recording.check(replay, duration)

    def scan(self, recording: Recording, readers: Sequence[MakeReader]) -> Scores:
        return self._watcher.scan(recording, readers)

    @torch.no_grad()
    def _detect(
        self, recording: Recording, replay: Span, replays: Sequence[Span], ticks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self.model.matcher
        first, last = (int(time * LOOKS_A_SECOND) for time in search_span(replay))
        times = np.arange(first, last + 1) / LOOKS_A_SECOND
        features = self._watcher.live(recording, range(first, last + 1))
        features[within([replay, *replays], times)] = 0
        places = ticks.reshape(1, -1) / windows.TICKS_A_SECOND * LOOKS_A_SECOND - first
        live, shown, at = self._tensors(features[None], self._watcher.replay(recording, replay)[None], places)
        chances = self.model.matcher(live, shown)
        rows, sought = evidence(live, shown, chances, at)
        segments, scores = self._segments(ticks, rows.reshape(*ticks.shape, -1), sought)
        nearness = np.exp(-(((segments[:, :1] - times) / OFF_MIDDLE_S) ** 4))
        return segments, scores * (nearness @ chances[0].exp().sum(0).cpu().numpy())


def replay_feature(streams: list[Stream], recording: Recording, replay: Span, parts: int) -> Features:
    """The mean feature of each of the replay's equal `parts`, one after another. Parts may share a tick."""
    rows = torch.from_numpy(read_streams(streams, recording, windows.ticks_of(replay)))
    return functional.adaptive_avg_pool1d(rows.T, parts).T.flatten().numpy()
