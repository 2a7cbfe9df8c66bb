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

RING_S = 0.4  # on each side of the event; any longer, and a panning camera leaves the ring behind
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

    def __call__(self, picture: NDArray[np.uint8], time: float) -> NDArray[np.uint8]:
        picture = picture.copy()  # a held frame is painted more than once
        height, width = picture.shape[:2]
        side = min(height, width)
        first, stop = np.searchsorted(self._times, [time - RING_S, time + RING_S])
        for row in self._rows[first:stop]:
            if not math.isnan(row.x + row.y):
                centre = round(row.x * width * 2**_SHIFT), round(row.y * height * 2**_SHIFT)
                radius, line = round(0.055 * side * 2**_SHIFT), max(round(side / 300), 1)
                cv2.circle(picture, centre, radius, (20, 20, 20), line + 2, cv2.LINE_AA, _SHIFT)
                cv2.circle(picture, centre, radius, (255, 255, 255), line, cv2.LINE_AA, _SHIFT)

        margin = side // 30
        plate = text_plate(caption(self._nearest(time))[:200], max(side // 26, 8))[
            : height - margin, : width - 2 * margin
        ]
        behind = picture[height - margin - len(plate) : height - margin, margin : margin + plate.shape[1]]
        behind[:] = np.maximum(behind // 4, plate[..., None])
        return picture

    def _nearest(self, time: float) -> Any:
        """Of the events on either side of `time`, one whose clip holds it comes first."""

        def distance(row: Any) -> tuple[float, float]:
            return max(row.time - self._lead_s - time, time - row.time - self._lag_s, 0), abs(row.time - time)

        after = int(np.searchsorted(self._times, time))
        return min(self._rows[max(after - 1, 0) : after + 1], key=distance)


@lru_cache(maxsize=4)
def text_plate(text: str, size: int) -> NDArray[np.uint8]:
    """White text on black. Matplotlib's font has the accents and alphabets that OpenCV's lacks."""
    import matplotlib
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.truetype(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")), size)
    plate = Image.new("L", (round(font.getlength(text)) + size, round(1.7 * size)))
    ImageDraw.Draw(plate).text((size // 2, plate.height // 2), text, 255, font, anchor="lm")
    return np.asarray(plate)
