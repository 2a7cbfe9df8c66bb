"""A file to upright, timed frames, and frames to a file. PyAV is imported when a file is first opened."""

from pitchspot.video.container import open_video
from pitchspot.video.find import VIDEO_SUFFIXES, find_videos, videos_in
from pitchspot.video.frame import Frame
from pitchspot.video.reader import VideoInfo, VideoReader, probe
from pitchspot.video.scaling import fit_size, scale
from pitchspot.video.threads import prefetch
from pitchspot.video.writer import write_video

__all__ = [
    "VIDEO_SUFFIXES",
    "Frame",
    "VideoInfo",
    "VideoReader",
    "find_videos",
    "fit_size",
    "open_video",
    "prefetch",
    "probe",
    "scale",
    "videos_in",
    "write_video",
]
