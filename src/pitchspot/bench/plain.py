"""The baseline: the write-up's pipeline, as plainly written.

OpenCV decodes in a thread, and timm's B0 and B1 alternate in eager float32. It is generous to the baseline:
one cached backbone pass a frame, and the 3D layers cost nothing.
"""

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

from pitchspot.errors import VideoError
from pitchspot.video import prefetch

WARM_FRAMES = 4


@torch.inference_mode()
def plain_fps(video: Path, size: tuple[int, int], device: str, frames: int) -> float:
    models = [timm.create_model(f"tf_efficientnetv2_b{n}").eval().to(device) for n in (0, 1)]
    ends = []
    with closing(prefetch(_pictures(video, size), 16)) as pictures:
        stack = deque(islice(pictures, 2), maxlen=3)
        for index, picture in enumerate(islice(pictures, WARM_FRAMES + frames)):
            stack.append(picture)
            model, x = models[index % 2], torch.from_numpy(np.stack(stack))[None].to(device).float() / 255
            model.blocks(model.bn1(model.conv_stem(x)))[0, 0, 0, 0].item()  # type: ignore[operator]
            ends.append(time.perf_counter())
    if len(ends) <= WARM_FRAMES:
        raise VideoError(f"{video}: OpenCV reads too few frames of it to time the plain pipeline")
    return (len(ends) - WARM_FRAMES) / (ends[-1] - ends[WARM_FRAMES - 1])


def _pictures(video: Path, size: tuple[int, int]) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video.absolute()))
    while (picture := capture.read()[1]) is not None:
        yield cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), size)
