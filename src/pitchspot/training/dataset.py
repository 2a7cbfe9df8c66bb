"""Labelled video, checked before any training starts, and its splits. Every spotting family reads this."""

import difflib
import hashlib
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats import Source, dfl, read_dataset
from pitchspot.formats.matches import by_match, hold_out
from pitchspot.formats.soccernet import ACTION_CLASSES, BALL_CLASSES
from pitchspot.metrics import choose_labels
from pitchspot.spans import merge_spans, within
from pitchspot.times import format_duration
from pitchspot.training.heads import matching_rows
from pitchspot.video import Video, VideoReader

log = logging.getLogger(__name__)

END_SLACK_S = 1.0  # an `end` row is often the video's length rounded up
MISSPELT = 0.75  # a new name that is this like a known one is taken for a slip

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


def load_labelled(
    data: Source,
    videos: Path | None = None,
    classes: Sequence[str] = (),
    *,
    usual: Sequence[Sequence[str]] = (),
    drop_others: bool = False,
    metric: str | None = None,
) -> LabelledSet:
    """Read and check a dataset.

    A label outside `classes` is refused, unless `drop_others`. Without `classes`, the list is whichever
    fits best of the `usual` ones, E2E-Spot's class.txt, the DFL's and SoccerNet's, and other names join it.
    """
    labels, metric = choose_labels(data, metric)
    if isinstance(data, str | os.PathLike):
        found, usual = read_dataset(Path(data), videos, labels), [*usual, _class_file(Path(data))]
    elif videos:
        found, data = read_dataset("the labels", videos, labels), "the labels"
    else:
        raise UsageError("labels that are not in a file need `videos`: the video, or its folder")
    table = found.labels.events.table
    table = table.assign(source=table.get("source", str(data)))
    if not classes:
        classes = _best_fit(table["event"], [*usual, dfl.CLASSES, BALL_CLASSES, ACTION_CLASSES])
        classes = classes if drop_others else _with_new_classes(classes, table)
    table["kind"] = table["event"].map(matching_rows(classes, table["event"].unique()))
    unknown = table["kind"].isna()
    if unknown.any() and not drop_others:
        row = table[unknown].iloc[0]
        raise FormatError(
            f"{row['source']}: the class {row['event']!r} is not one of {', '.join(classes)}; "
            "add it to --classes, or leave it out with --drop-others"
        )

    checked, outside = [], []
    for video_id, path in found.videos.items():
        reader = VideoReader(path, fps=None, mend=True)
        own = table[(table["video_id"] == video_id) & ~unknown].sort_values("time", kind="stable")
        marked = found.labels.intervals[found.labels.intervals["video_id"] == video_id]
        sources = marked.get("source", [f"{data}, an end row"] * len(marked))
        _check_times(zip(own["time"], own["source"], strict=True), reader, 0.0)
        _check_times(zip(marked["end"], sources, strict=True), reader, END_SLACK_S)
        spans = np.array(merge_spans(found.labels.spans(video_id).clip(0, reader.duration).tolist()))
        inside = within(spans, own["time"].to_numpy())
        outside += own["source"][~inside].tolist()
        times, kinds, positions = (own[inside][name].to_numpy(float) for name in ("time", "kind", ["x", "y"]))
        positions = reader.crop.inward(positions).clip(0, 1)
        shape = reader.duration, reader.info.aspect
        checked.append(LabelledVideo(video_id, path, *shape, times, kinds.astype(np.intp), positions, spans))
    if outside:
        log.warning(f"{outside[0]}: not between start and end rows; {len(outside)} such event(s) left out")
    if not any(len(video.times) for video in checked):
        raise FormatError(f"{data}: holds no event of the classes {', '.join(classes)} in labelled time")
    return LabelledSet(tuple(classes), tuple(checked), metric)


def _best_fit(events: pd.Series, lists: Sequence[Sequence[str]]) -> Sequence[str]:
    """The list that names the most events. Of equals, the first that spells them as the labels do."""
    names = events.unique().tolist()
    return max(
        filter(None, lists),
        key=lambda known: (events.isin(list(matching_rows(known, names))).sum(), set(names) <= set(known)),
    )


def _with_new_classes(known: Sequence[str], table: pd.DataFrame) -> Sequence[str]:
    """`known` and the labels' other classes; or only the labels' own, if most of them are other."""
    names = sorted(table["event"].unique())
    rows = matching_rows(known, names)
    own: list[str] = []
    for name in names:
        if not matching_rows(own, [name]):
            own.append(name)
    new = [name for name in own if name not in rows]
    for name in new:
        if close := difflib.get_close_matches(
            name.casefold(), [one.casefold() for one in known], 1, MISSPELT
        ):
            source = table.loc[table["event"] == name, "source"].iloc[0]
            raise FormatError(
                f"{source}: the class {name!r} is not one of {', '.join(known)}; "
                f"correct it if {close[0]} is meant, or name your own with --classes"
            )
    if 2 * len(new) > len(own):
        return own
    return [*known, *new]


def _check_times(rows: Iterable[tuple[float, str]], reader: VideoReader, slack_s: float) -> None:
    for time, source in rows:
        if not 0 <= time <= reader.duration + slack_s + 1e-3:
            side = "before the start" if time < 0 else "past the end"
            raise FormatError(
                f"{source}: {time:g} s is {side} of {reader.path}, which lasts {reader.duration:.2f} s"
            )


def _class_file(data: Path) -> list[str]:
    file = (data if data.is_dir() else data.parent) / "class.txt"
    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines() if file.is_file() else []
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))
