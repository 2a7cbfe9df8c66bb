"""Which files to read, and what each is called."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pitchspot.errors import VideoError
from pitchspot.video.mark import is_ours
from pitchspot.video.order import given_order, listed, recording_order
from pitchspot.video.recording import Recording

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mxf", ".flv", ".wmv", ".ogv", ".dv", ".y4m"}
    | {".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".h264", ".264", ".hevc", ".h265", ".265"}
    | {".dav", ".asf", ".f4v", ".m2t", ".m2v", ".3g2", ".divx"}
)
_WHY_SKIPPED = {
    suffix: why
    for suffixes, why in {
        (".lrv", ".lrf"): "it is a camera's small copy of another video",
        (".360", ".insv", ".osv"): "export a flat view with the camera's own app",
        (".braw", ".r3d", ".crm", ".rm", ".rmvb", ".mjpeg", ".mjpg", ".wtv"): "convert it to MP4",
        (".part", ".crdownload"): "its download has not finished",
    }.items()
    for suffix in suffixes
}
# A data set may hold very many of these, so they are not opened. The last few begin as video files do.
_NEVER_VIDEO = {".jpg", ".jpeg", ".png", ".json", ".csv", ".txt", ".xml", ".npy", ".npz"}
_NEVER_VIDEO |= {".heic", ".heif", ".avif", ".cr3", ".m4a", ".m4b", ".mka", ".wma"}
# MP4, Matroska, AVI, Dahua, Hikvision, FLV, a program stream, and a transport stream.
_VIDEO_START = re.compile(
    rb"....ftyp|\x1aE\xdf\xa3|RIFF....AVI |DHAV|DAHUA|IMKH|FLV\x01|\0\0\x01\xba"
    rb"|(G.{187}){4}|(....G.{187}){4}",
    re.DOTALL,
)
_SOCCERNET = re.compile(r"([12])(?:_(?:\d+p|HQ|LQ))?|\d{3,4}p", re.IGNORECASE)  # a half, or a whole game

Paths = str | Path | Iterable[str | Path]


def videos_in(folder: str | Path) -> list[Path]:
    """Every video below a folder, sorted. Links are followed; hidden files and folders are left out."""
    return _recorded(
        sorted(file for file in _walk(Path(folder), ()) if file.suffix.lower() in VIDEO_SUFFIXES)
    )


def find_videos(paths: Paths) -> dict[str, Path]:
    """Videos by video_id: the path below the folder given, or a named file's stem, without the extension.

    Two files with one id are refused. A missing file or an empty folder stays in the result, so that
    opening it reports the cause and the other videos are still read.
    """
    return _by_id(pair for given in _each(paths) for pair in _named(given))


def find_recordings(paths: Paths, join: bool = False, rotate: int | None = None) -> dict[str, Recording]:
    """As `find_videos`, but a folder gives each SoccerNet half once.

    With `join`, all the files are the chapters of one recording, which takes the first one's id.
    """
    turn = rotate or 0, rotate is not None
    groups = [_thinned(_named(given)) for given in _each(paths)]
    named = [pair for group in groups for pair in group]
    if not (join and named):
        return {video_id: Recording((file,), *turn) for video_id, file in _by_id(named).items()}
    files = [file for group in groups for file in recording_order([file for _, file in group])]
    chapters = _recorded(list({file.resolve(): file for file in files}.values()))
    if all(len(group) == 1 for group in groups):
        chapters = given_order(chapters)
    if files[1:]:
        log.info(f"joining, in this order: {listed(chapters)}")
    return {next(name for name, file in named if file == chapters[0]): Recording(tuple(chapters), *turn)}


def one_a_half(files: Mapping[str, Path]) -> list[str]:
    """SoccerNet offers each half at two resolutions; keep the larger file. 1_HQ is not cut to kick-off."""
    best: dict[object, str] = {}
    for video_id in sorted(files, key=lambda name: (name.endswith("_HQ"), -_size(files[name]))):
        game, _, name = video_id.rpartition("/")
        half = _SOCCERNET.fullmatch(name)
        best.setdefault((game, half[1]) if half else video_id, video_id)
    return list(best.values())


def _recorded(files: list[Path]) -> list[Path]:
    """Without pitchspot's own clips, reels and copies, unless there is nothing else."""
    return [file for file in files if not is_ours(file)] or files


def _each(paths: Paths) -> Iterator[Path]:
    return map(Path, [paths] if isinstance(paths, str | Path) else paths)


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        return
    _, folders, files = next(os.walk(folder), ("", [], []))
    yield from (folder / name for name in files if not name.startswith("."))
    for name in folders:
        if not name.startswith("."):
            yield from _walk(folder / name, (*above, real))


def _named(given: Path) -> list[tuple[str, Path]]:
    """The id and path of one file, or of each video in a folder."""
    files = []
    for file in sorted(_walk(given, ())):
        if file.suffix.lower() in VIDEO_SUFFIXES:
            files.append(file)
        elif why := _why_skipped(file):
            log.warning(f"{file}: skipped; {why}")
    named = [(file.relative_to(given).with_suffix("").as_posix(), file) for file in _recorded(files)]
    if ours := len(files) - len(named):
        log.info(
            f"{given}: skipped {ours} of its videos, which pitchspot made; give their own paths to read them"
        )
    return [
        (os.fsencode(name).decode(errors="replace"), file) for name, file in named or [(given.stem, given)]
    ]


def _why_skipped(file: Path) -> str | None:
    """None unless the file looks like video."""
    suffix = file.suffix.lower()
    if suffix not in _WHY_SKIPPED and suffix not in _NEVER_VIDEO and file.is_file():
        with suppress(OSError), file.open("rb") as opened:
            if _VIDEO_START.match(opened.read(1024)):
                return "it looks like video, but its extension does not say so. Give its own path to read it"
    return _WHY_SKIPPED.get(suffix)


def _thinned(named: list[tuple[str, Path]]) -> list[tuple[str, Path]]:
    files = _by_id(named)
    kept = set(one_a_half(files))
    for video_id, file in files.items():
        if video_id not in kept:
            log.warning(f"{file}: skipped; its folder holds the same half at another resolution")
    return [(name, file) for name, file in files.items() if name in kept]


def _by_id(named: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for video_id, video in named:
        if found.setdefault(video_id, video).resolve() != video.resolve():
            raise VideoError(f"{found[video_id]} and {video} have the same video_id, {video_id}; rename one")
    return found


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
