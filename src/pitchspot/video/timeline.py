"""When every picture of a file is shown, found from its packets without decoding them.

Whole reads, segments and random access all take their frames from this one table, so they agree.
"""

import logging
from array import array
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import VideoError
from pitchspot.spans import describe_spans
from pitchspot.video.container import (
    BARE_FORMATS,
    DAHUA,
    MAX_SECONDS,
    STREAM_FORMATS,
    Header,
    check_length,
    open_video,
    packets,
)
from pitchspot.video.losses import Tears, long_waits
from pitchspot.video.spare import is_spare
from pitchspot.video.threads import shared_cache

log = logging.getLogger(__name__)

MAX_PACKETS = MAX_SECONDS * 120
CLOCK_JUMP_S = 10.0  # in a transport stream a longer step is a new clock, as it is to FFmpeg
_LENGTH_SLACK_S = 0.25


@dataclass(frozen=True)
class Keyframe:
    offset: int | None  # in bytes
    size: int
    timestamp: int


@dataclass(frozen=True)
class Timeline:
    """Packets are numbered in the order they are stored."""

    times: NDArray[np.float64]  # of each packet, in seconds from the first picture
    shown: NDArray[np.intp]  # the packets that are displayed, in order of time
    entry: NDArray[np.intp]  # for each packet, the keyframe that decoding must start from
    spare: NDArray[np.bool_]  # for each packet, whether decoding can leave it out
    keyframes: dict[int, Keyframe]
    stored_order: bool  # times follow the packets' order, so they may not belong to their own pictures
    step: float  # the usual time between pictures
    bits: float  # to a picture, on average
    origin: float  # the first picture's time on the file's own clock
    missing: float  # seconds that the header promises beyond the last packet
    cut: bool  # the file ends inside its last packet
    loss_follows: NDArray[np.bool_]  # for each of `shown`, whether the pictures after it are missing

    @property
    def seconds(self) -> float:
        return float(self.times[self.shown[-1]]) + self.step


@shared_cache(256)
def read_timeline(header: Header) -> Timeline:
    stamps, hidden, spare, keyframes = array("d"), array("b"), array("b"), {}
    with open_video(header) as (container, stream):
        tick, ends, cut = float(stream.time_base), dict[int, int](), False
        # A damaged first keyframe loses its flag, but the index remembers that the video began there.
        # A stream has none; what FFmpeg makes up for it calls every packet a keyframe.
        entries = [] if header.format in STREAM_FORMATS else stream.index_entries[:1]
        indexed = [entry.timestamp for entry in entries if entry.is_keyframe]
        listed, places, tears = _avi_index(stream) if header.format == "avi" else {}, [], Tears(header.format)
        record, size = stream.codec_context.extradata or b"", 0
        for packet in packets(container):
            pts, dts, index = packet.pts, packet.dts, packet.stream_index
            tears.see(packet.pos, packet.size, packet.is_corrupt, index == stream.index)
            if listed and index == stream.index:
                place, dts = listed.get(packet.pos, (np.nan, dts))
                places.append(place)
                pts = None
            if (stamp := dts if pts is None else pts) is not None:
                ends[index] = max(ends.get(index, stamp), stamp + (packet.duration or 0))
            if index != stream.index:
                continue
            if packet.is_keyframe or (not hidden and indexed and indexed[0] <= (stamp or 0)):
                keyframes[len(hidden)] = Keyframe(packet.pos, packet.size, stamp or 0)
            stamps.extend((np.nan if pts is None else pts, np.nan if dts is None else dts))
            hidden.append(packet.is_discard)
            size += packet.size
            spare.append(header.can_skip and is_spare(packet, header.codec, record))
            cut = packet.is_corrupt and header.format not in STREAM_FORMATS
            if len(hidden) > MAX_PACKETS:
                raise VideoError(f"{header.path}: has more than the limit of {MAX_PACKETS:,} frames")
        missing = _missing_seconds(header, container, stream, ends, bool(listed))

    times, step = _packet_times(header, *(np.array(stamps).reshape(-1, 2).T * tick))
    stored_order = bool((np.diff(times) >= 0).all())
    keyframes = keyframes or {0: Keyframe(None, 0, 0)}
    keys, numbers = np.array(list(keyframes)), np.arange(len(times))
    # A picture stored after a keyframe but shown before it leans on the keyframe before that.
    latest = np.maximum(np.searchsorted(keys, numbers, side="right") - 1, 0)
    entry = keys[np.maximum(latest - (times < times[keys[latest]]), 0)]

    # A recording that begins between keyframes begins with packets that give no picture.
    begins = times[keys[0]]
    if header.first_pts is not None and not stored_order:
        begins = min(begins, header.first_pts * tick)
    shown = np.flatnonzero((np.array(hidden) == 0) & (numbers >= keys[0]) & (times >= begins))
    if not len(shown):
        raise VideoError(f"{header.path}: has no picture to show")
    shown = shown[np.argsort(times[shown], kind="stable")]
    origin = float(times[shown[0]])
    losses = long_waits(times[shown], step)
    before = np.flatnonzero(losses)
    losses[before] = tears.explain(shown[before + 1], keys)
    if len(paused := before[~losses[before]]):
        spans = np.column_stack([times[shown[paused]] + step, times[shown[paused + 1]]]) - origin
        log.info(f"{header.path}: the picture stands still from {describe_spans(spans.tolist())}")
    if places:
        losses |= np.diff(places, append=0)[shown] > 1
    skips = np.array(spare, bool) & (not (stored_order and header.reorders))  # or its time is not known
    timeline = Timeline(
        times - origin,
        shown,
        entry,
        skips,
        keyframes,
        stored_order,
        step,
        8 * size / len(times),
        origin,
        missing,
        cut,
        losses,
    )
    check_length(header.path, timeline.seconds)
    return timeline


def _avi_index(stream: Any) -> dict[int, tuple[int, int]]:
    """By offset, each picture's number and timestamp. FFmpeg's own count runs early after damage."""
    entries = stream.index_entries[:]
    return {one.pos + 8: (n, one.timestamp) for n, one in enumerate(entries)} if entries[1:] else {}


def _packet_times(header: Header, pts: NDArray[Any], dts: NDArray[Any]) -> tuple[NDArray[np.float64], float]:
    """Each packet's time on one unbroken clock, and the usual step."""
    numbers, dated = np.arange(len(pts)), ~np.isnan(dts)
    if header.format in BARE_FORMATS or (np.isnan(pts).any() and not dated.any()):
        return numbers / header.fps, 1 / header.fps
    dts = np.interp(numbers, numbers[dated], dts[dated]) if dated.any() else pts
    times = dts.copy() if header.format == "avi" or np.isnan(pts).any() else pts

    gaps = np.diff(np.unique(times))
    step = float(np.median(gaps)) if len(gaps) else 1 / header.fps
    if header.format == DAHUA:
        return _dahua_times(times, step), step
    if header.format in STREAM_FORMATS:
        _close_jumps(times, (np.diff(dts) < -step) | (np.diff(dts) > CLOCK_JUMP_S), step)
    # A muxer that was given no presentation times squeezes the first few against zero.
    squeezed = int(np.argmax(np.abs(np.diff(times, append=np.inf)) > step / 10))
    times[:squeezed] = times[squeezed] - step * np.arange(squeezed, 0, -1)
    return times, step


def _close_jumps(times: NDArray[np.float64], jumps: NDArray[np.bool_], step: float) -> None:
    """Continue the clock after each packet that `jumps` marks."""
    for before, part in pairwise(np.split(times, np.flatnonzero(jumps) + 1)):
        part += before.max() + step - part.min()


def _dahua_times(times: NDArray[np.float64], step: float) -> NDArray[np.float64]:
    """These files hold the time of day, and FFmpeg puts the first picture of each second on that second.

    So the part of a second that a file begins with comes too early, and later times can step back a little.
    """
    second = int(np.argmax(times >= times[0] + 1))
    if second and times[second] < times[0] + 2:
        times[:second] += times[second] - step - times[second - 1]
    _close_jumps(times, (np.diff(times) < -1) | (np.diff(times) > CLOCK_JUMP_S), step)
    least = np.arange(len(times)) * step / 2
    return np.maximum.accumulate(times - least) + least


def _missing_seconds(
    header: Header, container: Any, stream: Any, ends: dict[int, int], indexed: bool
) -> float:
    """How far the file falls short of its stated length. `ends` is the last timestamp of each stream."""
    if header.stated_seconds is None or stream.index not in ends:
        return 0.0
    if header.format == "avi":  # with no index left, every picture after a lost one is early
        missing = float((stream.frames - ends[stream.index]) * stream.time_base)
        if not indexed and missing > 0.75 / header.fps:
            return missing
    elif header.format in ("mov", "mxf"):
        reached = (ends[stream.index] - (stream.start_time or 0)) * stream.time_base
        missing = header.stated_seconds - float(reached)
    else:  # the length is that of the longest stream, which may be the sound
        reached = max(end * container.streams[index].time_base for index, end in ends.items())
        missing = (container.duration or 0) / 1e6 - float(reached)
    return missing if missing > _LENGTH_SLACK_S else 0.0
