"""The lines of a pitch, in metres, and mapping points to and from them."""

from functools import cache

import numpy as np

LENGTH, WIDTH = 105.0, 68.0
RADIUS = 9.15


def _end(goal_line: float, inwards: int) -> list[tuple[float, ...]]:
    lines: list[tuple[float, ...]] = [(goal_line, 0, goal_line, WIDTH)]
    for depth, reach in ((5.5, 9.16), (16.5, 20.16)):
        front, far, near = goal_line + inwards * depth, WIDTH / 2 - reach, WIDTH / 2 + reach
        left, right = sorted((goal_line, front))
        lines += [(front, far, front, near), (left, far, right, far), (left, near, right, near)]
    return lines


# From x and y to an x and y that are no smaller.
STRAIGHTS = np.array(
    [
        (0, 0, LENGTH, 0),
        (0, WIDTH, LENGTH, WIDTH),
        (LENGTH / 2, 0, LENGTH / 2, WIDTH),
        *_end(0, 1),
        *_end(LENGTH, -1),
    ]
)
# The x of each circle's centre. Only the parts between the penalty areas are marked.
CIRCLES, BETWEEN_AREAS = np.array([11, LENGTH / 2, LENGTH - 11]), (16.5, LENGTH - 16.5)


@cache
def marked_points(spacing: float) -> np.ndarray:
    """(N, 2): points about `spacing` metres apart along all the lines."""
    parts = [np.linspace(a, b, round((b - a).sum() / spacing) + 1) for a, b in STRAIGHTS.reshape(-1, 2, 2)]
    angles = np.arange(0, 2 * np.pi, spacing / RADIUS)
    for centre in CIRCLES:
        ring = RADIUS * np.stack([np.cos(angles), np.sin(angles)], 1) + (centre, WIDTH / 2)
        parts.append(ring[(ring[:, 0] > BETWEEN_AREAS[0]) & (ring[:, 0] < BETWEEN_AREAS[1])])
    return np.concatenate(parts)


def project(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (..., 2) through one homography or one each. Those beyond the horizon become NaN.

    Every homography here is scaled so that what the camera sees has a positive third coordinate.
    """
    mapped = (matrix[..., :-1] @ points[..., None])[..., 0] + matrix[..., -1]
    return mapped[..., :2] / np.where(mapped[..., 2:] > 0, mapped[..., 2:], np.nan)


def beyond_lines(places: np.ndarray) -> np.ndarray:
    """How far places (..., 2) lie outside the pitch; negative inside it."""
    return np.maximum(-places, places - (LENGTH, WIDTH)).max(-1)


def nearest_lines(places: np.ndarray, doubts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For places (N, 2) with covariances (N, 2, 2): the likeliest line's normal and its offset along that,
    and how many deviations away it is."""
    x, y = places.T[..., None]
    low_x, low_y, high_x, high_y = STRAIGHTS.T
    (xx, xy), (_, yy) = doubts.transpose(1, 2, 0)[..., None]
    straights = (x - np.clip(x, low_x, high_x)) ** 2 / xx + (y - np.clip(y, low_y, high_y)) ** 2 / yy
    radii = np.hypot(x - CIRCLES, y - WIDTH / 2) + 1e-9
    cos, sin = (x - CIRCLES) / radii, (y - WIDTH / 2) / radii
    rim = CIRCLES + RADIUS * cos
    arcs = (radii - RADIUS) ** 2 / (xx * cos**2 + 2 * xy * cos * sin + yy * sin**2)
    squares = np.hstack([straights, arcs + (rim - np.clip(rim, *BETWEEN_AREAS)) ** 2 / xx])
    rows, best = np.arange(len(places)), squares.argmin(1)
    on_arc, straight, arc = best >= len(STRAIGHTS), best % len(STRAIGHTS), (best - len(STRAIGHTS)).clip(0)
    across, down = cos[rows, arc], sin[rows, arc]
    normals = np.where(on_arc, [across, down], np.array([low_x == high_x, low_y == high_y])[:, straight]).T
    through = np.where(on_arc, [rim[rows, arc], WIDTH / 2 + RADIUS * down], STRAIGHTS[straight, :2].T).T
    return normals, (normals * through).sum(1), np.sqrt(squares[rows, best])
