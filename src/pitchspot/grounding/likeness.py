"""Which earlier play a scene looks like, from thumbnails alone, allowing for zoom and slow motion.

It takes a hundredth of the time of `matching`, and says where that is worth doing.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pitchspot.grounding.scenes import Changes
from pitchspot.grounding.spans import search_span
from pitchspot.spans import Span
from pitchspot.video.cuts import TINY

STEP_S = 0.16  # between the thumbnails that are used
KEYS = np.linspace(-0.36, 0.36, 5)  # the shares of a scene, from its middle, that are searched for
ZOOMS = 1.13 ** np.arange(8)
SPEEDS = np.arange(0.2, 1.06, 0.05)
BEST_WINDOWS = 8
NOISE = 0.2  # squared levels, so that a blank picture is like nothing
ALIKE = 0.5  # the correlation of how the two change; the same camera at another time seldom reaches it

Floats = NDArray[np.float32]


def source_of(changes: Changes, scene: Span, alike: float = ALIKE) -> Span | None:
    """The time before a scene of which it could be a part, enlarged and slowed."""
    step, search = max(round(STEP_S * changes.fps), 1), search_span(scene)
    rate, first = changes.fps / step, round(search.start * changes.fps)
    earlier, own = (
        changes.thumbnails[start:stop:step].reshape(-1, *TINY[::-1], 3).astype(np.float32)
        for start, stop in np.rint(np.array([search, scene]) * changes.fps).astype(int)
    )
    if min(len(own), len(earlier)) < len(KEYS):
        return None
    keys = ((0.5 + KEYS) * len(own)).astype(int)
    table = _correlations(own[keys], earlier)
    windows = table.max(2).mean(1).argsort()[-BEST_WINDOWS:]

    # (speed, key, middle): the earlier thumbnail that a key would show
    lines = np.rint(np.add.outer(np.outer(SPEEDS, keys - len(own) / 2), np.arange(len(earlier)))).astype(int)
    along = table[windows][:, np.arange(len(KEYS))[:, None], lines.clip(0, len(earlier) - 1)]
    fits = np.where((lines >= 0) & (lines < len(earlier)), along, 0).mean(2)
    window, speed, middle = np.unravel_index(fits.argmax(), fits.shape)

    rows = np.arange(keys[0], keys[-1] + 1)
    shown = earlier.take(np.rint(middle + SPEEDS[speed] * (rows - len(own) / 2)).astype(int), 0, mode="clip")
    down, across = (one / one.sum(0) for one in _windows()[windows[window]])
    if _change_alike(own[rows], np.einsum("ya,nyxc,xb->nabc", down, shown, across, optimize=True)) < alike:
        return None
    time, half = float(first / changes.fps + middle / rate), float(SPEEDS[speed] * scene.length / 2)
    return Span(time - half, time + half)


def _correlations(keys: Floats, earlier: Floats) -> Floats:
    """(window, key, earlier): of each key with what each window shows of each earlier thumbnail."""
    keys, (count, height, width, _) = keys - keys.mean((1, 2), keepdims=True), earlier.shape
    down, across = map(np.array, zip(*_windows(), strict=True))
    covered = (down.sum(2)[:, :, None] * across.sum(2)[:, None]).reshape(-1, height * width)
    area = covered.sum(1, keepdims=True)
    # (window, key, colour, pixel): each key, shrunk into each window
    placed = down[:, None, None] @ keys.transpose(0, 3, 1, 2) @ across.transpose(0, 2, 1)[:, None, None]
    placed = placed.reshape(len(covered), len(keys), 3, -1)
    pictures = earlier.transpose(0, 3, 1, 2).reshape(count, 3, -1) - 128
    products = placed.reshape(-1, pictures[0].size) @ pictures.reshape(count, -1).T
    key_energy = (placed**2 / np.maximum(covered, 1e-3)[:, None, None]).sum((2, 3)) + NOISE * area
    sums = (pictures.reshape(-1, height * width) @ covered.T).reshape(count, 3, -1)
    energy = covered @ (pictures**2).sum(1).T - (sums**2).sum(1).T / area
    energy = np.maximum(energy, 0) + NOISE * area
    return products.reshape(len(covered), len(keys), count) / np.sqrt(key_energy[..., None] * energy[:, None])


@cache
def _windows() -> list[tuple[Floats, Floats]]:
    """For each zoom and place, the share of each row, and column, that each of a key's fills."""

    def shares(side: int, zoom: float) -> Floats:
        starts = np.linspace(0, side * (1 - 1 / zoom), 1 + round(side * (1 - 1 / zoom)))
        edges = starts[:, None, None] + np.linspace(0, side / zoom, side + 1)
        return np.diff(np.clip(edges - np.arange(side)[:, None], 0, 1)).astype(np.float32)

    width, height = TINY
    return [
        (down, across) for zoom in ZOOMS for down in shares(height, zoom) for across in shares(width, zoom)
    ]


def _change_alike(ours: Floats, theirs: Floats) -> float:
    """The correlation of what changes in two runs of thumbnails, at half their size."""
    one, other = (run[:, :8].reshape(len(run), 4, 2, -1, 2, 3).mean((2, 4)) for run in (ours, theirs))
    one, other = one - one.mean(0), other - other.mean(0)
    return float((one * other).sum() / np.sqrt(np.square(one).sum() * np.square(other).sum() + 1e-6))
