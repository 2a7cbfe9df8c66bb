"""Many videos to one list of events. A video's trouble stays its own, and no finished work is lost."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from pitchspot.batch.budget import Budget, OutOfTime, Planner
from pitchspot.batch.job import Job, Piece
from pitchspot.batch.output import BallOutput, Output, Write
from pitchspot.batch.replays import ReplaySearch
from pitchspot.batch.schedule import Schedule, SegmentScorer, on_grid
from pitchspot.batch.store import Store, open_store
from pitchspot.errors import PitchspotError, VideoError
from pitchspot.events import Events
from pitchspot.files import refuse_overwrite
from pitchspot.formats import write_events
from pitchspot.formats.ensemble import Ensemble, save_scores
from pitchspot.grounding.scenes import LONGEST_PACKAGE_S, CueReader
from pitchspot.possession.names import Teams
from pitchspot.postprocess.events import events_of
from pitchspot.scores import LOST, SCORED, Scores
from pitchspot.spans import WHOLE, Span, describe_spans, pad_spans, subtract_spans
from pitchspot.times import format_duration, format_time
from pitchspot.video import Recording, Video, as_recording, probe, warn_if_turned

log = logging.getLogger(__name__)

THOROUGH_EFFORTS = ("exact", "thorough")  # at these, every scene with an event is compared with earlier play
REPLAY_SHARE = 0.25  # the search for replays is planned as this much more video
ESTIMATE_AFTER_S = 5.0  # of video

Progress = Callable[[float, float], None]  # is told the seconds of video that are done, and those in all


class Spotting(SegmentScorer, Protocol):
    """A scorer that also says what its scores mean."""

    fingerprint: str  # changes with anything that changes its scores
    files: list[Path]
    ensemble: Ensemble
    margin_s: float  # how far from an event the scores can decide whether it is one
    readers: Sequence[Any]  # of the picture, which teams and outcomes need


@dataclass(frozen=True)
class RunOptions:
    min_score: float
    output: Path | None = None
    write: Write = write_events
    span: Span = WHOLE
    budget: Budget = field(default_factory=Budget)
    spend_budget: bool = False  # whether spare time buys more than the scorer's own effort
    skip_replays: bool = False
    save_scores: Path | None = None
    read_play: bool = True  # whether to find teams and outcomes
    teams: Teams = None
    receptions: bool = False  # whether they are listed as events
    ball: BallOutput | None = None
    progress: Progress | None = None
    complain: Callable[[str], None] = log.warning


@dataclass
class Outcome:
    events: Events = field(default_factory=Events)
    problems: list[str] = field(default_factory=list)  # one line each, which `complain` has been given
    errors: list[Exception] = field(default_factory=list)  # those that refused or broke off a video
    read: int = 0  # videos that were read, whole or in part
    written: int = 0  # those of them that the output holds
    best_score: float = 0.0
    unfinished: str | None = None  # what is lacking, if running again could supply it


def run_videos(scorer: Spotting, videos: Mapping[str, Video], options: RunOptions) -> Outcome:
    """Spot the events in `videos`, given by video_id, going on from any work that was saved."""
    recordings = {video_id: as_recording(video) for video_id, video in videos.items()}
    if options.output:
        chapters = (file for recording in recordings.values() for file in recording.chapters)
        refuse_overwrite(options.output, [*chapters, *scorer.files])
    with open_store(options.output or options.save_scores, scorer.fingerprint) as store:
        outcome = _Run(scorer, options, store).run(recordings)
    if options.output and options.save_scores and outcome.read:  # the scores are as partial as the events
        with suppress(PitchspotError), open_store(options.save_scores, scorer.fingerprint) as store:
            store.mark(outcome.unfinished)
    return outcome


def score_spans(
    scorer: SegmentScorer, video: Video, spans: Sequence[Span], effort: str, readers: Sequence[Any] = ()
) -> Scores:
    """One video's scores inside `spans`, on all the workers. Nothing is saved, and a failure is raised."""
    job, budget = Job("", as_recording(video), on_grid(spans, scorer.rate), probe(video).duration), Budget()
    schedule = Schedule(
        scorer, Planner({effort: 1.0}, effort, budget), budget, lambda rest_s: effort, readers
    )
    list(schedule.run([(job, span) for span in job.wanted]))
    if job.error:
        raise job.error
    return job.scores([effort])


class _Run:
    def __init__(self, scorer: Spotting, options: RunOptions, store: Store) -> None:
        self._scorer, self._options, self._store = scorer, options, store
        self._ladder = _ladder(scorer, options)
        costs = {effort: scorer.costs[effort] for effort in self._ladder}
        self._planner = Planner(
            costs, scorer.effort, options.budget, scorer.workers, once=options.spend_budget
        )
        self._readers: list[Any] = [CueReader] * options.skip_replays + [*scorer.readers] * options.read_play
        self._output = Output(options.output, options.write)
        self._outcome = Outcome()
        self._jobs: list[Job] = []
        self._events: dict[str, Events] = {}  # of the videos that have been closed
        self._lacking: dict[str, str] = {}  # by video_id
        self._efforts: dict[Job, Counter[str]] = {}  # the seconds that each effort scored
        self._in_replays: dict[Job, tuple[int, int]] = {}  # events, and replays
        self._total_s = self._estimate_at_s = 0.0
        # An earlier, finished output stays until this run has a whole video to show, or ends by itself.
        self._sparing = bool(options.output and options.output.exists() and not store.was_unfinished)

    def run(self, videos: Mapping[str, Recording]) -> Outcome:
        options, outcome, was_unfinished = self._options, self._outcome, self._store.was_unfinished
        self._jobs = [job for video_id, video in videos.items() if (job := self._open(video_id, video))]
        if not self._jobs:
            return outcome
        self._total_s = sum(job.seconds(job.wanted) for job in self._jobs)
        try:
            if options.output and not options.output.exists():  # if this cannot work, fail before the work
                options.write(Events(), options.output, video_ids=[job.video_id for job in self._jobs])
            self._store.mark("the run has not ended")
            self._cover()
            self._improve()
        except KeyboardInterrupt:
            self._output.update(self._found, last=True)
            log.warning("Interrupted. The work so far is saved, and the same command goes on from there.")
            raise
        self._output.update(lambda: self._events, last=True)
        if error := self._output.error:
            self._complain(f"{error}; it holds {self._output.written} of {len(self._events)} videos")
            self._lacking[""] = "the last write failed"
        try:
            if options.ball:
                options.ball.write()
        except PitchspotError as failure:
            self._lack("", str(failure))
        outcome.events, outcome.read = Events.concat(self._events.values()).sorted(), len(self._events)
        outcome.written = self._output.written
        if self._lacking:
            first, *others = self._lacking.values()
            outcome.unfinished = first + f", and {len(others)} more problems" * bool(others)
        if outcome.read or not self._sparing or was_unfinished:
            self._store.mark(outcome.unfinished)
        else:
            self._store.mark(None)  # the output is still the earlier run's
        self._summarise()
        return outcome

    def _open(self, video_id: str, video: Recording) -> Job | None:
        options = self._options
        margin_s = self._scorer.margin_s + options.skip_replays * LONGEST_PACKAGE_S
        try:
            duration = options.budget.call(_duration, video)
            job = Job(
                video_id, video, on_grid(pad_spans([options.span], margin_s), self._scorer.rate), duration
            )
            needed = {name for reader in self._readers for name in reader.names}
            saved = self._store.load(job, self._ladder)
        except OutOfTime:
            self._lack(video_id, f"{video}: out of time; left out whole")
        except Exception as error:  # whatever one video does, the others still run
            self._outcome.errors.append(error)
            self._lack(video_id, _describe(error, video))
        else:
            job.pieces = [piece for piece in saved if needed <= piece.scores.auxiliary.keys()]
            return job
        return None

    def _cover(self) -> None:
        """Score all that has not been scored."""
        missing = {job: job.missing() for job in self._jobs}
        rest_s = sum(job.seconds(spans) for job, spans in missing.items())
        if any(job.pieces for job in self._jobs):
            done, total = format_duration(self._total_s - rest_s), format_duration(self._total_s)
            log.info(f"Resuming: {done} of {total} was scored before.")
        if self._options.budget.is_limited:
            self._estimate_at_s = rest_s - ESTIMATE_AFTER_S
            left = format_duration(max(self._options.budget.left(), 0))
            log.info(f"There is {format_duration(rest_s)} of video to score, and the budget leaves {left}.")
        for job, spans in missing.items():
            if not spans:
                self._close(job)
        planned = 1 + self._options.skip_replays * REPLAY_SHARE
        work = [(job, span) for job, spans in missing.items() for span in spans]
        self._score(work, lambda rest_s: self._planner.choose(planned * rest_s))

    def _improve(self) -> None:
        """While there is time, redo what was scored in haste, the worst first."""
        ladder = self._ladder
        for worst in range(len(ladder) - 1, 0, -1):
            jobs = [job for job in self._jobs if job.pieces and job.video_id not in self._lacking]
            rest_s = sum(job.seconds(job.missing(ladder[:1])) for job in jobs)
            fits = self._planner.best_that_fits(rest_s) if self._planner.is_measured else ladder[0]
            effort = ladder[min(ladder.index(fits), worst - 1)]
            work = [(job, span) for job in jobs for span in job.missing(ladder[:worst])]
            if work and self._options.budget.left() > 0:
                self._score(work, lambda rest_s, effort=effort: effort)  # type: ignore[misc]

    def _score(self, work: Sequence[tuple[Job, Span]], choose: Callable[[float], str]) -> None:
        budget = self._options.budget
        schedule = Schedule(
            self._scorer, self._planner, budget, choose, self._readers, self._keep, self._show
        )
        with closing(schedule.run(work)) as ended:
            for job in ended:
                self._close(job)

    def _keep(self, job: Job, piece: Piece) -> None:
        self._store.save(job, piece)
        if job.missing() and not self._sparing:
            self._output.update(self._found)

    def _show(self, rest_s: float) -> None:
        if rest_s < self._estimate_at_s and self._planner.is_measured:
            self._estimate_at_s, effort = 0.0, self._planner.effort
            rest, needs = map(format_duration, (rest_s, self._planner.needs(effort, rest_s)))
            log.info(f"The other {rest} should take {needs} with --effort {effort}.")
        if self._options.progress:
            self._options.progress(max(self._total_s - rest_s, 0), self._total_s)

    def _found(self) -> dict[str, Events]:
        """The events so far. Those of a video that is under way could still turn out to lie in replays."""
        begun = [job for job in self._jobs if job.pieces and job.video_id not in self._events]
        if self._sparing or self._options.skip_replays:
            begun = []
        return self._events | {job.video_id: self._events_in(job.scores(self._ladder)) for job in begun}

    def _events_in(self, scores: Scores) -> Events:
        options = self._options
        events = events_of(
            scores, options.min_score, self._scorer.ensemble.radii, options.teams, options.receptions
        )
        return events[events.table["time"].between(*options.span, inclusive="left")]

    def _close(self, job: Job) -> None:
        """Turn a job's pieces into events, and say what went wrong. Improving a job closes it again."""
        options, again = self._options, job.video_id in self._events
        if not again:
            self._report_gaps(job)
        if not job.pieces:
            return
        scores = job.scores(self._ladder)
        asked = scores.between(*options.span)
        if not len(asked):
            if not job.missing():
                self._outcome.errors.append(error := no_frames(job.video, options.span.start))
                self._complain(str(error))
            return
        if not again and (lost := asked.spans(LOST)):
            self._complain(f"{job.video}: damaged; lost {describe_spans(lost)}")
        events = self._events_in(scores)
        if options.skip_replays:
            scores = self._with_replays(job, scores, events)
            asked, live = scores.between(*options.span), self._events_in(scores)
            count = sum(
                one.start < options.span.end and one.end > options.span.start for one in scores.replays
            )
            self._in_replays[job], events = (len(events) - len(live), count), live
        self._events[job.video_id] = events
        best = asked.probabilities[asked.state == SCORED].max(initial=self._outcome.best_score)
        self._outcome.best_score = float(best)
        if options.ball:
            options.ball.add(asked)
        if options.save_scores:
            try:
                save_scores(asked.without(CueReader.names), options.save_scores, self._scorer.ensemble)
            except PitchspotError as error:
                self._lack(job.video_id, str(error))
        self._count_efforts(job)
        if not job.missing(self._ladder[:1]):
            job.pieces = []  # nothing could improve it, and a season's scores would fill the memory
        self._sparing = False
        self._output.update(self._found)

    def _report_gaps(self, job: Job) -> None:
        missing, begun = job.missing(), any(len(piece.scores) for piece in job.pieces)

        def described(spans: Sequence[Span]) -> str:
            return describe_spans(map(job.inside, spans))

        left_out = subtract_spans(missing, job.failed)
        if job.error and (failed := subtract_spans(missing, left_out)):
            self._outcome.errors.append(job.error)
            cause = _describe(job.error, job.video)
            self._lack(job.video_id, f"{cause}; not scored: {described(failed)}" if begun else cause)
        if left_out:
            part = described(left_out) if begun else "whole"
            self._lack(job.video_id, f"{job.video}: out of time; left out {part}")

    def _with_replays(self, job: Job, scores: Scores, events: Events) -> Scores:
        moments, thorough = events.table["time"].to_numpy(), self._scorer.effort in THOROUGH_EFFORTS
        search = ReplaySearch(job, moments, thorough, self._options.budget, self._store)
        try:
            replays = search.run(scores, shown=bool(self._options.progress))
        except Exception as error:  # whatever one video does, the others still run
            self._lack(job.video_id, f"{_describe(error, job.video)}; its replays were not left out")
            return scores
        if search.unchecked and job.video_id not in self._events:
            unchecked = describe_spans(search.unchecked)
            self._lack(job.video_id, f"{job.video}: out of time; not checked for replays: {unchecked}")
        return replace(scores, replays=replays)

    def _count_efforts(self, job: Job) -> None:
        self._efforts[job], rest_s = Counter(), job.seconds(job.wanted)
        for rung, effort in enumerate(self._ladder, 1):
            before_s, rest_s = rest_s, job.seconds(job.missing(self._ladder[:rung]))
            self._efforts[job][effort] = before_s - rest_s  # type: ignore[assignment]

    def _summarise(self) -> None:
        if self._options.budget.is_limited and (seconds := sum(self._efforts.values(), Counter())):
            shares = (
                f"{e} on {max(seconds[e] / seconds.total(), 0.01):.0%}" for e in self._ladder if e in seconds
            )
            log.info(f"Effort: {', '.join(shares)} of the video scored.")
        if self._in_replays:
            events, replays = map(sum, zip(*self._in_replays.values(), strict=True))
            found = f"Left out {_counted(events, 'event')} in {_counted(replays, 'replay')}."
            log.info(found if replays else "No replay was found, so no event was left out.")

    def _lack(self, video_id: str, problem: str) -> None:
        self._lacking.setdefault(video_id, problem)
        self._complain(problem)

    def _complain(self, problem: str) -> None:
        self._outcome.problems.append(problem)
        self._options.complain(problem)


def no_frames(video: Video, start: float) -> VideoError:
    return VideoError(f"{video}: no frames from {format_time(start)} on")


def _ladder(scorer: SegmentScorer, options: RunOptions) -> list[str]:
    """The efforts that the run may use, best first."""
    if not options.budget.is_limited:
        return [scorer.effort]
    efforts = list(scorer.costs)
    return efforts if options.spend_budget else efforts[efforts.index(scorer.effort) :]


def _duration(video: Recording) -> float:
    duration = probe(video).duration
    with suppress(PitchspotError):
        warn_if_turned(video)
    return duration


def _describe(error: Exception, video: Recording) -> str:
    """One line that names the video and the cause."""
    cause = str(error) if isinstance(error, PitchspotError) else f"{type(error).__name__}: {error}"
    cause = cause.partition("\n")[0]
    return cause if any(file.name in cause for file in video.chapters) else f"{video}: {cause}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
