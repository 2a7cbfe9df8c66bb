"""How each scene is shown to the models: at what size, from which row down, or not at all."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.families.stack.config import CELL
from pitchspot.families.stack.inference.view import THUMBNAIL, View, measure_view
from pitchspot.inference.presets import (
    CLOSE_PLAYER,
    CLOSE_SIZE,
    DEFAULT_SIZE,
    FIXED_SIZE,
    WIDE_PLAYER,
    WIDE_SIZE,
    within,
)
from pitchspot.video import Frame, cuts, fit_size
from pitchspot.video.scaling import Size

EVERY = 12  # frames between looks at the view
MEMORY = 8  # looks
PITCH_GRASS, NO_GRASS = 0.3, 0.02  # shares of the picture
# A camera is fixed if its thumbnail has changed by under this many levels at each of this many looks or more.
STILL, STILL_LOOKS = 2.8, 3


class Framing(NamedTuple):
    """The picture at `size`, without its `top` rows."""

    size: Size
    top: int = 0

    @property
    def shape(self) -> Size:
        return self.size[0], self.size[1] - self.top


class Framer:
    """Chooses among the sizes for close, usual, wide and fixed views, up to a model's `largest`.

    A choice rests only on the last few looks, at fixed frames. So it is the same wherever scoring began, and
    a live stream need not wait for it.
    """

    def __init__(self, largest: Size, aspect: float) -> None:
        self._close, self._usual, self._wide, self._fixed = (
            fit_size(within(size, largest), aspect)
            for size in (CLOSE_SIZE, DEFAULT_SIZE, WIDE_SIZE, FIXED_SIZE)
        )
        self.usual, self._judged = Framing(self._usual), fit_size(DEFAULT_SIZE, aspect)
        self._grass: deque[float] = deque(maxlen=MEMORY)
        self._views: deque[View] = deque(maxlen=MEMORY - 1)  # since the last cut
        self._changes: deque[float] = deque(maxlen=MEMORY - 1)
        self._before: np.ndarray | None = None  # the last thumbnail
        self._jumps: deque[np.ndarray] = deque(maxlen=2)

    def look(self, frame: Frame) -> Framing | None:
        """The framing from now on, or None where there is no play to see."""
        thumbnail = frame.thumbnail(THUMBNAIL)
        if self._before is not None:
            self._changes.append(cv2.absdiff(thumbnail, self._before).mean())
            self._jumps.append(cuts.change(cuts.tiny(self._before), cuts.tiny(thumbnail)))
            if cuts.is_cut(self._jumps, 25 / EVERY)[-1]:
                self._views.clear()
        self._before = thumbnail
        self._views.append(view := measure_view(frame.grey(self._judged), thumbnail))
        self._grass.append(view.grass)
        if view.grass < NO_GRASS and max(self._grass) > PITCH_GRASS:
            self._views.clear()
            return None  # a face or the crowd; with no grass before it, it might be snow or a hall
        heights = [one.player for one in self._views if not math.isnan(one.player)]
        player = np.median(heights) if 2 * len(heights) >= len(self._views) else math.nan
        # A camera that never turns must see the whole pitch, so its far side is far smaller than `player`.
        is_fixed = len(self._changes) >= STILL_LOOKS and max(self._changes) < STILL
        if math.isnan(player):
            return Framing(self._fixed if is_fixed and view.grass > PITCH_GRASS else self._usual)
        size = self._close if player > CLOSE_PLAYER else self._usual
        if player < WIDE_PLAYER:
            size = self._fixed if is_fixed else self._wide
        return Framing(size, int(min(one.horizon for one in self._views) * size[1] / CELL) * CELL)
