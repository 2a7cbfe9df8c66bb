"""Places at any moment of a video, from the fits round it and the camera's motion between them."""

import numpy as np

from pitchspot.pitch.markings import project
from pitchspot.pitch.view import SHAPE, camera_feet, locate
from pitchspot.scores import SCORED, Scores

# Two arrays that are zero between looks and where nothing is known: each look's view, and the homography
# from its picture to that of the look before.
PITCH, CAMERA = "pitch", "camera"
LOOKS_A_SECOND = 25 / 12
CARRIED_LOOKS = 6  # on each side
WITNESSES, AGREEMENT_M = 4, 1.5  # so many of the nearest fits give a place, if most are this near to it
ANOTHER_CAMERA_M = 20.0
SMALL_PAN, STILL = 0.1, 0.01  # of the picture


def pitch_step(rate: float) -> int:
    """The rows from one look at the pitch to the next."""
    return max(round(rate / LOOKS_A_SECOND), 1)


class PitchTrack:
    def __init__(self, scores: Scores) -> None:
        step = pitch_step(scores.rate)
        rows = scores.every(step)
        self._times, self._gap_s = scores.times[rows], step / scores.rate
        self._fits, self._backs = _known(scores, PITCH, rows, SHAPE), _known(scores, CAMERA, rows, (3, 3))
        self._fits[_from_another_camera(self._fits, scores.aspect)] = np.nan
        self._bridge()
        self._share()
        self._forths = _inverse(self._backs)

    def places(self, times: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(N, 2) metres for points on the grass, given as shares of the picture; NaN if in doubt."""
        count = len(self._times)
        if count < 2:
            return np.full((len(times), 2), np.nan)
        at = np.nan_to_num((times - self._times[0]) / self._gap_s, nan=-np.inf).round(6)
        look = at.clip(0, count - 1).astype(int)
        past = np.where(np.abs(at - look) <= 1, at - look, np.nan)[:, None, None]
        motion = np.where(past == 0, 0, self._backs[np.minimum(look + 1, count - 1)] - np.eye(3))
        earlier = later = project(np.eye(3) + past * motion, points)
        found = []
        for away in range(CARRIED_LOOKS):
            later = project(_at(self._forths, look + away + 1), later)
            found += [locate(_at(self._fits, look - away), earlier)]
            found += [locate(_at(self._fits, look + away + 1), later)]
            earlier = project(_at(self._backs, look - away), earlier)
        return _agreed(np.stack(found, 1))

    def _bridge(self) -> None:
        """Where the motion was lost, two fits that are much alike give it."""
        backs = _inverse(self._fits[:-1, :, :3]) @ self._fits[1:, :, :3]
        pans = np.abs(project(backs, np.full(2, 0.5)) - 0.5).max(1)
        lost = np.isnan(self._backs[1:, 0, 0]) & (pans < SMALL_PAN)
        self._backs[1:][lost] = backs[lost] / backs[lost, 2:, 2:]

    def _share(self) -> None:
        """While the camera stands still, the looks with no fit take the others' in turn."""
        corners = np.array([(0.2, 0.2), (0.8, 0.8)])
        moves = np.abs(project(self._backs[:, None], corners) - corners).max((1, 2))
        stands, fitted = np.cumsum(np.nan_to_num(moves, nan=1)) // STILL, np.isfinite(self._fits[:, 0, 0])
        for looks in np.split(np.arange(len(stands)), np.flatnonzero(np.diff(stands)) + 1):
            if len(looks) > CARRIED_LOOKS and (own := fitted[looks]).sum() >= 2:
                self._fits[looks[~own]] = self._fits[np.resize(looks[own], (~own).sum())]


def _known(scores: Scores, name: str, rows: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    matrices = np.full((len(rows), *shape), np.nan)
    if name in scores.auxiliary and scores.auxiliary[name].shape[1:] == shape:
        stored = scores.auxiliary[name][rows].astype(float)
        known = (np.linalg.det(np.nan_to_num(stored[..., :3])) != 0) & (scores.state[rows] == SCORED)
        matrices[known] = stored[known]
    return matrices


def _from_another_camera(fits: np.ndarray, aspect: float) -> np.ndarray:
    """A pitch looks the same from both sides, so a view from elsewhere may have its ends the wrong way round.

    The main camera stands where most views are from. Which way a view looks is surer than how far.
    """
    feet, aims = camera_feet(fits, aspect), locate(fits, np.full(2, 0.5))
    if not (known := np.isfinite(feet).all(1)).any():
        return known
    (x, y), (main_x, main_y) = (aims - feet).T, (np.median(feet[known], 0) - feet).T
    return np.asarray(np.abs(x * main_y - y * main_x) > ANOTHER_CAMERA_M * np.hypot(x, y))


def _inverse(matrices: np.ndarray) -> np.ndarray:
    known, inverses = np.isfinite(matrices).all((1, 2)), np.full_like(matrices, np.nan)
    inverses[known] = np.linalg.inv(matrices[known])
    return inverses


def _at(matrices: np.ndarray, looks: np.ndarray) -> np.ndarray:
    inside = (looks >= 0) & (looks < len(matrices))
    return np.where(inside[:, None, None], matrices[looks * inside], np.nan)


def _agreed(found: np.ndarray) -> np.ndarray:
    """(N, fits from the nearest on, 2) -> the median of the first few, if it has two or more behind it."""
    first = np.argsort(np.isnan(found[..., 0]), axis=1, kind="stable")[:, :WITNESSES]
    found = np.take_along_axis(found, first[..., None], 1)
    counts = np.isfinite(found[..., 0]).sum(1)
    middles = np.stack([(counts - 1) // 2, counts // 2], 1)[..., None]
    median = np.take_along_axis(np.sort(found, 1), middles, 1).mean(1)
    agreeing = (np.linalg.norm(found - median[:, None], axis=2) < AGREEMENT_M).sum(1)
    return np.where(((agreeing >= 2) & (2 * agreeing > counts))[:, None], median, np.nan)
