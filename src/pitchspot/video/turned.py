"""Noticing a camera that was mounted upside down or on its side."""

import logging
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from pitchspot.video.reader import VideoReader
from pitchspot.video.recording import Video

log = logging.getLogger(__name__)

PICTURES = 5
_SECONDS_A_PICTURE = 4.0  # a short clip gets fewer
_SIDE = 32
_BAND = 3  # rows; the stands often fill no more than the top tenth
_BAR = 8  # rows and columns with nothing brighter are black bars
_MOSTLY_GRASS, _NO_GRASS = 0.75, 0.15


def warn_if_turned(video: Video) -> None:
    reader = VideoReader(video, threads=1, draft=True)
    if turn := needed_turn(reader):
        how = "upside down" if turn == 180 else "on its side"
        log.warning(
            f"{video}: the picture looks {how}, which gives false events; "
            f"if it is, use --rotate {(reader.recording.rotate + turn) % 360}"
        )


def needed_turn(reader: VideoReader) -> int:
    """The degrees clockwise that would bring the grass to the bottom, judged by a few keyframes."""
    count = min(int(reader.duration / _SECONDS_A_PICTURE) + 1, PICTURES)
    with closing(reader.frames_at(reader.keyframe_times(count))) as frames:
        turns = [_turn_of(frame.thumbnail((_SIDE, _SIDE))) for frame in frames if not frame.lost]
    best = max((0, 90, 180, 270), key=turns.count)
    return best if 3 * turns.count(best) >= len(turns) else 0


def _turn_of(picture: NDArray[np.uint8]) -> int | None:
    """None unless grass lines one edge and not the opposite one."""
    lit = picture.max(axis=2) > _BAR
    if not lit.any():
        return None
    red, green, blue = np.moveaxis(picture[lit.any(axis=1)][:, lit.any(axis=0)].astype(np.float32), -1, 0)
    grass = (green > 0.97 * red) & (green > 1.2 * blue + 2)
    # The share of grass along the edge that each turn would bring to the bottom.
    shares = [float(np.rot90(grass, -turn)[-_BAND:].mean()) for turn in range(4)]
    best = max(range(4), key=lambda turn: shares[turn] - shares[turn - 2])
    return 90 * best if shares[best] > _MOSTLY_GRASS and shares[best - 2] < _NO_GRASS else None
