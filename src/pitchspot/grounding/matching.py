"""Match a replay's pictures against the live play before it, allowing for zoom and slow motion.

A few key frames of the replay are correlated with every live frame, at every zoom and position, on small
pictures. A replay is a straight line through that table, whose slope is its speed. The best lines are then
checked on larger pictures, where the players and not only the pitch have to agree.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pitchspot.machine import allowed_cores
from pitchspot.spans import Span, within

RATE = 10  # pictures a second
SIZE = (256, 144)
SHRINK = 2  # the first search runs on pictures this many times smaller...
STRIDE = 3  # ...and on every third one
FEWEST_KEYS, MOST_KEYS = 3, 6  # between them, one a second
CROP = 0.1  # of each side of a replay is ignored, since captions and scoreboards are there
ZOOMS = 1.09 ** np.arange(13)  # up to 2.8
SPEEDS = np.arange(0.1, 1.11, 0.025)
CANDIDATES = 3
APART_S = 3.0  # between candidates
REACH = 12  # pictures either side of a line that the check compares
CONVINCING = 0.5  # the score from which a match is taken to be the same footage

Pictures = NDArray[np.uint8]
Floats = NDArray[np.float32]


class Footage(NamedTuple):
    """Grey pictures of `SIZE`, `RATE` a second from `start`."""

    start: float
    pictures: Pictures

    @property
    def times(self) -> NDArray[np.float64]:
        return self.start + np.arange(len(self.pictures)) / RATE


class Match(NamedTuple):
    span: Span  # the live time that the replay covers
    score: float


def match_replay(footage: Footage, replay: Span, excluded: Sequence[Span] = ()) -> list[Match]:
    """The likeliest live spans, best first. `footage` holds the replay and the time to search before it."""
    times = footage.times
    live = footage.pictures[times < replay.start]
    inside = np.flatnonzero((times >= replay.start) & (times < replay.end))
    if not len(live) or not len(inside):
        return []
    usable = ~within(np.reshape(excluded, (-1, 2)), times[: len(live)])
    # The ends are left out: a wipe covers them, and people type them roughly.
    count = min(max(round(replay.length), FEWEST_KEYS), MOST_KEYS)
    chosen = np.unique(inside[(np.linspace(0.14, 0.86, count) * len(inside)).astype(int)])
    keys, lags = footage.pictures[chosen], (times[chosen] - replay.middle) * RATE

    evidence, zooms = _survey(keys, live[::STRIDE])
    evidence[:, ~usable[::STRIDE]] = 0
    strengths, slopes = _lines(evidence, lags / STRIDE, np.arange(evidence.shape[1]))
    strengths[~usable[::STRIDE]] = -np.inf
    matches: list[Match] = []
    while len(matches) < CANDIDATES and strengths.max() > -np.inf:
        best = int(strengths.argmax())
        strengths[np.abs(np.arange(len(strengths)) - best) <= APART_S * RATE / STRIDE] = -np.inf
        line = np.clip(np.rint(best + slopes[best] * lags / STRIDE).astype(int), 0, evidence.shape[1] - 1)
        table, score = _check(keys, live, usable, line * STRIDE, zooms[np.arange(len(keys)), line])
        centres = best * STRIDE + np.arange(-REACH, REACH, 0.25)
        fits, speeds = _lines(table, lags, centres)
        middle, half = (
            footage.start + centres[fits.argmax()] / RATE,
            speeds[fits.argmax()] * replay.length / 2,
        )
        start, end = np.clip([middle - half, middle + half], 0, replay.start).tolist()
        matches.append(Match(Span(start, end), score))
    return _ranked(matches)


def _ranked(matches: list[Match]) -> list[Match]:
    """Best first. Where the same footage was shown twice, the later showing was itself a replay."""
    convincing = [match for match in matches if match.score >= CONVINCING]
    if convincing:
        first = min(convincing).span
        same = max((match for match in convincing if match.span.start <= first.end), key=lambda m: m.score)
        matches = [m if m is same else m._replace(score=min(m.score, same.score) / 2) for m in matches]
    return sorted(matches, key=lambda match: -match.score)


def _detail(picture: Pictures, size: tuple[int, int]) -> Floats:
    """Resize, and keep the band that players and lines are in. Bright edges count no more than players."""
    small = cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.tanh((cv2.GaussianBlur(small, (0, 0), 0.9) - cv2.GaussianBlur(small, (0, 0), 3.0)) / 8)


def _template(key: Pictures, size: tuple[int, int], zoom: float) -> Floats:
    """The middle of a key frame, at the scale that it would have in a live picture of `size`."""
    width, height = round(size[0] / zoom), round(size[1] / zoom)
    left, top = round(width * CROP), round(height * CROP)
    return _detail(key, (width, height))[top : height - top, left : width - left]


class _Correlator:
    """The normalised correlation of a template with many pictures, at every position."""

    def __init__(self, details: Floats) -> None:
        self.height, self.width = details.shape[1:]
        self.spectra = np.fft.rfft2(details)
        self.energy = np.array([cv2.integral(one, sdepth=cv2.CV_32F) for one in np.square(details)])

    def best(self, templates: Sequence[Floats]) -> Floats:
        """(templates, pictures): the best correlation over positions, for templates of one shape."""
        (h, w), energy = templates[0].shape, self.energy
        under = energy[:, h:, w:] - energy[:, :-h, w:] - energy[:, h:, :-w] + energy[:, :-h, :-w]
        scale = 1 / np.sqrt(np.maximum(under, 0) + 1e-4 * h * w)  # so that bare grass matches nothing
        rows = []
        for template in templates:
            unit = template / np.sqrt(np.square(template).sum() + 1e-4 * h * w)
            product = self.spectra * np.fft.rfft2(unit, (self.height, self.width)).conj()
            columns = np.fft.ifft(product, axis=1)[:, : self.height - h + 1]
            rows.append((np.fft.irfft(columns, self.width)[..., : self.width - w + 1] * scale).max((1, 2)))
        return np.array(rows)


def _survey(keys: Pictures, live: Pictures) -> tuple[Floats, Floats]:
    """(keys, live): how well each pair agrees, and at which zoom."""
    size = (SIZE[0] // SHRINK, SIZE[1] // SHRINK)
    correlator = _Correlator(np.array([_detail(picture, size) for picture in live]))
    table = np.array(
        _on_all_cores(lambda zoom: correlator.best([_template(k, size, zoom) for k in keys]), ZOOMS)
    )
    # A small template matches by chance more easily than a large one.
    evidence = np.arctanh(table.clip(0, 0.99)) / np.sqrt(ZOOMS)[:, None, None]
    return evidence.max(0), ZOOMS[evidence.argmax(0)]


def _lines(table: Floats, lags: NDArray, centres: NDArray) -> tuple[NDArray, NDArray]:
    """For each centre, the best mean of `table` along a line through it, and that line's speed."""
    columns = np.arange(table.shape[1])
    means = np.mean(
        [
            np.interp(centres + SPEEDS[:, None] * lag, columns, row, left=0, right=0)
            for row, lag in zip(table, lags, strict=True)
        ],
        axis=0,
    )
    return means.max(0), SPEEDS[means.argmax(0)]


def _check(
    keys: Pictures, live: Pictures, usable: NDArray[np.bool_], line: NDArray, zooms: Floats
) -> tuple[Floats, float]:
    """Compare each key with the live pictures near `line`; return that table and the line's score.

    The same footage agrees closely, and at one instant. A camera that has only returned to the same view
    agrees about as well a second earlier or later.
    """
    table = np.zeros((len(keys), len(live)), np.float32)

    def compare(row: Floats, key: Pictures, index: int, zoom: float) -> tuple[float, float]:
        near = np.arange(max(0, index - REACH), min(len(live), index + REACH + 1))
        details = np.array([_detail(picture, SIZE) for picture in live[near]])
        row[near] = _Correlator(details).best([_aligned(key, details[index - near[0]], zoom)])[0]
        row[~usable] = 0
        far = near[np.abs(near - row.argmax()) > REACH // 2]
        return row.max(), 1 - (1 - row.max()) / (1 - row[far].max(initial=0) + 1e-3)

    peaks, sharpness = np.transpose(_on_all_cores(compare, table, keys, line, zooms))
    agreement = _rise(float(np.median(peaks)), 0.73, 0.05)
    return table, agreement * (0.2 + 0.8 * _rise(float(np.median(sharpness)), 0.3, 0.05))


def _on_all_cores(function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(min(allowed_cores(), MOST_KEYS)) as pool:
        return list(pool.map(function, *arguments))


def _rise(value: float, middle: float, width: float) -> float:
    return float(1 + np.tanh((value - middle) / width / 2)) / 2


def _aligned(key: Pictures, detail: Floats, zoom: float) -> Floats:
    """The key's template at the exact zoom that fits `detail`, where the search only had it roughly."""
    templates = [_template(key, SIZE, zoom * factor) for factor in 1.015 ** np.arange(-4, 5)]
    return max(templates, key=lambda t: cv2.matchTemplate(detail, t, cv2.TM_CCORR_NORMED).max())
