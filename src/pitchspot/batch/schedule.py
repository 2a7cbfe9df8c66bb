"""Keeping a scorer's workers busy with segments of video, until they are done or time is up."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Protocol

from pitchspot.batch.budget import TICK_S, Budget, Plan, Planner
from pitchspot.batch.job import Job, Piece
from pitchspot.batch.store import Store
from pitchspot.errors import PitchspotError
from pitchspot.formats.ensemble import Ensemble
from pitchspot.inference.scorer import MakeReader
from pitchspot.scores import LOST, Scores, join, row_at
from pitchspot.spans import Span, merge_spans
from pitchspot.threads import in_background
from pitchspot.times import format_duration
from pitchspot.video import Recording, Video, as_recording, probe

SHORTEST_S, LONGEST_S = 10.0, 600.0  # of a segment
PIECE_S = 30.0  # of video, or of the clock: all workers together never hold more than this unsaved
PASSED_OVER_S = 30.0  # of video, after a failure
MOST_FAILURES = 3  # in a row, before the rest of a video is given up
STALL_SHARE, SHORTEST_STALL_S = 0.1, 60.0  # with a budget, a worker that is silent this long is given up

Progress = Callable[[float, float], None]  # is told the seconds of video that are done, and those in all


class SegmentScorer(Protocol):
    """What a run needs of a `LocalScorer`, of a cluster, or of a test's stand-in."""

    workers: int  # how many segments it scores at once
    rate: float  # rows a second
    effort: str  # its default
    costs: dict[str, float]  # the efforts that a budget may choose, best first, with rough relative times
    fingerprint: str  # changes with anything that changes its scores
    ensemble: Ensemble
    margin_s: float  # how far from an event the scores can decide whether it is one
    readers: list[MakeReader]  # of the picture, which teams and outcomes need

    def score_segment(
        self, video: Recording, span: Span, effort: str, readers: Sequence[MakeReader], stop: threading.Event
    ) -> Generator[Scores, None, None]:
        """The rows with `span.start <= time < span.end`, a few at a time, as a whole pass would give them.

        `readers` ride on the same decoding. Once `stop` is set, it may end early.
        """

    def what_ran(self) -> str:
        """The models and their pictures' sizes, the runtime and the device."""


@dataclass(eq=False)
class _Segment:
    job: Job
    rest: Span
    effort: str
    due: float  # when it is broken off
    heard: float  # when it began, or last gave rows
    warm: bool = False  # whether it has given any: the first wait includes seeking and compiling
    unsaved: list[Scores] = field(default_factory=list)
    stop: threading.Event = field(default_factory=threading.Event)


def on_grid(spans: Iterable[Sequence[float]], rate: float) -> list[Span]:
    """The same rows, as spans whose ends can be compared exactly."""
    return merge_spans([time if time == math.inf else row_at(time, rate) / rate for time in s] for s in spans)


def score_spans(
    scorer: SegmentScorer,
    video: Video,
    spans: Sequence[Span],
    effort: str,
    readers: Sequence[MakeReader] = (),
) -> Scores:
    """One video's scores inside `spans`, on all the workers. Nothing is saved, and a failure is raised."""
    job = Job("", as_recording(video), on_grid(spans, scorer.rate), probe(video).duration)
    list(Schedule(scorer, effort, readers, Budget()).run([job]))
    if job.error:
        raise job.error
    return job.scores([effort])


class Schedule:
    """Scores what the jobs lack, at `effort` unless a `planner` chooses one for each segment."""

    def __init__(
        self,
        scorer: SegmentScorer,
        effort: str,
        readers: Sequence[MakeReader],
        budget: Budget,
        planner: Planner | None = None,
        store: Store | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._scorer, self._effort, self._readers, self._budget = scorer, effort, readers, budget
        self._planner, self._store, self._progress = planner, store, progress
        self._waiting: deque[tuple[Job, Span]] = deque()
        self._waiting_s = 0.0
        self._running: list[_Segment] = []
        self._open: Counter[Job] = Counter()  # each job's segments, waiting and running
        self._changed: dict[Job, None] = {}  # the jobs that have grown or ended, in order
        self._news: SimpleQueue[tuple[_Segment, float, Scores | BaseException | None]] = SimpleQueue()
        self._saved = budget.clock()

    def run(self, jobs: Sequence[Job]) -> Generator[tuple[Job, bool], None, None]:
        """Yield a job when it gains a piece or ends, with whether it has ended. Each ends once."""
        total_s = sum(job.seconds(job.wanted) for job in jobs)
        self._changed = dict.fromkeys(job for job in jobs if not job.missing())
        for job in reversed(jobs):
            for span in reversed(job.missing()):
                self._put_first(job, span)
        try:
            while self._open and self._budget.left() > 0:
                self._start_segments(total_s)
                yield from self._changes()
                with suppress(Empty):
                    self._hear(*self._news.get(timeout=TICK_S))
        finally:
            for segment in self._running:
                segment.stop.set()
            for segment, when, news in [self._news.get() for _ in range(self._news.qsize())]:
                if isinstance(news, Scores):
                    self._hear(segment, when, news)
            self._save_all()
        yield from ((job, True) for job in jobs if job in self._open or job in self._changed)

    def _changes(self) -> list[tuple[Job, bool]]:
        changed, self._changed = self._changed, {}
        return [(job, job not in self._open) for job in changed]

    def _start_segments(self, total_s: float) -> None:
        now, patience_s = self._budget.clock(), max(STALL_SHARE * self._budget.seconds, SHORTEST_STALL_S)
        for segment in self._running[::-1]:
            if now - segment.heard > patience_s and self._news.empty():
                self._fail(segment, PitchspotError(f"no progress for {format_duration(now - segment.heard)}"))
            elif segment.heard > segment.due and segment.rest.start < segment.rest.end:
                self._put_first(segment.job, segment.rest)
                self._end(segment)
        rest_s = self._waiting_s + sum(one.job.inside(one.rest).length for one in self._running)
        while self._waiting and len(self._running) < self._scorer.workers:
            plan = self._planner.plan(rest_s) if self._planner else Plan(self._effort, LONGEST_S)
            segment = _Segment(*self._take(plan.video_s), plan.effort, now + plan.allowed_s, now)
            self._running.append(segment)
            in_background(self._work, segment, segment.rest)
        if self._progress:
            self._progress(max(total_s - rest_s, 0), total_s)

    def _put_first(self, job: Job, span: Span) -> None:
        self._waiting.appendleft((job, span))
        self._waiting_s += job.inside(span).length
        self._open[job] += 1

    def _take(self, longest_s: float) -> tuple[Job, Span]:
        """Segments shrink towards the end of the work, so that several workers end together."""
        length_s = min(max(self._waiting_s / self._scorer.workers, SHORTEST_S), LONGEST_S, longest_s)
        job, span = self._waiting.popleft()
        self._waiting_s -= job.inside(span).length
        if job.inside(span).length > length_s + min(length_s, SHORTEST_S) / 2:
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
            reached = min(Piece(segment.effort, news).span.end, segment.rest.end)
            is_fair = segment.warm or reached == segment.rest.end  # or it would never be timed
            if self._planner and is_fair and len(news) and LOST not in news.state:
                self._planner.record(segment.effort, len(news) / news.rate, when - segment.heard)
            segment.heard, segment.warm, segment.job.failures_in_a_row = when, True, 0
            segment.rest = Span(reached, segment.rest.end)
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
            self._changed[segment.job] = None

    def _save_all(self) -> None:
        self._saved = self._budget.clock()
        for segment in self._running:
            self._save(segment)

    def _save(self, segment: _Segment) -> None:
        if segment.unsaved:
            segment.job.pieces.append(piece := Piece(segment.effort, join(segment.unsaved)))
            segment.unsaved, self._changed[segment.job] = [], None
            if self._store:
                self._store.save(segment.job, piece)


def _seconds(parts: Sequence[Scores]) -> float:
    return parts[-1].end - parts[0].start if parts else 0.0
