"""A competition's sample_submission.csv."""

import re
from dataclasses import dataclass
from pathlib import Path

from pitchspot.errors import FormatError
from pitchspot.formats.dfl import CLASSES
from pitchspot.formats.table import read_blocks


@dataclass(frozen=True)
class Sample:
    name: str  # for messages
    columns: dict[str, list[str]]  # each column's cells, under its name as the header spells it
    path: Path | None = None

    @property
    def is_dfl(self) -> bool:
        """Whether the DFL competition could have given it."""
        columns = {re.sub(r"\W", "_", name.lower()): cells for name, cells in self.columns.items()}
        return columns.keys() == DFL_SAMPLE.columns.keys() and {*columns["event"]} <= {*CLASSES}


DFL_SAMPLE = Sample("the DFL's layout", {"video_id": [], "time": [], "event": [*CLASSES], "score": []})
# With no competition to follow, the columns are the DFL's and the classes are the weights' own.
NO_SAMPLE = Sample("the default layout", {name: [] for name in DFL_SAMPLE.columns})


def read_sample(path: Path) -> Sample:
    if path.suffix.lower() in (".parquet", ".json", ".zip", ".gz", ".xlsx"):
        raise FormatError(f"{path}: is not CSV; save it as CSV, and give that to --sample")
    blocks = list(read_blocks(path, _lacks))
    header, separator = [name.strip() for name in blocks[0].header], blocks[0].separator
    rows = [row for block in blocks for row in block.rows]
    columns: dict[str, list[str]] = {}
    for place, name in enumerate(header):
        cells = [row[place].strip() for row in rows]
        if name in columns and (name or any(cells)):
            raise FormatError(f"{path}: has two columns called {name!r}")
        if name or any(cells):
            columns[name] = (
                cells if separator == "," else [re.sub(r"^([\d:]+),(?=\d+$)", r"\1.", cell) for cell in cells]
            )
    return Sample(str(path), columns, path)


def _lacks(cells: list[str], _: bool) -> list[str]:
    """A header's names are not known beforehand, so it is told from a title by their number."""
    names = [cell for cell in cells if any(map(str.isalpha, cell))]
    enough = 2 if re.search(r"time|frame|sec", names[-1] if names else "", re.IGNORECASE) else 3
    return [] if len(names) >= enough else ["for the video, the time and the class"]
