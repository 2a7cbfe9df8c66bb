"""How each scene is shown to the models: at what size, and from which row down."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.families.stack.config import CELL
from pitchspot.families.stack.heads import GROUND, read_players
from pitchspot.inference.presets import CLOSE_PLAYER, DEFAULT_SIZE, VIEW_SIZES, WIDE_PLAYER, within
from pitchspot.video import Frame, cuts, fit_size
from pitchspot.video.scaling import Size

EVERY, MEASURED_EVERY, MEMORY = 12, 48, 96  # frames: between looks, between measured ones, and that count
LEAD = MEMORY + 2 * EVERY  # the frames before one that can decide its framing
THUMBNAIL = 64, 36
# A camera is fixed if its thumbnail has changed by under this many levels at each of this many looks or more.
STILL, STILL_LOOKS = 2.8, 3
SURE_PLAYER = 0.4
HEADROOM = 1.5  # players' heights above the pitch, for those on the far line and a ball in the air

HeadMaps = Callable[[Frame, Size], dict[str, np.ndarray]]  # each head's maps of a frame at a size


class Framing(NamedTuple):
    """The picture at `size`, without its `top` rows."""

    size: Size
    top: int = 0

    @property
    def shape(self) -> Size:
        return self.size[0], self.size[1] - self.top


class View(NamedTuple):
    frame: int
    heights: np.ndarray  # of the players, in pixels at the default size
    horizon: float | None  # the share of the height above the pitch and its players; None with no pitch


class Framer:
    """Chooses among the sizes for close, usual, wide and fixed views, up to a model's `largest`.

    A choice rests only on the last few looks, at fixed frames and a fixed size. So it is the same wherever
    scoring began, and a live stream need not wait for it. With no `head_maps`, it tells only a fixed camera.
    """

    def __init__(self, largest: Size, aspect: float, head_maps: HeadMaps | None) -> None:
        self._close, self._usual, self._wide, self._fixed = (
            fit_size(within(size, largest), aspect) for size in VIEW_SIZES
        )
        self._measured = fit_size(DEFAULT_SIZE, aspect)
        self._head_maps = head_maps
        self._views: list[View] = []  # since the last cut
        self._before: np.ndarray | None = None  # the last thumbnail
        self._changes: deque[float] = deque(maxlen=MEMORY // EVERY - 1)
        self._jumps: deque[np.ndarray] = deque(maxlen=2)

    def look(self, index: int, frame: Frame) -> Framing:
        """The framing from now on. `index` is the next multiple of `EVERY`."""
        is_cut = self._follow_camera(frame.thumbnail(THUMBNAIL))
        self._views = [] if is_cut else [view for view in self._views if view.frame > index - MEMORY]
        if self._head_maps and (is_cut or index % MEASURED_EVERY == 0):
            self._views.append(self._view(index, self._head_maps(frame, self._measured)))
        return self._choose(is_fixed=len(self._changes) >= STILL_LOOKS and max(self._changes) < STILL)

    def _follow_camera(self, thumbnail: np.ndarray) -> bool:
        """Note how far the picture has changed, and say whether that was a cut."""
        before, self._before = self._before, thumbnail
        if before is None:
            return False
        self._changes.append(cv2.absdiff(thumbnail, before).mean())
        self._jumps.append(cuts.change(cuts.tiny(before), cuts.tiny(thumbnail)))
        return bool(cuts.is_cut(self._jumps, 25 / EVERY)[-1])

    def _view(self, index: int, maps: dict[str, np.ndarray]) -> View:
        _, _, middles, heights = read_players(maps["players"], self._measured, least=SURE_PLAYER).T
        ground = (maps["pitch"][GROUND] > 0).any(1)
        horizon = float((middles - heights / 2).min(initial=ground.argmax() / len(ground)))
        return View(index, heights * self._measured[1], horizon if ground.any() else None)

    def _choose(self, is_fixed: bool) -> Framing:
        heights = [height for view in self._views for height in view.heights]
        if not heights:
            if self._views and all(view.horizon is None for view in self._views):
                return Framing(self._close)  # a face or the crowd
            return Framing(self._fixed if is_fixed else self._usual)
        if (player := np.median(heights)) >= WIDE_PLAYER:
            return Framing(self._close if player > CLOSE_PLAYER else self._usual)
        if not is_fixed:
            return Framing(self._wide)
        # A camera that never turns must see the whole pitch, so its far side is far smaller than `player`.
        top = min(view.horizon or 0 for view in self._views) - HEADROOM * player / self._measured[1]
        return Framing(self._fixed, int(max(top, 0) * self._fixed[1] / CELL) * CELL)
