"""Scores -> teams, outcomes and the ball's track, for a whole video or as it goes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pitchspot.events import Events, class_key
from pitchspot.inference.peaks import PeakFollower, Radii, find_events, find_peaks
from pitchspot.possession.ball import AROUND_S, ball_track
from pitchspot.possession.colours import Teams, parse_teams, team_names
from pitchspot.possession.kits import MOST_SHIRTS, Kits, shirts_in
from pitchspot.possession.maps import PASSES, RECEPTION, any_contact, reads_play
from pitchspot.possession.outcomes import LONGEST_PASS_S, MEMORY_S, Play, Reading
from pitchspot.possession.reader import AT_BALL, FIELDS
from pitchspot.scores import Scores, join

LEAST_CONTACT = 0.2
CONTACT_RADIUS_S = 0.28
REMEMBERED_SHIRTS = 4 * MOST_SHIRTS  # about a quarter of an hour's
NAME_HABIT = 6.0  # a stream's team keeps its colour until another fits better by this much


def find_contacts(scores: Scores) -> np.ndarray:
    """The times at which anybody plays the ball."""
    curve = any_contact(scores)[:, :1]
    touches = Scores(
        "", ("contact",), scores.rate, curve, state=scores.state, start=scores.start, cut=scores.cut
    )
    return find_peaks(touches, LEAST_CONTACT, CONTACT_RADIUS_S)[2]


def read_events(
    scores: Scores, min_score: float, radii: Radii = None, teams: Teams = None, receptions: bool = False
) -> Events:
    """`find_events`, with teams and outcomes if the picture was read. `receptions` lists those as well."""
    events, named = find_events(scores, min_score, radii), parse_teams(teams)
    classes = set(map(class_key, scores.classes))  # without passes, they are another task's
    if receptions and reads_play(scores.auxiliary) and "play" in classes and RECEPTION not in classes:
        events = Events.concat([events, _receptions(scores, min_score, radii)]).sorted()
    if not (len(events) and AT_BALL in scores.auxiliary and reads_play(scores.auxiliary)):
        return events
    kits = Kits.fit(shirts_in(scores))
    return _read(events, scores, kits, team_names(kits.misfits, named))


def find_ball(scores: Scores) -> pd.DataFrame:
    """video_id, time, x, y and score, with NaN where the ball is not seen."""
    return ball_track(scores, find_contacts(scores) if reads_play(scores.auxiliary) else np.empty(0))


def follow_play(
    parts: Iterable[Scores], min_score: float, radii: Radii, named: Mapping[str, str]
) -> Iterator[Events]:
    """`read_events` of consecutive parts, with the kits as they are known so far. Only passes wait."""
    peaks, kits = PeakFollower(min_score, radii), _RunningKits(named)
    held: list[Scores] = []
    waiting: list[tuple[float, tuple]] = []  # each event, and the time up to which it needs scores
    for part in parts:
        found = peaks.take(part)
        if AT_BALL not in part.auxiliary:
            yield from [found] if found else []
            continue
        kits.see(shirts_in(part))
        for event in found.table.itertuples(index=False) if found else ():
            wait_s = (class_key(event.event) in PASSES) * (LONGEST_PASS_S + AROUND_S + 2 / part.rate)
            waiting.append((event.time + wait_s, event))
        held.append(part)
        until = part.end if part.cut else np.inf
        if due := [event for needed, event in waiting if needed <= until]:
            yield _read(Events.from_rows(due), join(held), *kits.now())
            waiting = [(needed, event) for needed, event in waiting if needed > until]
        held = [one for one in held if one.end > part.end - MEMORY_S - LONGEST_PASS_S - peaks.margin_s - 2]


class _RunningKits:
    def __init__(self, named: Mapping[str, str]) -> None:
        self._named, self._shirts = named, np.empty((0, FIELDS), np.uint8)
        self._names: list[str] = []

    def see(self, shirts: np.ndarray) -> None:
        self._shirts = np.concatenate([self._shirts, shirts])[-REMEMBERED_SHIRTS:]

    def now(self) -> tuple[Kits, list[str]]:
        kits = Kits.fit(self._shirts)
        habit = NAME_HABIT * min(len(self._shirts) / MOST_SHIRTS, 1)
        misfits = [
            {name: one - habit * (name in self._names) for name, one in kit.items()} for kit in kits.misfits
        ]
        self._names = team_names(misfits, self._named)
        return kits, self._names


def _receptions(scores: Scores, min_score: float, radii: Radii) -> Events:
    """Picked beside the classes, so that a contact which is more likely a pass is not listed twice."""
    own = scores.auxiliary[RECEPTION][:, None]
    beside = replace(
        scores,
        classes=(*scores.classes, RECEPTION),
        probabilities=np.concatenate([scores.probabilities, own[..., 0]], 1),
        positions=np.concatenate([scores.positions, own[..., 1:]], 1),
    )
    found = find_events(beside, min_score, radii)
    return found[found.table["event"] == RECEPTION]


def _read(events: Events, scores: Scores, kits: Kits, names: list[str]) -> Events:
    play = Play(scores, kits, names)
    readings = [play.read(*row) for row in events.table[["time", "event"]].itertuples(index=False)]
    return Events(events.table.assign(**pd.DataFrame(readings, columns=Reading._fields)))
