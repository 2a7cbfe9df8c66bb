"""The places of events and of the ball, in metres, and the events that their places rule out."""

import numpy as np
import pandas as pd

from pitchspot.classes import class_key
from pitchspot.events import PITCH_COLUMNS, Events
from pitchspot.pitch.markings import LENGTH, WIDTH, beyond_lines
from pitchspot.pitch.track import PITCH, PitchTrack
from pitchspot.possession.maps import BALL, HOLDER
from pitchspot.postprocess.peaks import Peaks
from pitchspot.scores import Scores

VERGE_M = 3.0  # a ball that seems further beyond the lines is in the air, or in another game
HIGHEST_M = 3.0  # at which a ball is played
CORNER_M = 8.0, 12.0  # from the goal line, and from the touchline: the goal is a sliver from there
BALL_M = 0.11  # its centre, above the grass
OFF_COURSE_M = 2.0
LIKELY, FLIGHT_S = 0.5, 0.4
CHEST_M, REACH_M = 1.4, 1.3  # at a high ball, for which players jump
_HEIGHTS = np.linspace(0, 1, 31)[:, None]  # as shares of the highest


def possible(peaks: Peaks, scores: Scores) -> np.ndarray:
    """False for what is surely off the pitch, a throw-in away from a touchline, or a shot from a corner."""
    if PITCH not in scores.auxiliary or not len(peaks.times):
        return np.ones(len(peaks.times), bool)
    below = _below(PitchTrack(scores), peaks.times, peaks.places, scores.aspect)
    keys = np.array([class_key(name) for name in scores.classes])[peaks.classes]
    kicked = below[:, : len(_HEIGHTS) // 3]
    depth = LENGTH / 2 - np.abs(kicked[..., 0] - LENGTH / 2)
    in_a_corner = (depth < CORNER_M[0]) & (_to_touchline(kicked) < CORNER_M[1])
    wrong = beyond_lines(below).min(1) > VERGE_M
    wrong |= (keys == "throwin") & (_to_touchline(below).min(1) > VERGE_M)
    wrong |= (keys == "shot") & in_a_corner.all(1)
    return ~wrong


def with_places(events: Events, scores: Scores) -> Events:
    """A throw-in's ball is overhead, so its place is where the touchline runs below it."""
    if PITCH not in scores.auxiliary or not len(events):
        return events
    table, track = events.table, PitchTrack(scores)
    times, points = table["time"].to_numpy(), table[["x", "y"]].to_numpy()
    starts = _played_at(track, scores, times, points)
    throws = np.flatnonzero(table["event"].map(class_key) == "throwin")
    below = _below(track, times[throws], points[throws], scores.aspect)
    starts[throws] = below[np.arange(len(throws)), _to_touchline(below).argmin(1)]
    ends = _played_at(track, scores, table["end_time"].to_numpy(), table[["end_x", "end_y"]].to_numpy())
    places = np.hstack([_on_pitch(starts), _on_pitch(ends)])
    return Events(table.assign(**dict(zip(PITCH_COLUMNS, places.T, strict=True))))


def with_ball_places(ball: pd.DataFrame, scores: Scores, contacts: np.ndarray) -> pd.DataFrame:
    """A ball that nobody has goes straight from contact to contact. If it seems not to, it is in the air."""
    times, places = ball["time"].to_numpy(), np.full((len(ball), 2), np.nan)
    if PITCH in scores.auxiliary and len(contacts) and len(ball):
        seen = _on_pitch(_played_at(PitchTrack(scores), scores, times, ball[["x", "y"]].to_numpy()))
        rows = np.rint(np.interp(contacts, times, np.arange(len(times)))).astype(int)
        touched = np.pad(seen[rows], ((1, 1), (0, 0)), constant_values=np.nan)
        flight = np.searchsorted(contacts, times)
        last, coming = touched[flight], touched[flight + 1]
        way = coming - last
        along = (((seen - last) * way).sum(1) / ((way**2).sum(1) + 1e-9)).clip(0, 1)
        off_course = np.linalg.norm(seen - np.stack([last, coming, last + along[:, None] * way]), axis=2)
        low = (off_course < OFF_COURSE_M).any(0)
        if HOLDER in scores.auxiliary:
            low |= _map_at(scores, HOLDER, times)[:, 0] > LIKELY
        places[low] = seen[low]
    return ball.assign(pitch_x=places[:, 0], pitch_y=places[:, 1])


def _played_at(track: PitchTrack, scores: Scores, times: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A ball that flies to a player's chest or head is placed at their feet.

    One that was not seen to fly there may lie on the grass behind them, and has no place.
    """
    points = points + np.outer(BALL_M * scores.aspect / _metres_a_width(track, times, points), (0, 1))
    places = track.places(times, points)
    if not {BALL, HOLDER} <= scores.auxiliary.keys():
        return places
    holder, ball = _map_at(scores, HOLDER, times), _map_at(scores, BALL, times - FLIGHT_S)
    metres = _metres_a_width(track, times, holder[:, 1:])
    beside, above = (holder[:, 1:] - points).T * (metres, metres / scores.aspect)
    high = (holder[:, 0] > LIKELY) & (np.abs(beside) < REACH_M) & (above > 0) & (above < REACH_M)
    feet = np.column_stack([points[:, 0], holder[:, 2] + CHEST_M * scores.aspect / metres])
    flown = np.linalg.norm(track.places(times - FLIGHT_S, ball[:, 1:]) - places, axis=1)
    feet[(ball[:, 0] < LIKELY) | (flown < OFF_COURSE_M)] = np.nan
    places[high] = track.places(times[high], feet[high])
    return places


def _map_at(scores: Scores, name: str, times: np.ndarray) -> np.ndarray:
    rows = np.nan_to_num((times - scores.start) * scores.rate).round().clip(0, len(scores) - 1)
    return scores.auxiliary[name][rows.astype(int)]


def _below(track: PitchTrack, times: np.ndarray, points: np.ndarray, aspect: float) -> np.ndarray:
    """(N, heights, 2): the places that a ball may be over, from on the grass up to its highest."""
    lying = track.places(times, points)
    feet = points
    for _ in range(2):  # a metre looks larger at the feet, which are nearer
        feet = points + np.outer(HIGHEST_M * aspect / _metres_a_width(track, times, feet), (0, 1))
    return lying[:, None] + _HEIGHTS * (track.places(times, feet) - lying)[:, None]


def _metres_a_width(track: PitchTrack, times: np.ndarray, points: np.ndarray) -> np.ndarray:
    left, right = (track.places(times, points + np.array([step, 0])) for step in (-0.005, 0.005))
    return np.asarray(100 * np.linalg.norm(right - left, axis=1))


def _to_touchline(places: np.ndarray) -> np.ndarray:
    return np.abs(np.abs(places[..., 1] - WIDTH / 2) - WIDTH / 2)


def _on_pitch(places: np.ndarray) -> np.ndarray:
    return np.where(beyond_lines(places)[:, None] <= VERGE_M, places, np.nan)
