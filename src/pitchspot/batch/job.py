"""One video of a run, and the pieces of it that have been scored."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pitchspot.errors import PitchspotError, VideoError
from pitchspot.scores import Scores, join
from pitchspot.spans import Span, describe_spans, subtract_spans
from pitchspot.times import format_time
from pitchspot.video import Recording, Video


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

    def missing(self) -> list[Span]:
        """The wanted time that has not been scored."""
        return subtract_spans(self.wanted, [piece.span for piece in self.pieces])

    def gaps(self) -> Iterator[str]:
        """Once nothing more will be done: a line for the time that failed, and one for that left out."""
        missing, begun = self.missing(), any(len(piece.scores) for piece in self.pieces)
        left_out = subtract_spans(missing, self.failed)
        if self.error and (failed := subtract_spans(missing, left_out)):
            cause = describe_error(self.error, self.video)
            yield f"{cause}; not scored: {describe_spans(map(self.inside, failed))}" if begun else cause
        if left_out:
            part = describe_spans(map(self.inside, left_out)) if begun else "whole"
            yield f"{self.video}: out of time; left out {part}"

    def inside(self, span: Span) -> Span:
        """The part of a span that the video is expected to hold."""
        return Span(span.start, max(min(span.end, self.duration), span.start))

    def seconds(self, spans: Sequence[Span]) -> float:
        return sum(self.inside(span).length for span in spans)

    def scores(self, ladder: Sequence[str]) -> Scores:
        """All the pieces as one. Where they overlap, the effort that is earlier in `ladder` stands."""
        pieces = sorted(self.pieces, key=lambda piece: -ladder.index(piece.effort))
        return join([piece.scores for piece in pieces]).named(self.video_id)


def no_frames(video: Video, start: float) -> VideoError:
    return VideoError(f"{video}: no frames from {format_time(start)} on")


def describe_error(error: Exception, video: Recording) -> str:
    """One line that names the video and the cause."""
    cause = str(error) if isinstance(error, PitchspotError) else f"{type(error).__name__}: {error}"
    cause = cause.partition("\n")[0]
    return cause if any(file.name in cause for file in video.chapters) else f"{video}: {cause}"
