"""The ball's track, as `predict --ball` writes it: video_id,time,x,y,score,pitch_x,pitch_y."""

from pathlib import Path

import pandas as pd

from pitchspot.coverage import COVERS, warn_if_unfinished
from pitchspot.files import write_bytes
from pitchspot.formats.columns import plain
from pitchspot.formats.fields import DIGITS, number_texts, parse_fields
from pitchspot.formats.table import as_cell, csv_bytes, from_cell, read_blocks

_NEEDED = ("time", "x", "y")
_ON_THE_PITCH = ("pitch_x", "pitch_y")
_NUMBERS = (*_NEEDED, "score", *_ON_THE_PITCH)
_READ = ("video_id", *_NEEDED, *_ON_THE_PITCH, COVERS)


def write_ball(track: pd.DataFrame, path: str | Path) -> None:
    """Write a table with the file's columns. NaN, and a column that it lacks, are left empty."""
    video_ids = track["video_id"].map({name: as_cell(name) for name in track["video_id"].unique()})
    columns = track.reindex(columns=_NUMBERS).items()
    numbers = (number_texts(column, DIGITS.get(name, 3)) for name, column in columns)
    part = {COVERS: track[COVERS].fillna("")} if COVERS in track else {}
    rows = zip(video_ids, *numbers, *part.values(), strict=True)
    write_bytes(path, csv_bytes(["video_id", *_NUMBERS, *part], rows))


def read_ball(path: str | Path) -> pd.DataFrame:
    """video_id, time, x, y, pitch_x and pitch_y, with NaN where the ball was not seen.

    A table without a column of videos is of one video, whose id is "".
    """

    def lacks(header: list[str], _in_section: bool) -> list[str]:
        return [name for name in _NEEDED if name not in map(plain, header)]

    warn_if_unfinished(path)
    parts = []
    for block in read_blocks(path, lacks):
        names = [plain(cell) for cell in block.header]
        places = {name: names.index(plain(name)) for name in _READ if plain(name) in names}
        cells = {
            name: [from_cell(row[place].strip()) for row in block.rows] for name, place in places.items()
        }
        named = dict.fromkeys(("video_id", "event"), ["ball"] * len(block.rows))  # as events must be
        table = parse_fields(named | cells, block.where, block.separator == ";").table
        parts.append(table if "video_id" in places else table.assign(video_id=""))
    return pd.concat(parts, ignore_index=True).filter(_READ)
