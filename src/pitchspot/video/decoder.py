"""Decoding chosen packets of a file, and as few others as possible."""

import heapq
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import VideoError
from pitchspot.machine import core_quota
from pitchspot.video.container import STREAM_FORMATS, Header, open_video, packets
from pitchspot.video.nvdec import THREADS, Nvdec
from pitchspot.video.timeline import Timeline

_REORDER_DEPTH = 16  # no codec shows a picture further than this from where it is stored
_MOST_THREADS = 16  # as many as FFmpeg would choose; it counts the host's cores, and knows of no quota
_WORTH_A_SEEK = 8  # packets
# From this size, and bits to a pixel, deblocking changes a model's small picture by about one grey level.
_FINE_PIXELS, _FINE_BITS = 2_000_000, 0.06
_INTRA = 1  # FFmpeg's AV_PICTURE_TYPE_I

Picture = tuple[int, Any]  # a packet's number and its av.VideoFrame


@dataclass(frozen=True)
class Settings:
    threads: int = 0  # 0 uses every core
    draft: bool = False
    nvdec: Nvdec | None = None


class _Trouble(Exception):
    """The decoder failed, or left out a picture. Only careful decoding knows the packet at fault."""

    def __init__(self, packet: int | None = None) -> None:
        self.packet = packet


class Decoder:
    """One pass over a file.

    Frame threads report an error late or never, so after any trouble the stretch is decoded again
    carefully: in step, and skipping nothing. That finds the damaged packet. It and the pictures that
    lean on it are marked in `broken`, and fast decoding resumes.
    """

    def __init__(
        self, header: Header, timeline: Timeline, broken: NDArray[np.bool_], settings: Settings
    ) -> None:
        self._header, self._timeline, self._broken = header, timeline, broken
        self._settings, self._careful = settings, False
        self.nvdec = settings.nvdec  # None once it has failed
        self._keys = np.array(list(timeline.keyframes))
        self._key_at: dict[tuple[int | None, int], int | None] = {}
        for number, key in timeline.keyframes.items():
            # An edit list can use one keyframe twice, and then its place does not tell its number.
            place = (key.offset, key.size)
            self._key_at[place] = None if place in self._key_at or key.offset is None else number

    def pictures(self, wanted: NDArray[np.intp]) -> Generator[Any, None, None]:
        """An av.VideoFrame, or None if it is lost, for each of distinct packets given in order of time."""
        done = 0
        while done < len(wanted):
            try:
                with closing(self._attempt(wanted[done:])) as attempt:
                    for picture in attempt:
                        done += 1
                        yield picture
            except (_Trouble, VideoError) as trouble:
                if self.nvdec:
                    self.nvdec = None
                elif not isinstance(trouble, _Trouble):
                    raise
                elif trouble.packet is None:
                    self._careful = True
                else:
                    after = slice(trouble.packet, None)
                    self._broken[after] |= self._timeline.entry[after] <= trouble.packet
                    self._broken[trouble.packet] = True
                    self._careful = False

    def _attempt(self, wanted: NDArray[np.intp]) -> Generator[Any, None, None]:
        times = self._timeline.times
        readable = ~self._broken[wanted]
        with closing(self._decode(wanted[readable])) as decoded:
            previous: Picture | None = None
            current: Picture | None = None
            for number, is_readable in zip(wanted.tolist(), readable.tolist(), strict=True):
                if not is_readable:
                    yield None
                    continue
                while current is None or (times[current[0]], current[0]) < (times[number], number):
                    previous, current = current or previous, next(decoded, None)
                    if current is None:
                        break
                if current and current[0] == number:
                    yield current[1]
                elif not (self._careful or self._header.interlaced):
                    raise _Trouble
                elif previous and times[number] - times[previous[0]] < 1.5 * self._timeline.step:
                    yield previous[1]  # a second field, or a hidden reference, is no picture of its own
                elif not self._careful:
                    raise _Trouble
                else:
                    self._broken[number] = True
                    yield None

    @property
    def _sorts(self) -> bool:
        return self._timeline.stored_order and (self._header.reorders or self._careful)

    def _runs(self, wanted: NDArray[np.intp]) -> list[tuple[int, int]]:
        """The stretches of packets to decode, each from a keyframe: (first, last)."""
        entry, margin = self._timeline.entry, _REORDER_DEPTH if self._sorts else 0
        damage_before = np.cumsum(self._broken)
        firsts = entry[wanted]
        earlier = entry[np.maximum(wanted - margin, 0)]
        if self._careful:  # some keyframes only begin a gradual refresh, which can take two to come clean
            earlier = np.minimum(earlier, self._keys[np.maximum(np.searchsorted(self._keys, firsts) - 2, 0)])
        firsts = np.where(damage_before[earlier] == damage_before[firsts], earlier, firsts)
        firsts = np.where(self._broken[firsts], entry[wanted], firsts)
        firsts = np.minimum.accumulate(firsts[::-1])[::-1]
        lasts = np.minimum(np.maximum.accumulate(wanted) + margin, len(entry) - 1)
        apart = firsts[1:] > lasts[:-1] + _WORTH_A_SEEK
        apart |= damage_before[firsts[1:]] > damage_before[wanted[:-1]]
        lasts[:-1][apart] = np.minimum(lasts[:-1], firsts[1:] - 1)[apart]
        return list(zip(firsts[np.r_[True, apart]].tolist(), lasts[np.r_[apart, True]].tolist(), strict=True))

    def _decode(self, wanted: NDArray[np.intp]) -> Generator[Picture, None, None]:
        needed = set(wanted.tolist())
        runs = deque(self._runs(wanted))
        may_seek = runs[0][0] > self._keys[0]
        while runs:
            with open_video(self._header, self.nvdec) as (container, stream):
                self._set_up(stream.codec_context)
                while runs:
                    first, last = runs[0]
                    source = (
                        self._seek(container, stream, first)
                        if may_seek
                        else self._numbered(container, stream, 0)
                    )
                    if source is None:
                        may_seek = False  # reading from the top of the file always finds it
                        break
                    run = self._run(stream.codec_context, source, first, last, needed)
                    if first > self._keys[0] and not self._careful:
                        run = self._from_whole_keyframe(run, first)
                    yield from _with_sorted_numbers(run) if self._sorts else run
                    runs.popleft()
                    may_seek = True

    def _set_up(self, codec: Any) -> None:
        codec.thread_type = "SLICE" if self._careful else "AUTO"
        threads = self._settings.threads or min(core_quota() or 0, _MOST_THREADS)
        codec.thread_count = THREADS if self.nvdec else threads
        if self._settings.draft:
            # Little leans on a B-frame. Other pictures' errors build up, unless they are finely coded.
            codec.options |= {"skip_loop_filter": "all" if self._is_fine else "bidir"}

    @property
    def _is_fine(self) -> bool:
        pixels = self._header.width * self._header.height
        is_rich = self._timeline.bits >= _FINE_BITS * pixels
        return self._header.codec == "h264" and pixels >= _FINE_PIXELS and is_rich

    def _run(
        self, codec: Any, source: Iterator[Picture], first: int, last: int, needed: set[int]
    ) -> Iterator[Picture]:
        import av

        skips = self._header.can_skip and not (self._careful or self._sorts)
        for number, packet in source:
            if number >= first and not self._broken[number]:
                packet.pts = packet.dts = number  # the decoder hands it back on the picture
                if skips:
                    codec.skip_frame = "DEFAULT" if number in needed else "NONREF"
                try:
                    pictures = codec.decode(packet)
                except av.FFmpegError as error:
                    if not self._careful:
                        raise _Trouble from error
                    if self._timeline.entry[number] >= first:
                        raise _Trouble(number) from error
                    pictures = []  # it leans on a picture from before this run
                yield from ((picture.pts, picture) for picture in pictures if picture.pts is not None)
            if number >= last:
                break
        with suppress(av.FFmpegError):
            yield from ((picture.pts, picture) for picture in codec.decode(None) if picture.pts is not None)
        codec.flush_buffers()

    def _from_whole_keyframe(self, pictures: Iterator[Picture], first: int) -> Iterator[Picture]:
        """Pass pictures on, unless their keyframe only begins a gradual refresh: they would be part blank."""
        for number, picture in pictures:
            if self._timeline.entry[number] >= first:
                if number != first or picture.pict_type != _INTRA:
                    raise _Trouble
                yield number, picture
                yield from pictures

    def _numbered(self, container: Any, stream: Any, number: int | None) -> Iterator[Picture]:
        """Packets with their numbers. If the first one's is unknown, start at a keyframe that tells it."""
        for packet in packets(container, stream):
            if packet.is_keyframe and (known := self._key_at.get((packet.pos, packet.size))) is not None:
                number = known
            if number is not None:
                if number >= len(self._broken):
                    return  # the file is still being written
                yield number, packet
                number += 1

    def _seek(self, container: Any, stream: Any, first: int) -> Iterator[Picture] | None:
        """Numbered packets from the keyframe `first` or sooner. Containers land late, so check."""
        import av

        place = int(np.searchsorted(self._keys, first))
        for back in (0, 1, 4):
            key = self._timeline.keyframes[self._keys[max(place - back, 0)]]
            with suppress(av.FFmpegError):
                if self._header.format in STREAM_FORMATS:
                    container.seek(key.offset or 0, unsupported_byte_offset=True)
                else:
                    container.seek(key.timestamp, stream=stream)
                source = self._numbered(container, stream, None)
                if (landed := next(source, None)) and landed[0] <= first:
                    return chain([landed], source)
        return None


def _with_sorted_numbers(pictures: Iterator[Picture]) -> Iterator[Picture]:
    """Give the n-th picture out the n-th lowest number, for files that store no presentation times."""
    waiting: deque[Any] = deque()
    numbers: list[int] = []
    for number, picture in pictures:
        waiting.append(picture)
        heapq.heappush(numbers, number)
        if len(waiting) > _REORDER_DEPTH:
            yield heapq.heappop(numbers), waiting.popleft()
    yield from zip(sorted(numbers), waiting, strict=True)
