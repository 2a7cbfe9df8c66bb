"""Find a broadcast's replays and the live play that each repeats, with no trained model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from pitchspot.grounding import matching, scenes
from pitchspot.grounding.matching import Footage, Match
from pitchspot.grounding.spans import search_span
from pitchspot.scores import Scores
from pitchspot.spans import Span, merge_spans, subtract_spans
from pitchspot.video import Frame, Video, VideoReader, prefetch

SHORTEST_REPLAY_S = 1.0
SHORTEST_COMPARED_S = 1.5
SHORTEST_SOURCE_S = 0.6
LONGEST_SCENE_S = 45.0  # a longer scene is live, unless wipes enclose it
SLOW = 0.7  # of the video's usual share of new pictures
FASTEST_SCAN = 60.0  # frames a second


class Broadcast:
    """One video. No picture is decoded twice: a small JPEG of each is kept, about 400 MB for a match."""

    def __init__(self, video: Video) -> None:
        self._reader = VideoReader(video, fps=matching.RATE, draft=True)
        self.path, self.duration = self._reader.path, self._reader.duration
        self._kept: dict[int, np.ndarray] = {}
        self._matches: dict[tuple[Span, ...], list[Match]] = {}

    @property
    def lost(self) -> list[Span]:
        """The damage met so far."""
        return merge_spans(self._reader.lost)

    def match(self, replay: Span, replays: Sequence[Span]) -> list[Match]:
        """The live spans most like `replay`, best first. Time inside any of `replays` is not live."""
        search = search_span(replay)
        excluded = [span for span in replays if span.start < search.end and span.end > search.start]
        key = (replay, *excluded)
        if key not in self._matches:
            footage = self._footage(Span(search.start, replay.end))
            self._matches[key] = matching.match_replay(footage, replay, excluded)
        return self._matches[key]

    def find_replays(self, scan: Callable[[Sequence[Any]], Scores | None] | None = None) -> list[Span]:
        """The scenes that are in slow motion, repeat earlier pictures, or lie between two logo wipes.

        `scan` may show the video to `FrameReader`s on a pass of its own, which saves decoding it here.
        """
        if scan and (scores := scan([scenes.CueReader, partial(_Keeper, self._keep)])):
            changes = scenes.Changes.from_cues(scores.auxiliary, scores.rate)
        else:
            fps = min(self._reader.info.fps, FASTEST_SCAN)
            changes = scenes.Changes.measure(self._scan(fps), fps)
        with tqdm(desc=f"{self.path.name}: comparing", unit=" scenes", leave=False, disable=None) as bar:

            def repeats(scene: Span, replays: Sequence[Span]) -> bool:
                bar.update()
                return self.repeats(scene, replays)

            return choose_replays(changes, repeats)

    def repeats(self, scene: Span, replays: Sequence[Span]) -> bool:
        """Whether a scene shows pictures from the live play before it."""
        matches = self.match(scene, replays) if scene.length >= SHORTEST_COMPARED_S else []
        # Live play that goes on after a glitch is most like the instant before it, and covers no time there.
        return any(m.score >= matching.CONVINCING and m.span.length >= SHORTEST_SOURCE_S for m in matches)

    def _scan(self, fps: float) -> Iterator[np.ndarray]:
        """Small colour pictures at `fps`. Those for matching are kept on the way."""
        own = np.arange(max(round(self.duration * fps), 1)) / fps
        times = np.concatenate([self._reader.times, own])
        order = np.argsort(times, kind="stable").tolist()
        with closing(prefetch(self._reader.frames_at(times[order]))) as frames:
            label = f"{self.path.name}: finding cuts"
            for frame in tqdm(frames, label, len(times), leave=False, unit="frame", disable=None):
                if order[frame.index] < len(self._reader):
                    self._keep(order[frame.index], frame)
                else:
                    yield frame.thumbnail(scenes.SIZE)

    def _keep(self, index: int, frame: Frame) -> None:
        self._kept[index] = cv2.imencode(".jpg", frame.grey(matching.SIZE), [cv2.IMWRITE_JPEG_QUALITY, 90])[1]

    def _footage(self, span: Span) -> Footage:
        wanted = range(*np.searchsorted(self._reader.times, span).tolist())
        for frame in self._reader.frames(index for index in wanted if index not in self._kept):
            self._keep(frame.index, frame)
        pictures = [cv2.imdecode(self._kept[index], cv2.IMREAD_GRAYSCALE) for index in wanted]
        return Footage(wanted.start / matching.RATE, np.array(pictures, np.uint8))


class _Keeper:
    """A `FrameReader` that hands the frames for matching to `keep`, each with its number at that rate."""

    names = heads = ()
    needs_stacks = False

    def __init__(self, keep: Callable[[int, Frame], None], wanted: range, rate: float) -> None:
        self.frames, self._keep, self._step = wanted, keep, rate / matching.RATE

    def wants(self, index: int) -> bool:
        return int(round(index / self._step) * self._step) == index

    def feed(self, index: int, frame: Frame) -> None:
        self._keep(round(index / self._step), frame)

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        return {}


def choose_replays(
    changes: scenes.Changes, repeats: Callable[[Span, Sequence[Span]], bool], start: float = 0.0
) -> list[Span]:
    """The replay scenes in a stretch that begins at `start`. `repeats` is asked as `Broadcast.repeats` is."""

    def in_video(spans: Sequence[Span]) -> list[Span]:
        return [Span(span.start + start, span.end + start) for span in spans]

    wipes = changes.wipes()
    candidates = [scene for scene in changes.scenes(wipes) if scene.length >= SHORTEST_REPLAY_S]
    slow = _slow_scenes(candidates, changes)
    found: list[Span] = []
    for scene in candidates:
        possible = scene.start >= SHORTEST_REPLAY_S and scene.length <= LONGEST_SCENE_S
        if possible and (scene in slow or repeats(in_video([scene])[0], in_video(found))):
            found.append(scene)
    packages = _pair_wipes(wipes, found)
    unwiped = [scene for scene in found if not any(first < scene.middle < last for first, last in packages)]
    return in_video(
        sorted(unwiped + [scene for package in packages for scene in _angles(package, candidates)])
    )


def _slow_scenes(candidates: list[Span], changes: scenes.Changes) -> set[Span]:
    """Shots that repeat frames far more than the video does as a whole, which may itself be converted."""
    shares = {scene: share for scene in candidates if not np.isnan(share := changes.fresh_share(scene))}
    if not shares:
        return set()
    lengths = [scene.length for scene in shares]
    usual = np.quantile(list(shares.values()), 0.7, weights=lengths, method="inverted_cdf")
    return {scene for scene, share in shares.items() if share < SLOW * usual}


def _angles(package: Span, candidates: list[Span]) -> list[Span]:
    """All the time between two wipes, as scenes. What is too short to be one joins a neighbour."""
    starts = [scene.start for scene in candidates if package.start < scene.middle < package.end]
    return [Span(*pair) for pair in pairwise([package.start, *starts[1:], package.end])]


def _pair_wipes(wipes: list[scenes.Wipe], known: list[Span]) -> list[Span]:
    """Choose which gaps between neighbouring wipes are replays. A wipe leads in or out, but not both.

    As many wipes as possible are paired, preferring gaps that `known` replays fill, and then short ones.
    """
    best: list[tuple[float, list[Span]]] = [(0.0, []), (0.0, [])]  # over the first 0, 1, ... wipes
    for index, (first, second) in enumerate(pairwise(wipes)):
        gap = Span(first.span.middle, second.span.middle)
        unknown = sum(span.length for span in subtract_spans([gap], known)) / gap.length
        worth = 3 - 2 * unknown - gap.length / scenes.LONGEST_PACKAGE_S / 2
        paired = (best[index][0] + worth, [*best[index][1], gap])
        best.append(max(best[-1], paired) if index + 1 in first.twins else best[-1])
    return best[-1][1]


def find_replays(video: Video) -> list[Span]:
    """The replay scenes of a broadcast, in time order."""
    return Broadcast(video).find_replays()
