"""Stack models in PyTorch: on a GPU, and on a CPU that has no OpenVINO.

On an NVIDIA GPU the networks run on its one thread, which never waits for it once the models are loaded.
"""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot import devices
from pitchspot.families.stack.config import CELL
from pitchspot.families.stack.heads import HEADS, STRIDE
from pitchspot.families.stack.inference.backend import Taps, Triple, batch_size
from pitchspot.families.stack.inference.folded import Block, Conv, fold, fold_heads, for_bfloat16
from pitchspot.inference.gpu_pictures import grey_on_gpu
from pitchspot.inference.hardware import Device, Precision
from pitchspot.inference.torch_device import begin_work, cpu_streams, download, picture_stream, upload
from pitchspot.models.checkpoint import Checkpoint
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

log = logging.getLogger(__name__)

SAME_FEATURES = 0.03  # the length of the difference, as a share of the plain features' own
# A change of precision discards saved work, so noise in the timing must not cause one.
CLEARLY_SLOWER = 1.25
ONEDNN_NAMES = {None: "none", "hardswish": "hardswish", "silu": "swish"}

Stage = Callable[..., Any]  # from a batch of inputs and a precision, to a batch of outputs


class Trial(NamedTuple):
    features: np.ndarray
    seconds: float


class TorchBackend:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.batch_pixels = 330_000 if device.is_cpu else 2**24
        self.pads = not device.is_cpu  # a GPU plans each convolution anew for each shape of batch
        self._is_proved = device.is_cpu or device.precision != Precision.auto
        self._native = str(devices.precision(device.name)).removeprefix("torch.")
        # On x86, the operator that `torch.compile` uses activates as it convolves, in a third less time.
        on_x86 = device.is_cpu and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        self.onednn_dtypes = {torch.float32, devices.precision("cpu")} if on_x86 else set()
        self.workers = cpu_streams(device) if device.is_cpu else device.workers

    @property
    def precision(self) -> str:
        return self._native if self.device.precision == Precision.auto else self.device.precision

    def load(self, checkpoint: Checkpoint) -> "TorchNetwork":
        if not self._is_proved:
            trial = partial(
                TorchNetwork(checkpoint, self).trial, (checkpoint.config.width, checkpoint.config.height)
            )
            self.workers.submit(self.prove, trial).result()
            self._is_proved = True
            if self.device.is_nvidia:
                torch.cuda.empty_cache()  # PyTorch would keep the trial's memory from NVDEC
        return TorchNetwork(checkpoint, self)

    def prove(self, trial: Callable[[str], Trial]) -> None:
        """Try half precision against float32, and give it up if it fails, differs or is slower."""
        if fault := _fault(partial(trial, self.precision), trial(Precision.float32)):
            log.warning(f"{self.device.name}: using float32, since {self.precision} {fault}")
            self.device.precision = Precision.float32

    def picture(self, frame: Frame, size: Size) -> Tensor:
        on_gpu = grey_on_gpu(frame, size)
        return upload(frame.grey(size), self.device) if on_gpu is None else on_gpu

    def fade(self, picture: Tensor, centre: Tensor, strength: float) -> Tensor:
        with picture_stream(self.device.name) if self.device.is_nvidia else nullcontext():
            return torch.lerp(centre.float(), picture.float(), strength).round_().to(torch.uint8)


def _fault(attempt: Callable[[], Trial], plain: Trial) -> str | None:
    try:
        found = attempt()
    except Exception as error:  # whatever it is, float32 has just worked
        return f"fails ({devices.first_line(error)})"
    if not np.linalg.norm(found.features - plain.features) <= SAME_FEATURES * np.linalg.norm(plain.features):
        return "changes the results"
    return "is slower" if found.seconds > CLEARLY_SLOWER * plain.seconds else None


class TorchNetwork:
    def __init__(self, checkpoint: Checkpoint, backend: TorchBackend) -> None:
        self._model = for_bfloat16(fold(checkpoint)) if backend.precision == "bfloat16" else fold(checkpoint)
        self._heads = fold_heads(checkpoint)
        self._backend, self._submit = backend, backend.workers.submit
        self._shrinking = devices.Shrinking()
        self._tensors: dict[tuple[int, torch.dtype], list[Tensor]] = {}

    def features(self, stacks: Sequence[Triple]) -> list[Taps]:
        begin_work(self._backend.device, (picture for stack in stacks for picture in stack))
        return [row for batch in self._batches(self._features, stacks, 1) for row in batch]

    def mix(self, triples: Sequence[Triple]) -> list[Tensor]:
        return self._submit(self._start_mix, triples).result()

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        return self._submit(self._start_maps, self._head, triples, CELL).result()

    def see(self, head: str, taps: Sequence[Taps]) -> Callable[[], np.ndarray]:
        return self._submit(self._start_maps, partial(self._see, head), taps, STRIDE).result()

    def trial(self, size: Size, precision: str) -> Trial:
        """The backbone on a full batch of made-up pictures, whose timing is like real work's."""
        texture = np.random.default_rng(0).integers(80, 160, (size[1] // 4 + 2, size[0] // 4 + 2), np.uint8)
        picture = texture.repeat(4, 0).repeat(4, 1)
        stack = [upload(picture[: size[1], n : n + size[0]], self._backend.device) for n in range(3)]
        begin_work(self._backend.device, stack)
        stacks, times = [stack] * batch_size(self._backend, size), []
        for _ in range(3):  # the first makes the plans
            began = time.perf_counter()
            features = download(self._batches(self._features, stacks, 1, precision)[-1][-1][-1].float())()
            times.append(time.perf_counter() - began)
        return Trial(features, min(times[1:]))

    def _start_mix(self, triples: Sequence[Triple]) -> list[Tensor]:
        begin_work(self._backend.device)
        return [row for batch in self._batches(self._mix, triples, CELL) for row in batch]

    def _start_maps(self, stage: Stage, inputs: Sequence[Triple], stride: int) -> Callable[[], np.ndarray]:
        begin_work(self._backend.device)
        return download(torch.cat(self._batches(stage, inputs, stride)).permute(0, 3, 1, 2).float())

    def _batches(
        self,
        stage: Stage,
        triples: Sequence[Triple],
        stride: int,
        precision: str | None = None,
    ) -> list[Any]:
        """Where the backend pads, a batch is full, unless it is the single item of a live stream."""
        backend, size = self._backend, [side * stride for side in triples[0][0].shape[:2]]
        full = batch_size(backend, tuple(size)) if backend.pads and len(triples) > 1 else None
        return self._shrinking(partial(stage, precision=precision or backend.precision), triples, full)

    # Between layers, tensors are (N, h, w, channels): seen through `permute`, that is channels-last.

    def _features(self, stacks: Sequence[Triple], precision: str) -> list[Taps]:
        x = torch.stack(_stacked(stacks), -1).to(self._backend.device.name)
        return list(zip(*self._run(self._model.features, x, precision), strict=True))

    def _mix(self, triples: Sequence[Triple], precision: str) -> Tensor:
        before, centre, after = _stacked(triples)
        return self._run(self._model.mix, torch.cat([before, centre, after], -1), precision)[-1].add_(centre)

    def _head(self, triples: Sequence[Triple], precision: str) -> Tensor:
        return self._run(self._model.head, torch.cat(_stacked(triples), -1), precision)[-1]

    def _see(self, head: str, taps: Sequence[Taps], precision: str) -> Tensor:
        convs, inputs = self._heads[head], [x.to(getattr(torch, precision)) for x in _stacked(taps)]
        return HEADS[head].run(inputs, lambda name, x: self._convolve(convs[name], x), torch.relu, _enlarge)

    def _run(self, blocks: list[Block], x: Tensor, precision: str) -> list[Tensor]:
        """The outputs of the tapped blocks, and of the last."""
        x, outputs = x.to(getattr(torch, precision)), []
        for block in blocks:
            skip = x
            for conv in block.convs:
                x = self._convolve(conv, x)
            if block.residual:
                x.add_(skip)
            if block.tapped or block is blocks[-1]:
                outputs.append(x)
        return outputs

    def _convolve(self, conv: Conv, x: Tensor) -> Tensor:
        x, (kernel, bias), pad = x.permute(0, 3, 1, 2), self._weights(conv, x), conv.kernel.shape[-1] // 2
        if x.dtype in self._backend.onednn_dtypes:
            how = [pad] * 2, [conv.stride] * 2, [1, 1], conv.groups, ONEDNN_NAMES[conv.activation]
            x = torch.ops.mkldnn._convolution_pointwise(x, kernel, bias, *how, [], "")
        else:
            x = functional.conv2d(x, kernel, bias, conv.stride, pad, 1, conv.groups)
            x = getattr(functional, conv.activation)(x, inplace=True) if conv.activation else x
        return x.permute(0, 2, 3, 1)

    def _weights(self, conv: Conv, like: Tensor) -> list[Tensor]:
        key = id(conv), like.dtype
        if key not in self._tensors:
            kernel = torch.from_numpy(conv.kernel).to(like.dtype, memory_format=torch.channels_last)
            bias = torch.from_numpy(conv.bias).to(like.dtype)
            self._tensors[key] = [one.to(like.device, non_blocking=like.is_cuda) for one in (kernel, bias)]
        return self._tensors[key]


def _stacked(triples: Sequence[Triple]) -> list[Tensor]:
    return [torch.stack(same) for same in zip(*triples, strict=True)]


def _enlarge(x: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(x.permute(0, 3, 1, 2), like.shape[1:3], mode="bilinear").permute(0, 2, 3, 1)
