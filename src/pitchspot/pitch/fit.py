"""Fitting the pitch to one picture, and checking the fit against the lines.

A network's rough places give a first homography, which is then drawn onto the points that lie on lines.
Where few lines are in view, the rest follows from how a camera stands: level, and facing the middle.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.pitch.markings import beyond_lines, marked_points, nearest_lines, project

FEWEST_LINE_POINTS, MOST_LINE_POINTS = 20, 160
NAMED_STEPS = 2  # in which each point is drawn to the line that its rough place names
SETTLED = 0.9  # the share of points on the fitted lines after which one more step is enough
LINE_PIXELS, LINE_METRES = 0.9, 0.15  # the usual error of a point on a line, and of a real pitch's lines
ANNEALING = (6, 4, 3, 2, 1.5, 1.5)  # the deviations at which a point counts half, step by step
# Neighbours' errors go together. A point on a line counts this much, and all the rough places as this many.
LINE_WEIGHT, ROUGH_POINTS = 0.25, 3.0
ROLL, SKEW = 0.02, 0.04  # usual radians by which the horizon is off level, and the view off the middle
BEND = 0.06  # of a usual lens; a fisheye's is about 1
ON_LINE = 2.5  # deviations
GRID = 8  # pixels, within about which a fitted line must have a point
LEAST_EXPLAINED, LEAST_SEEN, MOST_DOUBT_M, MOST_DRIFT = 0.8, 0.8, 1.0, 1.5


class Sighting(NamedTuple):
    """Points that a network takes to be on the pitch, and roughly where."""

    points: np.ndarray  # (N, 2), as shares of the picture
    places: np.ndarray  # (N, 2) metres
    spreads: np.ndarray  # (N, 2): how unsure it is of those, in metres
    on_line: np.ndarray  # (N,): whether the point is on one of the pitch's lines
    size: tuple[int, int]  # of the picture that the network was shown
    top: int  # the rows of that which were left out
    aspect: float  # as the picture is displayed


class Fit(NamedTuple):
    view: np.ndarray
    explained: float  # the share of the points on lines that lie on the fitted lines
    seen: float  # the share of the fitted lines in view that have such points
    doubt_m: float  # how loosely the lines hold the places in view
    drift: float  # how far the fit has left the rough places, in their spreads

    @property
    def is_sure(self) -> bool:
        agrees = self.explained >= LEAST_EXPLAINED and self.seen >= LEAST_SEEN
        return agrees and self.doubt_m <= MOST_DOUBT_M and self.drift <= MOST_DRIFT


class _Claims(NamedTuple):
    """Each says that a point's place lies at an offset along a normal, give or take a deviation."""

    points: np.ndarray
    normals: np.ndarray
    offsets: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray


def fit_pitch(sighting: Sighting) -> np.ndarray | None:
    """The view, as `view.py` describes it, or None if in doubt."""
    fit = best_fit(sighting)
    return fit.view if fit and fit.is_sure else None


@np.errstate(all="ignore")
def best_fit(sighting: Sighting) -> Fit | None:
    if sighting.on_line.sum() < FEWEST_LINE_POINTS:
        return None
    try:
        return _fit(sighting)
    except np.linalg.LinAlgError:  # all the points are in a row
        return None


def _fit(sighting: Sighting) -> Fit:
    """The unknowns are a homography's nine entries and a bend. It maps (u, v, 1 - bend * (u² + v²)), where u
    and v are picture widths from the middle: the division model of a lens."""
    widths = np.array([1, 1 / sighting.aspect])
    points, spreads, on_line = (sighting.points - 0.5) * widths, sighting.spreads, sighting.on_line
    some = np.flatnonzero(on_line)[
        np.linspace(0, on_line.sum() - 1, min(on_line.sum(), MOST_LINE_POINTS), dtype=int)
    ]
    pixel, lines = widths / sighting.size, points[some]
    used = np.concatenate([some[::2], np.flatnonzero(~on_line)])
    axes, weights = np.tile(np.eye(2), (len(used), 1)), np.full(2 * len(used), ROUGH_POINTS / len(used))
    rough = _Claims(
        points[used].repeat(2, 0), axes, sighting.places[used].ravel(), spreads[used].ravel(), weights
    )
    named, _ = _onto_lines(lines, sighting.places[some], spreads[some, None] ** 2 * np.eye(2))

    unknowns = _linear_fit(rough)
    for _ in range(NAMED_STEPS):
        unknowns, _ = _step(unknowns, [rough, named._replace(deviations=named.deviations / 3)], 1.5)
    for scale in ANNEALING:
        claims, misses = _onto_lines(lines, *_places(unknowns, lines, pixel))
        settled = np.mean(misses < ON_LINE) >= SETTLED and unknowns[9] < BEND  # a fisheye settles slowly
        unknowns, information = _step(unknowns, [rough, claims], ANNEALING[-1] if settled else scale)
        if settled:
            break

    errors, slopes = _errors(unknowns, rough)
    doubts = np.sqrt(((slopes @ np.linalg.inv(information)) * slopes).sum(1).reshape(-1, 2).sum(1))
    inside = ((beyond_lines(sighting.places) < 0) & ~on_line)[used]
    lifted = np.column_stack([np.diag([*widths, 1]), np.outer((0, 0, -unknowns[9]), widths**2)])
    lifted[:2, 2] = -widths / 2
    return Fit(
        unknowns[:9].reshape(3, 3) @ lifted,
        float(np.mean(misses < ON_LINE)),
        _share_seen(unknowns, sighting),
        float(np.median(doubts[inside])) if inside.any() else np.inf,
        float(np.median(np.hypot(*(errors / rough.deviations).reshape(-1, 2).T))),
    )


def _straightened(points: np.ndarray, bend: float) -> np.ndarray:
    return np.column_stack([points, 1 - bend * (points[:, 0] ** 2 + points[:, 1] ** 2)])


def _places(unknowns: np.ndarray, points: np.ndarray, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of points on lines, and their covariances."""
    matrix = unknowns[:9].reshape(3, 3)
    mapped = _straightened(points, unknowns[9]) @ matrix.T
    places = mapped[:, :2] / mapped[:, 2:]
    steps = (matrix[:2, :2] - places[..., None] * matrix[2, :2]) * pixel * LINE_PIXELS / mapped[:, 2:, None]
    return places, np.einsum("nij,nkj->nik", steps, steps) + LINE_METRES**2 * np.eye(2)


def _onto_lines(points: np.ndarray, places: np.ndarray, doubts: np.ndarray) -> tuple[_Claims, np.ndarray]:
    normals, offsets, misses = nearest_lines(places, doubts)
    deviations = np.sqrt(np.einsum("ni,nij,nj->n", normals, doubts, normals))
    return _Claims(points, normals, offsets, deviations, np.full(len(points), LINE_WEIGHT)), misses


def _rows(points: np.ndarray, normals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return (np.column_stack([normals, -offsets])[..., None] * points[:, None]).reshape(-1, 9)


def _linear_fit(claims: _Claims) -> np.ndarray:
    """With no bend, and scaled so that the points' middle has a third coordinate of 1."""
    points = _straightened(claims.points, 0)
    rows = _rows(points, claims.normals, claims.offsets) / claims.deviations[:, None] ** 1.5
    middle = np.append(np.zeros(6), points.mean(0))
    solution = np.linalg.solve(rows.T @ rows + np.outer(middle, middle), middle)
    return np.append(solution / (solution @ middle), 0)


def _errors(unknowns: np.ndarray, claims: _Claims) -> tuple[np.ndarray, np.ndarray]:
    """In metres, and their slopes by the unknowns."""
    points = _straightened(claims.points, unknowns[9])
    x, y, third = unknowns[:9].reshape(3, 3) @ points.T
    third = np.maximum(third, 1e-3)
    found = (x * claims.normals[:, 0] + y * claims.normals[:, 1]) / third
    slopes = _rows(points / third[:, None], claims.normals, found)
    by_bend = slopes[:, 2::3] @ unknowns[2:9:3] * -(points[:, 0] ** 2 + points[:, 1] ** 2) / points[:, 2]
    return found - claims.offsets, np.column_stack([slopes, by_bend])


def _step(unknowns: np.ndarray, parts: list[_Claims], scale: float) -> tuple[np.ndarray, np.ndarray]:
    """One Gauss-Newton step with Cauchy's weights, and the inverse of the unknowns' covariance."""
    claims = _Claims(*map(np.concatenate, zip(*parts, strict=True)))
    errors, slopes = _errors(unknowns, claims)
    oddness = _oddness(unknowns + 1e-6 * np.eye(11, 10, -1))
    errors = np.append(errors / claims.deviations, oddness[0])
    slopes = np.vstack([slopes / claims.deviations[:, None], (oddness[1:] - oddness[0]).T / 1e-6])
    weighted = slopes.T * (np.append(claims.weights, (1, 1, 1)) / (1 + (errors / scale) ** 2))
    gauge = np.array([0, 0, 0, 0, 0, 0, *claims.points.mean(0), 1, 0])  # the scale stays as it is
    information = weighted @ slopes + 1e6 * np.outer(gauge, gauge)
    return unknowns - np.linalg.solve(information, weighted @ errors), information


def _oddness(unknowns: np.ndarray) -> np.ndarray:
    """(N, 3) deviations: the horizon's slope, the skew of the picture's axes on the grass, and the bend."""
    a, b, c, d, e, f, g, h, i, bend = unknowns.T
    sideways = (a * h - b * g) + 1j * (d * h - e * g)
    forwards = (a * g + b * h + 1j * (d * g + e * h)) * i - (c + 1j * f) * (g * g + h * h)
    return np.stack([g / np.hypot(g, h) / ROLL, np.cos(np.angle(sideways / forwards)) / SKEW, bend / BEND], 1)


def _share_seen(unknowns: np.ndarray, sighting: Sighting) -> float:
    shape, scale = np.floor_divide(sighting.size, GRID), np.divide(sighting.size, GRID)
    straight = project(np.linalg.inv(unknowns[:9].reshape(3, 3)), marked_points(0.5))
    bent = 2 * straight / (1 + np.sqrt(1 + 4 * unknowns[9] * (straight**2).sum(1, keepdims=True)))
    fitted = (bent * (1, sighting.aspect) + 0.5) * scale
    fitted = fitted[((fitted >= (0, sighting.top / GRID)) & (fitted < shape)).all(1)]
    drawn, found = np.zeros((2, *shape[::-1]), np.uint8)
    for cells, points in ((drawn, fitted), (found, sighting.points[sighting.on_line] * scale)):
        columns, rows = points.astype(int).clip(0, shape - 1).T
        cells[rows, columns] = 1
    return float((drawn & cv2.dilate(found, np.ones((3, 3)))).sum() / max(drawn.sum(), 1))
