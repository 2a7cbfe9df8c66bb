"""Progress on standard error: a moving bar in a terminal, and occasional lines in a log."""

import logging
import time

from tqdm import tqdm

from pitchspot.times import format_duration

log = logging.getLogger(__name__)

LOG_EVERY_S = 10.0  # at first; a long run logs each time that it grows by a twentieth


class ProgressBar:
    """Call it with the seconds of video that are done, and the seconds in all."""

    def __init__(self, force: bool = False) -> None:
        """Unless it is forced, the bar is drawn only in a terminal."""
        self._bar = tqdm(
            total=1,
            bar_format="{percentage:3.0f}%|{bar:20}| {desc}",
            leave=False,
            miniters=0,
            delay=0.5,
            disable=False if force else None,
        )
        self._start_s: float | None = None  # the video that was done before
        self._first: tuple[float, float] | None = None  # the first progress, whose wait included compiling
        self._logged = time.monotonic()

    def __call__(self, done_s: float, total_s: float) -> None:
        now = time.monotonic()
        self._start_s = done_s if self._start_s is None else self._start_s
        if done_s <= self._start_s:
            return
        self._first = self._first or (now, done_s)
        elapsed_s, gained_s = now - self._first[0], done_s - self._first[1]
        if not (elapsed_s > 0 and gained_s > 0):
            return
        line = (
            f"{format_duration(done_s)} of {format_duration(total_s)}, "
            f"{gained_s / elapsed_s:.1f}x real time, "
            f"{format_duration(max(total_s - done_s, 0) * elapsed_s / gained_s)} left"
        )
        if not self._bar.disable:
            self._bar.set_description_str(line, refresh=False)
            self._bar.update(min(done_s / total_s, 1) - self._bar.n)
        elif min(now - self._logged, 2 * elapsed_s) >= max(LOG_EVERY_S, elapsed_s / 20):
            self._logged = now
            log.info(line)

    def close(self) -> None:
        self._bar.close()
