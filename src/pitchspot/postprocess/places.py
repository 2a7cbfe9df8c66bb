"""The places of events and of the ball, in metres."""

import numpy as np
import pandas as pd

from pitchspot.events import PITCH_COLUMNS, Events
from pitchspot.pitch.markings import beyond_lines
from pitchspot.pitch.track import PITCH, PitchTrack
from pitchspot.scores import Scores

VERGE_M = 3.0  # a ball that seems further beyond the lines is in the air
OFF_COURSE_M = 2.0


def with_places(events: Events, scores: Scores) -> Events:
    if PITCH not in scores.auxiliary or not len(events):
        return events
    table, track = events.table, PitchTrack(scores)
    starts, ends = (
        _on_pitch(track, table[time].to_numpy(), table[[x, y]].to_numpy())
        for time, x, y in (("time", "x", "y"), ("end_time", "end_x", "end_y"))
    )
    return Events(table.assign(**dict(zip(PITCH_COLUMNS, np.hstack([starts, ends]).T, strict=True))))


def with_ball_places(ball: pd.DataFrame, scores: Scores, contacts: np.ndarray) -> pd.DataFrame:
    """A ball goes straight from one contact to the next. Where it seems not to, it is in the air."""
    times, places = ball["time"].to_numpy(), np.full((len(ball), 2), np.nan)
    if PITCH in scores.auxiliary and len(contacts) and len(ball):
        seen = _on_pitch(PitchTrack(scores), times, ball[["x", "y"]].to_numpy())
        rows = np.rint(np.interp(contacts, times, np.arange(len(times)))).astype(int)
        touched = np.pad(seen[rows], ((1, 1), (0, 0)), constant_values=np.nan)
        flight = np.searchsorted(contacts, times)
        last, coming = touched[flight], touched[flight + 1]
        way = coming - last
        along = (((seen - last) * way).sum(1) / ((way**2).sum(1) + 1e-9)).clip(0, 1)
        off_course = np.linalg.norm(seen - np.stack([last, coming, last + along[:, None] * way]), axis=2)
        low = (off_course < OFF_COURSE_M).any(0)
        places[low] = seen[low]
    return ball.assign(pitch_x=places[:, 0], pitch_y=places[:, 1])


def _on_pitch(track: PitchTrack, times: np.ndarray, points: np.ndarray) -> np.ndarray:
    places = track.places(times, points)
    return np.where(beyond_lines(places)[:, None] <= VERGE_M, places, np.nan)
