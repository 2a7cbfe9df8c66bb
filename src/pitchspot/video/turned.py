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
_BAND = _SIDE // 4
_MOSTLY_GRASS, _NO_GRASS = 0.6, 0.1


def warn_if_turned(video: Video) -> None:
    reader = VideoReader(video, threads=1, draft=True)
    if turn := needed_turn(reader):
        how = "upside down" if turn == 180 else "on its side"
        log.warning(
            f"{video}: the picture looks {how}, which gives false events; "
            f"if it is, use --rotate {(reader.recording.rotate + turn) % 360}"
        )


def needed_turn(reader: VideoReader) -> int:
    """The degrees clockwise that would bring the grass to the bottom of most of a few keyframes."""
    count = min(int(reader.duration / _SECONDS_A_PICTURE) + 1, PICTURES)
    with closing(reader.frames_at(reader.keyframe_times(count))) as frames:
        turns = [_turn_of(frame.thumbnail((_SIDE, _SIDE))) for frame in frames if not frame.lost]
    return next((turn for turn in set(turns) if 2 * turns.count(turn) > len(turns)), 0)


def _turn_of(picture: NDArray[np.uint8]) -> int:
    red, green, blue = np.moveaxis(picture.astype(np.float32), -1, 0)
    grass = (green > 0.95 * red) & (green > 1.15 * blue + 2)
    # The share of grass along the edge that each turn would bring to the bottom.
    shares = [float(np.rot90(grass, -turn)[-_BAND:].mean()) for turn in range(4)]
    best = max(range(4), key=lambda turn: shares[turn] - shares[turn - 2])
    if shares[best] < _MOSTLY_GRASS or shares[best - 2] > _NO_GRASS:
        return 0
    return 90 * best
