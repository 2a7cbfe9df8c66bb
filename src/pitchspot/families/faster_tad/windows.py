"""Faster-TAD's bookkeeping, without PyTorch: windows of features, Soft-NMS and the offset prior.

Features come on ticks, `TICKS_A_SECOND` of them, and tick i belongs to the time i / `TICKS_A_SECOND`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pitchspot.grounding.spans import Moment, Span, search_span

TICKS_A_SECOND = 4
WINDOW = 16 * TICKS_A_SECOND
HOP = 8 * TICKS_A_SECOND
TARGET_S = 3.0  # the segment to detect starts at the moment and lasts this long
TRAINING_SEARCH_S = 120.0
MOST_MOMENTS = 100
PRIOR_POWERS = (0.0, 0.25, 0.5, 1.0)


def ticks_of(span: Span) -> range:
    """The ticks from the one at or before the start, to before the end; at least one."""
    first = int(span.start * TICKS_A_SECOND)
    return range(first, max(first + 1, int(span.end * TICKS_A_SECOND)))


def window_ticks(replay: Span, search_s: float, hop: int = HOP) -> NDArray[np.int64]:
    """(windows, `WINDOW`) ticks over the search span, the last ending at the replay.

    Where less than one window comes before the replay, the last live tick fills the rest.
    """
    ticks = ticks_of(search_span(replay, search_s))
    last = max(ticks.start, ticks.stop - WINDOW)
    starts = np.array([*range(ticks.start, last, hop), last])
    return np.minimum(starts[:, None] + np.arange(WINDOW), ticks.stop - 1)


def soft_nms(segments: NDArray, scores: NDArray, sigma: float = 0.4) -> tuple[NDArray, NDArray]:
    """Accept the best of (N, 2) segments, damp those that overlap it, and repeat."""
    left, kept, kept_scores = scores.astype(float), [], []
    lengths = segments[:, 1] - segments[:, 0]
    for _ in range(min(MOST_MOMENTS, len(scores))):
        best = int(np.nanargmax(left))
        kept.append(best)
        kept_scores.append(left[best])
        inner = np.minimum(segments[:, 1], segments[best, 1]) - np.maximum(segments[:, 0], segments[best, 0])
        inner = inner.clip(min=0)
        left *= np.exp(-np.square(inner / (lengths + lengths[best] - inner)) / sigma)
        left[best] = np.nan
    return segments[kept], np.array(kept_scores)


def offset_prior(offsets: ArrayLike) -> tuple[float, ...]:
    """For each whole second before a replay, how common it is among `offsets`: smoothed, from 0.05 to 1."""
    seconds = np.arange(int(TRAINING_SEARCH_S))
    counts = np.histogram(offsets, len(seconds), (0, TRAINING_SEARCH_S))[0]
    if not counts.any():
        return ()
    smooth = np.exp(-0.5 * np.square((seconds[:, None] - seconds) / 2)) @ counts
    return tuple(np.maximum(smooth / smooth.max(), 0.05).round(4).tolist())


def commonest_offset(prior: Sequence[float]) -> float:
    return float(np.argmax(prior)) + 0.5


def weigh(moments: Sequence[Moment], replay: Span, prior: Sequence[float], power: float) -> list[Moment]:
    """Scale each moment's score by how common its offset is, and put the best first."""
    if prior:
        seconds = [min(int(replay.start - moment.time), len(prior) - 1) for moment in moments]
        moments = [
            m._replace(score=m.score * prior[s] ** power) for m, s in zip(moments, seconds, strict=True)
        ]
    return sorted(moments, key=lambda moment: -moment.score)
