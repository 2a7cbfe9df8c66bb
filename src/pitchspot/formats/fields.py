"""The fields of events, from the text or JSON values of any format, and back to text."""

import json
import math
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pitchspot.errors import FormatError
from pitchspot.events import COLUMNS, PITCH_COLUMNS, SOURCE, TEXT_COLUMNS, Events
from pitchspot.formats.columns import MISSING, own_name
from pitchspot.formats.text import entry_errors, parse_name, parse_number
from pitchspot.times import parse_time

MAX_TIME_S = 24 * 3600
MAX_CELLS = 50_000_000  # events times their different labels
CLIP_START, CLIP_END = "clip_start", "clip_end"  # the span that another tool gave an event
PLACES = ("x", "y", "end_x", "end_y")
PITCH_RANGE_M = (-20, 125)  # a ball may be beyond the lines
BETWEEN_VALUES = " | "  # in the cell of a label that has several

DIGITS = {"time": 3, "end_time": 3} | dict.fromkeys(PLACES, 4) | dict.fromkeys(PITCH_COLUMNS, 2)

Where = Callable[[int], str]  # the file and place of a row, for messages


def parse_seconds(value: Any, decimal_comma: bool = False, what: str = "time") -> float:
    """A time in a file, which may be negative. ValueError or UsageError if it is none."""
    text = value.strip().removeprefix("0 days ") if isinstance(value, str) else ""  # as pandas writes
    if text.count(":") == 3:
        raise ValueError(f"the {what} {text[:40]!r} counts frames; write it like 754.5 or 12:34.5")
    if ":" in text or text[-1:].isalpha() or text.endswith(("'", '"', "\u2019", "\u201d")):
        return -parse_time(text[1:]) if text.startswith("-") else parse_time(text)
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    return parse_number(value, what, decimal_comma)


def check_time(seconds: float, what: str = "time") -> float:
    if seconds < 0:
        raise ValueError(f"the {what} {seconds:g} s is before the start of the video")
    if not seconds <= MAX_TIME_S:
        raise ValueError(f"the {what} {seconds:g} s is above the limit of {MAX_TIME_S // 3600} hours")
    return seconds


def parse_each(cells: Sequence[Any], parse: Callable[[Any], Any], where: Where) -> list[Any]:
    """Parse every different cell once. A refusal names the first row that holds the cell."""
    parsed: dict[Any, Any] = {}
    try:
        for cell in dict.fromkeys(cells):
            parsed[cell] = parse(cell)
    except Exception:
        for row, cell in enumerate(cells):
            with entry_errors(where(row)):
                parse(cell)
        raise
    return [parsed[cell] for cell in cells]


def parse_numbers(
    cells: Sequence[Any], parse: Callable[[Any], float], where: Where, low: float, high: float
) -> np.ndarray:
    """As `parse_each`, but at once where all are plain numbers between `low` and `high`."""
    try:
        numbers = np.array(cells, float)
        if numbers.ndim == 1 and ((low <= numbers) & (numbers <= high)).all():
            return numbers
    except (TypeError, ValueError, OverflowError):
        pass
    return np.array(parse_each(cells, parse, where), float)


def parse_fields(
    cells: Mapping[str, Sequence[Any]], where: Where, decimal_comma: bool = False, foreign: bool = False
) -> Events:
    """Events from columns of raw cells. Columns that are not ours are kept as they are.

    In a `foreign` file, a score or places that cannot be ours, such as 1-0 or metres, are the user's columns.
    """
    given_back: set[str] = set()
    for group in (PLACES, PITCH_COLUMNS, ("score",), ("end_time",)) * foreign:
        if not all(fits(name, cells[name], decimal_comma) for name in group if name in cells):
            given_back.update(group)
    table = {}
    for name, column in cells.items():
        if name in given_back:
            table[own_name(name)] = column
        else:
            table[name] = _parse(name, column, where, decimal_comma) if name in COLUMNS else column
    return Events(table)


def fits(name: str, cells: Sequence[Any], decimal_comma: bool = False) -> bool:
    """Whether the cells could be those of one of our columns."""
    try:
        _parse(name, cells, str, decimal_comma)
    except FormatError:
        return False
    return True


def _parse(name: str, cells: Sequence[Any], where: Where, decimal_comma: bool) -> Any:
    parse: Callable[[Any], Any]
    if name in TEXT_COLUMNS:
        parse = _team if name == "team" else partial(parse_text, what=name)
        return parse_each(cells, parse if name in COLUMNS[:3] else or_missing("", parse), where)
    if name == "score":
        parse = partial(parse_number, what=name, decimal_comma=decimal_comma)
        return parse_numbers(cells, parse, where, -1e38, 1e38)
    if name in ("time", "end_time"):
        parse, low, high = partial(_time, decimal_comma=decimal_comma, what=name), 0, MAX_TIME_S
    else:
        low, high = (0, 1) if name in PLACES else PITCH_RANGE_M
        parse = partial(_place, axis=name, low=low, high=high)
    return parse_numbers(cells, parse if name == "time" else or_missing(math.nan, parse), where, low, high)


def is_missing(cell: Any) -> bool:
    return str(cell).strip() in MISSING


def check_size(rows: int, columns: int, name: str) -> None:
    if rows * columns > MAX_CELLS:
        raise FormatError(f"{name}: the file has {columns:,} different labels, which is too many")


def from_records(records: Sequence[Mapping[str, Any]], sources: Sequence[str]) -> Events:
    """Events from a mapping of raw fields for each, and the name of its place in the file."""
    names = dict.fromkeys([*COLUMNS[:3], *(name for record in records for name in record)])
    check_size(len(records), len(names), sources[0] if sources else "")
    cells = {name: [record.get(name, 1.0 if name == "score" else "") for record in records] for name in names}
    return parse_fields({**cells, SOURCE: sources}, sources.__getitem__, foreign=True)


def other_fields(entry: Mapping[str, Any], read: Container[str]) -> dict[str, Any]:
    """The fields of a JSON object besides those that were `read`, as a record holds them."""
    return {
        key if key in COLUMNS[4:] else own_name(key): value if isinstance(value, str) else json.dumps(value)
        for key, value in entry.items()
        if key not in read and value not in (None, "")
    }


def joined(values: Iterable[str]) -> str:
    return BETWEEN_VALUES.join(filter(None, values))


def field_texts(events: Events, name: str) -> list[str]:
    """A column as files hold it, with "" for what is unknown."""
    column = events.table[name]
    if name == "score":  # every digit of a model's float32, since rounding would tie scores
        return [np.format_float_positional(score, trim="0") for score in column.to_numpy(np.float32)]
    if name in DIGITS:
        return number_texts(column.clip(0, 1) if name in PLACES else column, DIGITS[name])
    return [str(value) for value in column.astype(object).where(column.notna(), "").tolist()]


def number_texts(column: pd.Series, digits: int) -> list[str]:
    return ["" if number != number else f"{number:z.{digits}f}" for number in column.tolist()]


def or_missing(unknown: Any, parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda cell: unknown if is_missing(cell) else parse(cell)


def _time(cell: Any, decimal_comma: bool, what: str) -> float:
    return check_time(parse_seconds(cell, decimal_comma, what), what)


def _place(cell: Any, axis: str, low: float, high: float) -> float:
    if not low <= (place := parse_number(cell, axis, decimal_comma=True)) <= high:
        unit = "a share of the picture, from 0 to 1" if axis in PLACES else "metres on a pitch of 105 by 68"
        raise ValueError(f"{axis} is {cell}, but must be {unit}")
    return place


def _team(cell: Any) -> str:
    """pandas writes the id 56 as 56.0, in a column with a blank."""
    return re.sub(r"^(\d+)\.0$", r"\1", parse_text(cell, "team"))


def parse_text(cell: Any, what: str) -> str:
    return parse_name(str(cell) if isinstance(cell, int | float) else cell, what)
