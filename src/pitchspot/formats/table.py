"""CSV as spreadsheets save it, and as they will open it."""

import csv
import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pitchspot.errors import FormatError
from pitchspot.files import reading
from pitchspot.formats.text import decode, read_bytes

MAX_CSV_BYTES = 256 << 20
MAX_LINE = 1 << 16
MAX_COLUMNS = 2000
MAX_UNWRITTEN_CELLS = 1_000_000  # that short rows leave out, beyond one for each character of the file
_BLOCK_CELLS = 500_000  # a long table is parsed a part at a time, so that its cells are never all in memory
_LINES_TO_HEADER = 50
_SEPARATORS = ",;\t|"
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SECTION = re.compile(r"CATEGORY: *(.+)", re.IGNORECASE)  # LongoMatch heads each class's table so
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx, .ods and .numbers begin, and how .xls does


def as_cell(name: str) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula. `from_cell` takes it off."""
    return f"'{name}" if _FORMULA.match(name) else name


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Any]], for_excel: bool = True) -> bytes:
    """UTF-8. Excel shows accents only after a byte-order mark, so a table that has any begins with one."""
    buffer = io.StringIO(newline="")
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(rows)
    text = buffer.getvalue()
    return text.encode("utf-8-sig" if for_excel and not text.isascii() else "utf-8", "backslashreplace")


class Block(NamedTuple):
    """Some rows of a table. A row has a cell for each name of the header, or more."""

    path: str | Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # on which each row begins
    header_line: int
    separator: str
    section: str | None  # the class that a line above the header gives all the rows

    def where(self, row: int) -> str:
        return f"{self.path} line {self.lines[row]}"


def read_blocks(path: str | Path, lacks: Callable[[list[str], bool], list[str]]) -> Iterator[Block]:
    """The rows of a CSV file below its header, which may have a title above it. There is at least one block.

    `lacks(cells, in_section)` names the columns without which a line is no header.
    """
    with reading(path), open(path, "rb") as file:
        data = read_bytes(file, path, MAX_CSV_BYTES, "CSV")
    if data.startswith(_WORKBOOKS):
        raise FormatError(f"{path}: is a workbook: save it as CSV")
    text = decode(data, path)
    if "\0" in text[:MAX_LINE]:
        raise FormatError(f"{path}: is not a table of text; save it as CSV in UTF-8")
    try:
        yield from _Reader(path, text, lacks).blocks()
    except csv.Error as error:
        raise FormatError(f"{path}: is not valid CSV: {error}") from error


class _Reader:
    def __init__(self, path: str | Path, text: str, lacks: Callable[[list[str], bool], list[str]]) -> None:
        self._path, self._lacks, self._lines = path, lacks, self._split(text)
        self._spare_cells = MAX_UNWRITTEN_CELLS + len(text)
        self._number = 0  # of the last line taken
        self._section: str | None = None

    def blocks(self) -> Iterator[Block]:
        while True:
            self._section = yield from self._rows(self._find_header())
            if self._section is None:
                return

    def _split(self, text: str) -> Iterator[str]:
        for self._number, line in enumerate(_LINE.finditer(text), 1):
            if line.end() - line.start() >= MAX_LINE:
                raise FormatError(f"{self._path}: has a line above the limit of {MAX_LINE:,} characters")
            yield line[0]

    def _find_header(self) -> Block:
        fewest = self._lacks([], False)
        for _, line in zip(range(_LINES_TO_HEADER), self._lines, strict=False):
            if section := _SECTION.fullmatch(line.strip().strip(f'{_SEPARATORS}"')):
                self._section = section[1]
                continue
            for separator in _SEPARATORS:
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if not (missing := self._lacks(header, self._section is not None)):
                    if len(header) > MAX_COLUMNS:
                        raise FormatError(f"{self._path}: has more than the limit of {MAX_COLUMNS:,} columns")
                    return Block(self._path, header, [], [], self._number, separator, self._section)
                fewest = min(fewest, missing, key=len)
        raise FormatError(
            f"{self._path}: no column {', '.join(fewest)}; write a header like video_id,time,event,score"
        )

    def _rows(self, block: Block) -> Generator[Block, None, str | None]:
        """Yield the rows up to the next section, and return its class."""
        header, width, last, section = block.header, len(block.header), self._number, None
        for row in csv.reader(self._lines, delimiter=block.separator, skipinitialspace=True):
            line, last = last + 1, self._number
            if not (text := "".join(row).strip()) or row == header:
                continue
            if block.section is not None and (section := _SECTION.fullmatch(text)):
                break
            if last > line and _swallowed_rows(row, width, block.separator):
                raise FormatError(f"{self._path} line {line}: a quote is never closed")
            self._spare_cells -= max(width - len(row), 0)
            if self._spare_cells < 0:
                raise FormatError(
                    f"{self._path}: its rows fall short of its {width:,} columns by more than the limit of "
                    f"{MAX_UNWRITTEN_CELLS:,} cells; delete the empty columns"
                )
            block.rows.append(row if len(row) >= width else row + [""] * (width - len(row)))
            block.lines.append(line)
            if len(block.rows) * width >= _BLOCK_CELLS:
                yield block
                block = block._replace(rows=[], lines=[])
        yield block
        return section[1] if section else None


def _swallowed_rows(row: list[str], width: int, separator: str) -> bool:
    """Whether a cell of several lines holds what look like rows, as after a quote that was left open."""
    later = (line for cell in row for line in cell.splitlines()[1:])
    return any(line.count(separator) >= min(width - 1, 2) and re.search(r"\d", line) for line in later)
