"""The chart of the match over time. Places are percentages of its width, and heights run from -1 to 1."""

from dataclasses import dataclass, field

import numpy as np

from pitchspot.match_clock import HALF_S, Period
from pitchspot.reporting.figures import in_words
from pitchspot.reporting.match import Match
from pitchspot.spans import Span, subtract_spans

_STEPS_S = (2, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1800, 3600)
_MOST_BARS, _MOST_TICKS = 54, 7
_LOWEST_TOP = 4  # so that one pass or second does not fill the chart
_BREAK = 3.0  # between two periods


@dataclass
class Chart:
    """A bar is a count of events. With two sides it is the lead of one, in that or in time on the ball."""

    two_sides: bool
    by_possession: bool
    step: str
    counts: str = "passes"
    highest: float = 0.0
    bars: list[tuple[float, float, float]] = field(default_factory=list)  # left, width, height
    ticks: list[tuple[float, str]] = field(default_factory=list)
    shots: list[tuple[float, str, str]] = field(default_factory=list)  # place, team, clock
    unscored: list[tuple[float, float]] = field(default_factory=list)  # left, width
    breaks: list[float] = field(default_factory=list)


def momentum(match: Match, checked: bool) -> Chart:
    seconds = sum(period.span.length for period in match.periods)
    step = _step(seconds, _MOST_BARS)
    two_sides = len(match.teams) == 2 and len(match.spells) > 0
    chart = Chart(two_sides, two_sides and checked, in_words(step))
    counted = match.table[match.table["is_pass"]]
    if counted.empty:
        counted, chart.counts = match.table, "events"
    scale, left = (100 - _BREAK * (len(match.periods) - 1)) / seconds, 0.0

    for index, period in enumerate(match.periods):
        start, end = period.span
        edges = np.append(np.arange(start, end - 1e-6, step), end)
        if chart.by_possession:
            spans = list(map(Span, edges, edges[1:]))
            held = np.array([[match.seconds_on_ball(team, span) for span in spans] for team in match.teams])
            values = held[0] - held[1]
        else:
            own = counted[counted["period"] == index]
            sign = (
                own["team"].map(dict(zip(match.teams, (1, -1), strict=True))).fillna(0) if two_sides else None
            )
            values = np.histogram(own["time"].clip(start, end), edges, weights=sign)[0]
        chart.unscored += [
            (left + (gap.start - start) * scale, gap.length * scale)
            for gap in subtract_spans([period.span], match.covered)
        ]
        chart.bars += zip(left + (edges[:-1] - start) * scale, np.diff(edges) * scale, values, strict=True)
        chart.ticks += [
            (left + offset * scale, text) for offset, text in _ticks(period, _step(seconds, _MOST_TICKS))
        ]
        for _, shot in match.table.query(f"kind == 'shot' and period == {index}").iterrows():
            chart.shots.append((left + (shot["time"] - start) * scale, shot["team"], match.clock(shot)))
        if index:
            chart.breaks.append(left - _BREAK / 2)
        left += period.span.length * scale + _BREAK

    chart.highest = max((abs(value) for *_, value in chart.bars), default=0)
    top = max(chart.highest, _LOWEST_TOP)
    chart.bars = [(left, width, value / top) for left, width, value in chart.bars if value]
    return chart


def _step(seconds: float, most: int) -> float:
    return next((step for step in _STEPS_S if seconds / step <= most), seconds / most)


def _ticks(period: Period, step: float) -> list[tuple[float, str]]:
    """None so near the period's end that its text would run into the next."""
    offsets = np.arange(0, max(period.span.length - 0.5 * step, 1e-6), step).tolist()
    if step < 60:
        return [(offset, period.clock(period.span.start + offset)) for offset in offsets]
    return [(offset, f"{(offset + HALF_S * (period.half == 2)) / 60:.0f}\N{PRIME}") for offset in offsets]
