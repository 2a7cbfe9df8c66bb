"""Labelled video, and its splits. Every spotting family reads this."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pitchspot.errors import UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats.matches import by_match, hold_out
from pitchspot.spans import within
from pitchspot.times import format_duration
from pitchspot.video import Video

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class LabelledVideo:
    video_id: str
    path: Video
    duration: float
    aspect: float
    times: Floats  # of the events, ascending; all lie in `spans`
    kinds: NDArray[np.intp]  # each event's place in the list of classes
    positions: Floats  # (N, 2): shares of the picture inside any black bars, or NaN
    spans: Floats  # (M, 2): the labelled time, ascending, apart and inside the video

    def targets(
        self, frames: NDArray[np.intp], fps: float, classes: int, reach: int | NDArray[np.intp]
    ) -> NDArray[np.float32]:
        """(frames, classes): 1 within `reach` frames of an event, 0 in other labelled time, else NaN.

        `reach` is one number, or one for each class.
        """
        targets = np.zeros((len(frames), classes), np.float32)
        reaches = np.broadcast_to(reach, classes)[self.kinds]
        row, event = np.nonzero(np.abs(frames[:, None] - self.event_frames(fps)) <= reaches)
        targets[row, self.kinds[event]] = 1
        spans = self.frame_spans(fps).astype(np.float64)
        targets[~within(spans, frames.astype(np.float64))] = np.nan
        return targets

    def part(self, events: NDArray[np.bool_], spans: ArrayLike) -> "LabelledVideo":
        """The same video with only the chosen `events`, and `spans` for its labelled time."""
        kept = {name: getattr(self, name)[events] for name in ("times", "kinds", "positions")}
        return replace(self, spans=np.reshape(spans, (-1, 2)), **kept)

    def event_frames(self, fps: float) -> NDArray[np.intp]:
        return self._nearest(self.times, fps)

    def frame_spans(self, fps: float) -> NDArray[np.intp]:
        """The first and last frame of each span."""
        return self._nearest(self.spans, fps)

    def _nearest(self, times: Floats, fps: float) -> NDArray[np.intp]:
        return np.rint(times * fps).astype(np.intp).clip(0, max(round(self.duration * fps) - 1, 0))


@dataclass(frozen=True, eq=False)
class LabelledSet:
    classes: tuple[str, ...]
    videos: tuple[LabelledVideo, ...]
    metric: str = "dfl"  # what validation is scored with

    def __str__(self) -> str:
        events = ", ".join(f"{count} {name}" for name, count in self.counts.items())
        seconds = sum(np.diff(video.spans).sum() for video in self.videos)
        return f"{len(self.videos)} video(s), {format_duration(seconds)} labelled: {events}"

    @property
    def counts(self) -> dict[str, int]:
        """The number of events of each class."""
        counts = np.bincount(np.concatenate([v.kinds for v in self.videos]), minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    @property
    def labels(self) -> Labels:
        rows = [
            (video.video_id, time, self.classes[kind])
            for video in self.videos
            for time, kind in zip(video.times, video.kinds, strict=True)
        ]
        spans = [(video.video_id, start, end) for video in self.videos for start, end in video.spans]
        return Labels(Events.from_rows(rows), spans)

    @property
    def digest(self) -> str:
        """Tells these labels from any others, wherever the files are kept."""
        lists = [
            (v.video_id, [a.tolist() for a in (v.times, v.kinds, v.positions, v.spans)]) for v in self.videos
        ]
        return hashlib.sha256(repr(lists).encode()).hexdigest()[:12]

    def split(self, held_out: Iterable[str]) -> tuple["LabelledSet", "LabelledSet"]:
        """The videos to train on and those held out. A match or a folder names all of its videos."""
        _, chosen = hold_out([video.video_id for video in self.videos], held_out, "--val")
        train, held = (
            tuple(v for v in self.videos if (v.video_id in chosen) == side) for side in (False, True)
        )
        for side, purpose in ((train, "train on"), (held or train, "validate on")):
            if not any(len(video.times) for video in side):
                names = ", ".join(video.video_id for video in held)
                raise UsageError(f"holding out {names} leaves no event to {purpose}")
        return replace(self, videos=train), replace(self, videos=held)

    def folds(self, count: int) -> list[tuple["LabelledSet", "LabelledSet"]]:
        """The halves of a match stay together, if there are matches enough."""
        video_ids = [video.video_id for video in self.videos]
        if count > len(video_ids):
            raise UsageError(f"--folds {count} needs as many videos, and the labels name {len(video_ids)}")
        groups = by_match(video_ids)
        groups = groups if len(groups) >= count else [[video_id] for video_id in video_ids]
        return [self.split(chain(*groups[fold::count])) for fold in range(count)]
