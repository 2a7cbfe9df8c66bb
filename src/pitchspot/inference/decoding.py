"""Decoding a stretch of video once: it feeds every scorer and reader, and blends their rows as it goes."""

import heapq
import math
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby, starmap
from operator import itemgetter

import numpy as np

from pitchspot.classes import spelt_as
from pitchspot.inference.ensemble import Member
from pitchspot.inference.scorer import FrameReader, MakeReader, Request, Scoring, Seeing, outputs_of
from pitchspot.inference.sources import ENDLESS, Moment, Source
from pitchspot.scores import LOST, Scores, blend, join, resample, row_at
from pitchspot.spans import Span

FEWEST_ROWS = 16  # to give at a time, unless they are awaited live: each lot costs about a millisecond


class Decoding:
    """`classes` and `rate` are the blend's."""

    def __init__(
        self,
        source: Source,
        members: Sequence[Member],
        classes: tuple[str, ...],
        rate: float,
        span: Span,
        effort: str,
        readers: Sequence[MakeReader] = (),
        live: bool = False,
    ) -> None:
        self._source, self._classes, self._rate = source, classes, rate
        self._wanted = wanted = _rows(span, rate)
        self._readers = [make(wanted, rate) for make in readers]
        heads = tuple({head: None for reader in self._readers for head in reader.heads})
        request = Request(wanted, source.aspect, effort, live, heads)
        self._backlogs = [_Backlog(member, classes, span, rate, request) for member in members]
        self._fewest = 1 if live else FEWEST_ROWS
        self._given = wanted.start  # the first row that has not been
        self._lost: list[tuple[float, float]] = []
        self._met_damage = False

    def run(self, stop: threading.Event | None = None) -> Generator[Scores, None, None]:
        """Consecutive scores, soon after they are final. Unless stopped, it gives at least one."""
        source = self._source
        if self._wanted and self._wanted.start < source.length(self._rate):
            consumers = [*self._readers, *(backlog.scoring for backlog in self._backlogs)]
            stacks = any(one.needs_stacks for one in consumers)
            with closing(source.frames_at((moment for moment, _ in self._moments()), stacks)) as frames:
                for (_, turns), frame in zip(self._moments(), frames, strict=False):
                    if stop and stop.is_set():
                        return
                    self._met_damage |= frame.lost
                    for _, _, index, fps, taker in turns:
                        if index >= source.length(fps):
                            continue
                        if isinstance(taker, _Backlog):
                            taker.keep(taker.scoring.feed(index, frame))
                        else:
                            taker.feed(index, frame)
                    ready = min(self._wanted.stop, *(one.reached(self._rate) for one in self._backlogs))
                    if ready >= self._given + self._fewest:
                        yield self._give(ready, cut=True)
            for backlog in self._backlogs:
                backlog.finish(source.length(backlog.fps))
        yield self._give_the_rest()

    def _moments(self) -> Iterator[tuple[Moment, Iterator["_Turn"]]]:
        """Every frame that anything wants, in order of time, and who wants it: the readers first.

        A reader that leaves frames out sees the very pictures that lean scorers do.
        """
        any_is_lean = any(backlog.is_lean for backlog in self._backlogs)

        def own(order: int, taker: "FrameReader | _Backlog") -> Iterator[_Turn]:
            consumer, fps = (taker.scoring, taker.fps) if isinstance(taker, _Backlog) else (taker, self._rate)
            lean = taker.is_lean if isinstance(taker, _Backlog) else any_is_lean and taker.frames.step > 1
            for index in consumer.frames:
                if index >= self._source.length(fps):
                    return
                if consumer.wants(index):
                    yield Moment(index / fps, lean), order, index, fps, taker

        turns = heapq.merge(*starmap(own, enumerate([*self._readers, *self._backlogs])))
        return groupby(turns, itemgetter(0))

    def _give(self, stop: int, cut: bool) -> Scores:
        rows, self._given = range(self._given, stop), stop
        parts = [one.take(rows, self._rate) for one in self._backlogs]
        mixed = parts[0] if len(parts) == 1 else blend(parts, [one.weight for one in self._backlogs])
        outputs = np.concatenate([mixed.probabilities[..., None], mixed.positions], -1)
        listed = outputs[:, [mixed.classes.index(name) for name in self._classes]]
        scores = Scores("", self._classes, self._rate, listed[..., 0], listed[..., 1:], mixed.state)
        scores.start, scores.cut, scores.aspect = rows.start / self._rate, cut, self._source.aspect
        scores.auxiliary = {
            name: outputs[:, n] for n, name in enumerate(mixed.classes) if name not in self._classes
        }
        if self._met_damage:
            self._lost, self._met_damage = self._source.lost(), False
        for lost in self._lost:
            first, last = (max(row_at(time, self._rate) - rows.start, 0) for time in lost)
            scores.state[first:last] = LOST
        seen = {head: array for one in self._backlogs for head, array in one.seen(rows, self._rate).items()}
        for reader in self._readers:
            scores.auxiliary |= reader.read(replace(scores, auxiliary=scores.auxiliary | seen))
        return scores.in_picture(self._source.crop)

    def _give_the_rest(self) -> Scores:
        """With lost rows after them, if the file was cut short."""
        length, self._met_damage = self._source.length(self._rate), True
        scores = self._give(max(min(self._wanted.stop, length), self._given), cut=self._wanted.stop < length)
        missing = max((row_at(end, self._rate) for _, end in self._lost), default=0) - self._given
        if missing <= 0:
            return scores
        blank = {
            name: np.zeros((missing, *one.shape[1:]), one.dtype) for name, one in scores.auxiliary.items()
        }
        tail = Scores("", self._classes, self._rate, np.zeros((missing, len(self._classes)), np.float32))
        return join([scores, replace(tail, state=np.full(missing, LOST), start=scores.end, auxiliary=blank)])


class _Backlog:
    """One scorer at work, and the rows that it has given but the blend has not yet used."""

    def __init__(
        self, member: Member, classes: Sequence[str], span: Span, rate: float, request: Request
    ) -> None:
        checkpoint = member.scorer.checkpoints[0]
        self.weight, self.fps, own = member.weight, checkpoint.config.fps, checkpoint.config.classes
        self._outputs = (*spelt_as(own, classes), *outputs_of(checkpoint)[len(own) :])
        if self.fps < rate:  # a slower scorer's rows must enclose the blend's
            request = request._replace(
                wanted=_rows(Span(max(span.start - 1 / self.fps, 0), span.end + 1 / self.fps), self.fps)
            )
        self.scoring: Scoring = member.scorer.begin(request)
        self.is_lean: bool = getattr(self.scoring, "is_lean", False)
        self._first = request.wanted.start  # of the rows held
        self._held = np.empty((0, len(self._outputs), 3), np.float32)

    def keep(self, rows: np.ndarray) -> None:
        if len(rows):
            self._held = np.concatenate([self._held, rows])

    def finish(self, length: int) -> None:
        self.keep(self.scoring.finish(length))
        self.keep(self._held[-1:])  # for a faster grid's last rows

    def reached(self, rate: float) -> int:
        """The first row of the blend's grid that it cannot give yet."""
        return (
            math.floor((self._first + len(self._held) - 1) / self.fps * rate + 1e-6) + 1
            if len(self._held)
            else 0
        )

    def seen(self, rows: range, rate: float) -> dict[str, np.ndarray]:
        frames = [math.floor(row / rate * self.fps + 1e-6) for row in rows]
        return self.scoring.seen(frames) if isinstance(self.scoring, Seeing) else {}

    def take(self, rows: range, rate: float) -> Scores:
        """These rows of the blend's grid. Earlier ones will not be asked for again."""
        held, start = self._held, self._first / self.fps
        used = min(max(math.floor(rows.stop / rate * self.fps + 1e-6) - self._first, 0), len(held))
        self._held, self._first = held[used:], self._first + used
        if self.fps == rate:
            return Scores("", self._outputs, rate, held[:used, :, 0], held[:used, :, 1:], start=start)
        own = Scores("", self._outputs, self.fps, held[..., 0], held[..., 1:], start=start)
        return resample(own, rate, rows.start / rate, len(rows))


_Turn = tuple[Moment, int, int, float, FrameReader | _Backlog]  # then order, frame number, its rate, taker


def _rows(span: Span, fps: float) -> range:
    return range(row_at(span.start, fps), ENDLESS // 2 if span.end == math.inf else row_at(span.end, fps))
