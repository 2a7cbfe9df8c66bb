"""What the shipped spotter sees at each look, and the features of that which other cameras share."""

from typing import NamedTuple

import numpy as np

from pitchspot.pitch.markings import project
from pitchspot.pitch.motion import SIZE, camera_motion
from pitchspot.possession.clues import CURVES, USUAL_HEIGHT, curves_of
from pitchspot.possession.maps import look_step, looks
from pitchspot.scores import SCORED, Scores
from pitchspot.video import Frame, fit_size

SIGHT, PLAYERS = "sight", "players"
NEAREST = 10  # players to the ball
RADII = np.array([0.7, 1.5, 3.0])  # players' heights round the ball, in which they are counted
# The features are numbers that a mirror leaves alone, and then the x and y of each arrow.
MOVES, ARROWS = 3, 6  # the first arrows are movements since the look before
NUMBERS = 2 * len(CURVES) + len(RADII) + 5
WIDTH = NUMBERS + 2 * ARROWS

_CROSS = np.array([(0.25, 0.5), (0.75, 0.5), (0.5, 0.5)])


class Sight(NamedTuple):
    """Of consecutive looks. Places are from the picture's middle, in its heights. Zeros stand for nothing."""

    curves: np.ndarray  # (looks, CURVES, 3): a probability, x and y
    players: np.ndarray  # (looks, NEAREST, 4): a probability, x, y and a height
    camera: np.ndarray  # (looks, 4): 1 if it is known, then the pan, tilt and zoom since the look before

    @classmethod
    def of(cls, curves: np.ndarray, players: np.ndarray, camera: np.ndarray, aspect: float) -> "Sight":
        """From places as shares of the picture, and any number of players."""
        curves, players = curves.astype(np.float32), players.astype(np.float32)
        for rows in (curves, players):
            rows[..., 1:3] = (rows[..., 1:3] - 0.5) * (aspect, 1)
        away = np.linalg.norm(players[..., 1:3] - curves[:, :1, 1:], axis=-1) + 9 * (players[..., 0] == 0)
        nearest = np.take_along_axis(players, away.argsort(1)[:, :NEAREST, None], 1)
        return cls(curves, nearest, camera.astype(np.float32))

    @classmethod
    def unpacked(cls, rows: np.ndarray) -> "Sight":
        curves, players, camera = np.split(rows, [3 * len(CURVES), -4], 1)
        return cls(curves.reshape(-1, len(CURVES), 3), players.reshape(-1, NEAREST, 4), camera)

    def packed(self) -> np.ndarray:
        """(looks, `PACKED`)."""
        return np.concatenate([part.reshape(len(part), np.prod(part.shape[1:])) for part in self], 1)

    def features(self) -> np.ndarray:
        """(looks, `WIDTH`). Lengths are in players' heights, so that a zoom does not change them."""
        odds, places = self.curves[..., 0], self.curves[..., 1:]
        ball, found = places[:, 0], self.players[..., 0]
        to_players, heights = self.players[..., 1:3] - ball[:, None], self.players[..., 3].clip(0.005)
        near = found / (1 + np.square(to_players).sum(-1) / np.square(4 * heights))
        unit = (_smooth((near * heights).sum(1)) + 1e-3 * USUAL_HEIGHT) / (_smooth(near.sum(1)) + 1e-3)
        unit = unit[:, None]
        to_players = to_players / unit[..., None]
        crowds = found[..., None] * np.exp(-np.square(to_players).sum(-1, keepdims=True) / RADII**2)

        known, pan, zoom = np.split(self.camera, [1, 3], 1)
        in_picture = np.diff(ball, axis=0, prepend=ball[:1])
        moves = np.stack([in_picture + pan - zoom * ball, pan, in_picture], 1) / unit[..., None]
        contact = places[np.arange(len(ball)), 2 + odds[:, 2:].argmax(1)]
        astray = np.linalg.norm(np.stack([contact, places[:, 1]], 1) - ball[:, None], axis=-1) / unit
        numbers = [
            odds,
            np.log(odds.clip(1e-3)) / 7 + 1,
            np.log1p(crowds.sum(1)),
            1 / (1 + np.square(astray / 1.5)),
            known,
            np.tanh(30 * zoom),
            odds.any(1, keepdims=True),
        ]
        company = np.einsum("lpr,lpx->lrx", crowds[..., 1:] / RADII[1:], to_players)
        arrows = np.concatenate([moves, company, ball[:, None] / unit[..., None] / 4], 1)
        return np.concatenate([*numbers, arrows.reshape(-1, 2 * ARROWS)], 1, dtype=np.float32)


PACKED = 3 * len(CURVES) + 4 * NEAREST + 4


def _smooth(values: np.ndarray) -> np.ndarray:
    return np.convolve(np.pad(values, 2, "edge"), np.ones(5) / 5, "valid")


def camera_row(backs: np.ndarray, aspect: float) -> np.ndarray:
    """(..., 4) of `Sight.camera`, from homographies to shares of the picture before."""
    left, right, middle = np.moveaxis(project(backs[..., None, :, :], _CROSS), -2, 0)
    zoom = 1 - 2 * (right - left)[..., :1]
    return np.nan_to_num(np.concatenate([np.ones_like(zoom), (middle - 0.5) * (aspect, 1), zoom], -1))


class SightReader:
    """A `FrameReader`, whose one array holds a packed `Sight` at the looks."""

    names = (SIGHT,)
    heads = (PLAYERS,)
    needs_stacks = False

    def __init__(self, wanted: range, rate: float) -> None:
        step = look_step(rate)
        self.frames = range(max(wanted.start + -wanted.start % step - step, 0), wanted.stop, step)
        self._before: np.ndarray | None = None
        self._camera: dict[int, np.ndarray] = {}

    def wants(self, index: int) -> bool:
        return True

    def feed(self, index: int, frame: Frame) -> None:
        before, self._before = self._before, frame.grey(fit_size(SIZE, frame.aspect, 16))
        if before is not None and (back := camera_motion(before, self._before)) is not None:
            self._camera[index] = camera_row(back, frame.aspect)

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        first, rows = round(scores.start * scores.rate), looks(scores)
        camera = np.reshape([self._camera.pop(first + row, np.zeros(4)) for row in rows], (-1, 4))
        sight = Sight.of(curves_of(scores, rows), scores.auxiliary[PLAYERS][rows], camera, scores.aspect)
        packed = np.zeros((len(scores), PACKED), np.float32)
        packed[rows] = sight.packed() * (scores.state[rows, None] == SCORED)
        return {SIGHT: packed}
