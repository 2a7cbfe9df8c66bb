"""A folder of labelled video, in the DFL's, SoccerNet's or E2E-Spot's layout, as videos and Labels."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pitchspot.errors import FormatError
from pitchspot.events import Events, Labels
from pitchspot.formats.any_format import LABEL_FILES, read_labels
from pitchspot.formats.fields import BETWEEN_VALUES
from pitchspot.formats.pairing import pair_unnamed, pair_videos
from pitchspot.video import Recording, find_videos, one_a_half, videos_in
from pitchspot.video.mark import is_ours

_USUAL_NAMES = ("train.csv", "labels.csv", "train.json")
_NOT_LABELS = ("sample_submission.csv", "submission.csv")
_ROTATION, _CHAPTERS = "video_rotation", "video_chapters"


@dataclass(frozen=True)
class Dataset:
    videos: dict[str, Path | Recording]  # by the video_id that the labels use
    labels: Labels


def read_dataset(data: str | Path, videos: str | Path | None = None, labels: Labels | None = None) -> Dataset:
    """`data` is a folder or a file of labels. Videos are looked for below it, or beside the file.

    `videos` names another folder, or one video. A label whose video is missing is refused, by its row.
    `labels` are those of `data`, if they have been read already.
    """
    data = Path(data)
    source = find_labels(data)
    labels = labels or read_labels(source)
    if not labels.video_ids:
        raise FormatError(f"{source}: holds no labels")
    place = Path(videos) if videos else data if data.is_dir() else data.parent
    if not videos and source.is_file() and (place / source.stem).is_dir():
        place /= source.stem  # train.csv labels train/, whatever test/ holds
    files = find_videos(place) if place.is_file() or videos_in(place) else {}

    pair = pair_videos if labels.named else pair_unnamed
    pairs = pair(labels.video_ids, {*one_a_half(files), *(files.keys() & labels.video_ids)})
    for video_id in labels.video_ids:
        if video_id not in pairs:
            tables = [table for table in (labels.events.table, labels.intervals) if "source" in table]
            rows = (row for table in tables for row in table.loc[table["video_id"] == video_id, "source"])
            row = next(rows, source)
            raise FormatError(f"{row}: {place} does not hold exactly one video named {video_id}")
    # The videos' own ids are used from here on, so that they are the ones that `predict` gives.
    events = Events(labels.events.table.assign(video_id=labels.events.table["video_id"].map(pairs)))
    intervals = labels.intervals.assign(video_id=labels.intervals["video_id"].map(pairs))
    labels = Labels(events, intervals, pairs.values(), labels.metric)
    return Dataset(
        {name: _as_labelled(files[name], events.of_video(name), source) for name in labels.video_ids}, labels
    )


def recording_cells(recording: Recording) -> dict[str, str]:
    """The columns in which labels say that their times and places are of a turned or joined recording."""
    names = [Path(os.path.relpath(path, recording.path.parent)).as_posix() for path in recording.chapters]
    return {
        _ROTATION: str(recording.rotate) if recording.told else "",
        _CHAPTERS: BETWEEN_VALUES.join(names) if names[1:] else "",
    }


def _as_labelled(file: Path, events: Events, source: Path) -> Path | Recording:
    """The video as the labels saw it. The review page's copy of it is turned and joined already."""
    rotation, chapters = (max(events.texts(column), default="") for column in (_ROTATION, _CHAPTERS))
    if not (rotation or chapters) or is_ours(file):
        return file
    degrees = pd.to_numeric(rotation or 0, errors="coerce")
    if degrees not in (0, 90, 180, 270):
        raise FormatError(f"{source}: its {_ROTATION} is {rotation}, and not 0, 90, 180 or 270")
    later = chapters.split(BETWEEN_VALUES)[1:]
    return Recording((file, *(file.parent / name for name in later)), int(degrees), told=bool(rotation))


def find_labels(folder: Path) -> Path:
    """The file of labels in a dataset's folder. A tree of SoccerNet games, or a file, is its own answer."""
    if not folder.is_dir():
        return folder
    files = {file.name.lower(): file for file in sorted(folder.iterdir()) if not file.name.startswith(".")}
    for name in _USUAL_NAMES:
        if name in files:
            return files[name]
    wanted = {name.lower() for name in LABEL_FILES}
    if any(name.lower() in wanted for _, _, names in os.walk(folder) for name in names):
        return folder
    tables = [file for name, file in files.items() if name.endswith(".csv") and name not in _NOT_LABELS]
    if len(tables) > 1:
        raise FormatError(
            f"{folder}: holds {', '.join(file.name for file in tables)}; name the one with the labels"
        )
    if not tables:
        raise FormatError(f"{folder}: holds no labels: no CSV file, train.json, {' or '.join(LABEL_FILES)}")
    return tables[0]
