"""Telling the clips, reels and copies that pitchspot made from the recordings that they were made of."""

import os
import re
from pathlib import Path

_MARK = b"\0\0\0\x18freecut by pitchspot"  # an MP4 box that players skip
# Those that were written with no mark are known by their names: a review's copy, a clip, a reel, the demo.
_NAMES = re.compile(
    r".*/(video-[0-9a-f]{8}|\d{3,}_\d{2,}m\d\ds_[^/]+|reel|pitchspot-demo/demo)\.mp4", re.DOTALL
)


def mark_as_ours(path: Path) -> None:
    with path.open("ab") as file:
        file.write(_MARK)


def is_ours(path: Path) -> bool:
    if _NAMES.fullmatch(path.absolute().as_posix()):
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            file.seek(-len(_MARK), os.SEEK_END)
            return file.read() == _MARK
    except OSError:
        return False
