"""Reading shirts and cuts from the colour picture, on the pass that scores it."""

from collections.abc import Iterable

import numpy as np

from pitchspot.possession.maps import BALL, HOLDER, look_step, looks
from pitchspot.possession.players import HEIGHT, Player, Scene
from pitchspot.scores import Scores
from pitchspot.video import Frame, cuts

# A shirt is a row of bytes: its RGB, the ground's, a weight that is 0 in an empty row, the player's height
# in pixels, and how far down the picture he stands.
CLOTH, GROUND, WEIGHT, TALL, DOWN, FIELDS = slice(0, 3), slice(3, 6), 6, 7, 8, 9
AT_BALL, AROUND, CHANGE = "shirts at the ball", "shirts around", "change"
MOST_AT_BALL, MOST_AROUND = 5, 14

LEAST_HOLD = 0.2  # the probability from which a shirt is read
PATCH = 128, 160  # pixels round the chest
CHEST_IN_PATCH = 64, 64
LEAST_CLAIM = 0.01
CLEAR_FITS = 0.35, 0.6  # between which a player away from the ball comes to count
# All the players are read at every so many looks: often at first, so that a short clip shows both teams.
FIRST_LOOKS, OFTEN, SELDOM = 64, 8, 32


class PictureReader:
    """A `FrameReader`. What it gives for a row depends on that row's scores and on the picture alone."""

    names = (AT_BALL, AROUND, CHANGE)
    heads: tuple[str, ...] = ()
    needs_stacks = False

    def __init__(self, wanted: range, rate: float) -> None:
        self._step = step = look_step(rate)
        self.frames = range(max(wanted.start + -wanted.start % step - step, 0), wanted.stop, step)
        self._first = wanted.start
        self._held: dict[int, tuple[Frame, float]] = {}  # until their scores say where to look
        self._thumbnail: np.ndarray | None = None

    def wants(self, index: int) -> bool:
        return True

    def feed(self, index: int, frame: Frame) -> None:
        thumbnail = cuts.tiny(frame.thumbnail((32, 18)))
        before, self._thumbnail = thumbnail if self._thumbnail is None else self._thumbnail, thumbnail
        if index >= self._first:
            self._held[index] = frame.alone(), round(float(cuts.change(before, thumbnail)))

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        at_ball = np.zeros((len(scores), MOST_AT_BALL, FIELDS), np.uint8)
        around = np.zeros((len(scores), MOST_AROUND, FIELDS), np.uint8)
        change = np.zeros(len(scores), np.uint8)
        first = round(scores.start * scores.rate)
        holder, ball = scores.auxiliary[HOLDER], scores.auxiliary[BALL]
        for row in looks(scores).tolist():
            if not (held := self._held.pop(first + row, None)):
                continue
            frame, change[row] = held
            if holder[row, 0] >= LEAST_HOLD and np.isfinite(holder[row]).all():
                _fill(at_ball[row], shirts_at(frame, holder[row, 1:], ball[row, 1:]))
            if (look := (first + row) // self._step) % (OFTEN if look < FIRST_LOOKS else SELDOM) == 2:
                _fill(around[row], shirts_around(frame))
        return {AT_BALL: at_ball, AROUND: around, CHANGE: change}


def shirts_at(frame: Frame, chest: np.ndarray, ball: np.ndarray) -> list[np.ndarray]:
    """The shirts of those who could have their chest and the ball at these places, weighted by claim."""
    size = _size(frame)
    left, top = corner = (np.rint(chest * size).astype(int) - CHEST_IN_PATCH).tolist()
    if not _has_colour(picture := frame.patch((left, top, *PATCH), size)):
        return []
    scene = Scene(picture)
    players = scene.players_at(chest * size - corner, ball * size - corner, MOST_AT_BALL)
    return [_shirt(scene, one, one.claim, top) for one in players if one.claim >= LEAST_CLAIM]


def shirts_around(frame: Frame) -> list[np.ndarray]:
    """The shirts of the players who stand clear of everything else."""
    if not _has_colour(picture := frame.rgb(_size(frame))):
        return []
    scene = Scene(picture)
    weights = ((one, float(np.interp(one.fit, CLEAR_FITS, (0, 1)))) for one in scene.players(MOST_AROUND))
    return [_shirt(scene, player, weight) for player, weight in weights if weight]


def _size(frame: Frame) -> tuple[int, int]:
    return min(max(round(HEIGHT * frame.aspect / 2) * 2, 2), 8 * HEIGHT), HEIGHT


def _has_colour(picture: np.ndarray) -> bool:
    return bool(np.ptp(picture[::8, ::8], axis=2).max() > 4)


def _shirt(scene: Scene, player: Player, weight: float, top: int = 0) -> np.ndarray:
    down = (top + player.top + player.height) / HEIGHT
    fields = *scene.shirt(player), *scene.ground(player), 255 * weight, player.height, 255 * down
    return np.clip(np.rint(fields), 0, 255)


def _fill(slots: np.ndarray, shirts: Iterable[np.ndarray]) -> None:
    for slot, shirt in zip(slots, shirts, strict=False):
        slot[:] = shirt
