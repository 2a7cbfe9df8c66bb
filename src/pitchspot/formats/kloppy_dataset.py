"""Events as kloppy's EventDataset, from which other football libraries take them."""

import math
from datetime import timedelta
from typing import Any

import numpy as np
from kloppy import domain as kloppy

from pitchspot.classes import Role, class_key, role_of
from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.formats.text import listed
from pitchspot.match_clock import MatchClock
from pitchspot.pitch.ends import attacks_right
from pitchspot.pitch.markings import LENGTH, WIDTH

_RESULTS = {"complete": kloppy.PassResult.COMPLETE, "lost": kloppy.PassResult.INCOMPLETE}
_QUALIFIERS = {
    "throwin": kloppy.SetPieceQualifier(kloppy.SetPieceType.THROW_IN),
    "free kick": kloppy.SetPieceQualifier(kloppy.SetPieceType.FREE_KICK),
    "cross": kloppy.PassQualifier(kloppy.PassType.CROSS),
    "high pass": kloppy.PassQualifier(kloppy.PassType.HIGH_PASS),
    "header": kloppy.PassQualifier(kloppy.PassType.HEAD_PASS),
}


def as_dataset(own: Events, clock: MatchClock, home: str | None) -> kloppy.EventDataset:
    """`own` are one video's events, in order of time."""
    teams = _teams(own, home)
    periods, last = {}, np.nanmax(own.table[["time", "end_time"]].to_numpy(), initial=0)
    for index, period in enumerate(clock.periods):
        if period.half or not clock.halves:
            start, end = period.span.start, period.span.end if math.isfinite(period.span.end) else last
            periods[index] = kloppy.Period(period.half or 1, timedelta(seconds=start), timedelta(seconds=end))
    indices = clock.period_at(own.table["time"])
    rows = zip(own.table.to_dict("records"), indices.tolist(), strict=True)
    records = [
        _event(str(number), row, periods[index], teams.get(row["team"]))
        for number, (row, index) in enumerate(rows)
        if index in periods
    ]

    pitch = kloppy.MetricPitchDimensions(
        kloppy.Dimension(0, LENGTH), kloppy.Dimension(0, WIDTH), False, pitch_length=LENGTH, pitch_width=WIDTH
    )
    system = kloppy.CustomCoordinateSystem(
        kloppy.Origin.TOP_LEFT, kloppy.VerticalOrientation.TOP_TO_BOTTOM, pitch
    )
    halves = np.array([periods[index].id if index in periods else 0 for index in indices.tolist()])
    metadata = kloppy.Metadata(
        periods=list(periods.values()),
        teams=list(teams.values()),
        coordinate_system=system,
        pitch_dimensions=pitch,
        orientation=_orientation(own, halves, next(iter(teams))),
        flags=kloppy.DatasetFlag(0),
        provider=kloppy.Provider.OTHER,
        game_id=next(iter(own.video_ids), None),
    )
    return kloppy.EventDataset(records=records, metadata=metadata)


def _teams(events: Events, home: str | None) -> dict[str, kloppy.Team]:
    """kloppy wants two, so one that was never seen is called `unknown`."""
    at_home = set(events.table["team"][events.by_team(home)]) if home else set()
    names = sorted(events.teams, key=lambda name: name not in at_home)
    if len(names) > 2 or (home and not at_home):
        raise UsageError(
            f"a kloppy dataset has a home and an away team; the events have {listed(names) or 'none'}"
        )
    names += ["unknown", "unknown too"]
    grounds = kloppy.Ground.HOME, kloppy.Ground.AWAY
    return {name: kloppy.Team(name, name, ground) for name, ground in zip(names, grounds, strict=False)}


def _orientation(events: Events, halves: np.ndarray, home: str) -> kloppy.Orientation:
    """Known if every event that tells agrees on which way the home team starts."""
    ways = attacks_right(events.table)
    starts_right = ((ways == 1) == (events.table["team"] == home).to_numpy()) == (halves == 1)
    told = set(starts_right[~np.isnan(ways) & (halves > 0)].tolist())
    if len(told) != 1:
        return kloppy.Orientation.NOT_SET
    return kloppy.Orientation.HOME_AWAY if told.pop() else kloppy.Orientation.AWAY_HOME


def _event(
    event_id: str, row: dict[str, Any], period: kloppy.Period, team: kloppy.Team | None
) -> kloppy.Event:
    def since_kick_off(time: float) -> timedelta | None:
        return None if math.isnan(time) else timedelta(seconds=time) - period.start_timestamp

    def point(x: float, y: float) -> kloppy.Point | None:
        return None if math.isnan(x + y) else kloppy.Point(x, y)

    factory, role, key = kloppy.EventFactory(), role_of(row["event"]), class_key(row["event"])
    end = point(row["end_pitch_x"], row["end_pitch_y"])
    common = {
        "event_id": event_id,
        "period": period,
        "timestamp": since_kick_off(row["time"]),
        "team": team,
        "coordinates": point(row["pitch_x"], row["pitch_y"]),
        "raw_event": row,
        "qualifiers": [_QUALIFIERS[key]] if key in _QUALIFIERS else None,
    } | dict.fromkeys(("player", "ball_owning_team", "ball_state"))
    if role == Role.PASS:
        arrival = {"receive_timestamp": since_kick_off(row["end_time"]), "receiver_coordinates": end}
        return factory.build_pass(**common, **arrival, result=_RESULTS.get(row["outcome"]))
    if role == Role.SHOT:
        return factory.build_shot(**common, result=None, result_coordinates=end)
    if role == Role.CHALLENGE:
        return factory.build_duel(**common, result=None)
    return factory.build_generic(**common, result=None, event_name=row["event"])
