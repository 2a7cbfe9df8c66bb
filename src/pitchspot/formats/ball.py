"""The ball's track, as `predict --ball` writes it: video_id,time,x,y,score."""

from pathlib import Path

import pandas as pd

from pitchspot.formats.fields import parse_fields, plain
from pitchspot.formats.table import from_cell, read_blocks

_NEEDED = ("time", "x", "y")


def read_ball(path: str | Path) -> pd.DataFrame:
    """video_id, time, x and y, with NaN where the ball was not seen.

    A table without a column of videos is of one video, whose id is "".
    """

    def lacks(header: list[str], _in_section: bool) -> list[str]:
        return [name for name in _NEEDED if name not in map(plain, header)]

    parts = []
    for block in read_blocks(path, lacks):
        names = [plain(cell) for cell in block.header]

        def where(row: int, lines: list[int] = block.lines) -> str:
            return f"{path} line {lines[row]}"

        places = {name: names.index(plain(name)) for name in ("video_id", *_NEEDED) if plain(name) in names}
        cells = {
            name: [from_cell(row[place].strip()) for row in block.rows] for name, place in places.items()
        }
        filler = ["ball"] * len(block.rows)
        table = parse_fields(
            {"video_id": filler, "event": filler, **cells}, where, block.separator == ";"
        ).table
        parts.append(table if "video_id" in places else table.assign(video_id=""))
    return pd.concat(parts, ignore_index=True)[["video_id", *_NEEDED]]
