"""Progress and messages on standard error: one moving line in a terminal, occasional lines in a log."""

import sys
import time

from pitchspot.times import format_duration

LOG_EVERY_S = 10.0  # at first; a long run logs each time it grows by a twentieth


class Progress:
    def __init__(self) -> None:
        self._moving = sys.stderr.isatty()
        self._width = 0  # of the line now showing
        self.begin(0, 0.0)

    def begin(self, videos: int, total_s: float) -> None:
        self._videos, self.total_s = videos, total_s
        self._videos_done, self._done_s = 0, 0.0
        self._began = self._logged = time.monotonic()

    def advance(self, video_s: float, video_ended: bool) -> None:
        self._done_s += video_s
        self._videos_done += video_ended

    def show(self, under_way_s: float) -> None:
        now, done_s = time.monotonic(), self._done_s + under_way_s
        elapsed_s = now - self._began
        if not (done_s and elapsed_s):
            return
        speed = done_s / elapsed_s
        line = (
            f"{self._videos_done}/{self._videos} videos, {format_duration(done_s)} of "
            f"{format_duration(self.total_s)}, {speed:.2f}x real time, "
            f"{format_duration(max(self.total_s - done_s, 0) / speed)} left"
        )
        if self._moving:
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(line)
        elif now - self._logged >= max(LOG_EVERY_S, elapsed_s / 20):
            self._logged = now
            self.say(line)

    def say(self, line: str) -> None:
        self.clear()
        print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = 0
