"""Things that move in a broadcast and are not football. Each is drawn over (n, H, W) grey frames."""

import cv2
import numpy as np


def close_up(rng: np.random.Generator, frames: np.ndarray, texture: np.ndarray) -> None:
    """Large patterned shapes that sway and turn, as faces, flags and arms do in a shot of the bench."""
    size, beats = frames.shape[:0:-1], np.linspace(-1, 1, len(frames))
    for _ in range(rng.integers(1, 5)):
        shape = np.zeros_like(texture)
        axes = rng.uniform(4, 70, 2).astype(int).tolist()
        cv2.ellipse(shape, (size[0] // 2, size[1] // 2), axes, rng.uniform(0, 180), 0, 360, [255], -1)
        gain = rng.uniform(-3, 3)
        cloth = cv2.addWeighted(texture, gain, texture, 0, rng.uniform(20, 235) - gain * texture.mean())
        layer = np.dstack([cloth, cv2.GaussianBlur(shape, (5, 5), rng.uniform(0.5, 3))])
        start, travel = rng.uniform(-0.5, 0.5, 2) * size, rng.normal(0, 25, 3)
        zoom, pace = rng.uniform(1, 3), rng.uniform(0.5, 4)
        for frame, sway in zip(frames, np.sin(pace * beats + rng.uniform(0, 7)), strict=True):
            matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), sway * travel[2], zoom)
            matrix[:, 2] += start + sway * travel[:2]
            grey, cover = cv2.split(cv2.warpAffine(layer, matrix, size))
            share = cover.astype(np.float32) / 255
            frame[:] = cv2.blendLinear(grey, frame, share, 1 - share)


def traffic(rng: np.random.Generator, frames: np.ndarray, times: np.ndarray) -> None:
    """A road, and cars whose lamps and wheels are as small and round as a ball."""
    width, level, unit = frames.shape[2], int(rng.integers(frames.shape[1])), rng.uniform(2, 9)
    frames[:, max(level - round(unit), 0) : level + round(unit)] = rng.integers(50, 150)
    for start, speed, paint in rng.uniform((0, -14, 20), (width, 14, 250), (rng.integers(1, 5), 3)):
        for frame, left in zip(frames, start + speed * unit * times, strict=True):
            corners = np.rint(np.array([(0, -1.3), (4, -0.2)]) * unit + (left, level)).astype(int).tolist()
            cv2.rectangle(frame, corners[0], corners[1], [paint], -1)
            for along, grey in ((0.7, 25), (3.2, 25), (4, 255)):
                centre = round(left + along * unit), round(level - (0.7 * unit if grey > 99 else 0))
                cv2.circle(frame, centre, max(round(0.3 * unit), 1), [grey], -1, cv2.LINE_AA)


def flakes(rng: np.random.Generator, frames: np.ndarray, times: np.ndarray) -> None:
    """Bright specks that nobody kicks: rain, snow, insects under floodlights."""
    count, wind = int(rng.integers(1, 25)), rng.normal((0, 120), 120)
    starts = rng.uniform(-0.5, 1.5, (count, 2)) * frames.shape[:0:-1]
    velocities, exposure = wind + rng.normal(0, 60, (count, 2)), rng.uniform(0, 0.02)
    velocities *= rng.random() < 0.7  # or they are stuck to the lens
    for start, velocity in zip(starts, velocities, strict=True):
        grey, width = [rng.uniform(140, 255)], int(rng.integers(1, 6))
        for frame, time in zip(frames, times, strict=True):
            ends = np.rint(start + np.outer([time, time + exposure], velocity)).astype(int).tolist()
            cv2.line(frame, ends[0], ends[1], grey, width, cv2.LINE_AA)
