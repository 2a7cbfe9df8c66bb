"""The players head and the pitch head, without PyTorch: their layers, and what their maps say.

Each is a small U-Net on the backbone's features of one stack. It is written once, for any runtime that can
convolve, add and resize.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pitchspot.pitch.fit import Sighting

TAPS = {2: 48, 4: 112, 5: 192}  # the stages that the heads read, at strides 8, 16 and 32, and their widths
STRIDE = 8  # input pixels to a cell of a head's map
USUAL_HEIGHT = 24.0  # pixels
# The pitch head gives a place as odds over these metres along the pitch, and these across it.
KNOT_M = 5
ALONG, ACROSS = np.arange(-5.0, 111, KNOT_M), np.arange(-6.0, 75, KNOT_M)
PLAYER, CENTRE, HEIGHT = 0, slice(1, 3), 3
GROUND, LINE, TO_LINE, X, Y = 0, 1, slice(2, 4), slice(4, 4 + len(ALONG)), slice(4 + len(ALONG), None)
MOST_CELLS = 200  # that are read for players
SAME_PIXELS, SAME_HEIGHTS = 2.0, (0.08, 0.25)  # centres this close, across and down, are one player's
LEAST_SPREAD_M = 0.8
GRASS_POINTS = 60  # at most, in a sighting


class Layer(NamedTuple):
    """A convolution with a bias, zero-padded by `side // 2`."""

    inputs: int
    outputs: int
    side: int = 1
    stride: int = 1


class HeadShape(NamedTuple):
    widths: tuple[int, ...]  # at strides 8, 16, 32 and so on
    outputs: int
    descends: bool  # whether each level also reads the finer one, which those beyond the taps must

    def layers(self) -> dict[str, Layer]:
        layers = {f"tap{n}": Layer(inputs, self.widths[n]) for n, inputs in enumerate(TAPS.values())}
        for n, width in enumerate(self.widths):
            layers[f"mix{n}"] = Layer(width, width, 3)
            if n:
                layers[f"up{n}"] = Layer(width, self.widths[n - 1])
            if n and self.descends:
                layers[f"down{n}"] = Layer(self.widths[n - 1], width, 3, 2)
        return layers | {"last": Layer(self.widths[0], 48), "out": Layer(48, self.outputs)}

    def run(
        self,
        taps: Sequence[Any],
        conv: Callable[[str, Any], Any],
        relu: Callable[[Any], Any],
        enlarge: Callable[[Any, Any], Any],
    ) -> Any:
        """(N, outputs, H/8, W/8). `enlarge(x, like)` is bilinear, between the centres of the cells."""
        levels: list[Any] = []
        for n in range(len(self.widths)):
            parts = [conv(f"tap{n}", taps[n])] if n < len(taps) else []
            parts += [conv(f"down{n}", relu(levels[-1]))] if n and self.descends else []
            levels.append(parts[0] + parts[1] if parts[1:] else parts[0])
        x = levels[-1]
        for n in reversed(range(len(levels))):
            x = relu(x + conv(f"mix{n}", relu(x)))
            if n:
                x = levels[n - 1] + enlarge(conv(f"up{n}", x), levels[n - 1])
        return conv("out", relu(conv("last", x)))


HEADS = {
    "players": HeadShape((32, 32, 32), 4, descends=False),
    "pitch": HeadShape((32, 64, 96, 96, 96), 4 + len(ALONG) + len(ACROSS), descends=True),
}


def read_players(cells: np.ndarray, size: tuple[int, int], top: int = 0, least: float = 0.3) -> np.ndarray:
    """The players head's map -> (N, 4), surest first: a probability, the centre's x and y, and the height.

    Lengths are shares of a picture of `size`, whose `top` pixels the map may leave out.
    """
    rows, columns = np.nonzero(cells[PLAYER] >= np.log(least / (1 - least)))
    surest = np.argsort(-cells[PLAYER, rows, columns])[:MOST_CELLS]
    rows, columns = rows[surest], columns[surest]
    found = cells[:, rows, columns].T
    centres = _pixels(rows, columns, found[:, CENTRE], top)
    heights = USUAL_HEIGHT * np.exp(found[:, HEIGHT].clip(-4, 4))
    # Several cells point at each player, and the surest one speaks for them.
    x, y = centres.T[..., None]
    across, down = (SAME_PIXELS + share * heights[:, None] for share in SAME_HEIGHTS)
    repeated = np.triu(((x - x.T) / across) ** 2 + ((y - y.T) / down) ** 2 < 1, 1).any(0)
    players = np.column_stack([1 / (1 + np.exp(-found[:, PLAYER])), centres / size, heights / size[1]])
    return players[~repeated].astype(np.float32)


def read_pitch(cells: np.ndarray, size: tuple[int, int], top: int = 0, aspect: float = 16 / 9) -> Sighting:
    """The pitch head's map of a picture that is displayed at `aspect`, otherwise as `read_players`."""
    on_line = cells[LINE] > 0
    lines, grass = np.flatnonzero(on_line), np.flatnonzero((cells[GROUND] > 0) & ~on_line)
    grass = grass[np.linspace(0, len(grass) - 1, min(len(grass), GRASS_POINTS)).astype(int)]
    rows, columns = np.divmod(np.concatenate([lines, grass]), cells.shape[2])
    found, is_line = cells[:, rows, columns].T, on_line[rows, columns]
    places, spreads = np.stack([_expected(found[:, X], ALONG), _expected(found[:, Y], ACROSS)], -1)
    points = _pixels(rows, columns, found[:, TO_LINE] * is_line[:, None], top) / size
    return Sighting(points, places, spreads, is_line, size, top, aspect)


def _pixels(rows: np.ndarray, columns: np.ndarray, offsets: np.ndarray, top: int) -> np.ndarray:
    return (np.stack([columns, rows], 1) + 0.5 + offsets) * STRIDE + (0, top)


def _expected(logits: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(2, N): the mean of the likeliest knot and those near it, and the deviation of all from that mean."""
    odds = np.exp(logits - logits.max(1, keepdims=True))
    near = odds * (np.abs(np.arange(len(knots)) - odds.argmax(1)[:, None]) <= 2)
    mean = near @ knots / near.sum(1)
    past = (mean - knots[0]) % KNOT_M  # a sure place between two knots is shared between them
    variance = (odds * (knots - mean[:, None]) ** 2).sum(1) / odds.sum(1) - past * (KNOT_M - past)
    return np.stack([mean, np.sqrt(variance.clip(0) + LEAST_SPREAD_M**2)])
