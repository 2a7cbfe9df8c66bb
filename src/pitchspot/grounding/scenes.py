"""Cuts, logo wipes and slow motion, from one pass over small pictures."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pitchspot.scores import Scores
from pitchspot.spans import Span, within
from pitchspot.video import Frame, cuts

SIZE = (128, 72)
CHANGED = 10  # grey levels by which a pixel must move to count as changed
WIPE_LAG_S = 1.2  # a wipe is over this long either side of its middle
DISSOLVE_S = 0.8
LOGO_CONTRAST = 20.0  # mean levels by which a logo differs from the play on both sides of it
SAME_COLOURS = 0.08  # of that difference, by which the colours of its two showings may differ
LONGEST_PACKAGE_S = 60.0  # between the wipe into a run of replays and the wipe out of it


class Wipe(NamedTuple):
    span: Span  # while the logo fills most of the picture
    twins: frozenset[int]  # the wipes nearby that show the same logo, by their place in the list


class CueReader:
    """Measures how each frame differs from the one before. As a `FrameReader`, it rides on a scoring pass."""

    names = ("changed", "thumbnail")
    heads: tuple[str, ...] = ()
    needs_stacks = False

    def __init__(self, wanted: range = range(0), rate: float = 0.0) -> None:
        self.frames = range(max(wanted.start - 1, 0), wanted.stop)
        self._first = wanted.start
        self._before: np.ndarray | None = None
        self._shares: list[float] = []
        self._thumbnails = bytearray()

    def wants(self, index: int) -> bool:
        return True

    def feed(self, index: int, frame: Frame) -> None:
        self.see(frame.thumbnail(SIZE), index >= self._first)

    def see(self, picture: NDArray[np.uint8], kept: bool = True) -> None:
        """Take the next colour picture of `SIZE`."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        before, self._before = grey if self._before is None else self._before, grey
        if kept:
            self._shares.append(np.count_nonzero(cv2.absdiff(grey, before) > CHANGED) / grey.size)
            self._thumbnails += cuts.tiny(picture).tobytes()

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        return self.take(len(scores))

    def take(self, count: int | None = None) -> dict[str, np.ndarray]:
        """The cues of the oldest `count` frames that have not been taken."""
        shares, pixels = self._shares[:count], cuts.TINY[0] * cuts.TINY[1]
        thumbnails = np.frombuffer(self._thumbnails[: len(shares) * pixels * 3], np.uint8)
        del self._shares[: len(shares)], self._thumbnails[: len(thumbnails)]
        return {"changed": np.array(shares, np.float32), "thumbnail": thumbnails.reshape(-1, pixels, 3)}


@dataclass(frozen=True)
class Changes:
    """How a video changes from frame to frame."""

    fps: float
    changed: NDArray[np.float32]  # the share of pixels that differ from the frame before
    thumbnails: NDArray[np.uint8]  # (frames, pixels, 3)

    @classmethod
    def measure(cls, frames: Iterable[NDArray[np.uint8]], fps: float) -> "Changes":
        """From colour pictures of `SIZE`."""
        reader = CueReader()
        for frame in frames:
            reader.see(frame)
        return cls.from_cues(reader.take(), fps)

    @classmethod
    def from_cues(cls, cues: Mapping[str, np.ndarray], fps: float) -> "Changes":
        return cls(fps, cues["changed"], cues["thumbnail"])

    @classmethod
    def of_thumbnails(cls, thumbnails: NDArray[np.uint8], fps: float) -> "Changes":
        """They show everything but slow motion."""
        return cls(fps, np.zeros(len(thumbnails), np.float32), thumbnails)

    @property
    def duration(self) -> float:
        return len(self.changed) / self.fps

    def cuts(self) -> list[float]:
        pictures = self.thumbnails.reshape(-1, *cuts.TINY[::-1], 3)
        changes = cuts.change(pictures[:-1], pictures[1:])
        return ((np.flatnonzero(cuts.is_cut(changes, self.fps)) + 1) / self.fps).tolist()

    def dissolves(self) -> list[float]:
        """The middles of gradual changes of scene: the picture changes across them, and on neither side."""
        lag = max(1, round(DISSOLVE_S * self.fps))
        pairs = zip(self.thumbnails, self.thumbnails[lag:], strict=False)
        across = np.array([cv2.absdiff(before, after).mean() for before, after in pairs])
        if not len(across):
            return []
        sides = _windows(across, lag)[:, [0, -1]].max(1)
        edges = np.flatnonzero(np.diff(across > 2 * sides + 3, prepend=False, append=False))
        return ((edges.reshape(-1, 2).mean(1) + lag / 2) / self.fps).tolist()

    def scenes(self, wipes: list[Wipe]) -> list[Span]:
        """The whole video, split at cuts, dissolves and the middles of `wipes`."""
        edges = [wipe.span.middle for wipe in wipes]
        jumps = np.array(self.cuts())
        covered = np.reshape([wipe.span for wipe in wipes], (-1, 2)) + np.array([-0.5, 0.5])
        edges += jumps[~within(covered, jumps)].tolist()
        dissolves = np.array(self.dissolves())
        near_edges = np.add.outer(edges, [-WIPE_LAG_S, WIPE_LAG_S])
        edges += dissolves[~within(near_edges, dissolves)].tolist()
        return [Span(*pair) for pair in itertools.pairwise(sorted({0.0, *edges, self.duration}))]

    def fresh_share(self, scene: Span) -> float:
        """The share of a scene's frames that are new: under 1 in slow motion, NaN if little moves."""
        changed = self.changed[round(scene.start * self.fps) + 1 : round(scene.end * self.fps)]
        if not len(changed):
            return np.nan
        pace = _windows(changed, max(2, round(0.16 * self.fps))).max(1)
        moving = pace > 0.002
        return float(np.mean(changed[moving] > 0.1 * pace[moving])) if moving.mean() > 0.5 else np.nan

    def flashes(self) -> list[range]:
        """The frames of each brief picture that is unlike the play before and after it."""
        lag, strangeness = self._lag, self._strangeness
        peaks = np.flatnonzero(
            (strangeness >= _windows(strangeness, lag).max(1)) & (strangeness > LOGO_CONTRAST)
        )
        found: list[range] = []
        for peak in peaks.tolist():
            usual = np.median(strangeness[max(0, peak - 4 * lag) : peak + 4 * lag])
            if strangeness[peak] > 2 * usual and (not found or peak >= found[-1].stop):
                found.append(_run(strangeness, peak, usual + 0.6 * (strangeness[peak] - usual), lag))
        return found

    def wipes(self) -> list[Wipe]:
        """The flashes that recur."""
        found = self.flashes()
        twins: list[set[int]] = [set() for _ in found]
        for first, frames in enumerate(found):
            for second in range(first + 1, len(found)):
                if found[second].start - frames.stop > LONGEST_PACKAGE_S * self.fps:
                    break
                if self._recurs(frames, found[second]):
                    twins[first].add(second)
                    twins[second].add(first)
        place = {old: new for new, old in enumerate(itertools.compress(range(len(found)), twins))}
        return [
            Wipe(
                Span(found[old].start / self.fps, found[old].stop / self.fps),
                frozenset(place[twin] for twin in twins[old]),
            )
            for old in place
        ]

    def share_colours(self, frames: range, others: range) -> bool:
        """Whether the colours that are strange in one flash are all in another, wherever a logo has moved."""
        fullest = frames.start + int(self._strangeness[frames].argmax())
        strange = self._strange(fullest)
        logo = strange > LOGO_CONTRAST / 2
        colours = self.thumbnails[others].reshape(-1, 1, 3).astype(np.int16)
        apart = np.abs(colours - self.thumbnails[fullest, logo]).max(2).min(0)
        return bool(apart.mean() < SAME_COLOURS * strange[logo].mean())

    @property
    def _lag(self) -> int:
        return max(1, round(WIPE_LAG_S * self.fps))

    @cached_property
    def _strangeness(self) -> NDArray:
        return np.array([self._strange(index).mean() for index in range(len(self.thumbnails))])

    def _strange(self, index: int) -> NDArray:
        """For each pixel, how far it is from the nearer of itself `WIPE_LAG_S` before and after."""
        sides = [max(0, index - self._lag), min(len(self.thumbnails) - 1, index + self._lag)]
        return np.abs(self.thumbnails[sides] - self.thumbnails[index].astype(np.int16)).max(2).min(0)

    def _recurs(self, frames: range, others: range) -> bool:
        """Whether what is strange in one of `frames`, near its fullest, shows again in one of `others`."""
        own = self._strangeness[frames]
        for index in (frames.start + np.flatnonzero(own >= 0.9 * own.max())).tolist():
            strange = self._strange(index)
            logo = strange > LOGO_CONTRAST / 2
            apart = np.abs(self.thumbnails[others][:, logo] - self.thumbnails[index, logo].astype(np.int16))
            if apart.max(2).mean(1).min() < 0.25 * strange[logo].mean():
                return True
        return False


def _windows(values: NDArray, reach: int) -> NDArray:
    return sliding_window_view(np.pad(values, reach), 2 * reach + 1)


def _run(values: NDArray, peak: int, floor: float, reach: int) -> range:
    """The indices around `peak`, up to `reach` each way, over which `values` stay above `floor`."""
    start = stop = peak
    while start > max(0, peak - reach) and values[start - 1] > floor:
        start -= 1
    while stop < min(len(values), peak + reach) and values[stop] > floor:
        stop += 1
    return range(start, stop)
