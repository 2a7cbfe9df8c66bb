"""A video that a browser plays with pitchspot's times: the file itself if possible, or else a copy."""

import hashlib
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pitchspot.review.highlights import counting
from pitchspot.video import VideoReader, open_video
from pitchspot.video.clips import Cut, frame_rate, rewrap, write_cuts
from pitchspot.video.recording import Chapter

log = logging.getLogger(__name__)

COPY_LINES = 1080
# What Chrome, Edge, Firefox and Safari all play: the video and the sound codecs, by container and suffix.
_MP4 = ({"h264"}, {"aac", "mp3"})
_PLAYABLE = {
    ("mov", ".mp4"): _MP4,
    ("mov", ".m4v"): _MP4,
    ("mov", ".mov"): _MP4,
    ("matroska", ".webm"): ({"vp8", "vp9"}, {"opus", "vorbis"}),
}


class _Facts(NamedTuple):
    ordinary: bool  # whether browsers show its pictures as the reader does
    as_it_is: bool  # whether they play the whole file, on the reader's clock
    encoding: tuple[object, ...]  # equal in chapters whose pictures can share one track


def _facts(chapter: Chapter) -> _Facts:
    header, timeline = chapter.header, chapter.timeline
    with open_video(header.path) as (container, stream):
        sounds = {audio.codec_context and audio.codec.canonical_name for audio in container.streams.audio}
        alone = stream.index == container.streams.video[0].index
        encoding = header.codec, header.format, header.turns, stream.codec_context.extradata
    ordinary = header.pixel_format in ("yuv420p", "yuvj420p") and not header.interlaced
    # Times in stored order, with pictures that are not, mean that the file's own timestamps are wrong.
    ordinary &= not (timeline.stored_order and header.reorders)
    video_codecs, sound_codecs = _PLAYABLE.get((header.format, header.path.suffix.lower()), (set(), set()))
    same_clock = abs(timeline.origin) < 1e-3 and bool(header.stated_seconds) and not timeline.missing
    as_it_is = ordinary and alone and same_clock and header.codec in video_codecs and sounds <= sound_codecs
    return _Facts(ordinary, as_it_is, encoding)


def playable_video(reader: VideoReader, folder: Path, force_copy: bool = False) -> Path:
    """The reader's own file, or a copy in `folder`. A copy that an earlier run made is used again."""
    facts = [_facts(chapter) for chapter in reader.chapters]
    if reader.recording.is_plain and facts[0].as_it_is and not force_copy:
        return reader.path

    in_order = len(np.unique(reader.times)) == sum(len(chapter.timeline.times) for chapter in reader.chapters)
    alike = all(one.ordinary and one.encoding == facts[0].encoding for one in facts)
    keep_pictures = alike and in_order and reader.info.codec == "h264" and not force_copy
    stamp = reader.chapters[0].header.stamp if reader.recording.is_plain else reader.recording.stamp
    copy = folder / f"video-{hashlib.sha256(ascii((stamp, keep_pictures)).encode()).hexdigest()[:8]}.mp4"
    if copy.exists():
        return copy
    frames = len(reader.times) if keep_pictures else round(reader.duration * frame_rate(reader))
    log.info("Making a copy of the video that browsers can play")
    with counting(frames, reader.duration) as on_frame:
        if keep_pictures:
            rewrap(reader, copy, on_frame)
        else:
            write_cuts(reader, [Cut(0.0, reader.duration)], copy, COPY_LINES, on_frame)
    return copy
