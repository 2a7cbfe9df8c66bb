"""Stretches of a video's time, in seconds."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pitchspot.errors import UsageError
from pitchspot.times import Time, format_time, parse_time

SPANS_SHOWN = 20


class Span(NamedTuple):
    start: float
    end: float

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def __str__(self) -> str:
        return f"{self.start:g}-{self.end:g}"


WHOLE = Span(0.0, math.inf)


def span_between(start: Time | None, end: Time | None) -> Span:
    """A stretch of video from its two ends, each given as a number, like `12:34.5`, or not at all."""
    span = Span(0.0 if start is None else parse_time(start), math.inf if end is None else parse_time(end))
    if span.length <= 0:
        raise UsageError(f"the end, {end}, must come after the start, {start or 0}")
    return span


def merge_spans(spans: Iterable[Sequence[float]]) -> list[Span]:
    """The same time in order, with spans that overlap or touch joined."""
    merged: list[Span] = []
    for start, end in sorted((float(start), float(end)) for start, end in spans):
        if merged and start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, end))
        else:
            merged.append(Span(start, end))
    return merged


def pad_spans(spans: Iterable[Sequence[float]], margin: float) -> list[Span]:
    """The same time and `margin` more on each side, but none before 0."""
    return merge_spans((max(start - margin, 0), end + margin) for start, end in spans)


def subtract_spans(spans: Iterable[Sequence[float]], removed: Iterable[Sequence[float]]) -> list[Span]:
    """The time of `spans` that lies in none of `removed`, in order."""
    holes, rest = merge_spans(removed), []
    for start, end in merge_spans(spans):
        for hole in holes:
            if hole.start < end and hole.end > start and hole.length:
                rest.append(Span(start, hole.start))
                start = hole.end
        rest.append(Span(start, end))
    return [span for span in rest if span.start < span.end]


def within(spans: ArrayLike, times: ArrayLike) -> NDArray[np.bool_]:
    """For each time, whether it lies in one of the closed `spans`, which may overlap."""
    starts, ends = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    at = np.asarray(times)
    return np.searchsorted(starts, at, side="right") > np.searchsorted(ends, at, side="left")


def describe_spans(spans: Iterable[Sequence[float]]) -> str:
    """For a message: `0:02.00 to 0:04.00, 12:30.00 to 12:31.20`."""
    merged = merge_spans(spans)
    shown = ", ".join(f"{format_time(start)} to {format_time(end)}" for start, end in merged[:SPANS_SHOWN])
    return shown + (f" and {len(merged) - SPANS_SHOWN} more spans" if len(merged) > SPANS_SHOWN else "")
