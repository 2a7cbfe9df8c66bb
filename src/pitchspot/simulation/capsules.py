"""The rasteriser. Everything that moves is a tapered capsule: shaded, anti-aliased and motion-blurred."""

import math

import numpy as np

from pitchspot.compiled import for_pixels
from pitchspot.simulation.look import BADGE, HOOPS, PANELS, STRIPES

# Columns of a capsule. Ends and their travel during the exposure are world vectors; colours take three each.
START, END, START_TRAVEL, END_TRAVEL, COLOUR, SECOND_COLOUR = 0, 3, 6, 9, 12, 15
START_RADIUS, END_RADIUS, OPACITY, SOFTNESS, PATTERN, TURN, RELIEF, FOLDS, WEARER, LIGHT, COLUMNS = range(
    18, 29
)


@for_pixels
def project(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A world point -> its pixel and depth, through a 3x4 matrix."""
    depth = max(matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3], 0.01)
    across = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3]
    down = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3]
    return across / depth, down / depth, depth


@for_pixels
def _second_share(pattern: int, along: float, across: float, rise: float, turn: float) -> float:
    """How much of the second colour shows at a place on a capsule."""
    if pattern == STRIPES:
        return 0.5 + 0.5 * math.sin(5 * across + turn)
    if pattern == HOOPS:
        return 0.5 + 0.5 * math.sin(19 * along)
    if pattern == BADGE and 0.35 < along < 0.85:
        return max(0.0, math.sin(turn)) * max(0.0, math.sin(4 * across + 2 * turn) * math.cos(9 * along))
    if pattern == PANELS:
        return min(1.0, 2 * max(0.0, math.sin(3.5 * across + turn) * math.sin(3.5 * rise + 0.7 * turn)))
    return 0.0


@for_pixels
def draw(frame: np.ndarray, matrix: np.ndarray, focal: float, squeeze: float, c: np.ndarray) -> None:
    """Draw capsule `c`. `focal` is in rows; a column is `squeeze` times as wide as a row is tall."""
    ax, ay, depth = project(matrix, c[START], c[START + 1], c[START + 2])
    bx, by, end_depth = project(matrix, c[END], c[END + 1], c[END + 2])
    height, width, channels = frame.shape
    if min(depth, end_depth) < 1.5:
        return
    near = (c[START_RADIUS] + c[END_RADIUS] + c[SOFTNESS] + 0.5) * focal / min(depth, end_depth) + 2
    if (
        max(ax, bx) < -near
        or max(ay, by) < -near
        or min(ax, bx) > width + near
        or min(ay, by) > height + near
    ):
        return
    a_dx, a_dy, _ = project(matrix, c[START] + c[6], c[START + 1] + c[7], c[START + 2] + c[8])
    b_dx, b_dy, _ = project(matrix, c[END] + c[9], c[END + 1] + c[10], c[END + 2] + c[11])
    a_dx, a_dy, b_dx, b_dy = (a_dx - ax) * squeeze, a_dy - ay, (b_dx - bx) * squeeze, b_dy - by
    ax, bx = ax * squeeze, bx * squeeze
    radius, end_radius = c[START_RADIUS] * focal / depth, c[END_RADIUS] * focal / end_depth
    edge = 0.5 + 0.5 * squeeze + c[SOFTNESS] * focal / depth
    travel = math.sqrt(max(a_dx**2 + a_dy**2, b_dx**2 + b_dy**2))
    exposures = min(1 + int(travel / max(radius, 1.5)), 12)
    margin = edge / 2 + travel * (exposures - 1) / (2 * exposures)
    reach = max(radius, end_radius) + margin
    top, bottom = max(math.ceil(min(ay, by) - reach), 0), min(int(max(ay, by) + reach) + 1, height)
    relief, folds, turn, sun = c[RELIEF], c[FOLDS], c[TURN], c[LIGHT]
    ex, ey = bx - ax, by - ay
    inverse = 1 / (ex * ex + ey * ey + 1e-6)
    pattern, opacity = int(c[PATTERN]), c[OPACITY] * min(1.0, 2 * max(radius, end_radius) / edge) / exposures
    for row in range(top, bottom):
        low, high = 0.0, 1.0
        if abs(ey) > 1:  # only the part of its spine that is within reach of this row matters
            low, high = (
                min(max((row - ay - reach) / ey, 0.0), 1.0),
                min(max((row - ay + reach) / ey, 0.0), 1.0),
            )
        left = max(math.ceil((ax + min(low * ex, high * ex) - reach) / squeeze), 0)
        for column in range(left, min(int((ax + max(low * ex, high * ex) + reach) / squeeze) + 1, width)):
            px, py = column * squeeze - ax, row - ay
            along = min(max((px * ex + py * ey) * inverse, 0.0), 1.0)
            px, py = px - along * ex, py - along * ey
            thickness = radius + along * (end_radius - radius)
            if px * px + py * py > (thickness + margin) ** 2:
                continue
            if not relief:  # a shadow
                cover = opacity * min(max((thickness - math.sqrt(px * px + py * py)) / edge + 0.5, 0.0), 1.0)
                for k in range(channels):
                    frame[row, column, k] = frame[row, column, k] * (1 - cover) + 0.5
                continue
            dx, dy = a_dx + along * (b_dx - a_dx), a_dy + along * (b_dy - a_dy)
            cover, across, rise = 0.0, 0.0, 0.0
            for exposure in range(exposures):
                when = (exposure + 0.5) / exposures - 0.5
                qx, qy = px - when * dx, py - when * dy
                share = min(max((thickness - math.sqrt(qx * qx + qy * qy)) / edge + 0.5, 0.0), 1.0)
                cover, across, rise = cover + share, across + share * qx, rise - share * qy
            if cover <= 0:
                continue
            across, rise = across / (cover * (thickness + 0.3)), rise / (cover * (thickness + 0.3))
            light = 1 + relief * (0.55 * rise + 0.25 * across - 0.45 * (across * across + rise * rise))
            fold = 2.3 * along + across + turn
            light += 2 * relief * folds * (abs(fold - math.floor(fold) - 0.5) - 0.25)
            second = _second_share(pattern, along, across, rise, turn) if pattern else 0.0
            cover *= opacity
            for k in range(channels):
                colour = sun * light * (c[COLOUR + k] + second * (c[SECOND_COLOUR + k] - c[COLOUR + k]))
                frame[row, column, k] = min(
                    max(frame[row, column, k] * (1 - cover) + colour * cover + 0.5, 0), 255
                )
