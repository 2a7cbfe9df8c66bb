"""From recordings to answers: which replays there are, and the live moments that each may show."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from pitchspot.errors import PitchspotError
from pitchspot.formats.cameras import Answer, write_answers
from pitchspot.formats.games import game_and_half
from pitchspot.formats.table import as_cell
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.replays import Broadcast
from pitchspot.grounding.spans import Moment, Span

if TYPE_CHECKING:
    from pitchspot.grounding.detector import Detector
    from pitchspot.inference.spotter import Spotter

COLUMNS = ("video_id", "replay_start", "replay_end", "time", "score")
LEAST_EVENT_SCORE = 0.05
SPOTTING_MARGIN_S = 0.4  # so that a score that is still rising at the span's end is not taken for a peak


class Traced(NamedTuple):
    replay: Span
    moments: list[Moment]  # best first


class Grounder:
    """Traces replays with a trained `detector`, or without one by matching their pictures.

    A match is answered with the strongest event that the `spotter` weights find in it. With
    `spot=False`, or if they find none, the answer is the middle of the match.
    """

    def __init__(
        self,
        detector: "Detector | None" = None,
        spotter: Sequence[Path] | None = None,
        spot: bool = True,
        device: str = "auto",
        top: int | None = 1,
    ) -> None:
        self.detector, self.spot, self.top = detector, spot, top
        self._spotter_weights, self._device = spotter, device

    @cached_property
    def spotter(self) -> "Spotter":
        from pitchspot.inference.spotter import Spotter

        return Spotter(self._spotter_weights, self._device)

    def ground(
        self, recording: Recording, replays: Sequence[Span], refuse: Callable[[PitchspotError], None]
    ) -> Iterator[Traced]:
        """Trace `replays`, or else the labelled ones, or else those found. `refuse` hears of each bad one."""
        known = bool(replays) or recording.shots is not None
        broadcast = None if self.detector and known else Broadcast(recording.need_video())
        replays = broadcast.find_replays() if broadcast and not known else replays or recording.replays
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
                refuse(error)
                continue
            moments = self._trace(recording, broadcast, replay, replays)
            if moments:
                yield Traced(replay, moments)
            else:
                refuse(
                    PitchspotError(f"{recording}: the replay {replay} is too short, or follows no live play")
                )
        recording.note_lost(broadcast.lost if broadcast else [])

    def _trace(
        self, recording: Recording, broadcast: Broadcast | None, replay: Span, replays: Sequence[Span]
    ) -> list[Moment]:
        if self.detector:
            return self.detector.trace(recording, replay, replays)[: self.top]
        assert broadcast
        matches = broadcast.match(replay, replays)[: self.top]
        return [Moment(self._moment(broadcast.path, match.span), match.score) for match in matches]

    def _moment(self, video: Path, span: Span) -> float:
        if not self.spot:
            return span.middle
        scores = self.spotter.scores(
            video, max(0, span.start - SPOTTING_MARGIN_S), span.end + SPOTTING_MARGIN_S
        )
        events = self.spotter.events(scores, LEAST_EVENT_SCORE).table
        inside = events[events["time"].between(*span)]
        return float(inside["time"][inside["score"].idxmax()]) if len(inside) else span.middle


Results = Iterable[tuple[Recording, Sequence[Traced]]]


def as_csv(results: Results) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for recording, traced in results:
        for replay, moments in traced:
            for time, score in moments:
                times = (f"{seconds:.3f}" for seconds in (*replay, time))
                writer.writerow([as_cell(recording.video_id), *times, f"{score:.4f}"])
    return text.getvalue()


def write_soccernet(results: Results, path: Path) -> None:
    games: dict[str, list[Answer]] = {}
    for recording, traced in results:
        game, half = game_and_half(recording.video_id)
        # The evaluator knows a replay by its label's clock, which need not agree with the position.
        clocks = {shot.end: shot.clock for shot in recording.shots or ()}
        games.setdefault(game, []).extend(
            Answer(half, int(replay.start), clocks.get(replay.end, int(replay.end)), moments)
            for replay, moments in traced
        )
    write_answers(path, games)
