"""The replays that are sure, found at almost no cost: between logo wipes, or slowed and matched.

Thumbnails of the frames that scoring decodes anyway say where to look. Only there is more decoded.
"""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pitchspot.grounding import likeness, matching
from pitchspot.grounding.matching import Footage
from pitchspot.grounding.replays import SHORTEST_COMPARED_S, SHORTEST_SOURCE_S
from pitchspot.grounding.scenes import LONGEST_PACKAGE_S, Changes
from pitchspot.possession.maps import look_step, looks
from pitchspot.scores import Scores
from pitchspot.spans import Span, pad_spans, within
from pitchspot.video import Frame, Video, VideoReader, cuts

GLANCE = "glance"
LONGEST_WIPE_S, LONGEST_CARD_S = 1.5, 0.7  # of a logo that moves in, and of one that is cut to
STEEPEST = 0.8  # the share of its whole change that a moving logo makes in one frame
WIPE_REACH_S = 0.3  # round a logo's glances, every frame is read
PLAIN = 25.0  # a picture whose colours all lie within so many levels is a fade or a flash, and no logo
CUT_RATIO, CUT_LEVELS = 1.3, 1.5  # by which the change across a wipe passes that on its quieter side
SLOWED = 0.85  # the fastest that a slowed replay runs
SEEMS_SLOWED, VERY_ALIKE = 0.98, 0.55  # in thumbnails; short of these, decoding again has never paid
LONGEST_SLOWED_S = 20.0
SOURCE_REACH_S = 2.0  # round the play that a scene looks like, the pictures are compared


class GlanceReader:
    """A `FrameReader` that keeps a thumbnail at each row where the picture is looked at."""

    names = (GLANCE,)
    heads: tuple[str, ...] = ()
    needs_stacks = False

    def __init__(self, wanted: range, rate: float) -> None:
        step = look_step(rate)
        self.frames = range(wanted.start + -wanted.start % step, wanted.stop, step)
        self._seen: dict[int, np.ndarray] = {}

    def wants(self, index: int) -> bool:
        return True

    def feed(self, index: int, frame: Frame) -> None:
        self._seen[index] = _glance(frame)

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        glances = np.zeros((len(scores), cuts.TINY[0] * cuts.TINY[1], 3), np.uint8)
        for row in looks(scores).tolist():
            glances[row] = self._seen.pop(round(scores.start * scores.rate) + row, 0)
        return {GLANCE: glances}


class Glances:
    """Those of a stretch of scores that has no gap. `moments` are the times of its events."""

    def __init__(self, video: Video, scores: Scores, moments: np.ndarray) -> None:
        rows, self._step = looks(scores), look_step(scores.rate)
        self._video, self._rate, self._moments = video, scores.rate, moments
        self._start = scores.start + rows[0] / scores.rate  # of the first glance, from which `Changes` count
        self._coarse = Changes.of_thumbnails(scores.auxiliary[GLANCE][rows], scores.rate / self._step)
        # Beyond these edges there is video that was not scored, and may hold a wipe.
        self._edges = 0 if scores.start else -np.inf, self._coarse.duration if scores.cut else np.inf

    def flashes(self) -> list[Span]:
        """The brief strange pictures that could be a pair of wipes round a moment."""
        coarse, fps = self._coarse, self._coarse.fps
        brief = [frames for frames in coarse.flashes() if len(frames) / fps <= LONGEST_WIPE_S]
        spans = [self._in_video(Span(frames.start / fps, frames.stop / fps)) for frames in brief]
        pairs = [
            (span, spans[other])
            for one, span in enumerate(spans)
            for other in range(one + 1, bisect(spans, span.end + LONGEST_PACKAGE_S, key=lambda at: at.start))
            if coarse.share_colours(brief[one], brief[other])
            or coarse.share_colours(brief[other], brief[one])
        ]
        if not within([(one.start, other.end) for one, other in pairs], self._moments).any():
            return []
        return pad_spans((span for pair in pairs for span in pair), WIPE_REACH_S)

    def between_wipes(self, flashes: Sequence[Span]) -> list[Span]:
        """Wipes lead in and out by turns. If one may have been missed, only a far shorter gap is sure."""
        fine, found = self._with_every_frame_of(flashes), []
        for chain in _chains(fine):
            lengths = np.diff([self._edges[0], *(wipe.middle for wipe in chain), self._edges[1]])
            by_turns = len(chain) % 2 == 0 and max(lengths[0], lengths[-1]) > LONGEST_PACKAGE_S
            for place, pair in enumerate(pairwise(chain), 1):
                is_short = 2 * lengths[place] < min(lengths[place - 1], lengths[place + 1])
                if (place % 2 if by_turns else is_short) and any(_hides_a_cut(fine, wipe) for wipe in pair):
                    found.append(self._in_video(Span(pair[0].middle, pair[1].middle)))
        return found

    def scenes(self) -> list[Span]:
        """Those that hold a moment and could be a slowed replay."""
        glance_s = 1 / self._coarse.fps  # a cut is seen at the first glance after it
        spans = (self._in_video(Span(start, end - glance_s)) for start, end in self._coarse.scenes([])[1:])
        return [
            span
            for span in spans
            if SHORTEST_COMPARED_S <= span.length <= LONGEST_SLOWED_S and within([span], self._moments).any()
        ]

    def source_of(self, scene: Span) -> Span | None:
        """The earlier play that a scene looks like a slowed copy of."""
        own = Span(scene.start - self._start, scene.end - self._start)
        source = likeness.source_of(self._coarse, own, VERY_ALIKE)
        return self._in_video(source) if source and source.length < SEEMS_SLOWED * scene.length else None

    def _with_every_frame_of(self, spans: Sequence[Span]) -> Changes:
        """A logo moves between two glances, so two showings of it need not look alike in them."""
        thumbnails = self._coarse.thumbnails.repeat(self._step, 0)
        times = self._start + np.arange(len(thumbnails)) / self._rate
        rows = np.flatnonzero(within(spans, times))
        reader = VideoReader(self._video, fps=self._rate, draft=True, mend=True)
        for row, frame in zip(rows, reader.frames_at(times[rows]), strict=False):
            thumbnails[row] = _glance(frame)
        return Changes.of_thumbnails(thumbnails, self._rate)

    def _in_video(self, span: Span) -> Span:
        return Span(float(span.start + self._start), float(span.end + self._start))


def is_slowed_copy(video: Video, scene: Span, source: Span) -> bool:
    """Whether a scene shows the very pictures of about `source`, more slowly."""
    reader = VideoReader(video, matching.SIZE, matching.RATE, draft=True, mend=True)
    searched = source.start - SOURCE_REACH_S, min(source.end + SOURCE_REACH_S, scene.start)
    live, own = (range(*np.searchsorted(reader.times, span).tolist()) for span in (searched, scene))
    pictures = reader.read([*live, *own])  # as though the scene came straight after that play
    replay = Span(len(live) / matching.RATE, len(pictures) / matching.RATE)
    return any(
        match.score >= matching.CONVINCING and SHORTEST_SOURCE_S <= match.span.length <= SLOWED * scene.length
        for match in matching.match_replay(Footage(0.0, pictures), replay)
    )


def _glance(frame: Frame) -> np.ndarray:
    return frame.glance.reshape(-1, 3)


def _chains(changes: Changes) -> list[list[Span]]:
    """Runs of wipes that show one logo."""
    chains: list[list[Span]] = []
    previous = None
    for place, (span, twins) in enumerate(changes.wipes()):
        if _is_logo(changes, span):
            chains += [] if previous in twins else [[]]
            chains[-1].append(span)
            previous = place
    return chains


def _is_logo(changes: Changes, wipe: Span) -> bool:
    """It is no fade, and no short scene that is shown twice, which would come and go at a cut."""
    first, stop = (max(round(time * changes.fps), 0) for time in pad_spans([wipe], WIPE_REACH_S / 2)[0])
    pictures = changes.thumbnails[first:stop].reshape(-1, *cuts.TINY[::-1], 3)
    fullest = pictures[len(pictures) // 2]
    moves_in = (
        cuts.change(pictures[:-1], pictures[1:]).max() < STEEPEST * cuts.change(fullest, pictures).max()
    )
    longest_s = LONGEST_WIPE_S if moves_in else LONGEST_CARD_S
    return bool(wipe.length <= longest_s and np.ptp(np.percentile(fullest, [5, 95])) > PLAIN)


def _hides_a_cut(changes: Changes, wipe: Span) -> bool:
    """After somebody has walked past the lens, the picture is no more changed than after any such while."""
    length = 2 * wipe.length + 2 * WIPE_REACH_S
    rows = np.rint((wipe.middle + length * np.array([-1.5, -0.5, 0.5, 1.5])) * changes.fps).astype(int)
    pictures = changes.thumbnails.take(rows, 0, mode="clip").reshape(-1, *cuts.TINY[::-1], 3)
    before, across, after = cuts.change(pictures[:-1], pictures[1:])
    return bool(across > CUT_RATIO * min(before, after) + CUT_LEVELS)
