"""From recordings to answers: which replays there are, and the live moments that each may show."""

import csv
import io
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tqdm import tqdm

from pitchspot.errors import FormatError, PitchspotError, VideoError
from pitchspot.formats.cameras import Answer, write_answers
from pitchspot.formats.games import game_and_half
from pitchspot.formats.table import as_cell
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.replays import Broadcast
from pitchspot.grounding.spans import Moment
from pitchspot.scores import Scores
from pitchspot.spans import Span, describe_spans

log = logging.getLogger(__name__)

COLUMNS = ("video_id", "replay_start", "replay_end", "time", "score")
LEAST_MATCH = 0.25  # a camera that has only returned to the same view scores up to 0.2

FindEvent = Callable[[Path, Span], float | None]  # the time of the strongest event in a span of a video


class Detector(Protocol):
    """A trained model, such as Faster-TAD."""

    def check(self, recording: Recording, replays: Sequence[Span]) -> None: ...

    def scan(self, recording: Recording, readers: Sequence[Any]) -> Scores | None: ...

    def trace(self, recording: Recording, replay: Span, replays: Sequence[Span]) -> list[Moment]: ...


class Traced(NamedTuple):
    replay: Span
    moments: list[Moment]  # best first; none if the replay's pictures are nowhere in the live play


class Grounder:
    """Traces replays with a trained `detector`, or without one by matching their pictures.

    A match is answered with the event that `find_event` finds in it, or else with its middle.
    """

    def __init__(
        self, detector: Detector | None = None, find_event: FindEvent | None = None, top: int | None = 1
    ) -> None:
        self.detector, self.find_event, self.top = detector, find_event, top
        self.problems = 0  # each has been logged, and the work went on

    def ground(self, recordings: Iterable[Recording], replays: Sequence[Span] = ()) -> "Results":
        """Trace `replays`, or else each recording's labelled ones, or else those that are found."""
        results = []
        for recording in recordings:
            before = self.problems
            try:
                traced = list(self._ground(recording, replays))
            except (VideoError, FormatError) as error:
                self._report(error)
                continue
            if traced or self.problems == before:
                results.append((recording, traced))
            if not traced and self.problems == before:
                log.info(f"{recording}: no replay found")
            if unanswered := sum(not moments for _, moments in traced):
                log.warning(
                    f"{recording}: {unanswered} of {len(traced)} replays repeat no live pictures, so have no "
                    "answer; for another camera's angle, use --weights faster-tad"
                )
            if recording.lost:
                self._report(f"{recording}: damaged; nothing was read at {describe_spans(recording.lost)}")
        return results

    def _report(self, problem: object) -> None:
        self.problems += 1
        log.error(problem)

    def _ground(self, recording: Recording, replays: Sequence[Span]) -> Iterator[Traced]:
        known = bool(replays) or recording.scenes is not None
        broadcast = None if self.detector and known else Broadcast(recording.need_video())
        scan = partial(self.detector.scan, recording) if self.detector else None
        replays = broadcast.find_replays(scan) if broadcast and not known else replays or recording.replays
        if self.detector:
            self.detector.check(recording, [])
        for replay in tqdm(
            sorted(set(replays)), recording.video_id, unit="replay", leave=False, disable=None
        ):
            try:
                if self.detector:
                    self.detector.check(recording, [replay])
                elif broadcast:
                    recording.check(replay, broadcast.duration)
            except PitchspotError as error:
                self._report(error)
                continue
            moments = self._trace(recording, broadcast, replay, replays)
            if moments is None:
                self._report(f"{recording}: the replay {replay} is too short, or follows no live play")
            else:
                yield Traced(replay, moments)
        recording.note_lost(broadcast.lost if broadcast else [])

    def _trace(
        self, recording: Recording, broadcast: Broadcast | None, replay: Span, replays: Sequence[Span]
    ) -> list[Moment] | None:
        """None if there was nothing to compare."""
        if self.detector:
            return self.detector.trace(recording, replay, replays)[: self.top] or None
        assert broadcast
        if not (matches := broadcast.match(replay, replays)[: self.top]):
            return None
        return [
            Moment(self._moment(broadcast.path, m.span), m.score) for m in matches if m.score >= LEAST_MATCH
        ]

    def _moment(self, video: Path, span: Span) -> float:
        time = self.find_event(video, span) if self.find_event and span.length > 0 else None
        return span.middle if time is None else time


Results = Sequence[tuple[Recording, Sequence[Traced]]]


def as_csv(results: Results) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for recording, traced in results:
        for replay, moments in traced:
            answers = [(f"{time:.3f}", f"{score:.4f}") for time, score in moments] or [("", "")]
            for answer in answers:
                writer.writerow(
                    [as_cell(recording.video_id), f"{replay.start:.3f}", f"{replay.end:.3f}", *answer]
                )
    return text.getvalue()


def write_soccernet(results: Results, path: Path) -> None:
    games: dict[str, list[Answer]] = {}
    for recording, traced in results:
        game, half = game_and_half(recording.video_id)
        # The evaluator knows a replay by its label's clock, which need not agree with the position.
        clocks = {scene.end: scene.clock for scene in recording.scenes or ()}
        games.setdefault(game, []).extend(
            Answer(half, int(replay.start), clocks.get(replay.end, int(replay.end)), moments)
            for replay, moments in traced
        )
    write_answers(path, games)
