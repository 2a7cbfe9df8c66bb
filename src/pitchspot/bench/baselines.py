"""What speed is measured against. Both are plain PyTorch, with OpenCV decoding in a thread."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import timm
import torch

from pitchspot.devices import fit_threads, use_true_float32
from pitchspot.errors import VideoError
from pitchspot.video import prefetch

WARM_FRAMES = 4
RIVAL_SIZE, RIVAL_BATCH, RIVAL_WARM_BATCHES = (398, 224), 10, 2


@torch.inference_mode()
def plain_fps(video: Path, size: tuple[int, int], device: str, frames: int) -> float:
    """The write-up's pipeline: timm's B0 and B1 alternate in eager float32.

    It is generous to the baseline: one cached backbone pass a frame, and the 3D layers cost nothing.
    """
    fit_threads()
    use_true_float32()
    models = [timm.create_model(f"tf_efficientnetv2_b{n}").eval().to(device) for n in (0, 1)]
    ends = []
    with closing(prefetch(_pictures(video, size, colour=False), 16)) as pictures:
        stack = deque(islice(pictures, 2), maxlen=3)
        for index, picture in enumerate(islice(pictures, WARM_FRAMES + frames)):
            stack.append(picture)
            model, x = models[index % 2], torch.from_numpy(np.stack(stack))[None].to(device).float() / 255
            model.blocks(model.bn1(model.conv_stem(x)))[0, 0, 0, 0].item()  # type: ignore[operator]
            ends.append(time.perf_counter())
    if len(ends) <= WARM_FRAMES:
        raise VideoError(f"{video}: OpenCV reads too few frames of it to time the plain pipeline")
    return (len(ends) - WARM_FRAMES) / (ends[-1] - ends[WARM_FRAMES - 1])


@torch.inference_mode()
def rival_fps(video: Path, device: str, frames: int) -> float:
    """The lightest published spotters, E2E-Spot and T-DEED: RegNetY-002 on small colour frames.

    It is generous to them: each frame is seen once, and the gate shifts and temporal layers cost nothing.
    """
    fit_threads()
    use_true_float32()
    model = timm.create_model("regnety_002", num_classes=0).eval().to(device)
    ends: list[float] = []
    wanted = RIVAL_WARM_BATCHES + max(frames // RIVAL_BATCH, 1)
    with closing(prefetch(_pictures(video, RIVAL_SIZE, colour=True), 2 * RIVAL_BATCH)) as pictures:
        while len(ends) < wanted and len(batch := list(islice(pictures, RIVAL_BATCH))) == RIVAL_BATCH:
            model(torch.from_numpy(np.stack(batch)).to(device).permute(0, 3, 1, 2).float() / 255)[0, 0].item()
            ends.append(time.perf_counter())
    if len(ends) <= RIVAL_WARM_BATCHES:
        raise VideoError(f"{video}: OpenCV reads too few frames of it to time the rival's pipeline")
    return RIVAL_BATCH * (len(ends) - RIVAL_WARM_BATCHES) / (ends[-1] - ends[RIVAL_WARM_BATCHES - 1])


def _pictures(video: Path, size: tuple[int, int], colour: bool) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video.absolute()))
    while (picture := capture.read()[1]) is not None:
        yield cv2.resize(picture if colour else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), size)
