"""Which files to read, and what each is called."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pitchspot.errors import VideoError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mxf", ".flv", ".wmv", ".ogv", ".dv", ".y4m"}
    | {".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".h264", ".264", ".hevc", ".h265", ".265"}
)


def videos_in(folder: str | Path) -> list[Path]:
    """Every video below a folder, sorted. Links are followed; hidden files and folders are left out."""
    return sorted(_walk(Path(folder), ()))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        return
    _, folders, files = next(os.walk(folder), ("", [], []))
    for name in files:
        if not name.startswith(".") and Path(name).suffix.lower() in VIDEO_SUFFIXES:
            yield folder / name
    for name in folders:
        if not name.startswith("."):
            yield from _walk(folder / name, (*above, real))


def find_videos(paths: str | Path | Iterable[str | Path]) -> dict[str, Path]:
    """Videos by video_id: the path below the folder given, or a named file's stem, without the extension.

    Two files with one id are refused. A missing file or an empty folder stays in the result, so that
    opening it reports the cause and the other videos are still read.
    """
    found: dict[str, Path] = {}
    for given in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        named = [(video.relative_to(given).with_suffix("").as_posix(), video) for video in videos_in(given)]
        for name, video in named or [(given.stem, given)]:
            video_id = os.fsencode(name).decode(errors="replace")
            if found.setdefault(video_id, video).resolve() != video.resolve():
                raise VideoError(
                    f"{found[video_id]} and {video} have the same video_id, {video_id}; rename one"
                )
    return found
