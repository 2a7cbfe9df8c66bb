"""Frames to an H.264 file."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import VideoError
from pitchspot.files import atomic
from pitchspot.video.colour import BT709
from pitchspot.video.frame import Yuv

_LIMITED_RANGE = 1  # FFmpeg's AVCOL_RANGE_MPEG


def write_video(
    path: str | Path,
    frames: Iterable[NDArray[np.uint8] | Yuv],
    fps: float | Fraction = 25,
    crf: int = 18,
    preset: str = "veryfast",
) -> None:
    """Write grey (H, W), RGB (H, W, 3) or `Yuv` frames, with a keyframe each second for quick seeking."""
    import av
    from av.video.reformatter import VideoReformatter

    rate, converter, written = Fraction(fps).limit_denominator(1001), VideoReformatter(), 0
    with atomic(path) as scratch, av.open(str(scratch), "w") as output:
        stream = output.add_stream("libx264", rate, options={"crf": str(crf), "preset": preset})
        codec = stream.codec_context
        codec.gop_size, codec.color_range, codec.thread_type = round(rate), _LIMITED_RANGE, "AUTO"
        for picture in frames:
            frame = _from_planes(picture) if isinstance(picture, Yuv) else _from_rgb(picture, converter)
            if not written:
                codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, frame.format.name
                codec.colorspace = frame.colorspace
            frame.pts, frame.time_base = written, 1 / rate
            output.mux(stream.encode(frame))
            written += 1
        if not written:
            raise VideoError(f"{path}: no frames to write")
        output.mux(stream.encode())


def _from_planes(picture: Yuv) -> Any:
    import av

    planes = np.concatenate([plane.ravel() for plane in picture[:3]]).reshape(-1, picture.luma.shape[1])
    frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
    frame.colorspace, frame.color_range = picture.matrix, _LIMITED_RANGE
    return frame


def _from_rgb(picture: NDArray[np.uint8], converter: Any) -> Any:
    import av

    rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
    layout = "yuv444p" if frame.width % 2 or frame.height % 2 else "yuv420p"
    return converter.reformat(
        frame, format=layout, dst_colorspace=BT709, dst_color_range=_LIMITED_RANGE, threads=1
    )
