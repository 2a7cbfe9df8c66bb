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
from pitchspot.events import COLUMNS, PITCH_COLUMNS, SOURCE, Events
from pitchspot.formats.text import entry_errors, parse_name, parse_number
from pitchspot.times import parse_time

MAX_TIME_S = 24 * 3600
MAX_CELLS = 50_000_000  # events times their different labels
CLIP_START, CLIP_END = "clip_start", "clip_end"  # the span that another tool gave an event
PLACES = ("x", "y", "end_x", "end_y")
PITCH_RANGE_M = (-20, 125)  # a ball may be beyond the lines
BETWEEN_VALUES = " | "  # in the cell of a label that has several

DIGITS = {"time": 3, "end_time": 3} | dict.fromkeys(PLACES, 4) | dict.fromkeys(PITCH_COLUMNS, 2)

OUTCOMES = {
    "complete": "complete completed success successful accurate kept retained good ok yes true",
    "lost": "lost incomplete unsuccessful inaccurate fail failed intercepted bad no false",
}
_OUTCOME_OF = {word: outcome for outcome, words in OUTCOMES.items() for word in words.split()}
_UNKNOWN = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "not applicable"}
_UNIT = re.compile(r"[(\[](s|secs?|seconds|[hms:.0]*:[hms:.0]*)[)\]]|[\W_]")
_OURS = {name.replace("_", "") for name in COLUMNS}

Where = Callable[[int], str]  # the file and place of a row, for messages


def plain(name: str) -> str:
    """A column's name as it is compared: `Video ID` and `time (s)` give `videoid` and `time`."""
    return _UNIT.sub("", name.casefold())


def own_name(name: str) -> str:
    """A name for a user's column under which it is never taken for one of ours."""
    return f"{name} (own)" if plain(name) in _OURS else name.title() if name == SOURCE else name


def parse_seconds(value: Any, decimal_comma: bool = False, what: str = "time") -> float:
    """A time in a file, which may be negative. ValueError or UsageError if it is none."""
    text = value.strip() if isinstance(value, str) else ""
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

    In a `foreign` file, a score or place that cannot be ours, such as 1-0 or metres, is the user's column.
    """
    time = partial(_time, decimal_comma=decimal_comma)
    numbers: dict[str, tuple[Callable[[Any], float], float, float]] = {
        "time": (time, 0, MAX_TIME_S),
        "end_time": (_or(math.nan, partial(time, what="end_time")), 0, MAX_TIME_S),
        "score": (partial(parse_number, what="score", decimal_comma=decimal_comma), -1e38, 1e38),
        **{name: (_or(math.nan, partial(_place, axis=name)), 0, 1) for name in PLACES},
        **{name: (_or(math.nan, partial(_metres, axis=name)), *PITCH_RANGE_M) for name in PITCH_COLUMNS},
    }
    texts: dict[str, Callable[[Any], str]] = {
        "video_id": partial(parse_text, what="video_id"),
        "event": partial(parse_text, what="event"),
        "team": _or("", partial(parse_text, what="team")),
        "outcome": _or("", parse_outcome),
    }
    table: dict[str, Any] = {}
    for name, column in cells.items():
        if name in texts:
            table[name] = parse_each(column, texts[name], where)
        elif name not in numbers:
            table[name] = column
        else:
            parse, low, high = numbers[name]
            try:
                table[name] = parse_numbers(column, parse, where, low, high)
            except FormatError:
                if not foreign or name == "time":
                    raise
                table[own_name(name)] = column
    return Events(pd.DataFrame(table))


def from_records(
    records: Sequence[Mapping[str, Any]], sources: Sequence[str], foreign: bool = True
) -> Events:
    """Events from a mapping of raw fields for each, and the name of its place in the file."""
    names = dict.fromkeys([*COLUMNS[:3], *(name for record in records for name in record)])
    if len(names) * len(records) > MAX_CELLS:
        raise FormatError(f"{sources[0]}: the file has {len(names):,} different labels, which is too many")
    cells = {name: [record.get(name, 1.0 if name == "score" else "") for record in records] for name in names}
    return parse_fields({**cells, SOURCE: sources}, sources.__getitem__, foreign=foreign)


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


def _or(unknown: Any, parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda cell: unknown if str(cell).strip().lower() in _UNKNOWN else parse(cell)


def _time(cell: Any, decimal_comma: bool, what: str = "time") -> float:
    return check_time(parse_seconds(cell, decimal_comma, what), what)


def _place(cell: Any, axis: str) -> float:
    if not 0 <= (place := parse_number(cell, axis, decimal_comma=True)) <= 1:
        raise ValueError(f"{axis} is {cell}, but must be a share of the picture, from 0 to 1")
    return place


def _metres(cell: Any, axis: str) -> float:
    low, high = PITCH_RANGE_M
    if not low <= (place := parse_number(cell, axis, decimal_comma=True)) <= high:
        raise ValueError(f"{axis} is {cell}, but must be metres on a pitch of 105 by 68")
    return place


def parse_text(cell: Any, what: str) -> str:
    return parse_name(str(cell) if isinstance(cell, int | float) else cell, what)


def parse_outcome(cell: Any) -> str:
    """`complete` or `lost` for any of their spellings. Another word stays as it is."""
    name = str(cell).strip()
    return _OUTCOME_OF.get(plain(name) or name, name)
