"""Grey pictures made on the GPU from the frames that NVDEC leaves there, and the trial that allows it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot.devices import first_line
from pitchspot.inference.torch_device import picture_stream
from pitchspot.video import Frame, Video, VideoReader, as_recording
from pitchspot.video.choice import TRIAL_FRAMES
from pitchspot.video.levels import SAMPLE, Levels, measure_levels
from pitchspot.video.recording import shown_headers
from pitchspot.video.scaling import Size, taps
from pitchspot.video.source import Source

log = logging.getLogger(__name__)

TRIAL_SIZE = 1024, 1024
SAME_LEVEL = 0.75  # mean difference, before the levels are stretched: OpenCV rounds after each of its steps

_levels: WeakKeyDictionary[Source, Levels] = WeakKeyDictionary()
_lock = threading.Lock()
_proved: dict[tuple[object, ...], bool] = {}


def grey_on_gpu(frame: Frame, size: Size) -> Tensor | None:
    """`frame.grey(size)` on the GPU that holds the frame, or None if none does."""
    if not (isinstance(frame, Frame) and frame.source and (luma := frame.device_luma())):
        return None
    plane, source = torch.from_dlpack(luma.plane), frame.source
    # FFmpeg refills a frame's memory in the order of this stream, so only this stream may read it.
    with picture_stream(str(plane.device)) if plane.is_cuda else nullcontext():
        x, divisor = plane[luma.used].float(), source.divisor or 1
        levels = _stretched_levels(source, x, divisor) if frame.mend else source.stated_levels
        x = x[::2] if luma.interlaced else x
        width, height = size[::-1] if luma.turns % 2 else size
        x = _scale_rows(_scale_rows(x, height, luma.shift[1]).T, width, luma.shift[0]).T
        x = x.mul_(levels.gain / divisor).add_(0.5 - levels.black * levels.gain).clamp_(0, 255)
        return (x.rot90(luma.turns) if luma.turns else x).to(torch.uint8).contiguous()


def _stretched_levels(source: Source, plane: Tensor, divisor: int) -> Levels:
    """Only a sample of 14 kB comes back for this. The wait is for the pictures' stream alone."""
    if source not in _levels:
        sample = functional.interpolate(plane[None, None], SAMPLE[::-1])[0, 0].cpu().numpy()
        as_bytes = np.minimum(np.rint(sample / divisor), 255).astype(np.uint8)
        _levels[source] = measure_levels(as_bytes, source.stated_levels)
    return _levels[source]


def _scale_rows(x: Tensor, count: int, shift: float) -> Tensor:
    """Each new row is a weighted sum of a few old ones, which is what an embedding bag is."""
    rows, weights = _taps_on(x.device, len(x), count, shift)
    return functional.embedding_bag(rows, x.contiguous(), mode="sum", per_sample_weights=weights)


@lru_cache(64)
def _taps_on(device: torch.device, length: int, target: int, shift: float) -> list[Tensor]:
    return [torch.from_numpy(one).to(device, non_blocking=True) for one in taps(length, target, shift)]


def may_stay_on_gpu(video: Video, gpu: int) -> bool:
    """Whether NVDEC's frames resize there to the processor's pictures, for less of the processor's time."""
    header = shown_headers(as_recording(video))[0]
    kind = header.codec, header.pixel_format, header.width, header.height, gpu
    with _lock:
        if kind not in _proved:
            fault = _fault(video, gpu)
            _proved[kind] = not fault
            log.info(f"resizing on the processor: {fault}" if fault else f"resizing on GPU {gpu}")
        return _proved[kind]


def _fault(video: Video, gpu: int) -> str | None:
    try:
        _, expected, plain_s = _trial(video, gpu, False, Frame.grey)
        frames, pictures, seconds = _trial(video, gpu, True, grey_on_gpu)
        if any(picture is None for picture in pictures):
            return "the frames do not stay on the GPU"
        for frame, picture, wanted in zip(frames, pictures, expected, strict=True):
            gap = np.abs(picture.cpu().numpy().astype(np.int16) - wanted).mean()
            # Readers of colour fetch a frame long after it was decoded, so that must work too.
            fetched = np.abs(frame.grey(TRIAL_SIZE).astype(np.int16) - wanted).mean()
            if max(gap, fetched) > SAME_LEVEL * frame.source.stretched_levels().gain:
                return "the GPU's pictures differ"
    except Exception as error:  # whatever it is, the processor can do the work
        return f"the GPU failed ({first_line(error)})"
    return "the GPU saves it no time" if seconds > plain_s else None


def _trial(
    video: Video, gpu: int, on_gpu: bool, convert: Callable[[Frame, Size], Any]
) -> tuple[list[Any], list[Any], float]:
    """The first frames, all held at once as scoring holds them; their pictures; and this thread's time."""
    reader = VideoReader(video, threads=1, hwaccel=True, mend=True, gpu=gpu, on_gpu=on_gpu)
    frames, pictures, times = [], [], []
    with closing(reader.frames(reader.indices[:TRIAL_FRAMES])) as decoded:
        for frame in decoded:
            frames.append(frame)
            pictures.append(convert(frame, TRIAL_SIZE))
            times.append(time.thread_time())
    return frames, pictures, times[-1] - times[0]
