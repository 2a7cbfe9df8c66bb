"""A video's events as a match: two sides, its periods, the spells on the ball and the moves."""

import pandas as pd

from pitchspot.classes import KICKS, class_key
from pitchspot.events import Events
from pitchspot.match_clock import MatchClock
from pitchspot.possession.spells import LONGEST_HOLD_S, possession
from pitchspot.spans import Span

SHORTEST_MOVE = 3  # passes


class Match:
    """`table` holds the events that lie in a period, with `kind`, their class's key, and `period`, its index.

    `teams` are the two commonest, or fewer; an event of any other has no team here.
    """

    def __init__(self, events: Events, clock: MatchClock) -> None:
        table = events.sorted().table
        period = clock.period_at(table["time"])
        table = table.assign(kind=table["event"].map(class_key), period=period)[period >= 0]
        team = table["team"].groupby(table["team"].str.casefold()).transform("first")
        commonest = (
            team[team != ""].value_counts(sort=False).sort_values(ascending=False, kind="stable").index
        )

        self.periods, self.left_out = clock.periods, int((period < 0).sum())
        self.teams: list[str] = sorted(commonest[:2], key=str.casefold)
        self.other_teams: list[str] = list(commonest[2:])
        self.table = table.assign(team=team.where(team.isin(self.teams), ""))
        # No spell runs on from one period into the next.
        self.spells = possession(Events(self.table.assign(video_id=self.table["period"])))

    def clock(self, event: pd.Series) -> str:
        return self.periods[event["period"]].clock(event["time"])

    def seconds_on_ball(self, team: str, span: Span) -> float:
        spells = self.spells[self.spells["team"] == team]
        return float((spells["end"].clip(*span) - spells["start"].clip(*span)).sum())

    def moves(self) -> list[pd.DataFrame]:
        """Runs of kicks by one team, those with the most passes first. With no teams, runs by anyone."""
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
        counted = (kicks["kind"] == "play") & ((kicks["team"] != "") | (not self.teams))
        passes = counted.groupby(move).sum().sort_values(ascending=False, kind="stable")
        runs = kicks.groupby(move)
        return [runs.get_group(number) for number in passes[passes >= SHORTEST_MOVE].index]
