"""One video of a run, and the pieces of it that have been scored."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pitchspot.scores import Scores, join
from pitchspot.spans import Span, subtract_spans
from pitchspot.video import Recording


class Piece(NamedTuple):
    effort: str
    scores: Scores

    @property
    def span(self) -> Span:
        """The time that it settles, which has no end once the video has ended."""
        first = round(self.scores.start * self.scores.rate)
        end = (first + len(self.scores)) / self.scores.rate if self.scores.cut else math.inf
        return Span(first / self.scores.rate, end)


@dataclass(eq=False)
class Job:
    video_id: str
    video: Recording
    wanted: list[Span]  # on the scorer's grid
    duration: float  # as the header has it, which can be wrong
    pieces: list[Piece] = field(default_factory=list)
    failed: list[Span] = field(default_factory=list)
    error: Exception | None = None  # the first
    failures_in_a_row: int = 0

    def missing(self, efforts: Collection[str] | None = None) -> list[Span]:
        """The wanted time that has not been scored, or not at one of `efforts`."""
        done = [piece.span for piece in self.pieces if efforts is None or piece.effort in efforts]
        return subtract_spans(self.wanted, done)

    def inside(self, span: Span) -> Span:
        """The part of a span that the video is expected to hold."""
        return Span(span.start, max(min(span.end, self.duration), span.start))

    def seconds(self, spans: Sequence[Span]) -> float:
        return sum(self.inside(span).length for span in spans)

    def scores(self, ladder: Sequence[str]) -> Scores:
        """All the pieces as one. Where they overlap, the effort that is earlier in `ladder` stands."""
        pieces = sorted(self.pieces, key=lambda piece: -ladder.index(piece.effort))
        return join([piece.scores for piece in pieces]).named(self.video_id)
