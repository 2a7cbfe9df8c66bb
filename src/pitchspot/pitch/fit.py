"""Fitting the pitch to one picture, and checking the fit against the lines.

A network's rough places give a first homography, which is then drawn onto the points that lie on lines.
Where few lines are in view, the rest follows from how a camera stands: level, and facing the middle.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.pitch.markings import beyond_lines, marked_points, nearest_lines, project

FEWEST_LINE_POINTS = 20
LINE_PIXELS, LINE_METRES = 0.9, 0.15  # the usual error of a point on a line, and of a real pitch's lines
ANNEALING = (6, 4, 3, 2, 1.5, 1.5)  # the deviations at which a point counts half, step by step
# Neighbours' errors go together. A point on a line counts this much, and all the rough places as this many.
LINE_WEIGHT, ROUGH_POINTS = 0.25, 3.0
ROLL, SKEW = 0.02, 0.04  # usual radians by which the horizon is off level, and the view off the middle
ON_LINE = 2.5  # deviations
GRID = 8  # pixels, within about which a fitted line must have a point
LEAST_EXPLAINED, LEAST_SEEN, MOST_DOUBT_M, MOST_DRIFT = 0.8, 0.6, 1.0, 1.5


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
    matrix: np.ndarray  # from shares of the picture to metres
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

    points: np.ndarray  # (N, 3)
    normals: np.ndarray
    offsets: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray


def fit_pitch(sighting: Sighting) -> np.ndarray | None:
    """The homography from shares of the picture to metres, or None if in doubt."""
    fit = best_fit(sighting)
    return fit.matrix if fit and fit.is_sure else None


@np.errstate(all="ignore")
def best_fit(sighting: Sighting) -> Fit | None:
    if sighting.on_line.sum() < FEWEST_LINE_POINTS:
        return None
    try:
        return _fit(sighting)
    except np.linalg.LinAlgError:  # all the points are in a row
        return None


def _fit(sighting: Sighting) -> Fit:
    centred = np.array([[1, 0, -0.5], [0, 1 / sighting.aspect, -0.5 / sighting.aspect], [0, 0, 1]])
    points = np.column_stack([sighting.points, np.ones(len(sighting.points))]) @ centred.T
    pixel, lines = np.diag(centred)[:2] / sighting.size, points[sighting.on_line]
    spreads = sighting.spreads
    rough = _Claims(
        points.repeat(2, 0),
        np.tile(np.eye(2), (len(points), 1)),
        sighting.places.ravel(),
        spreads.ravel(),
        np.full(spreads.size, ROUGH_POINTS / len(points)),
    )
    named, _ = _onto_lines(
        lines, sighting.places[sighting.on_line], spreads[sighting.on_line, None] ** 2 * np.eye(2)
    )
    matrix = _linear_fit(rough)
    for _ in range(3):
        matrix, _ = _step(matrix, [rough, named._replace(deviations=named.deviations / 3)], 1.5)
    for scale in ANNEALING:
        claims, misses = _onto_lines(lines, *_places(matrix, lines, pixel))
        matrix, information = _step(matrix, [rough, claims], scale)

    errors, slopes = _errors(matrix, rough)
    doubts = np.sqrt(((slopes @ np.linalg.inv(information)) * slopes).sum(1).reshape(-1, 2).sum(1))
    inside = (beyond_lines(sighting.places) < 0) & ~sighting.on_line
    return Fit(
        matrix @ centred,
        float(np.mean(misses < ON_LINE)),
        _share_seen(matrix @ centred, sighting),
        float(np.median(doubts[inside])) if inside.any() else np.inf,
        float(np.median(np.hypot(*(errors / rough.deviations).reshape(-1, 2).T))),
    )


def _places(matrix: np.ndarray, points: np.ndarray, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of points on lines, and their covariances."""
    mapped = points @ matrix.T
    places = mapped[:, :2] / mapped[:, 2:]
    steps = (matrix[:2, :2] - places[..., None] * matrix[2, :2]) * pixel * LINE_PIXELS / mapped[:, 2:, None]
    return places, np.einsum("nij,nkj->nik", steps, steps) + LINE_METRES**2 * np.eye(2)


def _onto_lines(points: np.ndarray, places: np.ndarray, doubts: np.ndarray) -> tuple[_Claims, np.ndarray]:
    normals, offsets, misses = nearest_lines(places, doubts)
    deviations = np.sqrt(np.einsum("ni,nij,nj->n", normals, doubts, normals))
    return _Claims(points, normals, offsets, deviations, np.full(len(points), LINE_WEIGHT)), misses


def _rows(claims: _Claims, offsets: np.ndarray) -> np.ndarray:
    lines = np.column_stack([claims.normals, -offsets])
    return (lines[..., None] * claims.points[:, None]).reshape(-1, 9)


def _linear_fit(claims: _Claims) -> np.ndarray:
    """Scaled so that the points' middle has a third coordinate of 1."""
    rows, middle = _rows(claims, claims.offsets), np.append(np.zeros(6), claims.points.mean(0))
    rows /= claims.deviations[:, None] ** 1.5
    solution = np.linalg.solve(rows.T @ rows + np.outer(middle, middle), middle)
    return (solution / (solution @ middle)).reshape(3, 3)


def _errors(matrix: np.ndarray, claims: _Claims) -> tuple[np.ndarray, np.ndarray]:
    """In metres, and their slopes by the matrix's entries."""
    mapped = claims.points @ matrix.T
    third = np.maximum(mapped[:, 2], 1e-3)
    found = (mapped[:, :2] * claims.normals).sum(1) / third
    return found - claims.offsets, _rows(claims, found) / third[:, None]


def _step(matrix: np.ndarray, parts: list[_Claims], scale: float) -> tuple[np.ndarray, np.ndarray]:
    """One Gauss-Newton step with Cauchy's weights, and the inverse of the entries' covariance."""
    claims = _Claims(*map(np.concatenate, zip(*parts, strict=True)))
    errors, slopes = _errors(matrix, claims)
    leans = _leans(matrix + 1e-6 * np.eye(10, 9, -1).reshape(10, 3, 3))
    errors = np.append(errors / claims.deviations, leans[0])
    slopes = np.vstack([slopes / claims.deviations[:, None], (leans[1:] - leans[0]).T / 1e-6])
    weighted = slopes.T * np.append(claims.weights, (1, 1)) / (1 + (errors / scale) ** 2)
    gauge = np.append(np.zeros(6), claims.points.mean(0))  # the scale stays as it is
    information = weighted @ slopes + 1e6 * np.outer(gauge, gauge)
    return matrix - np.linalg.solve(information, weighted @ errors).reshape(3, 3), information


def _leans(matrices: np.ndarray) -> np.ndarray:
    """(N, 2) deviations: the horizon's slope, and the skew of the picture's two axes on the grass."""
    (a, b, c), (d, e, f), (g, h, i) = matrices.transpose(1, 2, 0)
    sideways = (a * h - b * g) + 1j * (d * h - e * g)
    forwards = (a * g + b * h + 1j * (d * g + e * h)) * i - (c + 1j * f) * (g * g + h * h)
    return np.stack([g / np.hypot(g, h) / ROLL, np.cos(np.angle(sideways / forwards)) / SKEW], 1)


def _share_seen(matrix: np.ndarray, sighting: Sighting) -> float:
    shape, scale = np.floor_divide(sighting.size, GRID), np.divide(sighting.size, GRID)
    fitted = project(np.linalg.inv(matrix), marked_points(0.5)) * scale
    fitted = fitted[((fitted >= (0, sighting.top / GRID)) & (fitted < shape)).all(1)]
    drawn, found = np.zeros((2, *shape[::-1]), np.uint8)
    for cells, points in ((drawn, fitted), (found, sighting.points[sighting.on_line] * scale)):
        columns, rows = points.astype(int).clip(0, shape - 1).T
        cells[rows, columns] = 1
    return float((drawn & cv2.dilate(found, np.ones((3, 3)))).sum() / max(drawn.sum(), 1))
