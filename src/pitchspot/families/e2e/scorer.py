"""Running an E2E-Spot model over a stream of pictures, in overlapping clips."""

from collections import deque
from collections.abc import Callable

import numpy as np
import torch

from pitchspot.devices import Shrinking, precision
from pitchspot.errors import WeightsError
from pitchspot.families.e2e.config import E2EConfig
from pitchspot.inference.effort import Effort
from pitchspot.inference.members import View
from pitchspot.models.checkpoint import Checkpoint, load_model
from pitchspot.video import fit_size


def picture_size(config: E2EConfig, aspect: float) -> tuple[int, int]:
    """The size at which the model sees a video, in training and at inference."""
    return fit_size((config.width, config.height), aspect, multiple=2)


class ClipMember:
    """An E2E-Spot model loaded on one device. It has no cheap pass, and says nothing of positions."""

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self.config: E2EConfig = checkpoint.config
        self.classes = self.config.classes
        self.context_s = (self.config.steps + 1) * self.config.stride / self.config.fps
        self._path, self._device, self._dtype = checkpoint.path, torch.device(device), precision(device)
        self._model = load_model(checkpoint).to(device, memory_format=torch.channels_last)
        self._in_batches = Shrinking()

    def view(self, aspect: float, effort: Effort) -> View:
        return View(picture_size(self.config, aspect), True, self.config.fps)

    def begin(self, first: int, wanted: range, view: View, effort: Effort) -> "ClipPass":
        return ClipPass(self.config, first, lambda clip: self._score(clip, effort.mirror))

    def _score(self, clip: np.ndarray, mirror: bool) -> np.ndarray:
        """(L, H, W, 3) -> (L, K) probabilities."""
        clips = torch.from_numpy(clip).to(self._device)[None]
        if self.config.centre_crop or self.config.focus:
            side = min(self.config.focus or clip.shape[1], *clip.shape[1:3])
            for axis in (2, 3):
                clips = clips.narrow(axis, (clips.shape[axis] - side) // 2, side)
        if mirror:
            clips = torch.cat([clips, clips.flip(3)])
        logits = torch.cat(self._in_batches(self._logits, clips))
        return logits.softmax(-1).mean(0)[:, 1:].cpu().numpy()

    @torch.inference_mode()
    def _logits(self, clips: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            logits = self._model(clips).float()
        if logits.isfinite().all():
            return logits
        if self._dtype == torch.float32:
            raise WeightsError(f"{self._path}: the model's scores are not finite")
        self._dtype = torch.float32  # half precision overflowed
        return self._logits(clips)


class ClipPass:
    """Averages the scores of overlapping clips, holding the pictures of one clip at a time.

    Step `n` is frame `n * stride` of the video. Clips start every `hop` steps from `-overhang`, whichever
    frame comes first, so a segment scores as it does in the whole video. The last clip is moved back to end
    `overhang` steps past the last picture, since training shows the model no more blank frames than that.
    """

    def __init__(self, config: E2EConfig, first: int, score: Callable[[np.ndarray], np.ndarray]) -> None:
        self._config, self._score = config, score
        self._frames = range(first, first)
        self._steps = range(first // config.stride, first // config.stride)
        self._pictures: deque[np.ndarray] = deque(maxlen=config.steps)
        latest = self._steps.start - (self._steps.start + config.overhang) % config.hop
        self._next_start = latest - config.overhang // config.hop * config.hop
        self._scored: list[
            tuple[int, np.ndarray]
        ] = []  # each clip's first real step, and its rows from there

    def feed(self, picture: np.ndarray) -> None:
        is_step = self._frames.stop % self._config.stride == 0 or not self._frames
        self._frames = range(self._frames.start, self._frames.stop + 1)
        if is_step:
            self._pictures.append(picture)
            self._steps = range(self._steps.start, self._steps.stop + 1)
            if self._steps.stop == self._next_start + self._config.steps:
                self._run(self._next_start)
                self._next_start += self._config.hop

    def finish(self) -> tuple[np.ndarray, None]:
        config, steps = self._config, self._steps
        last_start = max(steps.stop + config.overhang - config.steps, steps.start - config.overhang)
        for start in (*range(self._next_start, last_start, config.hop), last_start):
            self._run(start)
        total, count = np.zeros((len(steps), len(config.classes))), np.zeros((len(steps), 1))
        for first, rows in self._scored:
            covered = slice(first - steps.start, first - steps.start + len(rows))
            total[covered] += rows
            count[covered] += 1
        frames, known = np.array(self._frames), np.array(steps) * config.stride
        curves = [np.interp(frames, known, curve) for curve in (total / count).T]
        return np.stack(curves, 1).astype(np.float32), None

    def _run(self, start: int) -> None:
        """Score the clip from step `start`, which must reach the newest picture."""
        first = max(start, self._steps.start)
        real = slice(first - start, self._steps.stop - start)
        clip = np.zeros((self._config.steps, *self._pictures[0].shape), np.uint8)
        np.stack(list(self._pictures)[first - self._steps.stop :], out=clip[real])
        self._scored.append((first, self._score(clip)[real]))
