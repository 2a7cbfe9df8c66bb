"""Everything that stands still: grass, lines, boards, stands and sky, painted by casting a ray a pixel."""

import math
from functools import cache

import cv2
import numpy as np

from pitchspot.compiled import for_pixels
from pitchspot.simulation.graphics import banner
from pitchspot.simulation.look import Ground, Look
from pitchspot.simulation.match import GOAL_DEPTH, GOAL_HALF_WIDTH, GOAL_HEIGHT, HALF_LENGTH, HALF_WIDTH

LUMA = np.array([[0.299], [0.587], [0.114]])
# The corners of a net's back, roof and sides.
_NET = np.array(
    [
        [(1, -1, 0), (1, 1, 0), (1, 1, 1), (1, -1, 1)],
        [(0, -1, 1), (0, 1, 1), (1, 1, 1), (1, -1, 1)],
        *([(0, side, 0), (1, side, 0), (1, side, 1), (0, side, 1)] for side in (-1, 1)),
    ]
) * (GOAL_DEPTH, GOAL_HALF_WIDTH, GOAL_HEIGHT) + (HALF_LENGTH, 0, 0)


def shades(colours: np.ndarray, channels: int) -> np.ndarray:
    """RGB colours as a picture of one or three channels holds them."""
    return np.ascontiguousarray(colours if channels == 3 else colours @ LUMA, np.float32)


@cache
def _textures(seed: int, channels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Noise, boards and stands. Their sides are powers of two, so that they repeat cheaply."""
    rng = np.random.default_rng(seed)
    boards = np.hstack([banner(rng, 256, 32) for _ in range(8)])
    stands = np.empty((256, 512, 3), np.uint8)
    stands[:] = rng.uniform(20, 150) * rng.uniform(0.7, 1, 3)
    for row in range(0, 256, int(rng.integers(6, 14))):
        cv2.line(stands, (0, row), (512, row), [rng.uniform(10, 170)] * 3, 2)
    for x, y in rng.integers(0, (512, 256), (int(rng.choice([60, 1500, 5000])), 2)).tolist():
        cv2.ellipse(
            stands, (x, y), (3, 4), 0, 0, 360, (rng.uniform(15, 250) * rng.uniform(0.5, 1, 3)).tolist(), -1
        )
        cv2.circle(stands, (x, y - 5), 1, (190, 150, 125), -1)
    if seed % 4 == 0:  # a park: trees and houses
        stands[:] = (35, 55, 30)
        for x, y, radius in rng.integers((0, 0, 2), (512, 256, 12), (2500, 3)).tolist():
            cv2.circle(stands, (x, y), radius, (rng.uniform(20, 120) * np.array([0.7, 1, 0.5])).tolist(), -1)
        for x, width, height in rng.integers((0, 2, 30), (512, 90, 110), (5, 3)).tolist():
            cv2.rectangle(stands, (x, 255), (x + width, 255 - height), [rng.uniform(60, 230)] * 3, -1)
    cv2.GaussianBlur(stands, (0, 0), 0.8, stands)
    return (
        rng.normal(size=(256, 256, 1)).astype(np.float32),
        shades(boards, channels),
        shades(stands, channels),
    )


@for_pixels
def _sample(texture: np.ndarray, x: float, y: float, channel: int) -> float:
    column, row = math.floor(x), math.floor(y)
    across, down = x - column, y - row
    wide, tall = texture.shape[1] - 1, texture.shape[0] - 1
    x0, x1, y0, y1 = column & wide, (column + 1) & wide, row & tall, (row + 1) & tall
    top = texture[y0, x0, channel] * (1 - across) + texture[y0, x1, channel] * across
    return (
        top * (1 - down)
        + (texture[y1, x0, channel] * (1 - across) + texture[y1, x1, channel] * across) * down
    )


@for_pixels
def _zigzag(x: float) -> float:
    """From 0.5 at even numbers to -0.5 at odd ones."""
    return abs(x - 2 * math.floor(x / 2) - 1) - 0.5


@for_pixels
def _cover(distance: float, width: float, pixel: float) -> float:
    """The share of a pixel that a line covers, `distance` from its middle."""
    if abs(distance) > width + pixel:
        return 0.0
    return max(0.0, min(distance + pixel / 2, width / 2) - max(distance - pixel / 2, -width / 2)) / pixel


@for_pixels
def _markings(x: float, y: float, width: float, pixel_x: float, pixel_y: float) -> float:
    x, y = abs(x), abs(y)
    depth = HALF_LENGTH - x
    cover = _cover(x, width, pixel_x) if y < HALF_WIDTH else 0.0
    for deep, wide in ((0.0, HALF_WIDTH), (5.5, 9.16), (16.5, 20.16)):
        if y < wide:
            cover += _cover(depth - deep, width, pixel_x)
        if 0 < depth < (deep or HALF_LENGTH):
            cover += _cover(y - wide, width, pixel_y)
    across = x if x < 20 else abs(depth - 11)  # from the centre spot or the penalty spot
    if across < 11 and y < 11:
        radius = math.sqrt(across * across + y * y) + 1e-6
        pixel = (across * pixel_x + y * pixel_y) / radius + 1e-6
        cover += _cover(radius, 0.26, pixel) + (_cover(radius - 9.15, width, pixel) if depth > 16.5 else 0.0)
    return min(cover, 1.0)


@for_pixels
def sunlight(ground: Ground, x: float, y: float) -> float:
    """The share of the light that gets past a roof or a row of trees, to the grass and all that is on it."""
    if not ground.shade_depth:
        return 1.0
    beyond = x * math.cos(ground.shade_angle) + y * math.sin(ground.shade_angle) - ground.shade_edge
    return 1 - ground.shade_depth * min(max(3 * beyond, 0.0), 1.0)


@for_pixels
def _paint(
    plate: np.ndarray,
    rays: np.ndarray,
    eye: np.ndarray,
    ground: Ground,
    grass: np.ndarray,
    line: np.ndarray,
    noise: np.ndarray,
    boards: np.ndarray,
    stands: np.ndarray,
) -> None:
    wall_x, wall_y = HALF_LENGTH + ground.margin, HALF_WIDTH + ground.margin
    for row in range(plate.shape[0]):
        for column in range(plate.shape[1]):
            dx = rays[0, 0] * column + rays[0, 1] * row + rays[0, 2] + 1e-12
            dy = rays[1, 0] * column + rays[1, 1] * row + rays[1, 2] + 1e-12
            dz = rays[2, 0] * column + rays[2, 1] * row + rays[2, 2]
            to_x, to_y = (math.copysign(wall_x, dx) - eye[0]) / dx, (math.copysign(wall_y, dy) - eye[1]) / dy
            reach = min(to_x, to_y)
            height = eye[2] + reach * dz
            if height > 0:
                x, y = eye[0] + reach * dx, eye[1] + reach * dy
                along = ground.offset + (-y * np.sign(dx) if to_x < to_y else x * np.sign(dy))  # rightwards
                for c in range(plate.shape[2]):
                    if height < ground.board_height:
                        value = _sample(boards, along * 24, 31 * (1 - height / ground.board_height), c)
                    elif height < ground.stand_height + _sample(noise, along / 2, 0.0, 0):
                        value = _sample(stands, along * 12, -height * 14, c)
                    else:
                        value = 200 + 12 * c + 14 * _sample(noise, along / 12, height / 3, 0)
                    plate[row, column, c] = min(max(value, 0.0), 255.0)
                continue
            reach = -eye[2] / dz
            x, y = eye[0] + reach * dx, eye[1] + reach * dy
            if abs(x) > wall_x or abs(y) > wall_y:  # the near stand, from above
                for c in range(plate.shape[2]):
                    plate[row, column, c] = _sample(stands, x * 12, y * 8, c)
                continue
            slope_x, slope_y = dx / dz, dy / dz
            pixel_x = reach * (
                abs(rays[0, 0] - slope_x * rays[2, 0]) + abs(rays[0, 1] - slope_x * rays[2, 1])
            )
            pixel_y = reach * (
                abs(rays[1, 0] - slope_y * rays[2, 0]) + abs(rays[1, 1] - slope_y * rays[2, 1])
            )
            band_x = _zigzag(x / ground.stripe_width)
            band_y = _zigzag(y / ground.stripe_width)
            tone = 1 + ground.stripe_contrast * min(max(band_x * 30, -1.0), 1.0)
            tone += ground.cross_contrast * min(max(band_y * 30, -1.0), 1.0)
            tone += ground.patchiness * _sample(noise, x * 0.4 + ground.offset, y * 0.5, 0)
            tone += ground.grain * _sample(noise, x * 9, y * 5 + ground.offset, 0) / (1 + 3 * pixel_y)
            beside = min(abs(y), abs(abs(y) - ground.pitches_apart))
            paint = ground.line_strength * _markings(x, beside, ground.line_width, pixel_x, pixel_y)
            other = 0.0
            if ground.other_lines:
                other = _markings(1.6 * y, 1.6 * (x % 50 - 25), 0.16, 1.6 * pixel_y, 1.6 * pixel_x)
            light = sunlight(ground, x, y) * (
                1 + ground.pools * (_zigzag(x / 26) + _zigzag(y / 34 + 1) - 0.6)
            )
            for c in range(plate.shape[2]):
                turf = grass[c] * tone
                turf += ground.other_lines * other * (ground.offset * (7 + c) % 255 - turf)  # in any colour
                plate[row, column, c] = min(light * (turf * (1 - paint) + line[c] * paint), 255.0)


def _hang_net(plate: np.ndarray, sheets: np.ndarray, opacity: float, grey: float) -> None:
    """Draw a net whose sheets have these corners, in homogeneous pixels."""
    corners = sheets[..., :2] / sheets[..., 2:]
    unseen = (corners.max(axis=(0, 1)) < 0).any() or (corners.min(axis=(0, 1)) > plate.shape[1::-1]).any()
    if unseen or sheets[..., 2].min() < 1:
        return
    for sheet in corners * 16:  # OpenCV takes four bits of a fraction
        netted, ink = plate.copy(), [grey] * 3
        cv2.fillConvexPoly(netted, sheet.astype(np.int32), ink, cv2.LINE_AA, 4)
        plate[:] = cv2.addWeighted(netted, opacity, plate, 1 - opacity, 0).reshape(plate.shape)
        cords = [np.linspace(sheet[[0, a]], sheet[[b, 2]], 9).astype(np.int32) for a, b in ((1, 3), (3, 1))]
        netted = plate.copy()
        cv2.polylines(netted, list(np.concatenate(cords)), False, ink, 1, cv2.LINE_AA, 4)
        plate[:] = cv2.addWeighted(netted, 0.2, plate, 0.8, 0).reshape(plate.shape)


def paint_stadium(
    look: Look, eye: np.ndarray, matrix: np.ndarray, size: tuple[int, int], channels: int
) -> np.ndarray:
    """The empty stadium as a camera at `eye` sees it through `matrix`: (height, width, channels) uint8."""
    plate = np.empty((size[1], size[0], channels), np.uint8)
    colours = shades(look.grass, channels), shades(look.line, channels)
    noise, boards, stands = _textures(look.surroundings, channels)
    if look.crowd is not None:
        stands = np.repeat(look.crowd[..., None], channels, axis=2).astype(np.float32)
    _paint(plate, np.linalg.inv(matrix), eye, look.ground, *colours, noise, boards, stands)
    for end in (-1, 1):
        _hang_net(plate, (_NET * (end, 1, 1) - eye) @ matrix.T, *look.net)
    return plate
