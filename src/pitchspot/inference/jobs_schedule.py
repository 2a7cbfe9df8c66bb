"""Cutting videos into segments and keeping a spotter's lanes busy with them, until done or out of time."""

import math
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pitchspot.errors import PitchspotError
from pitchspot.inference.budget import LONGEST_S, Budget, Planner, Slot
from pitchspot.inference.effort import Effort
from pitchspot.inference.jobs_progress import Progress
from pitchspot.scores import LOST, Scores
from pitchspot.times import format_duration

if TYPE_CHECKING:
    from pitchspot.inference.spotter import Spotter

Span = tuple[float, float]
TICK_S = 0.1  # how often the clock and the progress line are looked at


@dataclass(eq=False)
class Job:
    """One video, and what has become of its segments."""

    video_id: str
    path: Path
    start: float
    end: float | None  # as asked for; None is the true end
    stop: float  # where it is expected to end, which a header can get wrong
    parts: list[Scores] = field(default_factory=list)
    failed: list[Span] = field(default_factory=list)
    cause: str = ""  # of the first failure
    left_out: list[Span] = field(default_factory=list)  # for want of time


@dataclass(eq=False)
class _Segment:
    job: Job
    start: float
    stop: float
    effort: Effort
    slot: Slot | None
    reached: float = 0.0
    ended: float | None = None  # on the budget's clock, if it was scored whole


class _Stopped(Exception):
    """Unwinds a segment at the deadline, or when the run is interrupted."""


class _Overdue(Exception):
    """Unwinds a segment that is using up the time that the rest needs."""


class Schedule:
    """With a budget, each segment gets the effort of `ladder` that time allows; without, the first."""

    def __init__(
        self,
        spotter: "Spotter",
        jobs: Sequence[Job],
        ladder: Sequence[Effort],
        budget: Budget | None,
        progress: Progress,
    ) -> None:
        self._spotter, self._progress = spotter, progress
        self._best, self._lowest = ladder[0], ladder[-1]
        self._waiting = deque((job, job.start) for job in jobs)
        self._running: dict[Future[Scores], _Segment] = {}
        self._closed = False
        self._scored_s: dict[str, float] = defaultdict(float)
        lengths_s = [job.stop - job.start for job in jobs]
        costs = {effort: spotter.cost(effort) for effort in ladder}
        self._planner = Planner(costs, lengths_s, budget, spotter.lanes) if budget else None
        progress.begin(len(jobs), sum(lengths_s))

    def run(self) -> Generator[Job, None, None]:
        """Each job, once nothing more will be done for it."""
        pool = ThreadPoolExecutor(self._spotter.lanes, "pitchspot-lane")
        try:
            if self._planner and self._waiting:
                self._measure(self._planner)
            while (self._waiting or self._running) and not self._late():
                self._fill(pool)
                done, _ = wait(self._running, TICK_S, FIRST_COMPLETED)
                yield from filter(None, map(self._collect, done))
                self._progress.show(sum(max(s.reached - s.start, 0) for s in self._running.values()))
            yield from self._abandon()
        finally:
            self._closed = True
            pool.shutdown(wait=False)
        if self._planner and (total_s := sum(self._scored_s.values())):
            shares = (f"{name} on {seconds / total_s:.0%}" for name, seconds in self._scored_s.items())
            self._progress.say(f"Effort: {', '.join(shares)} of the video scored.")

    def _measure(self, planner: Planner) -> None:
        """Time the rungs on the first video that can be read, and print the estimate."""
        for job, start in self._waiting:
            for slot in planner.trials(job.stop - start):
                segment = _Segment(job, start, start + slot.length_s, slot.effort, slot)
                try:
                    # Finding the first peaks compiles code, which is better paid for before planning.
                    self._spotter.events(self._score(segment), 1.0)
                except Exception:  # it is reported when the video's turn comes
                    break
                finally:
                    planner.finish(slot, segment.ended)
            else:
                needs = (f"{format_duration(planner.needs(e))} at {e.name}" for e in planner.ladder)
                video, left = map(format_duration, (self._progress.total_s, max(planner.budget.left(), 0)))
                self._progress.say(f"{video} of video needs about {', '.join(needs)}; {left} is left.")
                return

    def _fill(self, pool: ThreadPoolExecutor) -> None:
        while self._waiting and len(self._running) < self._spotter.lanes:
            job, start = self._waiting.popleft()
            rest_s = job.stop - start
            slot = self._planner.take(rest_s) if self._planner else None
            # Without a budget, a video is cut only so that several lanes can share it.
            length_s = slot.length_s if slot else LONGEST_S if self._spotter.lanes > 1 else math.inf
            if length_s < rest_s:
                self._waiting.appendleft((job, start + length_s))
            stop = start + length_s if length_s < rest_s else job.stop
            segment = _Segment(job, start, stop, slot.effort if slot else self._best, slot)
            self._running[pool.submit(self._score, segment)] = segment

    def _score(self, segment: _Segment) -> Scores:
        try:
            return self._attempt(segment, segment.slot.overdue if segment.slot else math.inf)
        except _Overdue:
            segment.effort = self._lowest
            return self._attempt(segment, math.inf)

    def _attempt(self, segment: _Segment, overdue: float) -> Scores:
        def report(reached: float) -> None:
            segment.reached = min(reached, segment.stop)
            if self._closed or self._late():
                raise _Stopped
            if self._planner and self._planner.budget.clock() > overdue:
                raise _Overdue

        report(segment.start)
        job = segment.job
        scores = self._spotter.scores(
            job.path,
            start=segment.start,
            end=segment.stop if segment.stop < job.stop else job.end,
            effort=segment.effort,
            progress=report,
            video_id=job.video_id,
        )
        if self._planner and len(scores) and not scores.spans(LOST):
            segment.ended = self._planner.budget.clock()
        return scores

    def _collect(self, future: Future[Scores]) -> Job | None:
        """File a segment's result, and return its job if that was the last."""
        segment = self._running.pop(future)
        job, span = segment.job, (segment.start, segment.stop)
        try:
            job.parts.append(future.result())
            self._scored_s[segment.effort.name] += segment.stop - segment.start
        except _Stopped:
            job.left_out.append(span)
        except Exception as error:  # whatever one video does, the others still run
            job.failed.append(span)
            job.cause = job.cause or describe(error, job.path)
        if self._planner and segment.slot:
            self._planner.finish(segment.slot, segment.ended)
        unfinished = [s.job for s in self._running.values()] + [
            self._waiting[0][0] if self._waiting else None
        ]
        self._progress.advance(segment.stop - segment.start, video_ended=job not in unfinished)
        return None if job in unfinished else job

    def _abandon(self) -> Iterator[Job]:
        """At the deadline, give up on whatever has not ended."""
        yield from filter(None, map(self._collect, [future for future in self._running if future.done()]))
        spans = [(s.job, (s.start, s.stop)) for s in self._running.values()]
        spans += [(job, (start, job.stop)) for job, start in self._waiting]
        for job, span in spans:
            job.left_out.append(span)
        yield from dict(spans)

    def _late(self) -> bool:
        return self._planner is not None and self._planner.budget.left() <= 0


def describe(error: Exception, path: Path) -> str:
    """One line that names the video and the cause."""
    cause = str(error) if isinstance(error, PitchspotError) else f"{type(error).__name__}: {error}"
    cause = cause.partition("\n")[0]
    return cause if path.name in cause else f"{path}: {cause}"
