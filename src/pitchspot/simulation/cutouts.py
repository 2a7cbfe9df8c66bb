"""Real people, cut out of a picture of grass and drawn over a simulated skeleton."""

import math

import cv2
import numpy as np

from pitchspot.compiled import for_pixels
from pitchspot.simulation import capsules as cap
from pitchspot.simulation.look import PHOTO_TOP

ROWS, COLUMNS = 72, 48  # of a cut-out, which is a person's height tall
METRES = 1.8
THIGHS = 0.63  # how far down a person PHOTO_TOP reaches
SMALLEST = 36  # pixels of height in the source


def cut_out(picture: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    """(ROWS, COLUMNS, 2) grey levels and opacity, if the box holds one upright person on plain grass.

    `picture` is BGR, and `box` is a centre and a size as shares of it.
    """
    x, y, width, height = box * np.tile(picture.shape[1::-1], 2)
    if not (SMALLEST < height < picture.shape[0] and 0 < width < 0.7 * height and abs(box).max() <= 1):
        return None
    patch = cv2.getRectSubPix(picture, (round(height * COLUMNS / ROWS), round(height)), (x, y))
    colours = cv2.cvtColor(cv2.resize(patch, (COLUMNS, ROWS)), cv2.COLOR_BGR2YCrCb)
    beside = np.abs(np.arange(COLUMNS) - (COLUMNS - 1) / 2) > width / height * ROWS / 2
    beside[[0, -1]] = True
    grass = np.median(colours[:, beside], axis=(0, 1))
    opacity = ((np.linalg.norm((colours - grass) * (0.45, 1, 1), axis=2) - 8) / 9).clip(0, 1)
    if opacity[:, beside].mean() > 0.03 or not 0.12 < opacity.mean() < 0.45:
        return None
    opacity[:, beside] = 0
    return np.dstack([colours[..., 0], 255 * opacity]).astype(np.uint8)


@for_pixels
def draw(
    frame: np.ndarray, matrix: np.ndarray, focal: float, squeeze: float, c: np.ndarray, photo: np.ndarray
) -> None:
    """Draw `photo` from the end of capsule `c` down to its start. TURN opens and closes the legs."""
    ax, ay, depth = cap.project(matrix, c[cap.END], c[cap.END + 1], c[cap.END + 2])
    bx, by, _ = cap.project(matrix, c[cap.START], c[cap.START + 1], c[cap.START + 2])
    if depth < 1.5:
        return
    ex, ey = (bx - ax) * squeeze, by - ay
    length = math.hypot(ex, ey) + 1e-6
    shown = THIGHS if c[cap.PATTERN] == PHOTO_TOP else 1.0
    texel = METRES / ROWS * focal / depth
    reach = texel * COLUMNS / 2
    taps = min(1 + int(squeeze / texel), 3)  # along each side of a pixel
    for row in range(max(int(min(ay, by) - reach), 0), min(int(max(ay, by) + reach) + 1, frame.shape[0])):
        left, right = int(min(ax, bx) - reach / squeeze), int(max(ax, bx) + reach / squeeze) + 1
        for column in range(max(left, 0), min(right, frame.shape[1])):
            grey, cover = 0.0, 0.0
            for tap in range(taps * taps):
                px = (column + (tap % taps + 0.5) / taps - 0.5 - ax) * squeeze
                py = row + (tap // taps + 0.5) / taps - 0.5 - ay
                down = shown * (px * ex + py * ey) / length**2
                spread = 1 + 1.6 * c[cap.TURN] * max(down - 0.55, 0.0)
                across = (px * ey - py * ex) / (length * texel * max(spread, 0.3)) + COLUMNS / 2
                if 0 <= down < shown and 0 <= across < COLUMNS:
                    y, x = min(int(down * ROWS), ROWS - 1), int(across)
                    opacity = photo[y, x, 1] / 255
                    grey, cover = grey + opacity * photo[y, x, 0], cover + opacity
            for k in range(frame.shape[2]):
                behind = frame[row, column, k]
                frame[row, column, k] = behind + (c[cap.LIGHT] * grey - cover * behind) / taps**2 + 0.5
