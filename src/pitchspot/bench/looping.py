"""A long video from a short one, with no encoding."""

import math
from pathlib import Path

from pitchspot.errors import VideoError
from pitchspot.video import VideoReader, open_video


def looped(video: Path, seconds: float, folder: Path) -> Path:
    """The video if it lasts `seconds`, and otherwise a file in `folder` that repeats it until it does."""
    import av

    if (duration := VideoReader(video).duration) >= seconds:
        return video
    path, newest = folder / f"{video.stem}-looped{video.suffix}", None
    try:
        with av.open(str(path), "w") as output:
            for turn in range(math.ceil(seconds / duration)):
                with open_video(video) as (container, stream):
                    copy = output.streams[0] if turn else output.add_stream_from_template(stream)
                    later = round(turn * duration / stream.time_base)
                    for packet in filter(lambda packet: packet.size, container.demux(stream)):
                        packet.pts, packet.dts = (
                            None if time is None else time + later for time in (packet.pts, packet.dts)
                        )
                        if packet.dts is None and newest is not None:  # Matroska's first few have none
                            packet.dts = newest + 1
                        packet.stream, newest = copy, packet.dts
                        output.mux(packet)
    except (av.FFmpegError, ValueError) as error:
        raise VideoError(f"{video}: cannot be repeated; give a video of {seconds:.0f} s or more") from error
    return path
