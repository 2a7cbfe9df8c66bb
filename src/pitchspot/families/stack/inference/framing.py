"""How each shot is shown to the models: at what size, from which row down, or not at all."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.families.stack.config import CELL
from pitchspot.families.stack.inference.view import THUMBNAIL, View, measure_view
from pitchspot.inference.presets import CLOSE_PLAYER, WIDE_PLAYER
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

EVERY = 12  # frames between looks at the view
MEMORY = 8  # looks
PITCH_GRASS, NO_GRASS = 0.3, 0.02  # shares of the picture
CUT = 0.45  # the share of a thumbnail's colours that must differ from the last look's


class Framing(NamedTuple):
    """The picture at `size`, without its `top` rows."""

    size: Size
    top: int = 0

    @property
    def shape(self) -> Size:
        return self.size[0], self.size[1] - self.top


class Framer:
    """Chooses among `sizes` for close, usual and wide views, from pictures of the `judged` size.

    A choice rests only on the last few looks, at fixed frames. So it is the same wherever a pass began, and
    a live stream need not wait for it.
    """

    def __init__(self, sizes: Sequence[Size], judged: Size) -> None:
        self._close, self.usual, self._wide = sizes
        self.judged = judged
        self._grass: deque[float] = deque(maxlen=MEMORY)
        self._views: deque[View] = deque(maxlen=MEMORY - 1)  # since the last cut
        self._colours: np.ndarray | None = None

    def look(self, frame: Frame, grey: np.ndarray) -> Framing | None:
        """The framing from now on, or None where there is no play to see. `grey` is of the judged size."""
        thumbnail = frame.thumbnail(THUMBNAIL)
        colours = cv2.calcHist([thumbnail], [0, 1, 2], None, [4] * 3, [0, 256] * 3) / thumbnail[..., 0].size
        if self._colours is not None and np.abs(colours - self._colours).sum() / 2 > CUT:
            self._views.clear()
        self._colours = colours
        self._views.append(view := measure_view(grey, thumbnail))
        self._grass.append(view.grass)
        if view.grass < NO_GRASS and max(self._grass) > PITCH_GRASS:
            return None  # a face or the crowd; with no grass before it, it might be snow or a hall
        heights = [one.player for one in self._views if not math.isnan(one.player)]
        if 2 * len(heights) < len(self._views):
            return Framing(self.usual)
        player = np.median(heights)
        size = self._wide if player < WIDE_PLAYER else self._close if player > CLOSE_PLAYER else self.usual
        return Framing(size, int(min(one.horizon for one in self._views) * size[1] / CELL) * CELL)
