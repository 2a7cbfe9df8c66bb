"""The one video reader: upright frames on a regular grid, timed by timestamps."""

import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitchspot.crop import UNCROPPED, Crop
from pitchspot.video.bars import inside_bars, may_have_bars
from pitchspot.video.cadence import PROBE_PICTURES, StackPlan, shows_repeats, without_repeats
from pitchspot.video.clock import Clock
from pitchspot.video.container import Header, read_header
from pitchspot.video.decoder import Decoder, Settings
from pitchspot.video.frame import Frame
from pitchspot.video.nvdec import Nvdec
from pitchspot.video.recording import Recording, Video, as_recording, read_chapters, shown_headers
from pitchspot.video.scaling import Box, Size
from pitchspot.video.shake import shows_shake, steadied
from pitchspot.video.source import Source
from pitchspot.video.threads import shared_cache
from pitchspot.video.timeline import read_timeline
from pitchspot.video.turned import needed_turn, turn_by_grass

log = logging.getLogger(__name__)

_SURVEYED, _SURVEYED_AT = 7, 1920  # pictures, and the most pixels along their longer side
_FADED, _FADE_S = (
    48,
    2.0,
)  # a picture with little that is brighter than this level, and how long that may last


@dataclass(frozen=True)
class VideoInfo:
    path: Path  # of a recording in chapters, the first
    width: int  # as displayed: upright, in square pixels
    height: int
    fps: float
    duration: float  # seconds; from the header it is an estimate, and VideoReader.duration is exact
    codec: str
    format: str
    has_audio: bool

    @property
    def aspect(self) -> float:
        return self.width / self.height


def probe(video: Video) -> VideoInfo:
    """Describe a video, or raise VideoError. It reads past one frame only if no length is stated."""
    headers = shown_headers(as_recording(video))
    seconds = sum(one.stated_seconds or read_timeline(read_header(one.path)).seconds for one in headers)
    first, has_audio = headers[0], any(one.has_audio for one in headers)
    return VideoInfo(
        first.path, first.width, first.height, first.fps, seconds, first.codec, first.format, has_audio
    )


class VideoReader:
    """Frame `i` is the picture shown nearest to `i / fps` seconds after the first one.

    `path` is a file or a `Recording`. Iterating gives uint8 arrays of `size` (width, height; as displayed by
    default), grey or RGB, for the frames with `start <= time < end`. `frames` gives them unconverted, and
    `read` gives any by index. With `fps=None` the frames are the file's own, at their own times.

    `threads=0` uses every core. `draft` decodes sooner and less exactly. `mend` cuts off black bars,
    stretches the grey levels of dark or flat pictures, and steadies the stacks of shaky video. `hwaccel`
    tries NVDEC first, on the GPU numbered `gpu`, and `on_gpu` leaves its pictures there. No file is held
    open between reads, so workers can share a reader.
    """

    def __init__(
        self,
        path: Video,
        size: Size | None = None,
        fps: float | None = 25.0,
        colour: bool = False,
        start: float | None = None,
        end: float | None = None,
        threads: int = 0,
        hwaccel: bool = False,
        *,
        draft: bool = False,
        mend: bool = False,
        gpu: int = 0,
        on_gpu: bool = False,
    ) -> None:
        recording = as_recording(path)
        turn, crop, _ = _survey(recording, recording.stamp) if mend or not recording.told else _Survey()
        self.recording = replace(recording, rotate=turn, told=True) if turn else recording
        self.crop = crop if mend else UNCROPPED  # the part of the picture that the frames show
        self.chapters = read_chapters(self.recording, self.crop)
        self._clock = clock = Clock(self.chapters)
        self._broken = np.zeros(clock.firsts[-1], bool)
        self._broken[clock.firsts[1:] - 1] = [chapter.timeline.cut for chapter in self.chapters]
        self._settings = Settings(threads, draft, Nvdec(gpu, on_gpu) if hwaccel else None)
        self._mend = mend
        self.decoder = "software"  # or "nvdec": what gave the latest picture
        self.path, self.fps, self.colour = self.recording.path, fps, colour
        shown = self.chapters[0].shown_as
        self.info = replace(probe(self.recording), width=shown.width, height=shown.height)
        self.size = size or (self.info.width, self.info.height)
        self.duration = clock.seconds
        self.origin = self.chapters[0].timeline.origin  # the first picture's time on the file's own clock
        # `times` holds the time of every frame of the video; `indices` are those between start and end.
        if fps is None:
            self.times, self._numbers = clock.times, np.arange(len(clock.times))
        else:
            self.times = np.arange(clock.grid_length(fps), dtype=np.float64) / fps
            self._numbers = clock.nearest(self.times)  # of the pictures that the frames show
        self._span = (start or 0.0, np.inf if end is None else end)
        self.indices = range(*np.searchsorted(self.times, np.array(self._span) - 1e-6).tolist())

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        with closing(self.frames()) as frames:
            for frame in frames:
                yield frame.picture(self.size, self.colour)

    def frames(
        self, indices: Iterable[int] | None = None, neighbours: bool = False
    ) -> Generator[Frame, None, None]:
        """The frames at ascending `indices`, by default `self.indices`. Only what they need is decoded.

        With `neighbours`, each has a `stack` of three different pictures at any frame rate.
        """
        chosen = np.fromiter(self.indices if indices is None else indices, np.intp)
        if len(chosen) and (chosen[0] < 0 or chosen[-1] >= len(self.times) or (np.diff(chosen) < 0).any()):
            raise IndexError(f"frame indices must ascend from 0 to {len(self.times) - 1}")
        read = self._stacks if neighbours else self._frames
        return read(chosen, self.times[chosen], self._numbers[chosen])

    def frames_at(
        self, times: Iterable[float], neighbours: bool = False, lean: Iterable[bool] | None = None
    ) -> Generator[Frame, None, None]:
        """The pictures nearest to ascending `times`, on any grid. `index` is the place in `times`.

        `lean` says, for each stack, whether its pictures may be a frame off where that saves decoding.
        """
        chosen = np.fromiter(times, np.float64)
        if (np.diff(chosen) < 0).any():
            raise ValueError("times must ascend")
        read = partial(self._stacks, lean=lean) if neighbours else self._frames
        return read(np.arange(len(chosen)), chosen, self._clock.nearest(chosen))

    def keyframe_times(self, count: int) -> NDArray[np.float64]:
        """The times of up to `count` keyframes from all through the video. They are the quickest to read."""
        keys = np.concatenate(
            [one.start + one.timeline.times[list(one.timeline.keyframes)] for one in self.chapters]
        )
        keys = np.sort(keys[keys >= 0]) if keys.max() >= 0 else np.zeros(1)  # an edit list can hide them
        return np.unique(keys[((np.arange(count) + 0.5) * len(keys) / count).astype(int)])

    def _frames(
        self, indices: NDArray[np.intp], times: NDArray[np.float64], numbers: NDArray[np.intp]
    ) -> Generator[Frame, None, None]:
        fresh = (numbers >= 0) & (np.diff(numbers, prepend=-1) != 0)
        source, header, lost = None, self.chapters[0].shown_as, True
        with closing(self._pictures(self._clock.packets[numbers[fresh]])) as pictures:
            for index, time, number, is_fresh in zip(indices, times, numbers, fresh, strict=True):
                if is_fresh:
                    raw, its_header = next(pictures)
                    if not (lost := raw is None):
                        header = its_header
                        source = Source(raw, header.crop.before_turns(header.turns))
                yield Frame(int(index), float(time), bool(lost or number < 0), source, header, self._mend)

    def _stacks(
        self,
        indices: NDArray[np.intp],
        times: NDArray[np.float64],
        numbers: NDArray[np.intp],
        lean: Iterable[bool] | None = None,
    ) -> Generator[Frame, None, None]:
        repeats, shake = _find_faults(self.recording, self.recording.stamp)
        may_lean = np.zeros(len(times), bool) if lean is None else np.fromiter(lean, bool)
        plan = StackPlan(self._clock, numbers, may_lean, 1 / (self.fps or 25), repeats)
        own = Frame(0, 0.0, True, None, self.chapters[0].shown_as)
        paused = self._clock.is_paused(times)
        with closing(self._frames(plan.needed, self._clock.times[plan.needed], plan.needed)) as pictures:
            stacks = zip(indices, times, plan.lateness, paused, plan.stacks(pictures), strict=True)
            for index, time, late, still, stack in stacks:
                before, own, after = stack or [replace(own, lost=True)] * 3
                if still:
                    before = after = own
                if shake and self._mend:
                    before, after = steadied(before, own), steadied(after, own)
                yield replace(own, index=int(index), time=float(time), late=late, neighbours=(before, after))

    def _pictures(self, packets: NDArray[np.intp]) -> Generator[tuple[Any, Header], None, None]:
        for chapter, (first, stop) in zip(self.chapters, pairwise(self._clock.firsts), strict=True):
            if len(wanted := packets[(first <= packets) & (packets < stop)] - first):
                decoder = Decoder(chapter.header, chapter.timeline, self._broken[first:stop], self._settings)
                with closing(decoder.pictures(wanted)) as pictures:
                    for raw in pictures:
                        self.decoder = "nvdec" if decoder.nvdec else "software"
                        yield raw, chapter.shown_as

    def read(self, indices: Iterable[int], box: Box | None = None) -> NDArray[np.uint8]:
        """(N, H, W[, 3]): frames in any order, or `box` of each. Indices stop at the ends."""
        chosen = np.clip(np.fromiter(indices, np.intp), 0, len(self.times) - 1)
        distinct, places = np.unique(chosen, return_inverse=True)
        width, height = (box or self.size)[-2:]
        pictures = np.empty((len(chosen), height, width, *([3] if self.colour else [])), np.uint8)
        for place, frame in enumerate(self.frames(distinct)):
            pictures[places == place] = frame.picture(self.size, self.colour, box)
        return pictures

    @property
    def lost(self) -> list[tuple[float, float]]:
        """[start, end) in seconds of the damage met so far, between `start` and `end`.

        The last span of a file that was cut short lies beyond its last frame.
        """
        missing = self.chapters[-1].timeline.missing
        times = np.append(self.times, [self.duration, self.duration + missing])
        lost = np.append((self._numbers < 0) | self._broken[self._clock.packets[self._numbers]], missing > 0)
        edges = np.flatnonzero(np.diff(lost, prepend=False, append=False))
        return [(a, b) for a, b in np.clip(times[edges], *self._span).reshape(-1, 2).tolist() if a < b]


class _Survey(NamedTuple):
    turn: int = 0  # that the recording surely needs, and was not told of
    crop: Crop = UNCROPPED
    doubt: str = ""


def doubt_about(video: Recording) -> str:
    """A line, if the picture looks turned but not so plainly that it is set upright."""
    return _survey(video, video.stamp).doubt


@shared_cache(256)
def _survey(recording: Recording, stamp: object) -> _Survey:
    """For most videos the header's picture shows that all is well, and nothing is decoded."""
    header = shown_headers(recording)[0]
    turn = turn_by_grass(glimpse := np.ascontiguousarray(np.rot90(header.glimpse, header.turns)))
    if turn == 0 and not may_have_bars(glimpse):
        return _Survey()
    pictures = _some_pictures(VideoReader(replace(recording, told=True), threads=1, draft=True))
    crop = inside_bars(pictures)
    degrees, sure = needed_turn([picture[crop.slices(picture.shape)] for picture in pictures])
    how = "upside down" if degrees == 180 else "on its side"
    if degrees and sure and not recording.told:
        log.info(f"{recording}: the picture is {how}, so it is read as with --rotate {degrees}")
        return _Survey(degrees, crop.before_turns(degrees // 90))
    cure = f"use --rotate {(recording.rotate + degrees) % 360} if it is"
    doubt = f"{recording}: the picture looks {how}, which gives false events; {cure}"
    if degrees and recording.rotate:
        log.warning(doubt)
    return _Survey(0, crop, f"{doubt}, and --rotate 0 if not" if degrees and not recording.told else "")


def _some_pictures(reader: VideoReader) -> list[NDArray[np.uint8]]:
    """In RGB: keyframes from all through the video, or if those are black, what follows the first."""
    width, height = (max(side * _SURVEYED_AT // max(*reader.size, _SURVEYED_AT), 1) for side in reader.size)
    keys = reader.keyframe_times(min(int(reader.duration / 4) + 1, _SURVEYED))
    for times in (keys, keys[:1] + _FADE_S):
        pictures = [frame.rgb((width, height)) for frame in reader.frames_at(times) if not frame.lost]
        if any(np.quantile(picture[::8, ::8], 0.95) > _FADED for picture in pictures):
            break
    return pictures


def look_over(video: Video) -> None:
    """Find now, and remember, what reading a video's stacks begins with: its index, bars, turn and faults."""
    recording = VideoReader(video, mend=True).recording
    _find_faults(recording, recording.stamp)


class _Faults(NamedTuple):
    repeats: bool
    shake: bool


@shared_cache(256)
def _find_faults(recording: Recording, stamp: object) -> _Faults:
    """What a few short runs of pictures show. Video with neither fault then pays nothing more."""
    reader, repeats, shake = VideoReader(replace(recording, told=True), fps=None, threads=1), [], []
    for time in reader.keyframe_times(min(int(reader.duration / 90) + 1, 8)):
        first = int(np.searchsorted(reader.times, time - 1e-6))
        run = list(reader.frames(reader.indices[first : first + PROBE_PICTURES]))
        repeats.append(shows_repeats(run))
        shake.append(shows_shake(without_repeats(run)))
    return _Faults(any(repeats), 2 * sum(shake) >= len(shake))
