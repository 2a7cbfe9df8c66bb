"""What speed is measured against. Both are plain PyTorch, with OpenCV decoding in a thread."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import timm
import torch

from pitchspot.devices import fit_threads, use_true_float32
from pitchspot.errors import VideoError
from pitchspot.video import prefetch

WARM_BATCHES = 4
RIVAL_SIZE, RIVAL_BATCH = (398, 224), 10


def plain_fps(video: Path, size: tuple[int, int], device: str, frames: int) -> float:
    """The write-up's pipeline: timm's B0 and B1 alternate in eager float32.

    It is generous to the baseline: one backbone a frame, and the 3D layers cost nothing.
    """
    models = [timm.create_model(f"tf_efficientnetv2_b{n}", features_only=True) for n in (0, 1)]
    greys = (cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), size) for picture in _pictures(video))
    stack = deque(islice(greys, 2), maxlen=3)

    def stacks() -> Iterator[np.ndarray]:
        for grey in greys:
            stack.append(grey)
            yield np.stack(stack)[None]

    return _batches_a_second(models, stacks(), device, frames)


def rival_fps(video: Path, device: str, frames: int) -> float:
    """The lightest published spotters, E2E-Spot and T-DEED: RegNetY-002 on small colour frames.

    It is generous to them: each frame is seen once, and the gate shifts and temporal layers cost nothing.
    """
    small = (cv2.resize(picture, RIVAL_SIZE) for picture in _pictures(video))
    batches = (np.stack([first, *islice(small, RIVAL_BATCH - 1)]).transpose(0, 3, 1, 2) for first in small)
    model = timm.create_model("regnety_002", num_classes=0)
    return RIVAL_BATCH * _batches_a_second([model], batches, device, max(frames // RIVAL_BATCH, 1))


@torch.inference_mode()
def _batches_a_second(
    models: list[torch.nn.Module], batches: Iterator[np.ndarray], device: str, count: int
) -> float:
    fit_threads()
    use_true_float32()
    ends, turns = [], cycle([model.eval().to(device) for model in models])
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
