"""The order in which a camera recorded its chapters."""

import re
from collections.abc import Sequence
from pathlib import Path

from pitchspot.video.container import read_header

# GoPro puts the chapter before the recording's number: GOPR0042, GP010042, or GH010042, GH020042.
_GOPRO = re.compile(r"(?:GOPR|G[HXPLS](\d\d))(\d{4})", re.IGNORECASE)

_Natural = list[str | int]


def recording_order(files: Sequence[Path]) -> list[Path]:
    """By number, if the names differ only in their numbers. Else by time of recording, or as given."""
    if len({re.sub(r"[\W\d_]+", "", _name(file)).casefold() for file in files}) == 1:
        return sorted(files, key=lambda file: (natural(file.absolute().parent), natural(_name(file))))
    created = [read_header(file).created for file in files]
    if "" not in created and len(set(created)) == len(files):
        return [file for _, file in sorted(zip(created, files, strict=True))]
    return list(files)


def natural(name: str | Path) -> _Natural:
    """A key that sorts `part2` before `part10`, and `match` before `match (2)`."""
    parts = re.split(r"(\d+)", str(name))
    return [
        int(part) if place % 2 else re.sub(r"[\W_]+", "", part).casefold() for place, part in enumerate(parts)
    ]


def _name(file: Path) -> str:
    gopro = _GOPRO.fullmatch(file.stem)
    return f"gopro {gopro[2]} {gopro[1] or 0}" if gopro else file.stem
