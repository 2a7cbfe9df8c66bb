"""What truly happens at each look of a filmed match, for `fit_possession.py` and `score_play.py`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pitchspot import Spotter
from pitchspot.classes import CONTACTS
from pitchspot.possession.maps import LOOKS_A_SECOND
from pitchspot.scores import Scores
from pitchspot.simulation.broadcast import Programme
from pitchspot.simulation.match import NOBODY, RATE, TEAM_SIZE
from pitchspot.simulation.render import Film
from pitchspot.spans import within
from pitchspot.video import write_video

STOPPAGES = ("out", "goal", "foul")
PLAYER_M = 1.8


class Truth(NamedTuple):
    """Places and heights are shares of the picture."""

    ball: np.ndarray  # (looks, 4): x, y, its metres above the grass, and its metres a second
    people: np.ndarray  # (looks, people, 3): the middle's x and y, and the height
    holder: np.ndarray  # (looks,): who has the ball, or NOBODY
    contact_times: np.ndarray
    contact_events: np.ndarray  # a class, or one of STOPPAGES
    contact_sides: np.ndarray
    doubts: np.ndarray  # (N, 2): the stretches of real tracks in which a contact may be missing or wrong
    aspect: float

    @classmethod
    def of(cls, film: Film) -> "Truth":
        match = film.match
        times = np.arange(int(match.seconds * LOOKS_A_SECOND)) / LOOKS_A_SECOND
        ticks, matrices = np.rint(times * RATE).astype(int), film.matrices(times)
        spots = match.people[ticks, :, :2]
        feet, heads = (
            film.camera.project(matrices[:, None], np.insert(spots, 2, up, -1)) / film.size
            for up in (0, PLAYER_M)
        )
        people = np.concatenate([(feet + heads) / 2, (feet - heads)[..., 1:].clip(0.005)], -1)
        speeds = np.linalg.norm(np.gradient(match.ball, axis=0), axis=1)[ticks] * RATE
        places = film.camera.project(matrices, match.ball[ticks]) / film.size
        contacts = [
            (one.time, one.kind if one.kind in STOPPAGES else one.label, one.team)
            for one in sorted(match.contacts)
            if one.time < match.seconds
        ]
        ball = np.column_stack([places, match.ball[ticks, 2], speeds])
        columns = map(np.array, zip(*contacts, strict=True))
        return cls(ball, people, match.holders[ticks], *columns, match.doubts, film.aspect)

    @property
    def times(self) -> np.ndarray:
        return np.arange(len(self.ball)) / LOOKS_A_SECOND

    def contacts(self) -> pd.DataFrame:
        """Each contact, with when and what the next one was, and whether its team still had the ball then."""
        table = pd.DataFrame(
            {"time": self.contact_times, "event": self.contact_events, "side": self.contact_sides}
        )
        table = table[table["event"].isin([*CONTACTS, *STOPPAGES])]
        following = table.shift(-1)
        kept = (following["side"] == table["side"]) & (following["event"] != "out")
        table = table.assign(arrival=following["time"], sequel=following["event"], kept=kept).dropna()
        return table.assign(
            sure=~(within(self.doubts, table["time"]) | within(self.doubts, table["arrival"]))
        )

    def sides(self) -> np.ndarray:
        """For each look, the team that has the ball or played it last."""
        contacts = self.contacts()
        last = (np.searchsorted(contacts["time"], self.times + 0.08) - 1).clip(0)
        return np.where(self.holder == NOBODY, contacts["side"].to_numpy()[last], self.holder // TEAM_SIZE)


def filmed(video: Path, film: Film, spotter: Spotter) -> tuple[Truth, Scores]:
    """Render and score a match, unless that is done already. Delete its scores to have it scored again."""
    truth, scores = video.with_suffix(".truth.npz"), video.parent / "scores" / f"{video.stem}.npz"
    if not truth.exists():
        scores.parent.mkdir(parents=True, exist_ok=True)
        write_video(video, Programme([], film.match.seconds, 25, 0).render(film), 25, 20, "ultrafast")
        np.savez(truth, **Truth.of(film)._asdict())
    if not scores.exists():
        spotter.scores(video).save(scores)
    return Truth(**np.load(truth)), Scores.load(scores)
