"""A view of the pitch is a 3x5 matrix, from a point of the picture to homogeneous metres.

For shares x and y of the picture it multiplies (x, y, 1, (x - 0.5)², (y - 0.5)²). So the first three columns
are a homography, and the last two undo a wide lens's bending.
"""

import cv2
import numpy as np

from pitchspot.pitch.markings import beyond_lines, project

SHAPE = 3, 5
MOST_BENT_M = 1.0
PLAYER_M = 0.9, 2.6  # how tall players may seem: a high camera shortens them
SURE_PLAYER, FEWEST_PLAYERS = 0.5, 2
_GRID = np.mgrid[0.03:1:0.0625, 0.03:1:0.0625].reshape(2, -1).T


def locate(view: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The metres of points (..., 2) on the grass, in one view or one each. NaN beyond the horizon."""
    return project(view[..., [0, 1, 3, 4, 2]], np.concatenate([points, (points - 0.5) ** 2], -1))


def as_homography(view: np.ndarray) -> np.ndarray | None:
    """The nearest 3x3 matrix over the pitch in view, or None if the lens bends too much for one."""
    places = locate(view, _GRID)
    on_pitch = beyond_lines(places) < 0
    points, places = _GRID[on_pitch], places[on_pitch]
    if len(points) < 8 or (matrix := cv2.findHomography(points, places)[0]) is None:
        return None
    matrix *= np.sign(matrix[2] @ (*points.mean(0), 1))
    errors = np.linalg.norm(project(matrix, points) - places, axis=1)
    return matrix if np.quantile(errors, 0.9) < MOST_BENT_M else None


@np.errstate(all="ignore")
def camera_feet(views: np.ndarray, aspect: float) -> np.ndarray:
    """(N, 2): the place below each view's camera, if that is level. Its tilt shortens the grass."""
    middle, step = np.full(2, 0.5), 1e-4
    aims = locate(views, middle)
    across, down = (np.linalg.norm(locate(views, middle + one) - aims, axis=1) for one in step * np.eye(2))
    to_horizon = views[:, 2, :3] @ (*middle, 1) / views[:, 2, 1]
    to_nadir = to_horizon * ((down * aspect / across) ** 2 - 1)
    return project(views[..., :3], middle + np.outer(to_nadir, (0, 1)))


def suits_players(view: np.ndarray, players: np.ndarray, aspect: float) -> bool:
    """Whether players, as the players head gives them, are as tall as people. A small pitch's lines, or
    futsal's, can look just like a full one's, and then its players seem giants."""
    _, x, y, height = players[players[:, 0] >= SURE_PLAYER].T
    left, right = (
        locate(view, np.column_stack([x + way * height / aspect, y + height / 2])) for way in (-0.5, 0.5)
    )
    metres = np.linalg.norm(right - left, axis=1)[beyond_lines(left) < 0]
    return len(metres) < FEWEST_PLAYERS or bool(PLAYER_M[0] < np.median(metres) < PLAYER_M[1])
