"""Opening a local video file safely, and what its header and first picture say."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.crop import UNCROPPED, Crop
from pitchspot.errors import VideoError
from pitchspot.video.nvdec import Nvdec
from pitchspot.video.source import Source
from pitchspot.video.threads import shared_cache

MAX_PIXELS = 8192 * 4608
MAX_SECONDS = 12 * 3600

# FFmpeg's names. Playlists, image sequences and text art are absent on purpose.
BARE_FORMATS = ("h264", "hevc", "mpegvideo", "m4v")  # no timestamps
STREAM_FORMATS = ("mpegts", "mpeg", *BARE_FORMATS)  # no index and no stated length
DAHUA = "dhav"  # security cameras' .dav
_FORMATS = (
    "mov",
    "matroska",
    "avi",
    "mxf",
    "flv",
    "asf",
    "ogg",
    "dv",
    "yuv4mpegpipe",
    DAHUA,
    *STREAM_FORMATS,
)

Stamp = tuple[str, int, int]  # tells one state of one file from any other

_PACKETS_TO_FIRST_PICTURE = 2000
_READ_ERRORS_IN_A_ROW = 100
_GLIMPSE = 48  # pixels each way


@contextmanager
def open_video(file: "str | Path | Header", nvdec: Nvdec | None = None) -> Iterator[tuple[Any, Any]]:
    """Yield a local file's PyAV container and its main video stream, or raise VideoError."""
    import av

    path, rest = (file.path, [one.path for one in file.rest]) if isinstance(file, Header) else (file, [])
    _check_file(path)
    url, protocols = os.path.abspath(path), "file"
    if rest:
        url, protocols = (
            "concat:" + "|".join(f"file:{os.path.abspath(one)}" for one in (path, *rest)),
            "concat,file",
        )
    limit = {"max_pixels": str(MAX_PIXELS)}
    try:
        with nvdec.settings() if nvdec else nullcontext() as hwaccel:
            container = av.open(
                url,
                metadata_errors="replace",
                options=limit,
                container_options={"protocol_whitelist": protocols, "format_whitelist": ",".join(_FORMATS)},
                hwaccel=hwaccel,
            )
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise VideoError(f"{path}: {_why_unreadable(path)}") from error
    except RuntimeError as error:  # NVDEC has no decoder for any of its streams
        raise VideoError(f"{path}: {error}") from error
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
            raise VideoError(f"{path}: has no video stream")
        if stream.codec_context is None:
            raise VideoError(f"{path}: its video codec is not supported")
        if stream.width * stream.height > MAX_PIXELS:
            raise VideoError(f"{path}: {stream.width}x{stream.height} is above the limit of 8192x4608 pixels")
        if nvdec and not stream.codec_context.is_hwaccel:
            raise VideoError(f"{path}: NVDEC has no decoder for its codec")
        stream.codec_context.options = dict(limit)
        yield container, stream


def _check_file(path: str | Path) -> None:
    if os.path.isdir(path):
        raise VideoError(f"{path}: is a folder with no video in it")
    if not os.path.exists(path):
        hint = "; only local files are read" if ":/" in str(path)[2:] else ""
        raise VideoError(f"{path}: no such file{hint}")
    if not os.path.isfile(path):
        raise VideoError(f"{path}: is not a regular file")
    if not os.path.getsize(path):
        raise VideoError(f"{path}: is empty")


def _why_unreadable(path: str | Path) -> str:
    with open(path, "rb") as file:
        if file.read(8)[4:] == b"ftyp":
            return "its index is missing or damaged; the recording or download may not have finished"
    return "is not a video file"


def packets(container: Any, *streams: Any) -> Iterator[Any]:
    """The packets that hold data, carrying on past the parts of a file that cannot be parsed."""
    import av

    errors = 0
    while errors < _READ_ERRORS_IN_A_ROW:
        try:
            for packet in container.demux(*streams):
                if packet.size:
                    errors = 0
                    yield packet
            return
        except av.FFmpegError:
            errors += 1


@dataclass(frozen=True)
class Header:
    path: Path
    stamp: Stamp
    format: str
    codec: str
    pixel_format: str
    width: int  # as displayed: upright, in square pixels
    height: int
    turns: int  # quarter turns anticlockwise that set a stored picture upright
    fps: float
    stated_seconds: float | None
    has_audio: bool
    interlaced: bool
    reorders: bool  # pictures may be stored in another order than they are shown
    first_pts: int | None
    created: float  # when it was recorded, in seconds since 1970, or 0
    can_skip: bool  # a packet says for certain whether any other picture leans on it
    glimpse: NDArray[np.uint8] = field(compare=False)  # the first picture as stored, in RGB, very small
    crop: Crop = UNCROPPED  # the part of the upright picture that is read, and that the size is of
    rest: "tuple[Header, ...]" = ()  # files whose bytes carry on the same stream


def stamp_of(path: str | Path) -> Stamp:
    _check_file(path)
    status = os.stat(path)
    return os.path.abspath(path), status.st_size, status.st_mtime_ns


def read_header(path: str | Path) -> Header:
    return _read_header(Path(path), stamp_of(path))


@shared_cache(1024)
def _read_header(path: Path, stamp: Stamp) -> Header:
    with open_video(path) as (container, stream):
        first = _first_picture(container, stream)
        if first is None:
            raise VideoError(f"{path}: no picture can be decoded; it is damaged, or above 8192x4608 pixels")
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        width = max(round(first.width * (pixel_aspect if 0.2 <= pixel_aspect <= 5 else 1)), 1)
        turns = round(first.rotation / 90) % 4
        seconds = _stated_seconds(container, stream)
        check_length(path, seconds or 0)
        return Header(
            path=path,
            stamp=stamp,
            format=container.format.name.split(",")[0],
            codec=stream.codec_context.codec.canonical_name,
            pixel_format=first.format.name,
            width=first.height if turns % 2 else width,
            height=width if turns % 2 else first.height,
            turns=turns,
            fps=float(stream.guessed_rate or stream.average_rate or 25),
            stated_seconds=seconds,
            has_audio=bool(container.streams.audio),
            interlaced=bool(first.interlaced_frame),
            reorders=bool(stream.codec_context.has_b_frames),
            first_pts=first.pts,
            created=_created(container.metadata),
            can_skip=_can_skip(stream.codec_context) and not first.interlaced_frame,
            glimpse=Source(first).colours(
                *(np.linspace(0, n - 1, _GLIMPSE, dtype=int)[None] for n in (first.height, first.width))
            ),
        )


def check_length(path: Path, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise VideoError(
            f"{path}: is longer than the limit of {MAX_SECONDS // 3600} hours; cut it into parts"
        )


def _created(tags: dict[str, str]) -> float:
    """Apple's own tag outlives an export, which resets the usual one."""
    for tag in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(KeyError, ValueError):
            return datetime.strptime(re.sub(r"\.\d+", "", tags[tag]), "%Y-%m-%dT%H:%M:%S%z").timestamp()
    return 0.0


def _can_skip(codec: Any) -> bool:
    if codec.codec.canonical_name != "hevc":
        return bool(codec.codec.canonical_name == "h264")
    # HEVC's mark holds only within a temporal layer. MP4's and Matroska's record counts the layers.
    record = codec.extradata or b""
    return len(record) > 22 and record[0] == 1 and record[21] >> 3 & 7 == 1


def _first_picture(container: Any, stream: Any) -> Any:
    import av

    for packet in islice(packets(container, stream), _PACKETS_TO_FIRST_PICTURE):
        with suppress(av.FFmpegError):
            for picture in stream.decode(packet):
                return picture
    with suppress(av.FFmpegError):
        for picture in stream.decode(None):
            return picture
    return None


def _stated_seconds(container: Any, stream: Any) -> float | None:
    if container.format.name in (*STREAM_FORMATS, DAHUA):  # the last states whole seconds only
        return None
    if stream.duration:
        return float(stream.duration * stream.time_base)
    # Matroska's length runs from zero on its clock, which may be long before the first frame.
    seconds = (container.duration or 0) / 1e6 - float((stream.start_time or 0) * stream.time_base)
    return seconds if container.duration and seconds > 0 else None
