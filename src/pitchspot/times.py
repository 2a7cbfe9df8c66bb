"""Times and durations as people type them."""

import math
import numbers
import re
from datetime import timedelta

from pitchspot.errors import UsageError

Time = str | float | timedelta  # a number is seconds

_NUMBER = r"\d+(?:[.,]\d*)?|[.,]\d+"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d*)?)")
_UNITS = re.compile(
    rf"(?:({_NUMBER}) ?h(?:rs?|ours?)? ?)?"
    rf"(?:({_NUMBER}) ?(?:m(?:ins?|inutes?)?|') ?)?"
    rf"(?:({_NUMBER}) ?(?:s(?:ecs?|econds?)?|\"))?"
)
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)\d*,\d+")  # 1,234 could be a thousand
_LONGEST_SPELLING = 64


def _seconds(value: Time) -> float:
    """NaN if the value is no time."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, str):
        return float(value) if isinstance(value, numbers.Real) and not isinstance(value, bool) else math.nan
    text = " ".join(value.lower().replace("\u2019", "'").replace("\u201d", '"').replace("''", '"').split())
    if not text or len(text) > _LONGEST_SPELLING:
        return math.nan
    if match := _CLOCK.fullmatch(text) or _UNITS.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
        # Rounded, so that 12:34.1 and 754.1 are the same float.
        return round(3600 * hours + 60 * minutes + seconds, 9)
    try:
        return float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        return math.nan


def parse_time(value: Time) -> float:
    """Seconds from a number, a timedelta, `754.5`, `754,5`, `12:34.5`, `1:02:03` or `12m34.5s`."""
    seconds = _seconds(value)
    if not 0 <= seconds < math.inf:
        raise UsageError(f"{str(value)[:40]!r} is not a time; write it like 754.5, 12:34.5 or 12m34s")
    return seconds


def parse_duration(value: Time) -> float:
    """Seconds from `90s`, `20m` or `8h30m`. A bare number is seconds."""
    seconds = _seconds(value)
    # 8:30 could be hours or minutes.
    if not 0 < seconds < math.inf or str(value).count(":") == 1:
        raise UsageError(f"{str(value)[:40]!r} is not a duration; write it like 90s, 20m or 8h30m")
    return seconds


def format_time(seconds: float, decimals: int = 2) -> str:
    """A match clock, such as `12:34.50`; minutes run past 59."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    return f"{minutes:.0f}:{rest:0{decimals + 3 if decimals else 2}.{decimals}f}"


def format_duration(seconds: float) -> str:
    """The two largest units, such as `8h30m`, `2m05s` or `42s`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
