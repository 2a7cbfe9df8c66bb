"""The report's numbers: one row for each figure, one column for each team or period."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from pitchspot.match_clock import Period
from pitchspot.reporting.match import Match
from pitchspot.review.names import USUAL_CLASSES, class_title

MOST_CLASSES = 12


@dataclass(frozen=True)
class Figure:
    """`values` has one for each team, or one for everybody. None is unknown."""

    title: str
    values: list[int | None]
    unit: str = ""
    details: list[str] = field(default_factory=list)  # beside each value
    note: str = ""

    @property
    def texts(self) -> list[str]:
        return ["\N{EN DASH}" if value is None else f"{value:,}{self.unit}" for value in self.values]

    @property
    def shares(self) -> list[float]:
        """Each value's bar, from 0 to 100."""
        known = [value or 0 for value in self.values]
        whole = 100 if self.unit == "%" else max(sum(known), 1)
        return [round(100 * value / whole, 1) for value in known]


def counted_kinds(match: Match) -> list[str]:
    """The usual classes that have an event, then the commonest of the others."""
    present = match.table["kind"].value_counts().index
    usual = [kind for kind in USUAL_CLASSES if kind in present]
    return [*usual, *(kind for kind in present if kind not in usual)][:MOST_CLASSES]


def figures(match: Match, checked: bool, period: int | None = None) -> list[Figure]:
    """For one period or all. Each period has the same rows; a figure that the events cannot give has none.

    Possession and completion are given only for events that were `checked`.
    """
    table = match.table if period is None else match.table[match.table["period"] == period]
    periods = match.periods if period is None else [match.periods[period]]
    two_sides = len(match.teams) == 2
    rows = [_possession(match, periods)] if checked and two_sides and len(match.spells) else []
    for kind in counted_kinds(match):
        events = table[table["kind"] == kind]
        sides = [events[events["team"] == team] for team in match.teams] if two_sides else [events]
        overall = match.table[match.table["kind"] == kind]
        title = class_title(overall["event"].iloc[0], plural=two_sides or len(overall) > 1)
        known = int((events["team"] != "").sum())
        if two_sides and not (overall["team"] != "").any():
            rows.append(Figure(title, [len(events)], note="both teams"))
        elif two_sides:
            note = f"and {len(events) - known:,} with no team" if known < len(events) else ""
            rows.append(Figure(title, [len(side) for side in sides], note=note))
        else:
            rows.append(
                Figure(title, [len(events)], note=f"{known:,} by {match.teams[0]}" if match.teams else "")
            )
        if checked and kind == "play" and _judged(overall):
            rows.append(_completion(sides if len(rows[-1].values) == len(sides) else [events]))
    return rows


def _possession(match: Match, periods: Sequence[Period]) -> Figure:
    first, second = (
        sum(match.seconds_on_ball(team, period.span) for period in periods) for team in match.teams
    )
    if not first + second:
        return Figure("Possession", [None, None], "%")
    share = round(100 * first / (first + second))
    return Figure("Possession", [share, 100 - share], "%", note=f"of {in_words(first + second)} on the ball")


def _judged(passes: pd.DataFrame) -> int:
    return int(passes["outcome"].isin(["complete", "lost"]).sum())


def _completion(sides: Sequence[pd.DataFrame]) -> Figure:
    counts = [(int((side["outcome"] == "complete").sum()), _judged(side)) for side in sides]
    unknown = sum(len(side) - _judged(side) for side in sides)
    return Figure(
        "Pass completion",
        [round(100 * complete / judged) if judged else None for complete, judged in counts],
        "%",
        [f"{complete:,} of {judged:,}" for complete, judged in counts],
        f"{unknown:,} with no known outcome" if unknown else "",
    )


def in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
