"""Choosing between NVDEC and the processor, by a trial of both."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import VideoError
from pitchspot.machine import DecoderChoice
from pitchspot.video.reader import VideoReader
from pitchspot.video.recording import Video, as_recording, shown_headers

log = logging.getLogger(__name__)

TRIAL_FRAMES = 40
_TRIAL_SIZE = (256, 144)
_WORTH_IT = 0.9  # of the processor's own time
_SAME_LEVEL = 1.0  # mean difference; the older codecs allow decoders to round differently


class Trial(NamedTuple):
    decoder: str  # the one that ran
    seconds: float  # of processor time
    pictures: NDArray[np.uint8]


_lock = threading.Lock()
_chosen: dict[tuple[object, ...], DecoderChoice] = {}


def choose_decoder(video: Video, gpu: int = 0, wanted: str = DecoderChoice.auto) -> DecoderChoice:
    """`nvdec` or `software` for a video on one GPU. Each kind of video is tried once.

    NVDEC must give the processor's pictures, and unless it is `wanted` it must also save processor time,
    which is what the lanes compete for. If it is wanted and does not work, that is an error.
    """
    if (wanted := DecoderChoice(wanted)) is DecoderChoice.software:
        return wanted
    header = shown_headers(as_recording(video))[0]
    kind = header.codec, header.pixel_format, header.width, header.height, gpu, wanted
    with _lock:
        if kind not in _chosen:
            _chosen[kind] = _judge(video, gpu, wanted)
            log.info(f"decoding {header.codec} at {header.width}x{header.height} with {_chosen[kind]}")
        return _chosen[kind]


def _judge(video: Video, gpu: int, wanted: DecoderChoice) -> DecoderChoice:
    hardware = run_trial(VideoReader(video, threads=1, hwaccel=True, gpu=gpu))
    fault = "it cannot read this video"
    if hardware.decoder == DecoderChoice.nvdec:
        software = run_trial(VideoReader(video, threads=1))
        gaps = np.abs(hardware.pictures.astype(np.int16) - software.pictures).mean(axis=(1, 2))
        if gaps.max() <= _SAME_LEVEL:
            pays = wanted is DecoderChoice.nvdec or hardware.seconds < _WORTH_IT * software.seconds
            return DecoderChoice.nvdec if pays else DecoderChoice.software
        fault = "its pictures differ from the processor's"
    if wanted is DecoderChoice.nvdec:
        raise VideoError(f"{video}: NVDEC was asked for on GPU {gpu}, but {fault}")
    return DecoderChoice.software


def run_trial(reader: VideoReader, clock: Callable[[], float] = time.thread_time) -> Trial:
    """Time the first frames of a one-thread reader on this thread's clock, which other lanes do not move."""
    with closing(reader.frames(reader.indices[:TRIAL_FRAMES])) as frames:
        pictures = [next(frames).grey(_TRIAL_SIZE)]  # opening is paid once a segment, so it is left out
        began = clock()
        pictures += [frame.grey(_TRIAL_SIZE) for frame in frames]
        return Trial(reader.decoder, clock() - began, np.array(pictures))
