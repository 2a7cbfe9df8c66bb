"""Keeping the pitch's fits and the camera's motion, on the pass that scores a video."""

import numpy as np

from pitchspot.pitch.motion import SIZE, camera_motion
from pitchspot.pitch.track import CAMERA, PITCH, pitch_step
from pitchspot.pitch.view import SHAPE, suits_players
from pitchspot.scores import Scores
from pitchspot.video import Frame, fit_size


class PitchReader:
    """A `FrameReader`. Its arrays are what `PitchTrack` reads."""

    names = (PITCH, CAMERA)
    heads = (PITCH, "players")
    needs_stacks = False

    def __init__(self, wanted: range, rate: float) -> None:
        step = pitch_step(rate)
        self.frames = range(max(wanted.start + -wanted.start % step - step, 0), wanted.stop, step)
        self._before: np.ndarray | None = None
        self._motions: dict[int, np.ndarray] = {}

    def wants(self, index: int) -> bool:
        return True

    def feed(self, index: int, frame: Frame) -> None:
        before, self._before = self._before, frame.grey(fit_size(SIZE, frame.aspect, 16))
        if before is not None and (motion := camera_motion(before, self._before)) is not None:
            self._motions[index] = motion

    def read(self, scores: Scores) -> dict[str, np.ndarray]:
        first, motions = round(scores.start * scores.rate), np.zeros((len(scores), 3, 3), np.float32)
        for index in [index for index in self._motions if index < first + len(scores)]:
            motions[index - first] = self._motions.pop(index)
        views = scores.auxiliary.get(PITCH, np.zeros((len(scores), *SHAPE), np.float32)).copy()
        for row in np.flatnonzero(views.any((1, 2))):
            views[row] *= suits_players(views[row], scores.auxiliary["players"][row], scores.aspect)
        return {PITCH: views, CAMERA: motions}
