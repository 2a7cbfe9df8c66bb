"""Window models over a stretch of video: their guide scores it first, and they follow a little behind."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pitchspot.families.e2e.window.config import BLANK, CHANNELS, WindowConfig, describe_moves
from pitchspot.families.e2e.window.placing import LOOKS, Place, cut_window, move_between, place_window
from pitchspot.families.stack.inference.scorer import StackScorer
from pitchspot.inference.scorer import Request, outputs_of
from pitchspot.possession.maps import BALL
from pitchspot.video import Frame

PLAYERS = "players"

# A clip's pictures and moves -> (frames, classes) probabilities
ScoreClip = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Follower(NamedTuple):
    config: WindowConfig
    score: ScoreClip
    share: float  # of the result


class Clips:
    """One model's overlapping clips. They begin at multiples of `hop`, wherever scoring began.

    A frame's score is the mean of its clips', in which their middles count most.
    """

    def __init__(self, config: WindowConfig, score: ScoreClip, first: int) -> None:
        self._config, self._score, self._next = config, score, first
        self._blank = np.full((config.side, config.side, CHANNELS), BLANK, np.uint8), (0.0, 0.0, False)
        self._steps = deque([self._blank] * config.steps, config.steps)
        frames = config.steps * config.stride
        self._weights = np.hanning(frames + 2)[1:-1, None]
        self._sums = np.zeros((frames, len(config.classes) + 1))  # the last column sums the weights
        self._early = config.steps - config.hop + first % config.hop  # steps before `first` in the first clip
        self.rows = np.empty((0, len(config.classes)))  # final ones from step `first` on, for the taking

    def add(self, step: tuple[np.ndarray, tuple[float, float, bool]] | None) -> None:
        """The next step's picture and move; None beyond the video's end."""
        self._steps.append(step or self._blank)
        self._next += 1
        if self._next % self._config.hop:
            return
        pictures, track = map(np.array, zip(*self._steps, strict=True))
        scores = self._score(pictures, describe_moves(track))
        self._sums += self._weights * np.pad(scores, [(0, 0), (0, 1)], constant_values=1)
        count = self._config.hop * self._config.stride
        final = self._sums[self._early * self._config.stride : count]
        self.rows = np.concatenate([self.rows, final[:, :-1] / final[:, -1:]])
        self._sums = np.pad(self._sums[count:], [(0, count), (0, 0)])
        self._early = max(self._early - self._config.hop, 0)


class WindowScoring:
    """A `Scoring`. Its rows are the guide's, in whose classes the followers have their shares.

    An event lies in the middle of the window, unless the guide adds more to it than they do.
    """

    needs_stacks = True

    def __init__(self, guide: StackScorer, followers: Sequence[Follower], request: Request) -> None:
        config = followers[0].config
        self._stride, self._fps, self._aspect = config.stride, config.fps, request.aspect
        self._wanted, self._followers = request.wanted, followers
        self._guide_share, self._classes = (
            max(1 - sum(one.share for one in followers), 0),
            len(config.classes),
        )
        self._longest = max(one.config.steps for one in followers)
        context = self._longest + LOOKS
        self._first = max(request.wanted.start // self._stride - context, 0)  # step
        guided = range(self._first * self._stride, request.wanted.stop + (context + 1) * self._stride)
        self._guide = guide.begin(request._replace(wanted=guided, heads=tuple({*request.heads, PLAYERS})))
        self.frames = self._guide.frames
        outputs = outputs_of(guide.checkpoints[0])
        self._ball = outputs.index(BALL)

        self._clips = [Clips(one.config, one.score, self._first) for one in followers]
        self._held: deque[Frame] = deque()  # of the steps that have no window yet, from `_next` on
        self._next = self._first
        self._place: Place | None = None  # of the step before
        self._looks: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # the ball and the players, by step
        self._oldest = self._oldest_sight = guided.start  # the frames at which the arrays below begin
        self._rows, self._centres = np.empty((0, len(outputs), 3), np.float32), np.empty((0, 2))
        self._sights = {head: own for head, own in self._guide.seen([]).items() if head in request.heads}

    def wants(self, index: int) -> bool:
        return self._is_step(index) or self._guide.wants(index)

    def feed(self, index: int, frame: Frame) -> np.ndarray:
        if self._is_step(index):
            self._held.append(frame)
        if self._guide.wants(index):
            self._follow(self._guide.feed(index, frame), LOOKS)
        return self._take()

    def finish(self, length: int) -> np.ndarray:
        self._follow(self._guide.finish(length), 0)
        for clips in self._clips:
            for _ in range(self._longest):
                clips.add(None)
        return self._take()

    def seen(self, frames: Sequence[int]) -> dict[str, np.ndarray]:
        rows = np.array(frames, int) - self._oldest_sight
        arrays = {head: own.take(rows, 0, mode="clip") for head, own in self._sights.items()}
        used = rows.max(initial=0)
        self._sights = {head: own[used:] for head, own in self._sights.items()}
        self._oldest_sight += used
        return arrays

    def _is_step(self, index: int) -> bool:
        return index % self._stride == 0 and index >= self._first * self._stride

    def _follow(self, rows: np.ndarray, ahead: int) -> None:
        """Take the guide's next rows, and show the followers each step that has `ahead` looks after it."""
        frames = range(start := self._oldest + len(self._rows), start + len(rows))
        self._rows, sights = np.concatenate([self._rows, rows]), self._guide.seen(frames)
        self._sights = {head: np.concatenate([own, sights[head]]) for head, own in self._sights.items()}
        for frame, ball, players in zip(frames, rows[:, self._ball], sights[PLAYERS], strict=True):
            if self._is_step(frame):
                self._looks[frame // self._stride] = ball, players
        while self._held and self._next + ahead in self._looks:
            self._show(self._held.popleft())

    def _show(self, frame: Frame) -> None:
        step, self._next = self._next, self._next + 1
        self._looks.pop(step - LOOKS - 1, None)
        near = [look for look in self._looks if look <= step + LOOKS]
        balls, players = map(np.array, zip(*(self._looks[look] for look in near), strict=True))
        times = np.array(near) * self._stride / self._fps
        place = place_window(times, balls, players, near.index(step), self._aspect)
        move, self._place = move_between(self._place or place, place, self._aspect), place
        for follower, clips in zip(self._followers, self._clips, strict=True):
            clips.add((cut_window(frame, place, follower.config), move))
        self._centres = np.concatenate([self._centres, [place[:2]] * self._stride])

    def _take(self) -> np.ndarray:
        count = min(len(self._rows), *(len(clips.rows) for clips in self._clips))
        rows, self._rows = np.split(self._rows, [count])
        centres, self._centres = np.split(self._centres, [count])
        classes = rows[:, : self._classes]
        classes[..., 0] *= self._guide_share
        followed = np.zeros(classes.shape[:2])
        for follower, clips in zip(self._followers, self._clips, strict=True):
            own, clips.rows = np.split(clips.rows, [count])
            followed += follower.share * own
        np.copyto(classes[..., 1:], centres[:, None], where=(followed >= classes[..., 0])[..., None])
        classes[..., 0] += followed
        start, self._oldest = self._oldest, self._oldest + count
        return rows[max(self._wanted.start - start, 0) : max(self._wanted.stop - start, 0)]
