"""What truly happens at each look of a filmed match, for `fit_possession.py` and `score_play.py`."""

from pathlib import Path

import numpy as np
import pandas as pd

from pitchspot import Spotter
from pitchspot.classes import CONTACTS
from pitchspot.scores import Scores
from pitchspot.simulation.broadcast import Programme
from pitchspot.simulation.match import NOBODY, TEAM_SIZE
from pitchspot.simulation.render import Film
from pitchspot.simulation.truth import STOPPAGES
from pitchspot.simulation.truth import Truth as FilmTruth
from pitchspot.spans import within
from pitchspot.video import write_video


class Truth(FilmTruth):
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
