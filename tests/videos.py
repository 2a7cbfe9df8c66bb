"""Small test videos with known answers, made with PyAV."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

BITS = 20


def numbered(index, size=(160, 96)):
    """A grey picture whose top half spells `index` in bars; `number_of` reads it back at any size."""
    width, height = size
    picture = np.full((height, width), 128, np.uint8)
    picture[: height // 2] = 255 * (index >> (np.arange(width) * BITS // width) & 1)
    return picture


def number_of(picture):
    row = picture[len(picture) // 4].reshape(picture.shape[1], -1).mean(axis=1)
    return sum(int(row[int((bit + 0.5) * len(row) / BITS)] > 128) << bit for bit in range(BITS))


def encode(path, pictures, fps=25, *, times=None, codec="libx264", gop=12, rotation=0, aspect=None,
           pix_fmt="yuv420p", audio=False, options=None, container=None):  # fmt: skip
    """Write grey or RGB pictures in the container that the suffix names, and return the path.

    `fps` may be text such as "30000/1001". `times` gives each picture's timestamp in seconds. `rotation`
    (degrees anticlockwise) and `aspect` (of a pixel) are tags only. `audio` adds a silent track.
    """
    path, fps = Path(path), Fraction(fps)
    path.parent.mkdir(parents=True, exist_ok=True)
    tick = 1 / fps if times is None else Fraction(1, 1000)
    with av.open(str(path), "w", options=container or {}) as output:
        stream = output.add_stream(codec, rate=fps)
        sound = output.add_stream("aac", rate=8000, layout="mono") if audio else None
        stream.pix_fmt, stream.gop_size, stream.thread_count = pix_fmt, gop, 1
        stream.codec_context.time_base = tick
        if codec == "libx264":
            stream.options = {"preset": "ultrafast", "crf": "14", "bf": "2", "sc_threshold": "0"}
        stream.options = stream.options | (options or {})
        if rotation:
            stream.set_display_rotation(rotation)
        if aspect:
            stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.height, stream.width = picture.shape[:2]
            rgb = picture if picture.ndim == 3 else np.repeat(picture[..., None], 3, axis=2)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame.time_base, frame.pts = tick, index if times is None else round(times[index] / tick)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if sound:
            samples = np.zeros((1, round(8000 * float((frame.pts * tick) + 1 / fps))), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
            silence.sample_rate, silence.pts = 8000, 0
            output.mux([*sound.encode(silence), *sound.encode()])
    return path


def numbered_video(path, frames=50, fps=25, size=(160, 96), **options):
    """A video whose every frame spells its own number, upright once its rotation tag is obeyed."""
    turns = -options.get("rotation", 0) // 90
    return encode(path, (np.rot90(numbered(index, size), turns) for index in range(frames)), fps, **options)


def noise_video(path, frames=50, fps=25, size=(96, 64), seed=0, **options):
    """A video of coloured blocks that change at every frame."""
    blocks = np.random.default_rng(seed).integers(0, 256, (frames, size[1] // 8, size[0] // 8, 3), np.uint8)
    return encode(path, blocks.repeat(8, axis=1).repeat(8, axis=2), fps, **options)


def keyframes(path):
    """(byte offset, byte count) of each keyframe."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.is_keyframe]


def damage(path, keyframe=1):
    """Overwrite one keyframe of an MP4 file, which loses the frames up to the next one."""
    offset, size = keyframes(path)[keyframe]
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * size)
    return path
