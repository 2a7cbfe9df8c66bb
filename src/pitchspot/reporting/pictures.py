"""Pictures of events, small enough to go inside the page."""

import base64
import math
from collections.abc import Hashable
from typing import NamedTuple

import cv2
import pandas as pd

from pitchspot.video import Frame, VideoReader

WIDTH, HEIGHT = 480, 300
SHARE_OF_FRAME = 0.55  # of its longer side: enough to see the players around the ball, and often the goal


class Picture(NamedTuple):
    address: str
    ring: tuple[float, float] | None  # percentages of the picture


def pictures_of(reader: VideoReader, events: pd.DataFrame) -> dict[Hashable, Picture]:
    """By the events' index. An event in damaged video has none. Only their frames are decoded."""
    events = events[~events.index.duplicated()].sort_values("time")
    frames = zip(events.itertuples(), reader.frames_at(events["time"]), strict=True)
    return {row.Index: _crop(frame, reader.size, row.x, row.y) for row, frame in frames if not frame.lost}


def _crop(frame: Frame, size: tuple[int, int], x: float, y: float) -> Picture:
    """Around the event's place; or the whole frame, if it has none."""
    width, height = size
    placed = not math.isnan(x + y)
    if placed:
        scale = max(WIDTH / (SHARE_OF_FRAME * max(size)), WIDTH / width, HEIGHT / height)
    else:
        scale = min(WIDTH / width, HEIGHT / height)
    width, height = max(round(width * scale), 1), max(round(height * scale), 1)
    picture, ring = frame.rgb((width, height)), None
    if placed:
        left = min(max(round(x * width - WIDTH / 2), 0), width - WIDTH)
        top = min(max(round(y * height - HEIGHT / 2), 0), height - HEIGHT)
        picture = picture[top : top + HEIGHT, left : left + WIDTH]
        ring = round(100 * (x * width - left) / WIDTH, 1), round(100 * (y * height - top) / HEIGHT, 1)
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])
    return Picture(f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}", ring)
