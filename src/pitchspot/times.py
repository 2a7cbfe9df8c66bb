"""Times and durations as people type them."""

import math
import re

from pitchspot.errors import UsageError

_NUMBER = r"\d+(?:[.,]\d*)?|[.,]\d+"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d*)?)")
_UNITS = re.compile(
    rf"(?:({_NUMBER}) ?h(?:rs?|ours?)? ?)?"
    rf"(?:({_NUMBER}) ?(?:m(?:ins?|inutes?)?|') ?)?"
    rf"(?:({_NUMBER}) ?(?:s(?:ecs?|econds?)?|\"))?"
)
_LONGEST_SPELLING = 64


def _seconds(text: str) -> float:
    """NaN if the text is no time."""
    text = " ".join(text.lower().split())
    if not text or len(text) > _LONGEST_SPELLING:
        return math.nan
    if match := _CLOCK.fullmatch(text) or _UNITS.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
        # Rounded, so that 12:34.1 and 754.1 are the same float.
        return round(3600 * hours + 60 * minutes + seconds, 9)
    try:
        return float(text)
    except ValueError:
        return math.nan


def parse_time(text: str) -> float:
    """Seconds from `754.5`, `12:34.5`, `1:02:03` or `12m34.5s`."""
    seconds = _seconds(text)
    if not 0 <= seconds < math.inf:
        raise UsageError(f"{text[:40]!r} is not a time; write it like 754.5, 12:34.5 or 12m34s")
    return seconds


def parse_duration(text: str) -> float:
    """Seconds from `90s`, `20m` or `8h30m`. A bare number is seconds."""
    seconds = _seconds(text)
    # 8:30 could be hours or minutes.
    if not 0 < seconds < math.inf or text.count(":") == 1:
        raise UsageError(f"{text[:40]!r} is not a duration; write it like 90s, 20m or 8h30m")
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
