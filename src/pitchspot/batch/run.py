"""A run: a generator of each video's results, and the writers that take them.

A video's trouble stays its own, and no finished work is lost.
"""

import logging
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pitchspot.batch.budget import Budget, OutOfTime, Planner
from pitchspot.batch.job import Job, describe_error, no_frames
from pitchspot.batch.replays import Dropped, ReplaySearch
from pitchspot.batch.results import Outcome, Result
from pitchspot.batch.schedule import Progress, Schedule, SegmentScorer, on_grid
from pitchspot.batch.store import Store, open_store
from pitchspot.batch.writers import WRITING_SHARE, Writer
from pitchspot.errors import PitchspotError
from pitchspot.events import Events
from pitchspot.grounding.scenes import LONGEST_PACKAGE_S, CueReader
from pitchspot.grounding.sure import GlanceReader
from pitchspot.inference.scorer import MakeReader
from pitchspot.possession.names import Teams
from pitchspot.postprocess import MIN_SCORE
from pitchspot.postprocess.events import events_of, peaks_of
from pitchspot.scores import LOST, Scores
from pitchspot.spans import WHOLE, Span, describe_spans, pad_spans, within
from pitchspot.times import format_duration
from pitchspot.video import Recording, Video, as_recording, doubt_about, probe

log = logging.getLogger(__name__)

THOROUGH_EFFORTS = ("exact", "thorough")  # at these, every scene with an event is compared with earlier play
CUES = (*GlanceReader.names, *CueReader.names)  # which are not saved with the scores
REPLAY_SHARE = 0.25  # the search for every replay is planned as this much more video


@dataclass(frozen=True)
class RunOptions:
    min_score: float
    span: Span = WHOLE
    budget: Budget = field(default_factory=Budget)
    spend_budget: bool = False  # whether spare time buys more than the scorer's own effort
    replays: Dropped = Dropped.none
    read_play: bool = True  # whether to find teams and outcomes
    teams: Teams = None
    receptions: bool = False  # whether they are listed as events
    progress: Progress | None = None


def run_videos(
    scorer: SegmentScorer,
    videos: Mapping[str, Video],
    options: RunOptions,
    writers: Sequence[Writer] = (),
    complain: Callable[[str], None] = log.warning,
) -> Outcome:
    """Spot the events in `videos`, given by video_id. Work is saved beside the first writer's output."""
    outcome, beside = Outcome(), Path(writers[0].path) if writers else None
    with open_store(beside, scorer.fingerprint, options.span) as store:
        try:
            with closing(_Run(scorer, options, store).results(videos, drafts=bool(writers))) as results:
                for result in results:
                    for problem in result.problems:
                        complain(problem)
                    for writer in writers:
                        writer.take(result)
                    if not result.is_draft:
                        outcome.add(result)
        except KeyboardInterrupt:
            log.warning("Interrupted. The work so far is saved, and the same command goes on from there.")
            raise
        finally:
            for problem in (problem for writer in writers for problem in writer.close()):
                complain(problem)
                outcome.add(Result("").lack(problem))
        if not (outcome.unfinished or outcome.errors):  # with a refused file put right, it alone is scored
            store.discard(outcome.found)
    return outcome


class _Run:
    def __init__(self, scorer: SegmentScorer, options: RunOptions, store: Store) -> None:
        self._scorer, self._options, self._store = scorer, options, store
        self._readers: list[MakeReader] = [*scorer.readers] * options.read_play
        self._readers += options.replays.value
        self._ladder = [scorer.effort]  # the efforts that it may use, best first
        if options.budget.is_limited:
            efforts = list(scorer.costs)
            self._ladder = efforts if options.spend_budget else efforts[efforts.index(scorer.effort) :]

    def results(self, videos: Mapping[str, Video], drafts: bool) -> Generator[Result, None, None]:
        """A result for each video as it ends. With `drafts`, also what it has so far, now and then."""
        jobs = []
        for video_id, video in videos.items():
            try:
                jobs.append(self._open(video_id, as_recording(video)))
                yield Result(video_id, is_draft=True)
            except OutOfTime:
                yield Result(video_id).lack(f"{video}: out of time; left out whole")
            except Exception as error:  # whatever one video does, the others still run
                yield Result(video_id, problems=[describe_error(error, as_recording(video))], error=error)

        next_draft = 0.0
        try:
            with closing(self._schedule(jobs).run(jobs)) as news:
                for job, ended in news:
                    if ended:
                        yield self._final(job)
                        job.pieces = []  # a season's scores would fill the memory
                    elif drafts and (began := time.monotonic()) >= next_draft:
                        yield self._draft(job)
                        next_draft = began + (time.monotonic() - began) / WRITING_SHARE
        except KeyboardInterrupt:
            yield from (self._draft(job) for job in jobs if job.pieces and drafts)
            raise

    def _open(self, video_id: str, video: Recording) -> Job:
        options = self._options
        margin_s = self._scorer.margin_s + (options.replays is Dropped.every) * LONGEST_PACKAGE_S
        wanted = on_grid(pad_spans([options.span], margin_s), self._scorer.rate)
        job = Job(video_id, video, wanted, options.budget.call(probe, video).duration)
        needed = {name for reader in self._readers for name in reader.names}  # type: ignore[attr-defined]
        job.pieces = self._store.load(job, self._ladder, needed)
        return job

    def _schedule(self, jobs: Sequence[Job]) -> Schedule:
        scorer, options, budget = self._scorer, self._options, self._options.budget
        total_s = sum(job.seconds(job.wanted) for job in jobs)
        rest_s = sum(job.seconds(job.missing()) for job in jobs)
        if any(job.pieces for job in jobs):
            done, total = format_duration(total_s - rest_s), format_duration(total_s)
            log.info(f"Resuming: {done} of {total} was scored before.")
        if budget.is_limited and jobs:
            left = format_duration(max(budget.left(), 0))
            log.info(f"There is {format_duration(rest_s)} of video to score, and the budget leaves {left}.")
        planner = None
        if len(self._ladder) > 1:
            costs = {effort: scorer.costs[effort] for effort in self._ladder}
            extra = (options.replays is Dropped.every) * REPLAY_SHARE
            planner = Planner(costs, scorer.effort, budget, scorer.workers, options.spend_budget, extra)
        return Schedule(scorer, scorer.effort, self._readers, budget, planner, self._store, options.progress)

    def _draft(self, job: Job) -> Result:
        return self._filled(Result(job.video_id, is_draft=True), job.scores(self._ladder))

    def _final(self, job: Job) -> Result:
        result, span = Result(job.video_id, error=job.error), self._options.span
        for problem in job.gaps():
            result.lack(problem)
        scores = job.scores(self._ladder) if job.pieces else None
        if scores is None or not len(asked := scores.between(*span)):
            if not result.lacks:
                result.error = no_frames(job.video, span.start)
                result.problems.append(str(result.error))
            return result
        if lost := asked.spans(LOST):
            result.problems.append(f"{job.video}: damaged; lost {describe_spans(lost)}")
        with suppress(PitchspotError):  # the file may have gone
            result.problems += filter(None, [doubt_about(job.video)])
        for piece in job.pieces:
            result.efforts[piece.effort] += len(piece.scores)
        if self._options.replays is not Dropped.none:
            scores = self._with_replays(job, scores, result)
        return self._filled(result, scores)

    def _filled(self, result: Result, scores: Scores) -> Result:
        """`scores` reach a little past the stretch that was asked for, to settle the events at its ends."""
        options, radii = self._options, self._scorer.ensemble.radii
        if len(asked := scores.between(*options.span).without(CUES)):
            events: Events = events_of(scores, options.min_score, radii, options.teams, options.receptions)
            result.scores = asked
            result.events = events[events.table["time"].between(*options.span, inclusive="left")]
        return result

    def _with_replays(self, job: Job, scores: Scores, result: Result) -> Scores:
        options, every = self._options, self._options.replays is Dropped.every
        peaks = peaks_of(scores, min(options.min_score, MIN_SCORE), self._scorer.ensemble.radii)
        peaks = peaks.chosen(within([options.span], peaks.times))
        times = peaks.times[peaks.heights >= options.min_score]
        # The sure replays are the same at any threshold, and so serve the saved scores too.
        search = ReplaySearch(job, times if every else peaks.times, options.budget, self._store)
        thorough = self._scorer.effort in THOROUGH_EFFORTS
        try:
            scores = replace(scores, replays=search.every(scores, thorough) if every else search.sure(scores))
        except Exception as error:  # whatever one video does, the others still run
            result.lack(f"{describe_error(error, job.video)}; its replays were not left out")
        if search.unchecked:
            result.lack(
                f"{job.video}: out of time; not checked for replays: {describe_spans(search.unchecked)}"
            )
        result.in_replays = int(within(scores.replays, times).sum())
        return scores
