"""CSV as spreadsheets save it, and as they will open it."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from pitchspot.errors import FormatError
from pitchspot.files import atomic
from pitchspot.formats.text import reading

MAX_CSV_BYTES = 256 << 20
MAX_LINE = 1 << 16
_LINES_TO_HEADER = 50
_SEPARATORS = ",;\t|"
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_cell(name: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula. `from_cell` takes it off."""
    return f"'{name}" if _FORMULA.match(name) else name


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


class Table:
    """The rows of a CSV file below its header, which may have a title above it.

    `columns` gives the names that each wanted column may have, in lower case letters alone.
    Iterating yields (line number, {column: cell}) for the columns that the file has.
    """

    def __init__(self, path: str | Path, columns: Mapping[str, Sequence[str]], needed: Sequence[str]) -> None:
        self.path, self._columns, self._needed = Path(path), columns, needed
        self.separator = ","

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        with reading(self.path), self.path.open(encoding="utf-8-sig", newline="") as file:
            if self.path.stat().st_size > MAX_CSV_BYTES:
                raise FormatError(
                    f"{self.path}: is larger than the limit of {MAX_CSV_BYTES >> 20} MiB for CSV"
                )
            lines = self._lines(file)
            try:
                above, header, places = self._find_header(lines)
                yield from self._rows(lines, above, header, places)
            except csv.Error as error:
                raise FormatError(f"{self.path}: is not valid CSV: {error}") from error

    def _lines(self, file: IO[str]) -> Iterator[str]:
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise FormatError(f"{self.path}: has a line above the limit of {MAX_LINE:,} characters")
            yield line

    def _find_header(self, lines: Iterator[str]) -> tuple[int, list[str], dict[str, int]]:
        closest: dict[str, int] = {}
        for number, line in enumerate(islice(lines, _LINES_TO_HEADER), 1):
            for self.separator in _SEPARATORS:
                header = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
                # "Video ID" and "time (s)" are video_id and time.
                names = [re.sub(r"\((s|secs?|seconds)\)|[\W_]", "", cell.casefold()) for cell in header]
                places = {}
                for column, spellings in self._columns.items():
                    if spelling := next((name for name in spellings if name in names), None):
                        places[column] = names.index(spelling)
                if all(column in places for column in self._needed):
                    if twice := [column for column, place in places.items() if names.count(names[place]) > 1]:
                        raise FormatError(f"{self.path} line {number}: has two {twice[0]} columns")
                    return number, header, places
                closest = max(closest, places, key=len)
        missing = ", ".join(column for column in self._needed if column not in closest)
        raise FormatError(f"{self.path}: no column {missing}; the header must name {','.join(self._needed)}")

    def _rows(
        self, lines: Iterator[str], above: int, header: list[str], places: dict[str, int]
    ) -> Iterator[tuple[int, dict[str, str]]]:
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        width, last_is_read, number = len(header), len(header) - 1 in places.values(), above
        for row in rows:
            line, number = number + 1, above + rows.line_num
            if not "".join(row).strip() or row == header:
                continue
            if number > line and any(self.separator in cell.partition("\n")[2] for cell in row[-1:]):
                raise FormatError(f"{self.path} line {line}: a quote is never closed")
            if len(row) > width and last_is_read and "".join(row[width:]).strip():
                raise FormatError(
                    f"{self.path} line {line}: has {len(row)} cells, but the header has {width}"
                )
            row += [""] * (width - len(row))
            yield line, {column: row[place].strip() for column, place in places.items()}
