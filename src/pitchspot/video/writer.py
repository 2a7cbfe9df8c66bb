"""Frames to an H.264 file."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import VideoError
from pitchspot.files import atomic

_BT709, _LIMITED_RANGE = 1, 1  # FFmpeg's AVCOL_SPC_BT709 (and SWS_CS_ITU709) and AVCOL_RANGE_MPEG


def write_video(
    path: str | Path,
    frames: Iterable[NDArray[np.uint8]],
    fps: float | Fraction = 25,
    crf: int = 18,
    preset: str = "veryfast",
) -> None:
    """Write grey (H, W) or RGB (H, W, 3) frames, with a keyframe each second so that seeking is quick."""
    import av
    from av.video.reformatter import VideoReformatter

    rate, converter, written = Fraction(fps).limit_denominator(1001), VideoReformatter(), 0
    with atomic(path) as scratch, av.open(str(scratch), "w") as output:
        stream = output.add_stream("libx264", rate, options={"crf": str(crf), "preset": preset})
        codec = stream.codec_context
        codec.gop_size, codec.colorspace, codec.color_range = round(rate), _BT709, _LIMITED_RANGE
        for picture in frames:
            if not written:
                codec.height, codec.width = picture.shape[:2]
                codec.pix_fmt = "yuv444p" if codec.width % 2 or codec.height % 2 else "yuv420p"
            rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame = converter.reformat(
                frame, format=codec.pix_fmt, dst_colorspace=_BT709, dst_color_range=_LIMITED_RANGE, threads=1
            )
            frame.pts, frame.time_base = written, 1 / rate
            output.mux(stream.encode(frame))
            written += 1
        if not written:
            raise VideoError(f"{path}: no frames to write")
        output.mux(stream.encode())
