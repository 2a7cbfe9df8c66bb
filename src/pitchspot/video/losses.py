"""Telling pictures that a file has lost from a pause in its recording. Both leave a gap in its times."""

import numpy as np
from numpy.typing import NDArray

LONGEST_HOLD_S = 1.0  # a longer wait for the next picture is a pause or a loss, and not a variable frame rate
_NEAR = 20  # packets; the pictures round a gap are not stored in the order they are shown
# The fewest and most bytes between two pictures that may belong to no packet, beside a share of the rest.
_OVERHEAD = {"matroska": (0, 2048), "flv": (0, 2048), "avi": (0, 4096), "mpegts": (-np.inf, 32_768)}
_OVERHEAD_SHARE = 0.05


class Tears:
    """Follows a file's packets, of all its streams, for signs that bytes are missing or unreadable."""

    def __init__(self, file_format: str) -> None:
        self._format = file_format
        self._torn: list[bool] = []  # for each picture's packet: since the one before
        self._offset: int | None = None
        self._bytes, self._corrupt = 0, False

    def see(self, offset: int | None, size: int, is_corrupt: bool, is_picture: bool) -> None:
        self._corrupt |= is_corrupt
        if is_picture:
            least, most = _OVERHEAD.get(self._format, (-np.inf, np.inf))
            unread = 0 if offset is None or self._offset is None else offset - self._offset - self._bytes
            self._torn.append(self._corrupt or not least <= unread <= most + _OVERHEAD_SHARE * self._bytes)
            self._offset, self._bytes, self._corrupt = offset, 0, False
        self._bytes += size

    def explain(self, packets: NDArray[np.intp], keyframes: NDArray[np.intp]) -> NDArray[np.bool_]:
        """For the packets that end long gaps, whether pictures were lost there."""
        if self._format in (*_OVERHEAD, "mov", "mxf"):  # the last two list every picture that they ever held
            return np.array([any(self._torn[max(n - _NEAR, 0) : n + _NEAR]) for n in packets.tolist()], bool)
        return ~np.isin(packets, keyframes)  # a camera that starts again begins with one


def long_waits(times: NDArray[np.float64], step: float | NDArray[np.float64]) -> NDArray[np.bool_]:
    """For pictures in order of time, whether a gap follows each."""
    return np.asarray(np.diff(times, append=times[-1]) > np.maximum(LONGEST_HOLD_S, 3 * step))
