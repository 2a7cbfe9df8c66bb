"""A file to upright, timed frames, and frames to a file. PyAV is imported when a file is first opened."""

from pitchspot.video.choice import DecoderChoice, choose_decoder
from pitchspot.video.container import open_video
from pitchspot.video.find import VIDEO_SUFFIXES, find_recordings, find_videos, one_a_half, videos_in
from pitchspot.video.frame import Frame
from pitchspot.video.levels import stretch_levels
from pitchspot.video.reader import VideoInfo, VideoReader, doubt_about, look_over, probe
from pitchspot.video.recording import Chapter, Recording, Video, as_recording
from pitchspot.video.scaling import fit_size, scale
from pitchspot.video.threads import prefetch
from pitchspot.video.writer import write_video

__all__ = [
    "VIDEO_SUFFIXES",
    "Chapter",
    "DecoderChoice",
    "Frame",
    "Recording",
    "Video",
    "VideoInfo",
    "VideoReader",
    "as_recording",
    "choose_decoder",
    "doubt_about",
    "find_recordings",
    "find_videos",
    "fit_size",
    "look_over",
    "one_a_half",
    "open_video",
    "prefetch",
    "probe",
    "scale",
    "stretch_levels",
    "videos_in",
    "write_video",
]
