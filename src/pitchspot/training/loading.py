"""Reading a dataset to train on. Its labels are checked before any training starts."""

import difflib
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pitchspot.errors import FormatError, UsageError
from pitchspot.formats import Source, dfl, read_dataset
from pitchspot.formats.soccernet import ACTION_CLASSES, BALL_CLASSES
from pitchspot.metrics import choose_labels
from pitchspot.spans import merge_spans, within
from pitchspot.training.dataset import LabelledSet, LabelledVideo
from pitchspot.training.heads import matching_rows
from pitchspot.video import VideoReader

log = logging.getLogger(__name__)

END_SLACK_S = 1.0  # an `end` row is often the video's length rounded up
MISSPELT = 0.75  # a new name that is this like a known one is taken for a slip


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
