"""Reading shirts and cuts from the colour picture, on the pass that scores it."""

import numpy as np

from pitchspot.possession.maps import BALL, HOLDER, look_step, looks
from pitchspot.possession.shirts import FIELDS, FOUND, NEAREST, PLACE, SHIRTS, read_shirts
from pitchspot.scores import Scores
from pitchspot.video import Frame, cuts

PLAYERS, CHANGE = "players", "change"


class PictureReader:
    """A `FrameReader`. What it gives for a row depends on that row's scores and on the picture alone."""

    names = (SHIRTS, CHANGE)
    heads = (PLAYERS,)
    needs_stacks = False

    def __init__(self, wanted: range, rate: float) -> None:
        step = look_step(rate)
        self.frames = range(max(wanted.start + -wanted.start % step - step, 0), wanted.stop, step)
        self._first = wanted.start
        self._held: dict[int, tuple[Frame, float]] = {}  # until their scores say where to look
        self._thumbnail: np.ndarray | None = None

    def wants(self, index: int) -> bool:
        return True

    def feed(self, index: int, frame: Frame) -> None:
        thumbnail = frame.glance
        before, self._thumbnail = thumbnail if self._thumbnail is None else self._thumbnail, thumbnail
        if index >= self._first:
            self._held[index] = frame.alone(), round(float(cuts.change(before, thumbnail)))

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        shirts = np.zeros((len(scores), NEAREST, FIELDS), np.float16)
        change = np.zeros(len(scores), np.uint8)
        first = round(scores.start * scores.rate)
        for row in looks(scores).tolist():
            if not (held := self._held.pop(first + row, None)):
                continue
            frame, change[row] = held
            if PLAYERS in scores.auxiliary and len(players := _nearest_to_the_ball(scores, row)):
                shirts[row, : len(players)] = read_shirts(frame, players)
        return {SHIRTS: shirts, CHANGE: change}


def _nearest_to_the_ball(scores: Scores, row: int) -> np.ndarray:
    players = scores.auxiliary[PLAYERS][row]
    players = players[players[:, FOUND] > 0]
    places = np.array([scores.auxiliary[name][row, 1:] for name in (BALL, HOLDER)])
    distances = np.linalg.norm((players[:, None, PLACE] - places) * (scores.aspect, 1), axis=-1)
    return np.asarray(players[np.argsort(distances.min(1), kind="stable")[:NEAREST]])
