"""Running an E2E-Spot model over a stream of pictures, in overlapping clips."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import torch

from pitchspot.devices import Shrinking, fit_threads, precision
from pitchspot.families.e2e.config import E2EConfig
from pitchspot.inference.hardware import Device, Precision
from pitchspot.inference.scorer import NotFiniteError, Ran, Request
from pitchspot.inference.torch_device import begin_work, download, upload
from pitchspot.models.checkpoint import Checkpoint, load_model
from pitchspot.video import Frame, fit_size

COST = 1.0  # about as much as a stack model at full size


def picture_size(config: E2EConfig, aspect: float) -> tuple[int, int]:
    """The size at which the model sees a video, in training and at inference."""
    return fit_size((config.width, config.height), aspect, multiple=2)


def load_scorers(checkpoints: Sequence[Checkpoint], device: Device) -> list["E2EScorer"]:
    return [E2EScorer(one, device) for one in checkpoints]


class E2EScorer:
    """An E2E-Spot model loaded on one device. Every effort is the same to it, and it gives no positions."""

    def __init__(self, checkpoint: Checkpoint, device: Device) -> None:
        self.checkpoints, self._device = [checkpoint], device
        self.config: E2EConfig = checkpoint.config
        self.runtime = str(self._dtype).replace(".", " ")
        self.ran: Ran = set()
        fit_threads()
        self._model = device.workers.submit(self._load).result()
        self._in_batches = Shrinking()

    def _load(self) -> torch.nn.Module:
        begin_work(self._device)
        model = load_model(self.checkpoints[0]).to(self._device.name, memory_format=torch.channels_last)
        if self._device.is_cpu:
            model.work_in_pieces()
        return model

    @property
    def _dtype(self) -> torch.dtype:
        return torch.float32 if self._device.precision == Precision.float32 else precision(self._device.name)

    def cost(self, effort: str) -> float:
        return COST

    def begin(self, request: Request) -> "ClipScoring":
        return ClipScoring(
            self.config, request.wanted, picture_size(self.config, request.aspect), self._score
        )

    def _score(self, clip: np.ndarray) -> np.ndarray:
        """(L, H, W, 3) -> (L, K) probabilities. The lane waits, while the device takes another's clip."""
        dtype = self._dtype
        self.ran.add((self.checkpoints[0].path.stem, (clip.shape[2], clip.shape[1])))
        probabilities = self._device.workers.submit(self._start, upload(clip, self._device), dtype).result()()
        if not np.isfinite(probabilities).all():
            raise NotFiniteError(self.checkpoints[0], dtype == torch.float16)
        return probabilities

    @torch.no_grad()
    def _start(self, clip: torch.Tensor, dtype: torch.dtype) -> Callable[[], np.ndarray]:
        begin_work(self._device, [clip])
        clips = clip.to(self._device.name)[None]
        if self.config.centre_crop or self.config.focus:
            side = min(self.config.focus or clip.shape[1], *clip.shape[1:3])
            for axis in (2, 3):
                clips = clips.narrow(axis, (clips.shape[axis] - side) // 2, side)
        with torch.autocast(clips.device.type, dtype, enabled=dtype != torch.float32):
            logits = self._in_batches(self._model, clips)[0][0].float()
        return download(logits.softmax(-1)[:, 1:].contiguous())


class ClipScoring:
    """Averages the scores of overlapping clips, holding the pictures of one clip at a time.

    Step `n` is frame `n * stride` of the video. Clips start every `hop` steps from `-overhang`, whichever
    frame comes first, so a segment scores as it does in the whole video. The last clip is moved back to end
    `overhang` steps past the last picture, since training shows the model no more blank frames than that.
    """

    needs_stacks = False

    def __init__(
        self,
        config: E2EConfig,
        wanted: range,
        size: tuple[int, int],
        score: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._config, self._wanted, self._size, self._score = config, wanted, size, score
        first = max(wanted.start // config.stride - config.steps, 0)
        self.frames = range(first * config.stride, wanted.stop + (config.steps + 1) * config.stride)
        self._steps = range(first, first)
        self._pictures: deque[np.ndarray] = deque(maxlen=config.steps)
        latest = first - (first + config.overhang) % config.hop
        self._next_start = latest - config.overhang // config.hop * config.hop
        self._oldest = first  # the step of the first row of the sums, whose last column counts the clips
        self._sums = np.zeros((0, len(config.classes) + 1))

    def wants(self, index: int) -> bool:
        return index % self._config.stride == 0

    def feed(self, index: int, frame: Frame) -> np.ndarray:
        config = self._config
        self._pictures.append(frame.rgb(self._size))
        self._steps = range(self._steps.start, self._steps.stop + 1)
        if self._steps.stop == self._next_start + config.steps:
            self._run(self._next_start)
            self._next_start += config.hop
        # Were the video to end here, its last clip would begin this far back.
        final = min(self._next_start, self._steps.stop + config.overhang - config.steps)
        return self._rows_until((final - 1) * config.stride + 1)

    def finish(self, length: int) -> np.ndarray:
        config, steps = self._config, self._steps
        if self._wanted:
            last_start = max(steps.stop + config.overhang - config.steps, steps.start - config.overhang)
            for start in (*range(self._next_start, last_start, config.hop), last_start):
                self._run(start)
        return self._rows_until(length)

    def _run(self, start: int) -> None:
        """Score the clip from step `start`, which must reach the newest picture."""
        if self._steps.stop <= self._wanted.start // self._config.stride or not self._wanted:
            return  # it holds context alone
        first = max(start, self._steps.start)
        real = slice(first - start, self._steps.stop - start)
        clip = np.zeros((self._config.steps, *self._pictures[0].shape), np.uint8)
        np.stack(list(self._pictures)[first - self._steps.stop :], out=clip[real])
        self._sums = np.pad(self._sums, [(0, self._steps.stop - self._oldest - len(self._sums)), (0, 0)])
        self._sums[first - self._oldest :] += np.pad(
            self._score(clip)[real], [(0, 0), (0, 1)], constant_values=1
        )

    def _rows_until(self, stop: int) -> np.ndarray:
        frames, stride = self._wanted[: max(stop - self._wanted.start, 0)], self._config.stride
        rows = np.full((len(frames), len(self._config.classes), 3), np.nan, np.float32)
        if frames:
            self._wanted = self._wanted[len(frames) :]
            known = (self._oldest + np.arange(len(self._sums))) * stride
            for number, curve in enumerate(self._sums.T[:-1] / np.maximum(self._sums[:, -1], 1)):
                rows[:, number, 0] = np.interp(frames, known, curve)
            used = frames[-1] // stride - self._oldest
            self._oldest, self._sums = self._oldest + used, self._sums[used:]
        return rows
