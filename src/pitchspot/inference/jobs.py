"""Many videos to one output: a video's trouble stays its own, and what is finished is never lost."""

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pitchspot import __version__
from pitchspot.errors import PitchspotError
from pitchspot.events import Events
from pitchspot.files import refuse_overwrite
from pitchspot.formats import write_events
from pitchspot.formats.ensemble import save_scores
from pitchspot.inference.budget import Budget
from pitchspot.inference.effort import Effort
from pitchspot.inference.jobs_progress import Progress
from pitchspot.inference.jobs_resume import Finished
from pitchspot.inference.jobs_schedule import Job, Schedule, Span, describe
from pitchspot.scores import LOST, Scores, join
from pitchspot.times import format_time
from pitchspot.video import probe

if TYPE_CHECKING:
    from pitchspot.inference.spotter import Spotter

WRITING_SHARE = 0.05  # of the run, at most, goes on rewriting the output as it grows
SPANS_SHOWN = 20


@dataclass(frozen=True)
class JobOptions:
    min_score: float
    output: Path | None = None
    write: Callable[..., None] = write_events  # called as write(events, output, video_ids=those read)
    start: float = 0.0
    end: float | None = None
    budget: Budget | None = None
    at_most: Effort | None = None  # the best rung that a budget may use; by default, the ladder's best
    save_scores: Path | None = None
    sift: Callable[[Events, Path], Events] | None = None  # applied to each video's events


@dataclass(frozen=True)
class Outcome:
    events: Events
    problems: list[str]  # one line each, already printed
    read: int  # videos that were read, whole or in part
    written: int  # those of them that the output holds


def run_jobs(spotter: "Spotter", videos: Mapping[str, Path], options: JobOptions) -> Outcome:
    """Spot the events in `videos`, given by video_id. The output is whole and valid at every moment."""
    if options.output:
        refuse_overwrite(options.output, [*videos.values(), *spotter.files])
        if options.output.exists() and not os.access(options.output.resolve().parent, os.W_OK):
            raise PitchspotError(f"{options.output}: cannot write: its folder is read-only")
    budget = options.budget and options.budget.started_up()
    return _Run(spotter, replace(options, budget=budget)).run(videos)


class _Run:
    def __init__(self, spotter: "Spotter", options: JobOptions) -> None:
        self._spotter, self._options = spotter, options
        self._ladder = [spotter.effort]
        if options.budget:
            best = spotter.efforts.index(options.at_most) if options.at_most else 0
            self._ladder = list(spotter.efforts[best:])
        budget_s = options.budget and options.budget.seconds
        settings = (__version__, spotter.fingerprint, self._ladder, budget_s, options.start, options.end)
        self._finished = Finished(options.output, settings) if options.output else None
        self._progress = Progress()
        self._events: dict[str, Events] = {}
        self._problems: list[str] = []
        self._written = 0
        self._write_after = 0.0
        self._out_of_time = False

    def run(self, videos: Mapping[str, Path]) -> Outcome:
        options = self._options
        jobs = [job for video_id, path in videos.items() if (job := self._open(video_id, path))]
        if jobs and options.output and not options.output.exists():
            # An output that cannot be written fails now, before the work.
            options.write(Events(), options.output, video_ids=[job.video_id for job in jobs])
        if self._events:
            self._progress.say(f"Resuming: {len(self._events)} of {len(videos)} videos were finished before.")
        try:
            self._write(last=False)
            schedule = Schedule(self._spotter, jobs, self._ladder, options.budget, self._progress)
            with closing(schedule.run()) as ended:
                for job in ended:
                    self._close(job)
                    self._write(last=False)
        finally:
            self._progress.clear()
            self._write(last=True)
        if self._finished and self._written == len(self._events) and not self._out_of_time:
            self._finished.discard()
        return Outcome(self._all_events(), self._problems, len(self._events), self._written)

    def _open(self, video_id: str, path: Path) -> Job | None:
        """The work to do for a video, or None if it is refused or was finished before."""
        options = self._options
        if options.budget and options.budget.left() <= 0:
            self._out_of_time = True
            self._complain(f"{path}: out of time; left out whole")
            return None
        try:
            stop = min(probe(path).duration, math.inf if options.end is None else options.end)
            scores = self._finished.load(video_id, path) if self._finished else None
        except Exception as error:  # whatever one video does, the others still run
            self._complain(describe(error, path))
            return None
        if scores is None:
            return Job(video_id, path, options.start, options.end, max(stop, options.start))
        self._accept(scores, path)
        return None

    def _close(self, job: Job) -> None:
        parts = [part for part in job.parts if len(part)]
        job.parts.clear()
        if job.failed:
            self._complain(f"{job.cause}; not scored: {_spans(job.failed)}" if parts else job.cause)
        if job.left_out:
            self._out_of_time = True
            self._complain(f"{job.path}: out of time; left out {_spans(job.left_out) if parts else 'whole'}")
        whole = not job.failed and not job.left_out
        if not parts:
            if whole:
                self._complain(f"{job.path}: no frames from {format_time(job.start)} on")
            return
        scores = join(parts)
        if whole and self._finished:
            with suppress(PitchspotError):  # on a full disk, only the means to resume is lost
                self._finished.save(scores)
        self._accept(scores, job.path)

    def _accept(self, scores: Scores, path: Path) -> None:
        options = self._options
        if lost := scores.spans(LOST):
            self._complain(f"{path}: damaged; lost {_spans(lost)}")
        events = self._spotter.events(scores, options.min_score)
        try:
            events = options.sift(events, path) if options.sift else events
            if options.save_scores:
                save_scores(scores, options.save_scores, self._spotter.origin)
        except PitchspotError as error:
            self._complain(str(error))
        self._events[scores.video_id] = events

    def _write(self, last: bool) -> None:
        """An earlier run's output stays until this one has a video to show."""
        output, began = self._options.output, time.monotonic()
        if not output or self._written == len(self._events) or (began < self._write_after and not last):
            return
        try:
            self._options.write(self._all_events(), output, video_ids=list(self._events))
            self._written = len(self._events)
        except PitchspotError as error:
            if last:  # until then, the next write may succeed
                self._complain(f"{error}; it holds {self._written} of this run's {len(self._events)} videos")
        self._write_after = began + (time.monotonic() - began) / WRITING_SHARE

    def _all_events(self) -> Events:
        return Events.concat(self._events.values()).sorted()

    def _complain(self, problem: str) -> None:
        self._problems.append(problem)
        self._progress.say(f"pitchspot: {problem}")


def _spans(spans: Iterable[Span]) -> str:
    joined: list[Span] = []
    for start, end in sorted(spans):
        joined.append((joined.pop()[0] if joined and joined[-1][1] >= start else start, end))
    shown = ", ".join(f"{format_time(start)} to {format_time(end)}" for start, end in joined[:SPANS_SHOWN])
    return shown + (f" and {len(joined) - SPANS_SHOWN} more spans" if len(joined) > SPANS_SHOWN else "")
