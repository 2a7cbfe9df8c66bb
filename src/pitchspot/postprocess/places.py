"""The places of events and of the ball, in metres, and the events that their places rule out."""

import numpy as np
import pandas as pd

from pitchspot.classes import class_key
from pitchspot.events import PITCH_COLUMNS, Events
from pitchspot.pitch.markings import WIDTH, beyond_lines
from pitchspot.pitch.track import PITCH, PitchTrack
from pitchspot.possession.maps import HOLDER
from pitchspot.postprocess.peaks import Peaks
from pitchspot.scores import Scores

VERGE_M = 3.0  # a ball that seems further beyond the lines is in the air, or in another game
HIGHEST_M = 3.0  # at which a ball is played
OFF_COURSE_M, HELD = 2.0, 0.5
_HEIGHTS = np.linspace(0, 1, 31)[:, None]  # as shares of the highest


def possible(peaks: Peaks, scores: Scores) -> np.ndarray:
    """False for a peak that is surely off the pitch, and for a throw-in that is surely not at a touchline."""
    if PITCH not in scores.auxiliary or not len(peaks.times):
        return np.ones(len(peaks.times), bool)
    below = _below(PitchTrack(scores), peaks.times, peaks.places, scores.aspect)
    is_throw = np.array([class_key(name) == "throwin" for name in scores.classes])[peaks.classes]
    return ~((beyond_lines(below).min(1) > VERGE_M) | is_throw & (_to_touchline(below).min(1) > VERGE_M))


def with_places(events: Events, scores: Scores) -> Events:
    """A throw-in's ball is overhead, so its place is where the touchline runs below it."""
    if PITCH not in scores.auxiliary or not len(events):
        return events
    table, track = events.table, PitchTrack(scores)
    times, points = table["time"].to_numpy(), table[["x", "y"]].to_numpy()
    starts = track.places(times, points)
    throws = np.flatnonzero(table["event"].map(class_key) == "throwin")
    below = _below(track, times[throws], points[throws], scores.aspect)
    starts[throws] = below[np.arange(len(throws)), _to_touchline(below).argmin(1)]
    ends = track.places(table["end_time"].to_numpy(), table[["end_x", "end_y"]].to_numpy())
    places = np.hstack([_on_pitch(starts), _on_pitch(ends)])
    return Events(table.assign(**dict(zip(PITCH_COLUMNS, places.T, strict=True))))


def with_ball_places(ball: pd.DataFrame, scores: Scores, contacts: np.ndarray) -> pd.DataFrame:
    """A ball that nobody has goes straight from contact to contact. If it seems not to, it is in the air."""
    times, places = ball["time"].to_numpy(), np.full((len(ball), 2), np.nan)
    if PITCH in scores.auxiliary and len(contacts) and len(ball):
        seen = _on_pitch(PitchTrack(scores).places(times, ball[["x", "y"]].to_numpy()))
        rows = np.rint(np.interp(contacts, times, np.arange(len(times)))).astype(int)
        touched = np.pad(seen[rows], ((1, 1), (0, 0)), constant_values=np.nan)
        flight = np.searchsorted(contacts, times)
        last, coming = touched[flight], touched[flight + 1]
        way = coming - last
        along = (((seen - last) * way).sum(1) / ((way**2).sum(1) + 1e-9)).clip(0, 1)
        off_course = np.linalg.norm(seen - np.stack([last, coming, last + along[:, None] * way]), axis=2)
        low = (off_course < OFF_COURSE_M).any(0)
        if HOLDER in scores.auxiliary:
            low |= np.interp(times, scores.times, scores.auxiliary[HOLDER][:, 0]) > HELD
        places[low] = seen[low]
    return ball.assign(pitch_x=places[:, 0], pitch_y=places[:, 1])


def _below(track: PitchTrack, times: np.ndarray, points: np.ndarray, aspect: float) -> np.ndarray:
    """(N, heights, 2): the places that a ball may be over, from on the grass up to its highest."""
    lying = lowest = track.places(times, points)
    feet, step = points, np.array([0.01, 0])
    for _ in range(2):  # a metre looks larger at the feet, which are nearer
        metres_a_height = np.linalg.norm(track.places(times, feet + step) - lowest, axis=1) / step[0] / aspect
        feet = points + np.outer(HIGHEST_M / metres_a_height, (0, 1))
        lowest = track.places(times, feet)
    return lying[:, None] + _HEIGHTS * (lowest - lying)[:, None]


def _to_touchline(places: np.ndarray) -> np.ndarray:
    return np.abs(np.abs(places[..., 1] - WIDTH / 2) - WIDTH / 2)


def _on_pitch(places: np.ndarray) -> np.ndarray:
    return np.where(beyond_lines(places)[:, None] <= VERGE_M, places, np.nan)
