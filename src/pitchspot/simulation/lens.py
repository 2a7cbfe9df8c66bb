"""What lenses, codecs and frame rates do to a short run of grey frames."""

import importlib.util
from fractions import Fraction

import cv2
import numpy as np

_RATE_ODDS = {25.0: 0.48, 29.97: 0.27, 59.94: 0.04, 23.976: 0.04, 20.0: 0.04, 15.0: 0.07, 12.0: 0.06}
# A small picture has usually been shrunk from a far larger one, which hides the blur and the compression.
_FINE_ODDS = (384, 1024), (0.85, 0.15)  # widths, and the odds of that at each
_HAS_ENCODER = importlib.util.find_spec("av") is not None  # training on the simulator does not need PyAV


def cadence(rng: np.random.Generator, times: np.ndarray) -> np.ndarray:
    """The moments that stacks of three at `times` really show when the video was shot at another rate.

    The reader takes the picture nearest to each middle time, and a different picture on each side of it.
    """
    rate = list(_RATE_ODDS)[rng.choice(len(_RATE_ODDS), p=list(_RATE_ODDS.values()))]
    phase = 0.0 if rate == 25 else rng.random()
    pictures = np.round(times * rate + phase).reshape(-1, 3)
    pictures[:, 0], pictures[:, 2] = (
        np.minimum(pictures[:, 0], pictures[:, 1] - 1),
        np.maximum(pictures[:, 2], pictures[:, 1] + 1),
    )
    if rng.random() < 0.06:  # a rate converter has dropped some pictures, or repeated some
        pictures += (rng.random(pictures.shape) < 0.2) * (-1, 0, 1) * rng.choice([-1, 1])
    return (pictures.ravel() - phase) / rate


def degrade(rng: np.random.Generator, frames: np.ndarray, width: int) -> np.ndarray:
    """Blur, sharpen, grade and compress (n, H, W) uint8 frames, all alike, from a picture of this `width`."""
    fine = rng.random() < np.interp(width, *_FINE_ODDS)
    if rng.random() < 0.08:  # rate converters and denoisers leave a ghost of the frame before
        ghost, frames = rng.uniform(0.1, 0.45), frames.copy()
        for index in range(len(frames) - 1, 0, -1):
            before = index - 1 if index % 3 else index  # the frames of two stacks are not neighbours
            frames[index] = cv2.addWeighted(frames[index], 1 - ghost, frames[before], ghost, 0)
    sheet = frames.reshape(-1, frames.shape[2])
    size = sheet.shape[::-1]
    blur = rng.uniform(0.3, 0.62) if fine else 0.25 + min(rng.exponential(0.3), 1.2)
    sheet = cv2.GaussianBlur(sheet, (5, 5), sigmaX=blur * rng.uniform(0.6, 1), sigmaY=blur)
    if rng.random() < 0.45:
        amount = rng.uniform(0.2, 1.0) * (0.4 if fine else 1)
        sheet = cv2.addWeighted(
            sheet, 1 + amount, cv2.GaussianBlur(sheet, (5, 5), rng.uniform(0.8, 2.5)), -amount, 0
        )
    levels = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.14)) * 255
    levels = (levels - 110) * rng.uniform(0.7, 1.2) + 110 + rng.normal(4, 10)
    if rng.random() < 0.06:  # dusk, in few levels, which the reader may have stretched again
        gain = rng.uniform(0.25, 0.6)
        levels = np.round(levels * gain) / (gain * rng.uniform(1, 1.5))
    sheet = cv2.LUT(sheet, levels.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.3:
        spread = int(rng.integers(1, 3 if fine else 6))
        grain = rng.integers(0, 2 * spread + 1, sheet.shape, np.uint8)
        sheet = cv2.addWeighted(sheet, 1, grain, 1, -spread)
    if fine:
        return sheet.reshape(frames.shape)
    if rng.random() < 0.12:  # a source with fewer pixels than the model reads
        shrink = rng.uniform(0.5, 0.9)
        sheet = cv2.resize(cv2.resize(sheet, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA), size)
    codec = rng.random()
    if codec < 0.4 and len(frames) > 3 and _HAS_ENCODER:
        return _through_h264(sheet.reshape(frames.shape), rng.choice([1, 1.5]), rng.uniform(20, 31))
    if codec < 0.7:
        stored = cv2.resize(sheet, None, fx=rng.choice([1, 1.25, 1.5]), fy=rng.choice([0.75, 1, 1.25]))
        encoded = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(40, 92))])[1]
        sheet = cv2.resize(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)), size)
    return sheet.reshape(frames.shape)


def _through_h264(frames: np.ndarray, scale: float, crf: float) -> np.ndarray:
    """The frames after being stored as video at `scale` times their size, which must come out even."""
    import av

    size = frames.shape[2], frames.shape[1]
    width, height = (round(side * scale) for side in size)
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.time_base, encoder.thread_count, decoder.thread_count = Fraction(1, 25), 1, 1
    encoder.options = {"preset": "superfast", "crf": f"{crf:.0f}"}
    planes, packets = np.full((height * 3 // 2, width), 128, np.uint8), []
    for index, frame in enumerate(frames):
        planes[:height] = cv2.resize(frame, (width, height))
        picture = av.VideoFrame.from_ndarray(planes.copy(), "yuv420p")
        picture.pts = index
        packets += encoder.encode(picture)
    decoded = (
        picture for packet in [*packets, *encoder.encode(), None] for picture in decoder.decode(packet)
    )
    return np.stack([cv2.resize(picture.to_ndarray()[:height], size) for picture in decoded])
