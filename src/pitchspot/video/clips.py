"""Parts of a video as an H.264 MP4 file with sound, which any player or browser can show."""

import heapq
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from pitchspot.files import atomic
from pitchspot.video.container import open_video, packets
from pitchspot.video.frame import Yuv
from pitchspot.video.mark import mark_as_ours
from pitchspot.video.reader import VideoReader
from pitchspot.video.recording import Chapter, Recording, read_chapters
from pitchspot.video.sound import RATE, read_sound
from pitchspot.video.threads import prefetch
from pitchspot.video.writer import write_video

MAX_FPS = 120
_TICK = Fraction(1, 90_000)
_MILLISECOND = Fraction(1, 1000)

Progress = Callable[[], object]
Painter = Callable[[Yuv, float], None]  # draws on the picture at a time


@dataclass(frozen=True)
class Cut:
    """Seconds of a video. Beyond either end of it, the end picture is held in silence."""

    start: float
    seconds: float
    titles: tuple[tuple[float, str], ...] = ()  # each begins a chapter, at its time in the video


def frame_rate(reader: VideoReader) -> float:
    """A constant rate that keeps the pictures of a reader with `fps=None`, even if their rate varies."""
    steps = np.diff(np.unique(reader.times))
    fastest = 1 / float(np.quantile(steps, 0.1)) if len(steps) else reader.info.fps
    return min(reader.info.fps if 0.8 < fastest / reader.info.fps < 1.25 else max(round(fastest), 1), MAX_FPS)


def cut_around(time: float, lead_s: float, lag_s: float, fps: float) -> Cut:
    """Whole frames, of which the one nearest to `lead_s` shows the moment `time`."""
    before = round(lead_s * fps)
    return Cut(time - before / fps, max(round((lead_s + lag_s) * fps), before + 1) / fps)


def write_cuts(
    reader: VideoReader,
    cuts: Sequence[Cut],
    path: Path,
    max_lines: int | None = None,
    on_frame: Progress = lambda: None,
    paint: Painter | None = None,
) -> None:
    """Encode the cuts one after another, upright and at a constant rate.

    `reader` has `fps=None`. `max_lines` limits the picture's shorter side.
    """
    fps, size = frame_rate(reader), _even_size(reader.size, max_lines)

    def pictures() -> Iterator[Yuv]:
        for cut in cuts:
            times = cut.start + np.arange(round(cut.seconds * fps)) / fps
            for frame in reader.frames_at(times):
                on_frame()
                picture = frame.yuv(size)
                if paint:
                    paint(picture, frame.time)
                yield picture

    with atomic(path) as scratch, tempfile.TemporaryDirectory(prefix=".", dir=scratch.parent) as folder:
        silent = Path(folder) / "silent.mp4"
        with closing(prefetch(pictures())) as ahead:
            write_video(silent, ahead, fps, crf=23, preset="ultrafast")  # encoding is still half of the work
        _mux(read_chapters(Recording((silent,))), reader.chapters, cuts, scratch)


def rewrap(reader: VideoReader, path: Path, on_frame: Progress = lambda: None) -> None:
    """Put a video's pictures, unchanged, in an MP4 file whose clock starts at the first of them.

    Its chapters must have been encoded alike. A rotation becomes the file's tag.
    """
    with atomic(path) as scratch:
        _mux(reader.chapters, reader.chapters, [Cut(0.0, reader.duration)], scratch, on_frame)


def _even_size(size: tuple[int, int], max_lines: int | None) -> tuple[int, int]:
    scale = min(1.0, (max_lines or min(size)) / min(size))
    width, height = (max(2 * round(side * scale / 2), 2) for side in size)
    return width, height


def _mux(
    pictures: Sequence[Chapter],
    sound: Sequence[Chapter],
    cuts: Sequence[Cut],
    path: Path,
    on_frame: Progress = lambda: None,
) -> None:
    """Join one recording's video packets with the cuts' sound from another."""
    import av

    first = pictures[0]
    with open_video(first.header) as (_, stream), av.open(str(path), "w", format="mp4") as output:
        video = output.add_stream_from_template(stream)
        video.time_base = _TICK
        if first.shown_as.turns != first.header.turns:
            video.set_display_rotation(90 * first.shown_as.turns)
        tracks = [_retimed(pictures, video)]
        if any(chapter.header.has_audio for chapter in sound):
            audio = output.add_stream("aac", RATE, layout="stereo", options={"aac_coder": "fast"})
            tracks.append(_encoded_sound(sound, cuts, audio))
        if any(cut.titles for cut in cuts):
            output.set_chapters(_titles(cuts))
        for packet in heapq.merge(*tracks, key=lambda packet: packet.dts * packet.time_base):
            if packet.stream is video:
                on_frame()
            output.mux(packet)
    mark_as_ours(path)


def _retimed(chapters: Sequence[Chapter], stream: Any) -> Iterator[Any]:
    """Packets with the times that the reader gives them. Matroska stores no decoding times, so make those."""
    times = np.concatenate([chapter.start + chapter.timeline.times for chapter in chapters])
    shown = np.round(times / float(_TICK)).astype(np.int64)
    decoded = np.sort(shown)
    decoded -= (decoded - shown).max()
    source = chain.from_iterable(map(_video_packets, chapters))
    for packet, pts, dts in zip(source, shown.tolist(), decoded.tolist(), strict=True):
        packet.duration = round((packet.duration or 0) * packet.time_base / _TICK)
        packet.pts, packet.dts, packet.time_base, packet.stream = pts, dts, _TICK, stream
        yield packet


def _video_packets(chapter: Chapter) -> Iterator[Any]:
    with open_video(chapter.header) as (container, stream):
        yield from packets(container, stream)


def _bounds(cuts: Sequence[Cut], rate: int) -> Iterator[tuple[int, int]]:
    """Each cut's start and end in the output, counted at `rate`, with no drift from rounding."""
    return pairwise(round(edge * rate) for edge in accumulate((cut.seconds for cut in cuts), initial=0.0))


def _encoded_sound(chapters: Sequence[Chapter], cuts: Sequence[Cut], stream: Any) -> Iterator[Any]:
    import av

    for cut, (position, end) in zip(cuts, _bounds(cuts, RATE), strict=True):
        for samples in read_sound(chapters, cut.start, end - position):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout="stereo")
            frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), position
            position += frame.samples
            yield from stream.encode(frame)
    yield from stream.encode()


def _titles(cuts: Sequence[Cut]) -> list[Any]:
    """The output's chapters, as PyAV takes them."""
    bounds = list(_bounds(cuts, 1000))
    marks = [
        (first + round(1000 * (time - cut.start)), title)
        for cut, (first, _) in zip(cuts, bounds, strict=True)
        for time, title in cut.titles
    ]
    ends = [*(start for start, _ in marks[1:]), bounds[-1][1]]
    return [
        {"id": index, "start": start, "end": end, "time_base": _MILLISECOND, "metadata": {"title": title}}
        for index, ((start, title), end) in enumerate(zip(marks, ends, strict=True))
    ]
