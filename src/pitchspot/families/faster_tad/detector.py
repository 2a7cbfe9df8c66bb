"""Trace replays with a trained Faster-TAD."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from pitchspot.devices import find_devices
from pitchspot.errors import FormatError, UsageError, WeightsError
from pitchspot.events import within
from pitchspot.families.faster_tad import windows
from pitchspot.families.faster_tad.features import Features, Stream, open_stream, read_streams
from pitchspot.families.faster_tad.network import FasterTad
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.spans import SEARCH_S, Moment, Span
from pitchspot.models.checkpoint import find_weights, load_model

EXTRACTORS = "extractors"  # the folder beside a Faster-TAD's weights that holds its streams' models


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

    def trace(self, recording: Recording, replay: Span, replays: Sequence[Span] = ()) -> list[Moment]:
        """Up to 100 moments, best first. Time inside any of `replays` is not live."""
        config, moments = self.model.config, self.unweighed(recording, replay, replays)
        return windows.weigh(moments, replay, config.prior, config.prior_power)

    def unweighed(self, recording: Recording, replay: Span, replays: Sequence[Span]) -> list[Moment]:
        """As `trace`, before the offset prior."""
        self.check(recording, [replay])
        ticks = windows.window_ticks(replay, SEARCH_S)
        device = self.model.feature_mean.device
        live = torch.from_numpy(read_streams(self.streams, recording, ticks)).to(device)
        shown = replay_feature(self.streams, recording, replay, self.model.config.replay_parts)
        sought = torch.from_numpy(shown).to(device).expand(len(live), -1)
        shares, scores = (part.cpu().numpy() for part in self.model.detect(live, sought))
        segments = ((ticks[:, :1, None] + shares * windows.WINDOW) / windows.TICKS_A_SECOND).reshape(-1, 2)
        times = segments[:, 0].clip(min=0)
        usable = (times < replay.start) & ~within(np.reshape(replays, (-1, 2)), times)
        segments, scores = windows.soft_nms(segments[usable], scores.ravel()[usable])
        starts = segments[:, 0].clip(min=0).tolist()
        return [Moment(*pair) for pair in zip(starts, scores.tolist(), strict=True)]


def replay_feature(streams: list[Stream], recording: Recording, replay: Span, parts: int) -> Features:
    """The mean feature of each of the replay's equal `parts`, one after another. Parts may share a tick."""
    rows = torch.from_numpy(read_streams(streams, recording, windows.ticks_of(replay)))
    return functional.adaptive_avg_pool1d(rows.T, parts).T.flatten().numpy()
