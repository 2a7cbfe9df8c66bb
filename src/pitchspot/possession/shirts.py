"""The players nearest to the ball and the colours that they wear, as the scores keep them."""

import numpy as np

from pitchspot.errors import FormatError
from pitchspot.possession.colours import opponent
from pitchspot.possession.maps import HOLDER
from pitchspot.scores import Scores
from pitchspot.video import Frame
from pitchspot.video.scaling import Box, Size

SHIRTS = "shirts"  # (T, NEAREST, FIELDS) float16, filled at the looks
NEAREST = 8
# A player's probability, which is 0 in an empty slot; his middle and height, as shares of the picture; and
# the RGB of his shirt, of the ground at his feet and of his shorts.
FOUND, PLACE, HEIGHT = 0, slice(1, 3), 3
CLOTH, GROUND, SHORTS, FIELDS = slice(4, 7), slice(7, 10), slice(10, 13), 13

_SIDE = 20  # pixels of the square in which a player is sampled, from head to foot
_PARTS = np.s_[3:10, 7:13], np.s_[14:, [0, 1, 2, 3, -4, -3, -2, -1]], np.s_[10:14, 7:13]  # as in `_colours`
_OLD_AT_BALL, _OLD_AROUND = "shirts at the ball", "shirts around"


def read_shirts(frame: Frame, players: np.ndarray) -> np.ndarray:
    """(N, FIELDS), from each player's probability, place and height."""
    squares = np.array(
        frame.patches([_square(frame.aspect, *one) for one in players[:, 1:].tolist()]), np.float32
    )
    return np.column_stack([players, *_colours(squares)])


def shirts_of(scores: Scores) -> np.ndarray | None:
    """(T, N, FIELDS), or None if the picture was not read."""
    for name, fields in ((SHIRTS, FIELDS), (_OLD_AT_BALL, 9), (_OLD_AROUND, 9)):
        if name in scores.auxiliary and scores.auxiliary[name].shape[2:] != (fields,):
            raise FormatError(f"the scores of {scores.video_id} are damaged: `{name}` has the wrong shape")
    if {_OLD_AT_BALL, _OLD_AROUND, HOLDER} <= scores.auxiliary.keys():
        return _of_version_2(scores)
    return scores.auxiliary.get(SHIRTS)


def _square(aspect: float, x: float, y: float, height: float) -> tuple[Box, Size]:
    """A player's box, in the picture at the size where he fills it."""
    rows = round(_SIDE / min(max(height, 0.005), 1))
    columns = max(round(rows * aspect), 1)
    return (round(x * columns - _SIDE / 2), round(y * rows - _SIDE / 2), _SIDE, _SIDE), (columns, rows)


def _colours(squares: np.ndarray) -> list[np.ndarray]:
    """The shirt's, the ground's and the shorts', near their medians, which a number does not move."""
    chest, beside, hips = (squares[:, rows, columns].reshape(len(squares), -1, 3) for rows, columns in _PARTS)
    ground = np.sort(beside, 1)[:, beside.shape[1] // 2]

    def cloth(pixels: np.ndarray) -> np.ndarray:
        """The ground shows round a body, so only the pixels that are least like it count."""
        apart, count = np.linalg.norm(opponent(pixels - ground[:, None]), axis=-1), pixels.shape[1] * 3 // 5
        clearest = np.take_along_axis(pixels, np.argsort(-apart, 1)[:, :count, None], 1)
        return np.asarray(np.sort(clearest, 1)[:, count // 4 : -count // 4].mean(1))

    return [cloth(chest), ground, cloth(hips)]


def _of_version_2(scores: Scores) -> np.ndarray:
    """Those hold no places: only shirts from all over the picture, and the holder's by their likelihood.

    Each is nine bytes: the two colours, a weight, and a height in 480ths. The likeliest holder is stood at
    the holder's place, the others beside him, and the rest far away.
    """
    at_ball, around = scores.auxiliary[_OLD_AT_BALL][:, :2], scores.auxiliary[_OLD_AROUND]
    old = np.concatenate([at_ball, around], 1)
    shirts = np.zeros((*old.shape[:2], FIELDS), np.float16)
    shirts[..., FOUND], shirts[..., HEIGHT] = np.sqrt(old[..., 6] / 255), old[..., 7] / 480
    shirts[..., CLOTH], shirts[..., PLACE] = old[..., :3], -1
    shirts[..., GROUND] = shirts[..., SHORTS] = old[..., 3:6]
    doubt = 1 - at_ball[..., 6] / np.maximum(at_ball[:, :1, 6], 1)
    aside = np.stack([0.4 * doubt, np.full_like(doubt, 0.25)], -1) * shirts[:, :2, HEIGHT, None]
    shirts[:, :2, PLACE] = scores.auxiliary[HOLDER][:, None, 1:] + aside
    return shirts
