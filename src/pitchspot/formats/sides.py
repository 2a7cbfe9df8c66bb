"""Teams as SoccerNet's team task calls them: `left` and `right`, for the goal that they defend."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.formats.games import game_and_half
from pitchspot.formats.text import listed
from pitchspot.match_clock import HALF_S, INTERVAL_S, MatchClock
from pitchspot.pitch.ends import attacks_right

SIDES = LEFT, RIGHT = "left", "right"


def known_sides(events: Events) -> pd.Series:
    """Each event's side, if its team is called so or its places on the pitch tell; otherwise NaN."""
    teams = events.table["team"].str.lower()
    return teams.where(teams.isin(SIDES), pd.Series(attacks_right(events.table)).map({1: LEFT, 0: RIGHT}))


def likeliest_sides(events: Events) -> pd.Series:
    """A side for every event: its team's at another time, or else that of the event before it.

    Where nothing tells, the first team of a video is put on the left.
    """
    table = events.table.assign(side=known_sides(events).astype(object)).sort_values("time", kind="stable")
    sides = []
    for _, video in table.groupby("video_id"):
        named = video[video["team"] != ""]
        is_first = named["team"].isin(named["team"][:1])
        first_is_left = ((named["side"] == LEFT) == is_first).astype(float).where(named["side"].notna())
        is_left = (first_is_left.ffill().bfill().fillna(1) == is_first).astype(float).reindex(video.index)
        sides.append(video["side"].fillna(is_left.ffill().fillna(1).map({1: LEFT, 0: RIGHT})))
    return pd.concat(sides).sort_index() if sides else table["side"]


def with_sides(events: Events, left: Sequence[str]) -> Events:
    """`left` names each game's team that starts on the left. An event without a team is listed for both."""
    table = events.table.copy()
    for video_id, own in table.groupby("video_id"):
        starts_left = np.any([Events(own).by_team(name) for name in left], 0)
        if (count := own["team"][starts_left].nunique()) != 1:
            raise UsageError(
                f"--left names {count} of the teams of {video_id} ({listed(Events(own).teams) or 'none'})"
            )
        sides = np.where(starts_left == (own["time"] < _change_of_ends(Events(own))), LEFT, RIGHT)
        table.loc[own.index, "team"] = np.where(own["team"] == "", "", sides)
    unknown = table[table["team"] == ""]
    return Events(
        pd.concat([table.drop(unknown.index), *(unknown.assign(team=side) for side in SIDES)])
    ).sorted()


def _change_of_ends(events: Events) -> float:
    (video_id,), times = events.video_ids, events.table["time"]
    if game_and_half(video_id)[1] == 2:
        return -math.inf
    starts = [half.span.start for half in MatchClock(events).halves if half.half == 2]
    if not starts and times.max() - times.min() > HALF_S + INTERVAL_S:
        raise UsageError(
            f"{video_id} is longer than a half; say when the teams change ends with --second-half"
        )
    return min(starts, default=math.inf) - 1  # the clock has whole seconds
