"""Where the halves lie in the video, and the match clock that follows from that."""

import math
import re
from dataclasses import dataclass

from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.spans import Span
from pitchspot.times import format_time, parse_time

HALF_S = 45 * 60
_AFTER_LAST_S = 10
_CLOCK = re.compile(r"(?:(45|90)\+)?(\d{1,3}):(\d\d)")  # as the review page exports it: 12:34 or 45+1:10


@dataclass(frozen=True)
class Period:
    """A half, or with `half` None a part of the video that has no match clock."""

    title: str
    span: Span
    half: int | None = None

    def clock(self, time: float) -> str:
        """`12:34` or `45+1:10`."""
        if self.half is None:
            return format_time(math.floor(time), 0)
        played = math.floor(time - self.span.start + 1e-6)
        if played > HALF_S:
            return f"{45 * (self.half + 1)}+{format_time(played - HALF_S, 0)}"
        return format_time(self.half * HALF_S + played, 0)


def parse_half(text: str) -> Span:
    """`2:10`, or `2:10-49:30`. An end that is not given is infinite."""
    start, dash, end = text.replace("\N{EN DASH}", "-").partition("-")
    span = Span(parse_time(start), parse_time(end) if dash and end.strip() else math.inf)
    if span.length <= 0:
        raise UsageError(f"the half {text[:40]!r} ends before it starts")
    return span


def marked_halves(events: Events) -> list[Span | None]:
    """The halves that the columns `half` and `match_clock` of the review page's export imply."""
    starts: dict[str, float] = {}
    if {"half", "match_clock"} <= set(events.table):
        for time, half, clock in events.table[["time", "half", "match_clock"]].itertuples(index=False):
            if str(half) in ("1", "2") and (parts := _CLOCK.fullmatch(str(clock))):
                added, minutes, seconds = map(int, parts.groups("0"))
                played = 60 * (added + minutes) + seconds - HALF_S * (int(half) - 1)
                starts[str(half)] = min(starts.get(str(half), math.inf), max(time - played, 0.0))
    return [Span(starts[half], math.inf) if half in starts else None for half in ("1", "2")]


def periods(first: Span | None, second: Span | None, duration: float, events: Events) -> list[Period]:
    """The halves, or the whole video if neither is known."""
    for half in filter(None, (first, second)):
        if half.start >= duration:
            raise UsageError(
                f"a half starts at {format_time(half.start)}, but the video lasts {format_time(duration)}"
            )
    if first and second and (first.start if math.isinf(first.end) else first.end - 1e-6) >= second.start:
        raise UsageError("the second half must start after the first")

    def closed(half: Span, limit: float) -> Span:
        """Without an end, a half lasts 45 minutes, or until its last event."""
        later = events.table["time"][events.table["time"].between(half.start, limit, inclusive="left")]
        end = max([half.start + HALF_S, *(later + _AFTER_LAST_S)]) if math.isinf(half.end) else half.end
        return Span(half.start, min(end, limit))

    if not second:
        return [
            Period("From kick-off", closed(first, duration), 0)
            if first
            else Period("Video", Span(0, duration))
        ]
    last = Period("2nd half", closed(second, duration), 1)
    if first:
        return [Period("1st half", closed(first, second.start), 0), last]
    return [Period("Before 2nd half", Span(0.0, second.start)), last] if second.start else [last]
