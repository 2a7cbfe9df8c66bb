"""Keeping a scorer's workers busy with segments of video, until they are done or time is up."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from pitchspot.batch.budget import TICK_S, Budget, Planner
from pitchspot.batch.job import Job, Piece
from pitchspot.errors import PitchspotError
from pitchspot.scores import LOST, Scores, join, row_at
from pitchspot.spans import Span, merge_spans
from pitchspot.threads import in_background
from pitchspot.times import format_duration
from pitchspot.video import Recording

SHORTEST_S, LONGEST_S = 10.0, 600.0  # of a segment
PIECE_S = 30.0  # of video, or of the clock: all workers together never hold more than this unsaved
PASSED_OVER_S = 30.0  # of video, after a failure
MOST_FAILURES = 3  # in a row, before the rest of a video is given up
STALL_SHARE, SHORTEST_STALL_S = 0.1, 60.0  # with a budget, a worker that is silent this long is given up


class SegmentScorer(Protocol):
    """What a run needs of a `Spotter`, of a cluster, or of a test's stand-in."""

    workers: int  # how many segments it scores at once
    rate: float  # rows a second
    effort: str  # its default
    costs: dict[str, float]  # the efforts that a budget may choose, best first, with rough relative times

    def score_segment(
        self, video: Recording, span: Span, effort: str, readers: Sequence[Any], stop: threading.Event
    ) -> Generator[Scores, None, None]:
        """The rows with `span.start <= time < span.end`, a few at a time, as a whole pass would give them.

        `readers` ride on the same decoding. Once `stop` is set, it may end early.
        """


@dataclass(eq=False)
class _Segment:
    job: Job
    rest: Span
    effort: str
    heard: float  # when it began, or last gave rows
    warm: bool = False  # whether it has given any: the first wait includes seeking and compiling
    unsaved: list[Scores] = field(default_factory=list)
    stop: threading.Event = field(default_factory=threading.Event)


def on_grid(spans: Iterable[Sequence[float]], rate: float) -> list[Span]:
    """The same rows, as spans whose ends can be compared exactly."""
    return merge_spans([time if time == math.inf else row_at(time, rate) / rate for time in s] for s in spans)


class Schedule:
    """One round of work. `keep` is given each piece as it is made, and `show` the seconds still to score.

    `choose` names the effort, given those seconds. When its answer changes, the running segments are broken
    off, and go on from where they were.
    """

    def __init__(
        self,
        scorer: SegmentScorer,
        planner: Planner,
        budget: Budget,
        choose: Callable[[float], str],
        readers: Sequence[Any] = (),
        keep: Callable[[Job, Piece], None] = lambda job, piece: None,
        show: Callable[[float], None] = lambda rest_s: None,
    ) -> None:
        self._scorer, self._planner, self._budget, self._readers = scorer, planner, budget, readers
        self._choose, self._keep, self._show = choose, keep, show
        self._waiting: deque[tuple[Job, Span]] = deque()
        self._waiting_s = 0.0
        self._running: list[_Segment] = []
        self._open: Counter[Job] = Counter()  # each job's segments, waiting and running
        self._ended: deque[Job] = deque()
        self._news: SimpleQueue[tuple[_Segment, float, Scores | BaseException | None]] = SimpleQueue()
        self._saved = budget.clock()

    def run(self, work: Sequence[tuple[Job, Span]]) -> Generator[Job, None, None]:
        """Score the spans in order, and yield each job once nothing more will be done for it."""
        self._open.update(dict.fromkeys((job for job, _ in work), 0))  # in their order
        for job, span in reversed(work):
            self._put_first(job, span)
        try:
            while self._open and self._budget.left() > 0:
                self._plan()
                with suppress(Empty):
                    self._hear(*self._news.get(timeout=TICK_S))
                while self._ended:
                    yield self._ended.popleft()
        finally:
            for segment in self._running:
                segment.stop.set()
            for segment, when, news in self._unheard():
                if isinstance(news, Scores):
                    self._hear(segment, when, news)
            self._save_all()
        yield from self._open

    def _unheard(self) -> Iterator[tuple[_Segment, float, Any]]:
        return (self._news.get() for _ in range(self._news.qsize()))

    def _plan(self) -> None:
        rest_s = self._waiting_s + sum(one.job.inside(one.rest).length for one in self._running)
        effort, now = self._choose(rest_s), self._budget.clock()
        patience_s = max(STALL_SHARE * self._budget.seconds, SHORTEST_STALL_S)
        for segment in self._running[::-1]:
            if segment.effort != effort and segment.rest.start < segment.rest.end:
                self._put_first(segment.job, segment.rest)
                self._end(segment)
            elif now - segment.heard > patience_s and self._news.empty():
                self._fail(segment, PitchspotError(f"no progress for {format_duration(now - segment.heard)}"))
        self._show(rest_s)
        while self._waiting and len(self._running) < self._scorer.workers:
            self._running.append(segment := _Segment(*self._take(), effort, now))
            in_background(self._work, segment, segment.rest)

    def _put_first(self, job: Job, span: Span) -> None:
        self._waiting.appendleft((job, span))
        self._waiting_s += job.inside(span).length
        self._open[job] += 1

    def _take(self) -> tuple[Job, Span]:
        """Segments shrink towards the end of the work, so that several workers end together."""
        length_s = min(max(self._waiting_s / self._scorer.workers, SHORTEST_S), LONGEST_S)
        job, span = self._waiting.popleft()
        self._waiting_s -= job.inside(span).length
        if job.inside(span).length > length_s + SHORTEST_S / 2:
            span = self._split(job, span, length_s)
        return job, span

    def _split(self, job: Job, span: Span, length_s: float) -> Span:
        """The first `length_s` of a span. The rest is put back."""
        (first,) = on_grid([(span.start, span.start + length_s)], self._scorer.rate)
        self._put_first(job, Span(first.end, span.end))
        return first

    def _work(self, segment: _Segment, span: Span) -> None:
        """On a thread of its own."""
        ending: BaseException | None = None
        try:
            video, effort = segment.job.video, segment.effort
            with closing(
                self._scorer.score_segment(video, span, effort, self._readers, segment.stop)
            ) as rows:
                for scores in rows:
                    self._news.put((segment, self._budget.clock(), scores))
                    if segment.stop.is_set():
                        break
        except BaseException as error:  # whatever one video does, the others still run
            ending = error
        self._news.put((segment, self._budget.clock(), ending))

    def _hear(self, segment: _Segment, when: float, news: Scores | BaseException | None) -> None:
        if segment not in self._running:
            return
        if news is None:
            self._end(segment)
        elif isinstance(news, Exception):
            self._fail(segment, news)
        elif isinstance(news, BaseException):
            raise news
        else:
            if segment.warm and len(news) and LOST not in news.state:
                self._planner.record(segment.effort, len(news) / news.rate, when - segment.heard)
            segment.heard, segment.warm, segment.job.failures_in_a_row = when, True, 0
            segment.rest = Span(min(Piece(segment.effort, news).span.end, segment.rest.end), segment.rest.end)
            segment.unsaved.append(news)
            unsaved_s = sum(_seconds(one.unsaved) for one in self._running)
            if max(unsaved_s, when - self._saved) >= PIECE_S:
                self._save_all()

    def _fail(self, segment: _Segment, error: Exception) -> None:
        """A fault may belong to one spot of the video, so go on a little after it."""
        job, failed = segment.job, segment.rest
        job.error, job.failures_in_a_row = job.error or error, job.failures_in_a_row + 1
        if job.failures_in_a_row < MOST_FAILURES and job.inside(failed).length > PASSED_OVER_S + 1:
            failed = self._split(job, failed, PASSED_OVER_S)
        job.failed.append(failed)
        self._end(segment)

    def _end(self, segment: _Segment) -> None:
        segment.stop.set()
        self._running.remove(segment)
        self._save(segment)
        self._open[segment.job] -= 1
        if not self._open[segment.job]:
            del self._open[segment.job]
            self._ended.append(segment.job)

    def _save_all(self) -> None:
        self._saved = self._budget.clock()
        for segment in self._running:
            self._save(segment)

    def _save(self, segment: _Segment) -> None:
        if segment.unsaved:
            segment.job.pieces.append(piece := Piece(segment.effort, join(segment.unsaved)))
            segment.unsaved = []
            self._keep(segment.job, piece)


def _seconds(parts: Sequence[Scores]) -> float:
    return parts[-1].end - parts[0].start if parts else 0.0
