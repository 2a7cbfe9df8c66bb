"""The order in which a camera recorded its chapters."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from pitchspot.errors import VideoError
from pitchspot.video.container import read_header

log = logging.getLogger(__name__)

# GoPro puts the chapter before the recording's number: GOPR0042, GP010042, or GH010042, GH020042.
_GOPRO = re.compile(r"(?:GOPR|G[HXPLS](\d\d))(\d{4})", re.IGNORECASE)


def recording_order(files: Sequence[Path]) -> list[Path]:
    """By time of recording, if every file states one. The numbers in the names decide the rest."""
    by_name = sorted(files, key=lambda file: (_natural(file.absolute().parent), _natural(_name(file))))
    created = {file: _created(file) for file in files}
    return sorted(by_name, key=created.__getitem__) if all(created.values()) else by_name


def given_order(files: Sequence[Path]) -> list[Path]:
    """The order given, unless it is a shell's for numbered files, in which `part10` comes before `part2`."""
    recorded, names = recording_order(files), [str(file) for file in files]
    numbered = len({re.sub(r"[\W\d_]+", "", _name(file)).casefold() for file in files}) == 1
    if numbered and len(files) > 2 and names == sorted(names):
        return recorded
    if recorded != list(files) and (all(map(_created, files)) or _GOPRO.fullmatch(files[0].stem)):
        log.warning(f"these seem to have been recorded in another order: {listed(recorded)}")
    return list(files)


def listed(files: Sequence[Path]) -> str:
    return ", ".join(file.name for file in files)


def _created(file: Path) -> float:
    try:
        return read_header(file).created
    except VideoError:  # reading it will say why
        return 0.0


def _natural(name: str | Path) -> list[str | int]:
    """A key that sorts `part2` before `part10`, and `match` before `match (2)`."""
    parts = re.split(r"(\d+)", str(name))
    return [
        int(part) if place % 2 else re.sub(r"[\W_]+", "", part).casefold() for place, part in enumerate(parts)
    ]


def _name(file: Path) -> str:
    gopro = _GOPRO.fullmatch(file.stem)
    return f"gopro {gopro[2]} {gopro[1] or 0}" if gopro else file.stem
