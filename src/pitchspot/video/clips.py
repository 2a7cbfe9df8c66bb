"""Parts of a video as an H.264 MP4 file with sound, which any player or browser can show."""

import heapq
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.files import atomic
from pitchspot.video.container import Header, open_video, packets, read_header
from pitchspot.video.reader import VideoReader
from pitchspot.video.sound import RATE, read_sound
from pitchspot.video.timeline import read_timeline
from pitchspot.video.writer import write_video

MAX_FPS = 120
_TICK = Fraction(1, 90_000)
_MILLISECOND = Fraction(1, 1000)

Progress = Callable[[], object]


@dataclass(frozen=True)
class Cut:
    """Seconds of a video. Beyond either end of it, the end picture is held in silence."""

    start: float
    seconds: float
    title: str = ""


def frame_rate(reader: VideoReader) -> float:
    """A constant rate that keeps the pictures of a reader with `fps=None`, even if their rate varies."""
    steps = np.diff(np.unique(reader.times))
    fastest = 1 / float(np.quantile(steps, 0.1)) if len(steps) else reader.info.fps
    return min(reader.info.fps if 0.8 < fastest / reader.info.fps < 1.25 else max(round(fastest), 1), MAX_FPS)


def cut_around(time: float, lead_s: float, lag_s: float, fps: float, title: str = "") -> Cut:
    """Whole frames, of which the one nearest to `lead_s` shows the moment `time`."""
    before = round(lead_s * fps)
    return Cut(time - before / fps, max(round((lead_s + lag_s) * fps), before + 1) / fps, title)


def write_cuts(
    reader: VideoReader,
    cuts: Sequence[Cut],
    path: Path,
    max_lines: int | None = None,
    on_frame: Progress = lambda: None,
) -> None:
    """Encode the cuts one after another, upright and at a constant rate. Titles become chapters.

    `reader` has `fps=None`. `max_lines` limits the picture's shorter side.
    """
    fps, size = frame_rate(reader), _even_size(reader.size, max_lines)

    def pictures() -> Iterator[NDArray[np.uint8]]:
        for cut in cuts:
            times = cut.start + np.arange(round(cut.seconds * fps)) / fps
            for frame in reader.frames_at(times):
                on_frame()
                yield frame.rgb(size)

    with atomic(path) as scratch, tempfile.TemporaryDirectory(prefix=".", dir=scratch.parent) as folder:
        silent = Path(folder) / "silent.mp4"
        write_video(silent, pictures(), fps, crf=20)
        _mux(read_header(silent), read_header(reader.path), cuts, scratch)


def rewrap(source: Path, path: Path, on_frame: Progress = lambda: None) -> None:
    """Put a video's pictures, unchanged, in an MP4 file whose clock starts at the first of them."""
    header = read_header(source)
    with atomic(path) as scratch:
        _mux(header, header, [Cut(0.0, read_timeline(header).seconds)], scratch, on_frame)


def _even_size(size: tuple[int, int], max_lines: int | None) -> tuple[int, int]:
    scale = min(1.0, (max_lines or min(size)) / min(size))
    width, height = (max(2 * round(side * scale / 2), 2) for side in size)
    return width, height


def _mux(
    pictures: Header, sound: Header, cuts: Sequence[Cut], path: Path, on_frame: Progress = lambda: None
) -> None:
    """Join one file's video packets with the cuts' sound from another."""
    import av

    with open_video(pictures.path) as (container, stream), av.open(str(path), "w", format="mp4") as output:
        video = output.add_stream_from_template(stream)
        video.time_base = _TICK
        tracks = [_retimed(packets(container, stream), read_timeline(pictures).times, video)]
        if sound.has_audio:
            audio = output.add_stream("aac", RATE, layout="stereo", options={"aac_coder": "fast"})
            tracks.append(_encoded_sound(sound, cuts, audio))
        if any(cut.title for cut in cuts):
            output.set_chapters(_chapters(cuts))
        for packet in heapq.merge(*tracks, key=lambda packet: packet.dts * packet.time_base):
            if packet.stream is video:
                on_frame()
            output.mux(packet)


def _retimed(source: Iterable[Any], times: NDArray[np.float64], stream: Any) -> Iterator[Any]:
    """Packets with the times that the reader gives them. Matroska stores no decoding times, so make those."""
    shown = np.round(times / float(_TICK)).astype(np.int64)
    decoded = np.sort(shown)
    decoded -= (decoded - shown).max()
    for packet, pts, dts in zip(source, shown.tolist(), decoded.tolist(), strict=True):
        packet.duration = round((packet.duration or 0) * packet.time_base / _TICK)
        packet.pts, packet.dts, packet.time_base, packet.stream = pts, dts, _TICK, stream
        yield packet


def _bounds(cuts: Sequence[Cut], rate: int) -> Iterator[tuple[int, int]]:
    """Each cut's start and end in the output, counted at `rate`, with no drift from rounding."""
    return pairwise(round(edge * rate) for edge in accumulate((cut.seconds for cut in cuts), initial=0.0))


def _encoded_sound(header: Header, cuts: Sequence[Cut], stream: Any) -> Iterator[Any]:
    import av

    for cut, (position, end) in zip(cuts, _bounds(cuts, RATE), strict=True):
        for samples in read_sound(header, cut.start, end - position):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout="stereo")
            frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), position
            position += frame.samples
            yield from stream.encode(frame)
    yield from stream.encode()


def _chapters(cuts: Sequence[Cut]) -> list[Any]:
    return [
        {"id": index, "start": start, "end": end, "time_base": _MILLISECOND, "metadata": {"title": cut.title}}
        for index, (cut, (start, end)) in enumerate(zip(cuts, _bounds(cuts, 1000), strict=True))
    ]
