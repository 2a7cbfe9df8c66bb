"""What speed is measured against. Both are plain PyTorch, with OpenCV decoding in a thread."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pitchspot.errors import VideoError
from pitchspot.video import prefetch

WARM_BATCHES = 4
PLAIN_MODELS = ["tf_efficientnetv2_b0", "tf_efficientnetv2_b1"]
RIVAL_SIZE, RIVAL_BATCH = (398, 224), 10


def plain_fps(video: Path, size: tuple[int, int], device: str, frames: int) -> float:
    """The write-up's pipeline: timm's B0 and B1 alternate in eager float32.

    It is generous to the baseline: one backbone a frame, and the 3D layers cost nothing.
    """
    greys = (cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), size) for picture in _pictures(video))
    stack = deque(islice(greys, 2), maxlen=3)

    def stacks() -> Iterator[np.ndarray]:
        for grey in greys:
            stack.append(grey)
            yield np.stack(stack)[None]

    return _batches_a_second(PLAIN_MODELS, stacks(), device, frames, features_only=True)


def rival_fps(video: Path, device: str, frames: int) -> float:
    """The lightest published spotters, E2E-Spot and T-DEED: RegNetY-002 on small colour frames.

    It is generous to them: each frame is seen once, and the gate shifts and temporal layers cost nothing.
    """
    small = (cv2.resize(picture, RIVAL_SIZE) for picture in _pictures(video))
    batches = (np.stack([first, *islice(small, RIVAL_BATCH - 1)]).transpose(0, 3, 1, 2) for first in small)
    count = max(frames // RIVAL_BATCH, 1)
    return RIVAL_BATCH * _batches_a_second(["regnety_002"], batches, device, count, num_classes=0)


def _batches_a_second(
    names: list[str], batches: Iterator[np.ndarray], device: str, count: int, **options: Any
) -> float:
    import timm  # only these stages' processes should pay for PyTorch
    import torch

    from pitchspot.devices import fit_threads, use_true_float32

    fit_threads()
    use_true_float32()
    ends, turns = [], cycle([timm.create_model(name, **options).eval().to(device) for name in names])
    with torch.inference_mode():
        for batch in prefetch(islice(batches, WARM_BATCHES + count), 2):
            next(turns)(torch.from_numpy(batch).to(device).float() / 255)[-1].flatten()[0].item()
            ends.append(time.perf_counter())
    return count / (ends[-1] - ends[WARM_BATCHES - 1])


def _pictures(video: Path) -> Iterator[np.ndarray]:
    """Over and over."""
    while (capture := cv2.VideoCapture(str(video.absolute()))).grab():
        yield capture.retrieve()[1]
        while (picture := capture.read()[1]) is not None:
            yield picture
    raise VideoError(f"{video}: OpenCV cannot read it, so the baselines cannot be timed")
