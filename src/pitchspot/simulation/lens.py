"""What lenses, codecs and frame rates do to a short run of grey frames."""

import cv2
import numpy as np


def cadence(rng: np.random.Generator, times: np.ndarray) -> np.ndarray:
    """The moments that a reader's grid really shows when the video was shot at another rate."""
    for rate in ((), (29.97,), (59.94,), (23.976,), (29.97, 25.0), (15.0,))[
        rng.choice(6, p=[0.56, 0.27, 0.05, 0.04, 0.07, 0.01])
    ]:
        phase = rng.random()
        times = (np.round(times * rate + phase) - phase) / rate
    return times


def degrade(rng: np.random.Generator, frames: np.ndarray) -> np.ndarray:
    """Blur, sharpen, grade and compress (n, H, W) uint8 frames, all alike."""
    if rng.random() < 0.08:  # rate converters and denoisers leave a ghost of the frame before
        ghost, frames = rng.uniform(0.1, 0.45), frames.copy()
        for index in range(len(frames) - 1, 0, -1):
            before = index - 1 if index % 3 else index  # the frames of two stacks are not neighbours
            frames[index] = cv2.addWeighted(frames[index], 1 - ghost, frames[before], ghost, 0)
    sheet = frames.reshape(-1, frames.shape[2])
    size = sheet.shape[::-1]
    blur = 0.25 + min(rng.exponential(0.35), 1.2)
    sheet = cv2.GaussianBlur(sheet, (5, 5), sigmaX=blur * rng.uniform(0.6, 1), sigmaY=blur)
    if rng.random() < 0.45:
        amount = rng.uniform(0.2, 1.0)
        sheet = cv2.addWeighted(
            sheet, 1 + amount, cv2.GaussianBlur(sheet, (5, 5), rng.uniform(0.8, 2.5)), -amount, 0
        )
    levels = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.16)) * 255
    levels = (levels - 110) * rng.uniform(0.65, 1.2) + 110 + rng.normal(0, 10)
    sheet = cv2.LUT(sheet, levels.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.3:
        spread = int(rng.integers(1, 6))
        grain = rng.integers(0, 2 * spread + 1, sheet.shape, np.uint8)
        sheet = cv2.addWeighted(sheet, 1, grain, 1, -spread)
    if rng.random() < 0.6:
        stored = cv2.resize(
            sheet, None, fx=rng.choice([0.75, 1, 1.25, 1.5]), fy=rng.choice([0.5, 0.75, 1, 1])
        )
        encoded = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 92))])[1]
        sheet = cv2.resize(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)), size)
    return sheet.reshape(frames.shape)
