"""What each column of a sample submission holds, going by the options, then its name, then its cells."""

import logging
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pitchspot.errors import FormatError, UsageError
from pitchspot.kaggle.choices import Choices, TimeUnit
from pitchspot.kaggle.sample import Sample
from pitchspot.kaggle.time_format import TimeFormat, VideoFacts

log = logging.getLogger(__name__)

TIMES = ("time", "end_time")
_UNIT_WORDS = {
    TimeUnit.FRAMES: r"frame(s|id|no|num)?",
    TimeUnit.MILLISECONDS: r"ms|msecs?|millis|milliseconds?",
    TimeUnit.SECONDS: r"s|secs?|seconds?",
}
_TIME_WORDS = "|".join([r"t|(game)?time(stamp|code)?s?", *_UNIT_WORDS.values()])
# A name means the first of these that matches one of its words.
_WORDS = {
    "score": r"scores?|conf|confidence|prob|proba|probability",
    "time": _TIME_WORDS,
    "team": r"team",
    "outcome": r"outcome",
    "x": r"x",
    "y": r"y",
    "video": r"(video|vid|clip|file|match|game|recording|sequence|series)(id|name)?",
    "event": r"(event|label|class|action|type|category)(id|name|type)?",
    "row": r"row(id)?|index|idx|unnamed",
}


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str  # one of `choices.MEANINGS`
    example: str  # the sample's first cell, which stands in where an event has no value
    time_format: TimeFormat | None  # for a time


def find_columns(sample: Sample, choices: Choices, videos: Collection[VideoFacts]) -> tuple[Column, ...]:
    columns = tuple(
        Column(
            name,
            meaning,
            next(iter(sample.columns[name]), ""),
            _time_format(sample, name, choices, videos) if meaning in TIMES else None,
        )
        for name, meaning in _meanings(sample, choices).items()
    )
    units = {column.time_format.unit for column in columns if column.time_format}
    if choices.time_unit and choices.time_unit not in units:
        raise UsageError(f"--time-unit {choices.time_unit}: {sample.name} has {' and '.join(sorted(units))}")
    if {"fps", "first_frame"}.intersection(choices.given) and TimeUnit.FRAMES not in units:
        raise UsageError(f"--fps and --first-frame count frames, but {sample.name} has no column of frames")
    return columns


def _meanings(sample: Sample, choices: Choices) -> dict[str, str]:
    spellings = {name.strip().casefold(): name for name in sample.columns}
    chosen = {}
    for name, meaning in choices.meanings.items():
        if name.casefold() not in spellings:
            raise UsageError(f"--column {name}={meaning}: {sample.name} has only {', '.join(sample.columns)}")
        chosen[spellings[name.casefold()]] = meaning
    named = {name: _by_name(name) for name in sample.columns}
    found = {name: chosen.get(name, "" if named[name] in chosen.values() else named[name]) for name in named}

    def having(meaning: str) -> list[str]:
        return [name for name in found if found[name] == meaning]

    for name in having("event"):  # event_id, beside event
        if name not in chosen and _words(name)[-1:] == ["id"] and len(having("event")) > 1:
            found[name] = "row" if len({*sample.columns[name]}) == len(sample.columns[name]) else ""
    for name in having(""):
        if _words(name)[-1:] in ([], ["id"]) and len(_words(name)) < 2:
            found[name] = "" if having("video") and having("row") else "row" if having("video") else "video"
    if not having("score") and len(unknown := having("")) == 1:
        cells = sample.columns[unknown[0]]
        if cells and all(re.fullmatch(r"0?\.\d+|1\.0+", cell) for cell in cells):
            found[unknown[0]] = "score"

    for meaning in ("video", "time"):
        if not having(meaning):
            raise FormatError(
                f"{sample.name}: cannot tell which of {', '.join(found)} holds the {meaning}; "
                f"say so with --column NAME={meaning}"
            )
    for meaning in ("row", "video", "event", "score"):
        if len(names := having(meaning)) > 1:
            raise FormatError(
                f"{sample.name}: both {names[0]} and {names[1]} could hold the {meaning}; "
                "say what each holds with --column NAME=MEANING"
            )
    for name in having(""):
        # Copying is harmless only if the column cannot be one that a metric reads.
        if len({*sample.columns[name]}) > 1 or not (having("event") and having("score")):
            raise FormatError(
                f"{sample.name}: cannot tell what {name} holds; say so with --column {name}=MEANING"
            )
        log.warning(f"{sample.name}: cannot tell what {name} holds, so every row gets the sample's value")
        found[name] = "copy"
    for name in [*having("x"), *having("y"), *having("end_x"), *having("end_y")]:
        if name not in chosen and any(TimeFormat().read(cell) > 1 for cell in sample.columns[name]):
            raise FormatError(
                f"{sample.name}: {name} is not a share of the picture; "
                f"give --column {name}=pixel_{found[name][-1]} or --column {name}=copy"
            )
    return found


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _says(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in _words(name))


def _by_name(name: str) -> str:
    meaning = next((meaning for meaning, pattern in _WORDS.items() if _says(name, pattern)), "")
    if _says(name, r"end|stop"):
        return f"end_{meaning}" if meaning in ("time", "x", "y") else ""
    return "" if _says(name, r"duration|length|count|rate|per") else meaning


def _time_format(sample: Sample, name: str, choices: Choices, videos: Collection[VideoFacts]) -> TimeFormat:
    cells = [cell for cell in sample.columns[name] if cell.lower() not in ("", "nan")]
    example = next((cell for cell in cells if ":" in cell), "")
    named = next((unit for unit, pattern in _UNIT_WORDS.items() if _says(name, pattern)), None)
    unit = TimeUnit.CLOCK if example else named or choices.time_unit or _unnamed_unit(sample, name, videos)
    time_format = TimeFormat(TimeUnit(unit), choices.fps, choices.first_frame or 0, example or "00:00:00.000")
    if wrong := next((cell for cell in cells if math.isnan(time_format.read(cell))), None):
        raise FormatError(f"{sample.name}: {name} holds {wrong[:40]!r}, which is no time in {time_format}")
    return time_format


def _unnamed_unit(sample: Sample, name: str, videos: Collection[VideoFacts]) -> TimeUnit:
    """Seconds, unless the sample's times are whole numbers that fit the videos only in another unit."""
    numbers: Sequence[float] = [TimeFormat().read(cell) for cell in sample.columns[name]]
    if sample.is_dfl or not any(numbers) or not all(number.is_integer() for number in numbers):
        return TimeUnit.SECONDS
    fitting = [
        unit
        for unit in (TimeUnit.SECONDS, TimeUnit.FRAMES, TimeUnit.MILLISECONDS)
        if any(video.info and TimeFormat(unit).is_within(max(numbers), video) for video in videos)
    ]
    if fitting[:1] == [TimeUnit.FRAMES]:
        raise FormatError(
            f"{sample.name}: {name} runs to {max(numbers):.0f}, beyond every video's seconds; "
            "say whether it is in frames or milliseconds with --time-unit"
        )
    if fitting == [TimeUnit.MILLISECONDS]:
        return TimeUnit.MILLISECONDS
    log.warning(f"{sample.name}: {name} holds whole numbers, taken as seconds; --time-unit changes that")
    return TimeUnit.SECONDS
