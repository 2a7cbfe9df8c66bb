"""Time in a competition's unit: seconds, milliseconds, frame numbers or a clock."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import UsageError, VideoError
from pitchspot.kaggle.choices import TimeUnit
from pitchspot.times import format_time, parse_time
from pitchspot.video import VideoInfo, VideoReader, probe


@dataclass
class VideoFacts:
    """A file that is opened only if a column needs to know about it, and then once."""

    path: Path

    @cached_property
    def info(self) -> VideoInfo | None:
        try:
            return probe(self.path)
        except VideoError:
            return None

    @cached_property
    def frame_times(self) -> NDArray[np.float64]:
        return VideoReader(self.path, fps=None).times


@dataclass(frozen=True)
class TimeFormat:
    unit: TimeUnit = TimeUnit.SECONDS
    fps: float | None = None  # None counts a video's own frames, as a decoder gives them
    first_frame: int = 0
    example: str = ""  # a clock is written with as many fields and decimals as this

    def __str__(self) -> str:
        if self.unit == TimeUnit.FRAMES:
            return f"frames from {self.first_frame}" + (f" at {self.fps:g} a second" if self.fps else "")
        return f"a clock like {self.example}" if self.unit == TimeUnit.CLOCK else self.unit.value

    def write(self, seconds: float, video: VideoFacts) -> str:
        if self.unit == TimeUnit.SECONDS:
            return f"{seconds:.3f}"
        if self.unit == TimeUnit.CLOCK:
            decimals = len(self.example.partition(".")[2])
            minutes, rest = format_time(seconds, decimals).split(":")
            width = len(self.example.partition(":")[0])
            if self.example.count(":") == 1:
                return f"{minutes.zfill(width)}:{rest}"
            return f"{int(minutes) // 60:0{width}}:{int(minutes) % 60:02}:{rest}"
        if self.unit == TimeUnit.MILLISECONDS:
            return str(round(seconds * 1000))
        if self.fps or not seconds:  # a filler row's video may be unreadable
            return str(self.first_frame + round(seconds * (self.fps or 0)))
        times = video.frame_times
        after = min(int(times.searchsorted(seconds)), len(times) - 1)
        earlier = after > 0 and seconds - times[after - 1] <= times[after] - seconds + 1e-6
        return str(self.first_frame + after - int(earlier))

    def read(self, cell: str) -> float:
        """The number in a cell, or a clock's seconds. NaN if it is no time in this unit."""
        try:
            if self.unit == TimeUnit.CLOCK:
                return parse_time(cell) if ":" in cell else math.nan
            number = float(cell)
        except (ValueError, UsageError):
            return math.nan
        whole = number.is_integer() or self.unit != TimeUnit.FRAMES
        return number if whole and math.isfinite(number) else math.nan

    def is_within(self, number: float, video: VideoFacts) -> bool:
        """Whether what `read` gave lies in the video. Any length will do for a video that cannot be read."""
        if self.unit == TimeUnit.FRAMES:
            number -= self.first_frame
        if number < 0 or not video.info:
            return number >= 0
        rate = {TimeUnit.MILLISECONDS: 1000, TimeUnit.FRAMES: self.fps or video.info.fps}.get(self.unit, 1)
        if number / rate < video.info.duration - 1:  # the header's length is an estimate, but is quick
            return True
        if self.unit == TimeUnit.FRAMES and not self.fps:
            return number < len(video.frame_times)
        end = video.frame_times[-1] + 1 / video.info.fps
        return bool(number / rate <= end or number <= self.read(self.write(end, video)))
