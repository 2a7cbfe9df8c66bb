"""What a reel draws on its pictures: a caption for the nearest event, and a ring at each event's moment."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.events import Events
from pitchspot.messages import one_line
from pitchspot.review.names import class_title
from pitchspot.times import format_time
from pitchspot.video.frame import Yuv

RING_S = 0.4  # on each side of the event; any longer, and a panning camera leaves the ring behind
_BLACK, _GREY, _WHITE = 16, 128, 235
_SHIFT = 4  # OpenCV's bits for parts of a pixel


def caption(event: Any) -> str:
    """`12:34 Pass · white · lost`, for a row of events. The time is the match clock, if the row has one."""
    clock = getattr(event, "match_clock", "")
    when = clock if isinstance(clock, str) and clock else format_time(math.floor(event.time), 0)
    parts = class_title(event.event), event.team, "lost" if event.outcome == "lost" else ""
    return one_line(f"{when} {' · '.join(filter(None, parts))}")


class Captions:
    """A painter for clips that begin `lead_s` before their events and end `lag_s` after."""

    def __init__(self, events: Events, lead_s: float, lag_s: float) -> None:
        self._rows = list(events.sorted().table.itertuples())
        self._times = np.array([row.time for row in self._rows])
        self._lead_s, self._lag_s = lead_s, lag_s

    def __call__(self, picture: Yuv, time: float) -> None:
        height, width = picture.luma.shape
        side = min(height, width)
        first, stop = np.searchsorted(self._times, [time - RING_S, time + RING_S])
        for row in self._rows[first:stop]:
            if not math.isnan(row.x + row.y):
                line = max(round(side / 300), 1)
                _ring(picture.luma, row, line + 2, _BLACK)
                _ring(picture.luma, row, line, _WHITE)
                for plane in (picture.blue, picture.red):
                    _ring(plane, row, line // 2 + 1, _GREY)

        margin = side // 60 * 2
        text = text_plate(caption(self._nearest(time))[:200], max(side // 26, 8))
        text = text[: min(len(text), height - margin) & ~1, : min(text.shape[1], width - 2 * margin) & ~1]
        top, right = height - margin - len(text), margin + text.shape[1]
        behind = picture.luma[top : height - margin, margin:right]
        behind[:] = np.maximum(behind // 4 + 12, np.minimum(text, _WHITE))
        for plane in (picture.blue, picture.red):
            plane[top // 2 : (height - margin) // 2, margin // 2 : right // 2] = _GREY

    def _nearest(self, time: float) -> Any:
        """Of the events on either side of `time`, one whose clip holds it comes first."""

        def distance(row: Any) -> tuple[float, float]:
            return max(row.time - self._lead_s - time, time - row.time - self._lag_s, 0), abs(row.time - time)

        after = int(np.searchsorted(self._times, time))
        return min(self._rows[max(after - 1, 0) : after + 1], key=distance)


def _ring(plane: NDArray[np.uint8], event: Any, line: int, level: int) -> None:
    height, width = (side * 2**_SHIFT for side in plane.shape)
    centre = round(event.x * width), round(event.y * height)
    cv2.circle(plane, centre, round(0.055 * min(height, width)), (level,), line, cv2.LINE_AA, _SHIFT)


@lru_cache(maxsize=4)
def text_plate(text: str, size: int) -> NDArray[np.uint8]:
    """White text on black. Matplotlib's font has the accents and alphabets that OpenCV's lacks."""
    import matplotlib
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.truetype(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")), size)
    plate = Image.new("L", (round(font.getlength(text)) + size, round(1.7 * size)))
    ImageDraw.Draw(plate).text((size // 2, plate.height // 2), text, 255, font, anchor="lm")
    return np.asarray(plate)
