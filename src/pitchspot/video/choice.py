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
from pitchspot.video.nvdec import why_unusable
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
            fault = _fault(video, header.codec, gpu, must_pay=wanted is DecoderChoice.auto)
            if fault and wanted is DecoderChoice.nvdec:
                raise VideoError(f"{video}: NVDEC was asked for on GPU {gpu}, but {fault}")
            _chosen[kind] = DecoderChoice.software if fault else DecoderChoice.nvdec
            why = f", and not NVDEC: {fault}" if fault else ""
            log.info(f"decoding {header.codec} at {header.width}x{header.height} with {_chosen[kind]}{why}")
        return _chosen[kind]


def _fault(video: Video, codec: str, gpu: int, must_pay: bool) -> str | None:
    hardware = run_trial(VideoReader(video, threads=1, hwaccel=True, gpu=gpu))
    if hardware.decoder != DecoderChoice.nvdec:
        return why_unusable(codec)
    software = run_trial(VideoReader(video, threads=1))
    if np.abs(hardware.pictures.astype(np.int16) - software.pictures).mean(axis=(1, 2)).max() > _SAME_LEVEL:
        return "its pictures differ from the processor's"
    return (
        "it saves the processor no time"
        if must_pay and hardware.seconds >= _WORTH_IT * software.seconds
        else None
    )


def run_trial(reader: VideoReader, clock: Callable[[], float] = time.thread_time) -> Trial:
    """Time the first frames of a one-thread reader on this thread's clock, which other lanes do not move."""
    with closing(reader.frames(reader.indices[:TRIAL_FRAMES])) as frames:
        pictures = [next(frames).grey(_TRIAL_SIZE)]  # opening is paid once a segment, so it is left out
        began = clock()
        pictures += [frame.grey(_TRIAL_SIZE) for frame in frames]
        return Trial(reader.decoder, clock() - began, np.array(pictures))
