"""Which of a file's events are meant: those of one video, of some classes, above a score."""

import os
from collections.abc import Sequence
from pathlib import Path

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events
from pitchspot.formats.games import pair_videos
from pitchspot.formats.text import listed


def id_of_video(video: Path, video_ids: Sequence[str], source: Path, asked: str | None = None) -> str:
    """The id of `video` in `source`: the one asked for, or else its stem or the end of its path."""
    if asked in video_ids or not video_ids:
        return asked or video.stem
    if source.suffix.lower() == ".xml":  # Sportscode does not name its one video
        return video_ids[0]
    for name in [asked] if asked else [video.stem, Path(os.path.abspath(video)).with_suffix("").as_posix()]:
        if found := pair_videos([name], video_ids).get(name):
            return found
    raise FormatError(
        f"{source}: has no video {asked or video.stem}; choose with --video-id from {listed(video_ids)}"
    )


def filtered(events: Events, source: Path, classes: Sequence[str], min_score: float | None) -> Events:
    """`classes` are names in any letter case, or lists of them with commas between. None means all."""
    known = {name.casefold() for name in events.classes}
    parts = [part for text in classes for part in ([text] if text.casefold() in known else text.split(","))]
    wanted = {part.strip().casefold() for part in parts}
    if unknown := sorted(wanted - known):
        raise UsageError(
            f"{source}: has no class {unknown[0]!r}; it has {listed(events.classes, 20) or 'none'}"
        )
    if wanted:
        events = events[events.table["event"].str.casefold().isin(wanted)]
    return events if min_score is None else events.above(min_score)
