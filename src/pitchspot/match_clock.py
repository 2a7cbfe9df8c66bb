"""Where the halves lie in a video, and the match clock that follows from that.

The clock travels with the events, in the columns `half` and `match_clock`. The review page has to work it out
in the browser, so `review/assets/clock.js` follows the same rules.
"""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.spans import Span, span_between
from pitchspot.times import Time, format_time

HALF_S = 45 * 60
INTERVAL_S = 15 * 60
LONGEST_ADDED_S = 10 * 60  # play that goes on for longer without a pause may be a warm-up, or the next half
SHORTEST_PAUSE_S = 90  # at half time, before anyone comes out to warm up
AFTER_LAST_S = 10
_LIKELY = 0.5  # weaker events turn up in any pause
_READING = re.compile(r"(?:(45|90)\+)?(\d{1,3}):(\d\d)(?::00)?")  # a spreadsheet saves 45:10 as 45:10:00

Half = Time | tuple[Time, Time] | None  # its kick-off, perhaps with its end: `2:10` or `2:10-49:30`


@dataclass(frozen=True)
class Period:
    """Half 1 or 2; or, with `half` None, a part of the video that has no match clock."""

    title: str
    span: Span
    half: int | None = None

    def clock(self, time: float) -> str:
        """`12:34` or `45+1:10`. Without a match clock it is the video's time."""
        if self.half is None:
            return format_time(math.floor(time), 0)
        played = math.floor(time - self.span.start + 1e-6)
        if played >= HALF_S:
            return f"{45 * self.half}+{format_time(played - HALF_S, 0)}"
        return format_time((self.half - 1) * HALF_S + played, 0)


class MatchClock:
    """The clock of one video. A half that is not given is taken from the events' columns, if they have it.

    Give all the video's events, before any are filtered out: a half without an end ends where they pause.
    `periods` leave out the interval. With no half known, there is one, of the whole video.
    """

    def __init__(
        self, events: Events, first_half: Half = None, second_half: Half = None, duration: float = math.inf
    ) -> None:
        given, second = parse_half(first_half), parse_half(second_half)
        if (given or second) and len(events.video_ids) > 1:
            raise UsageError("the halves are those of one video; choose it with --video-id")
        first, second = given or _marked(events, 1), second or _marked(events, 2)
        if first and second and max(first.start + 1e-6, _given_end(given) or 0) > second.start:
            raise UsageError("the second half must start after the first")
        for start in (half.start for half in (first, second) if half and half.start >= duration):
            raise UsageError(
                f"a half starts at {format_time(start)}, but the video lasts {format_time(duration)}"
            )
        times = np.sort(events.above(_LIKELY).table["time"].to_numpy())

        self.periods: list[Period] = []
        if first:
            end = first.end if math.isfinite(first.end) else _half_time(first.start, second, times)
            end = min(end, second.start if second else duration)
            self.periods.append(Period("1st half", Span(first.start, end), 1))
            rest = Span(end, duration)
            if not second and rest.length > INTERVAL_S and not _given_end(given):
                self.periods.append(Period("After 1st half", rest))
        elif second and second.start:
            self.periods.append(Period("Before 2nd half", Span(0.0, second.start)))
        if second:
            played = max([second.start + HALF_S, *(events.table["time"] + AFTER_LAST_S)])
            end = second.end if math.isfinite(second.end) else played
            self.periods.append(Period("2nd half", Span(second.start, min(end, duration)), 2))
        self.periods = self.periods or [Period("Video", Span(0.0, duration))]

    @property
    def halves(self) -> list[Period]:
        """The periods that have a match clock."""
        return [period for period in self.periods if period.half]

    def period_at(self, times: ArrayLike) -> NDArray[np.int64]:
        """For each time, its index in `periods`; -1 before the kick-off, in the interval or after the end."""
        at = np.asarray(times, float)
        found = np.full(at.shape, -1)
        for index, period in enumerate(self.periods):
            found[(at >= period.span.start - 1e-6) & (at <= period.span.end + 1e-3)] = index
        return found

    def stamped(self, events: Events) -> Events:
        """With `half` and `match_clock`, empty outside the halves. Unchanged if no half is known."""
        if not self.halves:
            return events
        cells = []
        for time, index in zip(events.table["time"], self.period_at(events.table["time"]), strict=True):
            period = self.periods[index]
            cells.append((str(period.half), period.clock(time)) if index >= 0 and period.half else ("", ""))
        return Events(events.table.assign(**pd.DataFrame(cells, columns=["half", "match_clock"])))


def parse_half(half: Half) -> Span | None:
    """An end that is not given is infinite."""
    if half is None or half == "":
        return None
    if isinstance(half, str):
        start, _, end = half.replace("\N{EN DASH}", "-").partition("-")
        return span_between(start, end.strip() or None)
    return span_between(*half) if isinstance(half, tuple | list) else span_between(half, None)


def _given_end(half: Span | None) -> float | None:
    return half.end if half and math.isfinite(half.end) else None


def _marked(events: Events, half: int) -> Span | None:
    """A half as the columns imply it. Their clock has whole seconds, so it may start up to a second late."""
    if len(events.video_ids) > 1:
        return None
    table, kick_offs, times = events.table, [], []
    for time, number, clock in zip(
        table["time"], events.texts("half"), events.texts("match_clock"), strict=True
    ):
        if number in (f"{half}", f"{half}.0") and (parts := _READING.fullmatch(clock)):
            added, minutes, seconds = map(int, parts.groups("0"))
            kick_offs.append(time - 60 * (added + minutes) - seconds + HALF_S * (half - 1))
            times.append(time)
    if not times:
        return None
    start, last = max(min(kick_offs), 0.0), max(times)
    if half == 1 and last - start > HALF_S + INTERVAL_S:  # an earlier release ran one half on to the end
        return Span(start, math.inf)
    later = table["time"][table["time"] > last]
    return Span(start, min([max(start + HALF_S, last + AFTER_LAST_S), *(later - 0.01)]))


def _half_time(kick_off: float, second: Span | None, times: NDArray[np.float64]) -> float:
    """The first half's end: the first pause after 45 minutes that is longer than nearly all those before."""
    due, limit = kick_off + HALF_S, second.start if second else math.inf
    waits = np.sort(np.diff([kick_off, *times[(times > kick_off) & (times < due)], due]))
    pause = max(SHORTEST_PAUSE_S, waits[int(0.99 * len(waits))])
    last = due - AFTER_LAST_S
    for time in times[(times > last) & (times < limit)]:
        if time - last > pause:
            break
        last = time
    if last - due > LONGEST_ADDED_S:
        return min(max(due, limit - INTERVAL_S), last + AFTER_LAST_S) if second else due
    return float(last + AFTER_LAST_S)
