"""A video's events as a match: two sides, its periods, the spells on the ball and the moves."""

import re
from collections.abc import Sequence

import pandas as pd

from pitchspot.classes import KICKS, PASSES, class_key
from pitchspot.events import Events
from pitchspot.match_clock import MatchClock, Period
from pitchspot.possession.spells import LONGEST_HOLD_S, possession
from pitchspot.spans import WHOLE, Span, subtract_spans

SHORTEST_MOVE = 3  # passes
MOVES = 4  # that are shown, shared between the teams


class Match:
    """`table` holds the events that lie in a period, with `kind`, their class's key, and `period`, its index.

    `teams` are the two commonest, or fewer, in the order that `title` names them; an event of any other has
    no team here. `covered` is the time that was looked at for events.
    """

    def __init__(self, events: Events, clock: MatchClock, covered: Sequence[Span], title: str) -> None:
        table = events.sorted().table
        period = clock.period_at(table["time"])
        table = table.assign(kind=table["event"].map(class_key), period=period)[period >= 0]
        table = table.assign(is_pass=table["kind"].isin(PASSES) & (table["kind"] != "throwin"))
        team = table["team"]
        commonest = (
            team[team != ""].value_counts(sort=False).sort_values(ascending=False, kind="stable").index
        )

        self.periods, self.left_out = clock.periods, int((period < 0).sum())
        self.teams: list[str] = sorted(commonest[:2], key=lambda team: _place_in(title, team))
        self.covered = covered
        self.other_teams: list[str] = list(commonest[2:])
        self.table = table.assign(team=team.where(team.isin(self.teams), ""))
        # No spell runs on from one period into the next.
        self.spells = possession(Events(self.table.assign(video_id=self.table["period"])))

    def clock(self, event: pd.Series) -> str:
        return self.periods[event["period"]].clock(event["time"])

    def seconds_in(self, periods: Sequence[Period], within: Sequence[Span] = (WHOLE,)) -> float:
        """Of the time that was looked at."""
        left_out = [*subtract_spans([WHOLE], self.covered), *subtract_spans([WHOLE], within)]
        return sum(span.length for span in subtract_spans([period.span for period in periods], left_out))

    def seconds_on_ball(self, team: str, span: Span) -> float:
        spells = self.spells[self.spells["team"] == team]
        return float((spells["end"].clip(*span) - spells["start"].clip(*span)).sum())

    def longest_moves(self) -> list[pd.DataFrame]:
        """Each team's runs of kicks with the most passes. With no teams, runs by anyone."""
        kicks = self.table[self.table["kind"].isin(KICKS)]
        before = kicks.shift()
        goes_on = (
            (kicks["time"] - before["time"] <= LONGEST_HOLD_S)
            & (kicks["period"] == before["period"])
            & (kicks["team"] == before["team"])
            & (kicks["kind"] != "throwin")
            & (before["kind"] != "shot")
            & (before["outcome"] != "lost")
        )
        move = (~goes_on).cumsum()
        counted = kicks["is_pass"] & ((kicks["team"] != "") | (not self.teams))
        passes = counted.groupby(move).sum().sort_values(ascending=False, kind="stable")
        long, team = passes[passes >= SHORTEST_MOVE].index, kicks["team"].groupby(move).first()
        sides = self.teams or [""]
        return [kicks[move == n] for side in sides for n in long[team[long] == side][: MOVES // len(sides)]]


def _place_in(title: str, team: str) -> tuple[int, str]:
    named = re.search(rf"(?<!\w){re.escape(team)}(?!\w)", title, re.IGNORECASE)
    return named.start() if named else len(title), team.casefold()
