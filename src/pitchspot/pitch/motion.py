"""How the camera moved between two pictures."""

import cv2
import numpy as np

SIZE = 256, 144  # of the pictures, for 16:9 video
COLUMNS, ROWS = 10, 7  # a point is followed in each of so many parts, so that a logo cannot outvote the rest
WINDOW, LEVELS = (11, 11), 3
THERE_AND_BACK, ASTRAY = 1.5, 1.0  # pixels
FEWEST_POINTS = 12
PANS = 0, 0.15, -0.15, 0.3, -0.3  # of the width: where the points are looked for, until enough are found


def camera_motion(before: np.ndarray, after: np.ndarray) -> np.ndarray | None:
    """The homography from shares of the grey picture `after` to shares of `before`. None at a cut."""
    points, (height, width) = _corners(after), after.shape
    for pan in PANS:
        shift = np.array([pan * width, 0], np.float32)
        moved = _followed(after, before, points, points + shift)
        own, moved = points[np.isfinite(moved[:, 0])], moved[np.isfinite(moved[:, 0])]
        if len(own) < FEWEST_POINTS:
            continue
        kept = np.abs(_followed(before, after, moved, moved - shift) - own).max(1) < THERE_AND_BACK
        if kept.sum() < FEWEST_POINTS:
            continue
        warp, agreeing = cv2.findHomography(own[kept], moved[kept], cv2.RANSAC, ASTRAY, maxIters=100)
        if warp is not None and agreeing.sum() >= FEWEST_POINTS:
            to_pixels = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
            return np.linalg.inv(to_pixels) @ warp @ to_pixels
    return None


def _followed(source: np.ndarray, target: np.ndarray, points: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """NaN where a point is lost."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        source, target, points, guesses, winSize=WINDOW, maxLevel=LEVELS, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return np.where(found, moved, np.float32(np.nan))


def _corners(picture: np.ndarray) -> np.ndarray:
    height, width = np.floor_divide(picture.shape, (ROWS, COLUMNS))
    strengths = cv2.cornerMinEigenVal(picture, 5)[: ROWS * height, : COLUMNS * width]
    parts = strengths.reshape(ROWS, height, COLUMNS, width).swapaxes(1, 2).reshape(ROWS * COLUMNS, -1)
    (rows, columns), (down, across) = np.divmod(range(len(parts)), COLUMNS), np.divmod(parts.argmax(1), width)
    return np.column_stack([columns * width + across, rows * height + down]).astype(np.float32)
