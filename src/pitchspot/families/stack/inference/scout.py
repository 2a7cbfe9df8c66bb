"""The cheap pass: one model glances at small pictures, and all of them look closely where it points."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future

import cv2
import numpy as np

from pitchspot.families.stack.config import CELL
from pitchspot.families.stack.inference.dense import Rows, interpolate
from pitchspot.families.stack.inference.look import Candidate, Look, look_reach
from pitchspot.families.stack.inference.runtime import Runtime, batch_size
from pitchspot.families.stack.inference.track import Model, Schedule, Track, covering, read_map, sigmoid
from pitchspot.inference.effort import Scout
from pitchspot.inference.members import Deferred

PLACES = 2  # the most candidates in one picture
_NEARBY = np.ones((5, 5), np.uint8)  # cells that count as the same place


def context_frames(models: Sequence[Model]) -> int:
    """What a segment needs on each side: a look reaches it from a candidate that beat its neighbours."""
    return look_reach(models[0].step) + 2 * models[0].step + max(model.reach for model in models) + 1


class ScoutPass:
    """Scores the `wanted` frames of full `size`, from pictures numbered from `first`.

    `glancer` is the first of the `models`, or a rough likeness of it.
    """

    def __init__(
        self,
        models: Sequence[Model],
        glancer: Model,
        runtime: Runtime,
        scout: Scout,
        size: tuple[int, int],
        first: int,
        wanted: range,
    ) -> None:
        self._models, self._runtime, self._scout, self._size = models, runtime, scout, size
        self._first, self._wanted = first, wanted
        self._small = _whole_cells(size[0] * scout.scale[0]), _whole_cells(size[1] * scout.scale[1])
        self._step = models[0].step
        self._margin = look_reach(self._step) + max(model.reach for model in models) + 1  # round a candidate
        around = look_reach(self._step) + self._step if scout.threshold else 0
        frames = covering(range(max(wanted.start - around, 0), wanted.stop + around), self._step)
        schedule = Schedule(runtime.submit, batch_size(runtime, self._small), runtime.workers)
        self._track = Track(glancer, schedule, frames, first)
        self._glances = bytearray()  # the track's (K, 3) readings
        self._recent: deque[np.ndarray | None] = deque([None], maxlen=3)  # its last three maps
        self._judged = frames.start - 2 * self._step  # the frame of the middle one
        self._pictures: deque[Deferred] = deque()
        self._shrunk: object = None  # the last small picture
        self._stop = first  # the number of the next picture
        self._candidates: deque[Candidate] = deque()
        self._looking: deque[tuple[range, Future[Rows | None]]] = deque()
        self._looks: list[tuple[range, Rows]] = []

    def feed(self, picture: Deferred) -> None:
        in_a_stack = (self._stop + 1) % self._step <= 2
        if in_a_stack or self._shrunk is None:
            self._shrunk = self._runtime.upload(picture(self._small, None))
        self._pictures.append(picture)
        self._stop += 1
        self._take(self._track.feed(self._shrunk))
        self._look(self._stop - self._margin - 1, leave=self._runtime.workers)
        needed = self._candidates[0].frame if self._candidates else self._judged
        while len(self._pictures) > max(self._stop - (needed - self._margin), 1):
            self._pictures.popleft()

    def finish(self) -> Rows:
        self._take(self._track.finish())
        self._judge(None)
        self._look(self._stop + self._step, leave=0)

        classes = self._models[0].checkpoint.config.classes
        glances = np.frombuffer(self._glances, np.float32).reshape(-1, len(classes), 3)
        fed = range(self._first, self._stop)
        probabilities, positions = interpolate([glances], [self._track.frames], classes, fed)
        if self._scout.threshold:  # a glance may not claim more than it takes to earn a second look
            np.minimum(probabilities, self._scout.threshold, out=probabilities)
            self._overlay(probabilities, positions)
        return probabilities, positions

    def _take(self, maps: list[np.ndarray]) -> None:
        for cells in maps:
            self._glances += read_map(cells, self._small).tobytes()
            self._judge(cells)

    def _judge(self, newest: np.ndarray | None) -> None:
        """With the next map in hand, find the candidates in the one before."""
        self._recent.append(newest)
        self._judged += self._step
        if self._scout.threshold and len(self._recent) == 3 and (cells := self._recent[1]) is not None:
            for column, row in find_places(cells, self._recent[0], newest, self._scout.threshold):
                _, x, y = read_map(cells[:, row, column, None, None], self._small, (column, row))[0]
                scores = _scores_round(self._recent, len(cells) - 2, column, row)
                before, own, after = scores.max(1)
                self._candidates.append(Candidate(self._judged, x, y, before, own, after, scores.max(0)))

    def _look(self, until: int, leave: int) -> None:
        oldest = self._stop - len(self._pictures)
        while self._candidates and self._candidates[0].frame <= until:
            candidate = self._candidates.popleft()
            frames = candidate.frames(self._step)
            wanted = range(
                max(frames.start, self._wanted.start), min(frames.stop, self._wanted.stop, self._stop)
            )
            if wanted:
                first = max(candidate.frame - self._margin, oldest)
                stop = min(candidate.frame + self._margin + 1, self._stop)
                pictures = [self._pictures[number - oldest] for number in range(first, stop)]
                look = Look(candidate, pictures, first, self._size, self._scout.crop)
                self._looking.append(
                    (wanted, self._runtime.submit(look.run, self._models, self._runtime, wanted))
                )
        while len(self._looking) > leave:
            wanted, future = self._looking.popleft()
            if rows := future.result():
                self._looks.append((wanted, rows))

    def _overlay(self, probabilities: np.ndarray, positions: np.ndarray) -> None:
        """Second looks replace the glance. Where they overlap, the highest score stands."""
        rows = [slice(frames.start - self._first, frames.stop - self._first) for frames, _ in self._looks]
        for own in rows:
            probabilities[own] = 0
        for own, (_, (seen, places)) in zip(rows, self._looks, strict=True):
            better = seen >= probabilities[own]
            probabilities[own][better], positions[own][better] = seen[better], places[better]


def find_places(
    cells: np.ndarray, before: np.ndarray | None, after: np.ndarray | None, threshold: float
) -> list[tuple[int, int]]:
    """The column and row of the best cells that pass `threshold` and beat all near in space and time."""
    heat = cells[:-2].max(0)
    best = (sigmoid(heat) >= threshold) & (heat >= cv2.dilate(heat, _NEARBY))
    if before is not None:
        best &= heat > cv2.dilate(before[:-2].max(0), _NEARBY)
    if after is not None:
        best &= heat >= cv2.dilate(after[:-2].max(0), _NEARBY)
    rows, columns = np.nonzero(best)
    return [(int(columns[i]), int(rows[i])) for i in np.argsort(-heat[best], kind="stable")[:PLACES]]


def _scores_round(maps: Sequence[np.ndarray | None], classes: int, column: int, row: int) -> np.ndarray:
    """Each map's best score for each class, in a cell and its neighbours. A missing map scores 0."""
    near = np.s_[:classes, max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    return np.stack([np.zeros(classes) if one is None else sigmoid(one[near].max((1, 2))) for one in maps])


def _whole_cells(pixels: float) -> int:
    return max(round(pixels / CELL), 1) * CELL
