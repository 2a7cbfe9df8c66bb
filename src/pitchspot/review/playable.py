"""A video that a browser plays with pitchspot's times: the file itself if possible, or else a copy."""

import hashlib
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pitchspot.video import VideoReader, open_video
from pitchspot.video.clips import Cut, frame_rate, rewrap, write_cuts
from pitchspot.video.container import read_header
from pitchspot.video.timeline import read_timeline

COPY_LINES = 1080
# What Chrome, Edge, Firefox and Safari all play: the video and the sound codecs, by container and suffix.
_MP4 = ({"h264"}, {"aac", "mp3"})
_PLAYABLE = {
    ("mov", ".mp4"): _MP4,
    ("mov", ".m4v"): _MP4,
    ("mov", ".mov"): _MP4,
    ("matroska", ".webm"): ({"vp8", "vp9"}, {"opus", "vorbis"}),
}


def playable_video(reader: VideoReader, folder: Path, force_copy: bool = False) -> Path:
    """The reader's own file, or a copy in `folder`. A copy that an earlier run made is used again."""
    header = read_header(reader.path)
    timeline = read_timeline(header)
    with open_video(reader.path) as (container, stream):
        sounds = {audio.codec_context and audio.codec.canonical_name for audio in container.streams.audio}
        plain = stream.codec_context.pix_fmt in ("yuv420p", "yuvj420p") and not header.interlaced
        alone = stream.index == container.streams.video[0].index
    # Times in stored order, with pictures that are not, mean that the file's own timestamps are wrong.
    plain &= not (force_copy or (timeline.stored_order and header.reorders))

    video_codecs, sound_codecs = _PLAYABLE.get((header.format, reader.path.suffix.lower()), (set(), set()))
    same_clock = abs(timeline.origin) < 1e-3 and header.stated_seconds and not timeline.missing
    if plain and alone and same_clock and header.codec in video_codecs and sounds <= sound_codecs:
        return reader.path

    in_order = len(np.unique(reader.times)) == len(timeline.times)
    keep_pictures = plain and in_order and header.codec == "h264"
    copy = (
        folder / f"video-{hashlib.sha256(ascii((header.stamp, keep_pictures)).encode()).hexdigest()[:8]}.mp4"
    )
    if copy.exists():
        return copy
    frames = len(reader.times) if keep_pictures else round(reader.duration * frame_rate(reader))
    with tqdm(total=frames, desc="Making a playable copy", unit="frame", disable=None) as bar:
        if keep_pictures:
            rewrap(reader.path, copy, bar.update)
        else:
            write_cuts(reader, [Cut(0.0, reader.duration)], copy, COPY_LINES, bar.update)
    return copy
