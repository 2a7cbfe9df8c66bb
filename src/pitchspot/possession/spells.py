"""Who had the ball, from each pass's team, outcome and arrival."""

import numpy as np
import pandas as pd

from pitchspot.classes import KICKS, class_key
from pitchspot.events import Events

LONGEST_HOLD_S = 12.0  # with no kick for longer than this, play has stopped or is out of sight


def possession(events: Events) -> pd.DataFrame:
    """The spells in which a team had the ball: video_id, team, start and end, in order and never overlapping.

    A team has it from one of its kicks to its next, and gives it up where a lost pass arrives. Where the
    events do not tell when it changed hands, that is half way to the next kick. Nobody has it after a shot,
    before a throw-in, in a longer wait than LONGEST_HOLD_S, or where the team is unknown.
    """
    table = events.sorted().table
    table = table.assign(event=table["event"].map(class_key))
    kicks = table[table["event"].isin(KICKS)]
    following = kicks.groupby("video_id")[["time", "event", "team"]].shift(-1)
    time, next_time = kicks["time"].to_numpy(), following["time"].to_numpy(float)
    arrival = np.fmin(np.fmax(kicks["end_time"].to_numpy(), time), np.fmin(next_time, time + LONGEST_HOLD_S))
    half_way = (arrival + next_time) / 2

    goes_on = (
        (next_time - time <= LONGEST_HOLD_S) & (following["event"] != "throwin") & (kicks["event"] != "shot")
    )
    lost, same_team = kicks["outcome"] == "lost", following["team"] == kicks["team"]
    kept = (same_team & ~lost) | ((following["team"] == "") & (kicks["outcome"] == "complete"))
    given_up = np.select([~goes_on, kept, lost & (arrival > time)], [arrival, next_time, arrival], half_way)
    taken = np.where(lost & same_team, (given_up + next_time) / 2, given_up)  # won back, at some point

    own = kicks[["video_id", "team"]].assign(start=time, end=given_up)
    next_kickers = kicks[["video_id"]].assign(team=following["team"], start=taken, end=next_time)[goes_on]
    spells = pd.concat([own, next_kickers])
    spells = spells[(spells["team"] != "") & (spells["end"] > spells["start"])]
    return spells.sort_values(["video_id", "start"], ignore_index=True)
