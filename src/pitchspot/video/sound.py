"""A video's sound, on the same clock as its pictures."""

from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.video.container import STREAM_FORMATS, Header, open_video, packets
from pitchspot.video.recording import Chapter
from pitchspot.video.timeline import read_timeline

RATE = 48_000
_JITTER = RATE // 100  # timestamps are rounded; a smaller step in them is no gap in the sound
_RUN_UP_S = 2.0  # sound may be stored this far from its picture, and a decoder needs a start

Samples = NDArray[np.float32]  # (2, N): left and right


def read_sound(chapters: Sequence[Chapter], start: float, length: int) -> Iterator[Samples]:
    """Exactly `length` samples from `start` seconds after the first picture; silence where there is none."""
    joins = [min(max(round((chapter.start - start) * RATE), 0), length) for chapter in chapters[1:]]
    for chapter, first, stop in zip(chapters, [0, *joins], [*joins, length], strict=True):
        if stop > first:
            yield from _read_file(chapter.header, start + first / RATE - chapter.start, stop - first)


def _read_file(header: Header, start: float, length: int) -> Iterator[Samples]:
    done = 0
    with closing(_decoded(header, start)) as decoded:
        for time, samples in decoded:
            gap = round((time - start) * RATE) - done
            if done and abs(gap) < _JITTER:
                gap = 0
            if done + gap >= length:
                break
            yield from _silence(gap)
            done += max(gap, 0)
            samples = samples[:, max(-gap, 0) :][:, : length - done]
            if samples.size:
                done += samples.shape[1]
                yield samples
    yield from _silence(length - done)


def _silence(length: int) -> Iterator[Samples]:
    for done in range(0, length, RATE):
        yield np.zeros((2, min(RATE, length - done)), np.float32)


def _decoded(header: Header, start: float) -> Generator[tuple[float, Samples], None, None]:
    """Pieces of sound and their times, from somewhat before `start`. Damaged pieces are left out."""
    import av

    resamplers: dict[tuple[str, str, int], Any] = {}  # a broadcast can change its channels midway
    with open_video(header) as (container, video):
        for shift, packet in _packets_from(header, container, video, start - _RUN_UP_S):
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    kind = (frame.format.name, frame.layout.name, frame.sample_rate)
                    if kind not in resamplers:
                        resamplers[kind] = av.AudioResampler("fltp", "stereo", RATE)
                    if frame.pts is not None and (pieces := resamplers[kind].resample(frame)):
                        time = float(frame.pts * packet.time_base) + shift
                        yield time, np.hstack([piece.to_ndarray() for piece in pieces])


def _packets_from(header: Header, container: Any, video: Any, start: float) -> Iterator[tuple[float, Any]]:
    """Sound packets, each with the seconds to add to its timestamp."""
    import av

    timeline, audio = read_timeline(header), container.streams.best("audio")
    if audio is None or audio.codec_context is None:  # FFmpeg has no decoder for it
        return
    shift, keys = -timeline.origin, []
    if header.format in STREAM_FORMATS:
        # The clock of such a file can jump, so sound follows the keyframe that is stored before it.
        keys = [
            (key.offset, timeline.times[number], float(key.timestamp * video.time_base))
            for number, key in timeline.keyframes.items()
            if key.offset is not None
        ]
        if earlier := [offset for offset, time, _ in keys if time <= start]:
            container.seek(earlier[-1], unsupported_byte_offset=True)
    elif start > 0:
        with suppress(av.FFmpegError):  # a file with no index is read from its top
            container.seek(int((timeline.origin + start) / video.time_base), stream=video)
    for packet in packets(container, audio):
        if keys and packet.pos is not None:
            _, time, stamp = keys[max(bisect_right(keys, packet.pos, key=lambda key: key[0]) - 1, 0)]
            shift = time - stamp
        yield shift, packet
