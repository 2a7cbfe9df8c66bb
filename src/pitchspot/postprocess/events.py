"""The one way from scores to events, for runs, saved scores, streams, ensembles and validation."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pitchspot.classes import Role, class_key, role_of
from pitchspot.events import Events
from pitchspot.possession.goalbound import LOOKAHEAD_S, tells_shots, with_shots_told
from pitchspot.possession.maps import RECEPTION, reads_play
from pitchspot.possession.names import Teams, parse_teams
from pitchspot.postprocess import MIN_SCORE
from pitchspot.postprocess.peaks import SAME_MOMENT_S, Peaks, Radii, find_peaks, radius_in
from pitchspot.postprocess.places import possible, with_places
from pitchspot.postprocess.teams import TeamReader
from pitchspot.scores import Scores
from pitchspot.spans import within


def events_of(
    scores: Scores,
    min_score: float = MIN_SCORE,
    radii: Radii = None,
    teams: Teams = None,
    receptions: bool = False,
) -> Events:
    """The events of at least `min_score` in time order, with teams and outcomes if the picture was read.

    `teams` names the teams by their shirts. `receptions` lists those as well.
    """
    events = as_events(scores, peaks_of(scores, min_score, radii))
    if receptions:
        events = Events.concat([events, _receptions(scores, min_score, radii)]).sorted()
    reader = TeamReader(parse_teams(teams))
    reader.see(scores)
    return described(events, scores, reader)


def peaks_of(scores: Scores, min_score: float = MIN_SCORE, radii: Radii = None) -> Peaks:
    """The first step of `events_of`, which settles what the events are. None is replayed or off the pitch.

    Until they are `described`, their places are shares of the scores' crop.
    """
    peaks = find_peaks(with_shots_told(scores.in_crop()), min_score, radii)
    return peaks.chosen(~within(scores.replays, peaks.times) & possible(peaks, scores))


def as_events(scores: Scores, peaks: Peaks) -> Events:
    peaks = peaks.chosen(np.argsort(peaks.times, kind="stable"))
    return Events(
        {
            "video_id": np.full(len(peaks.times), scores.video_id, object),
            "time": peaks.times,
            "event": np.array(scores.classes, object)[peaks.classes],
            "score": peaks.heights,
            "x": peaks.places[:, 0],
            "y": peaks.places[:, 1],
        }
    )


def described(events: Events, scores: Scores, teams: TeamReader) -> Events:
    """The last step of `events_of`, which fills in the columns after each event's place."""
    inside = scores.in_crop()
    events = with_places(teams.with_teams(events, inside), inside)
    return Events(scores.crop.table_outward(events.table))


def margin_of(classes: Collection[str], radii: Radii = None) -> float:
    """The seconds on each side of a peak whose scores decide whether it is an event, and its time."""
    return float(margins_of(classes, radii).max())


def margins_of(classes: Collection[str], radii: Radii) -> NDArray[np.float64]:
    """For each class. A challenge need not wait to see whether a kick was a shot."""
    usual = longest = max(radius_in(radii, name) for name in classes)
    if tells_shots(classes):
        longest = max(usual, max(radius_in(radii, "play"), radius_in(radii, "shot")) + LOOKAHEAD_S)
    return np.where([role_of(name) == Role.CHALLENGE for name in classes], usual, longest) + SAME_MOMENT_S


def _receptions(scores: Scores, min_score: float, radii: Radii) -> Events:
    """Picked beside the classes, so that a contact which is more likely a pass is not listed twice."""
    keys = set(map(class_key, scores.classes))  # without passes, they are another task's
    if not reads_play(scores.auxiliary) or "play" not in keys or RECEPTION in keys:
        return Events()
    own = scores.auxiliary[RECEPTION][:, None]
    beside = replace(
        scores,
        classes=(*scores.classes, RECEPTION),
        probabilities=np.concatenate([scores.probabilities, own[..., 0]], 1),
        positions=np.concatenate([scores.positions, own[..., 1:]], 1),
    )
    peaks = peaks_of(beside, min_score, radii)
    return as_events(beside, peaks.chosen(peaks.classes == len(scores.classes)))
