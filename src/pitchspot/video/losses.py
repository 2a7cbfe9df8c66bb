"""Telling pictures that a file has lost from a pause in its recording. Both leave a gap in its times."""

from array import array

import numpy as np
from numpy.typing import NDArray

LONGEST_HOLD_S = 1.0  # a longer wait for the next picture is a pause or a loss, and not a variable frame rate
_NEAR = 20  # packets; the pictures round a gap are not stored in the order they are shown
# The bytes that a format may spend on wrapping a packet: so many, and a share of its size.
_WRAPPING: dict[str, tuple[float, float]] = {
    "matroska": (32, 0.0),
    "flv": (32, 0.0),
    "avi": (32, 0.0),
    "mpegts": (1200, 0.05),
}


class Tears:
    """Follows a file's packets, of all its streams, for signs that bytes are missing or unreadable."""

    def __init__(self, file_format: str) -> None:
        self._format = file_format
        self._each, self._share = _WRAPPING.get(file_format, (np.inf, 0.0))
        self._torn, self._unread = array("b"), array("d")  # for each picture's packet, since the one before
        self._picture_end = self._end = np.nan  # the next picture's packet should begin between these
        self._corrupt = False

    def see(self, offset: int | None, size: int, is_corrupt: bool, is_picture: bool) -> None:
        self._corrupt |= is_corrupt
        if is_picture:
            at = np.nan if offset is None else offset
            self._torn.append(self._corrupt or (self._format in _WRAPPING and at < self._picture_end))
            self._unread.append(at - self._end)
            self._end, self._picture_end, self._corrupt = at, at + size, False
        self._end += size * (1 + self._share) + self._each

    def explain(self, packets: NDArray[np.intp], keyframes: NDArray[np.intp]) -> NDArray[np.bool_]:
        """For the packets that end long gaps, whether pictures were lost there."""
        if self._format not in (*_WRAPPING, "mov", "mxf"):  # those two list every picture that they ever held
            return ~np.isin(packets, keyframes)  # a camera that starts again begins with one
        windows = [slice(max(number - _NEAR, 0), number + _NEAR) for number in packets.tolist()]
        return np.array(
            [any(self._torn[near]) or np.nansum(self._unread[near]) > 0 for near in windows], bool
        )


def long_waits(times: NDArray[np.float64], step: float | NDArray[np.float64]) -> NDArray[np.bool_]:
    """For pictures in order of time, whether a gap follows each."""
    return np.asarray(np.diff(times, append=times[-1]) > np.maximum(LONGEST_HOLD_S, 3 * step))
