"""Telling the spare pictures, which no other leans on, from the first bytes of their packets.

They are about half of most H.264 and HEVC files. A wrong answer costs only time: the decoder decides.
"""

import re
from typing import Any

_H264_SLICE = re.compile(rb"\x00\x00\x01([\x01\x21\x41\x61\x25\x45\x65])")


def is_spare(packet: Any, codec: str, record: bytes) -> bool:
    """`record` is the stream's extradata. With none, or a start code in its place, units have start codes."""
    data = memoryview(packet)
    if len(record) < 5 or record[0] != 1:
        first = _H264_SLICE.search(data)
        return first is not None and first[1] == b"\x01"
    at = length_bytes = (record[21 if codec == "hevc" else 4] & 3) + 1
    while at < len(data):
        if codec == "hevc" and (kind := data[at] >> 1 & 63) < 32:
            return kind < 16 and kind % 2 == 0
        if codec == "h264" and data[at] & 31 in (1, 5):
            return data[at] >> 5 == 0
        at += int.from_bytes(data[at - length_bytes : at]) + length_bytes
    return False
