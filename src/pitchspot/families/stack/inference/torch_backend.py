"""Stack models in PyTorch: on a GPU, and on a CPU that has no OpenVINO.

The networks run on the device's one thread. On a GPU no call here waits for the device, except the
function that `head` returns.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pitchspot import devices
from pitchspot.families.stack.inference.backend import Triple
from pitchspot.families.stack.inference.folded import Conv, fold, for_bfloat16
from pitchspot.inference.hardware import Device, Precision
from pitchspot.models.checkpoint import Checkpoint


class TorchBackend:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.batch_pixels = 2**19 if device.is_cpu else 2**24
        self._native = str(devices.precision(device.name)).removeprefix("torch.")

    @property
    def precision(self) -> str:
        return self._native if self.device.precision == Precision.auto else self.device.precision

    def load(self, checkpoint: Checkpoint) -> "TorchNetwork":
        return TorchNetwork(checkpoint, self)

    def upload(self, picture: np.ndarray) -> Tensor:
        staged = torch.empty(picture.shape, dtype=torch.uint8, pin_memory=self.device.name.startswith("cuda"))
        staged.numpy()[:] = picture
        return staged.to(self.device.name, non_blocking=staged.is_pinned())


class TorchNetwork:
    def __init__(self, checkpoint: Checkpoint, backend: TorchBackend) -> None:
        self._model = for_bfloat16(fold(checkpoint)) if backend.precision == "bfloat16" else fold(checkpoint)
        self._backend, self._submit = backend, backend.device.workers.submit
        self._shrinking = devices.Shrinking()
        self._tensors: dict[tuple[int, torch.dtype], tuple[Tensor, Tensor]] = {}

    def features(self, stacks: Sequence[Triple]) -> list[Tensor]:
        return [row for batch in self._shrinking(self._features, stacks) for row in batch]

    def mix(self, triples: Sequence[Triple]) -> list[Tensor]:
        return [row for batch in self._submit(self._shrinking, self._mix, triples).result() for row in batch]

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        return self._submit(self._start_head, triples).result()

    def _start_head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        maps = torch.cat(self._shrinking(self._head, triples)).permute(0, 3, 1, 2).float()
        if not maps.is_cuda:
            return maps.cpu().numpy
        copy = maps.to("cpu", non_blocking=True)
        copied = torch.cuda.current_stream(maps.device).record_event(torch.cuda.Event(blocking=True))

        def wait() -> np.ndarray:
            copied.synchronize()
            return copy.numpy()

        return wait

    # Between layers, tensors are (N, h, w, channels): seen through `permute`, that is channels-last.

    def _features(self, stacks: Sequence[Triple]) -> Tensor:
        x = torch.stack([torch.stack(pictures) for pictures in zip(*stacks, strict=True)], -1)
        for convs, residual in self._model.features:
            x = self._run(convs, x).add_(x) if residual else self._run(convs, x)
        return x

    def _mix(self, triples: Sequence[Triple]) -> Tensor:
        before, centre, after = map(torch.stack, zip(*triples, strict=True))
        return self._run(self._model.mix, torch.cat([before, centre, after], -1)).add_(centre)

    def _head(self, triples: Sequence[Triple]) -> Tensor:
        return self._run(self._model.head, torch.cat([*map(torch.stack, zip(*triples, strict=True))], -1))

    def _run(self, convs: list[Conv], x: Tensor) -> Tensor:
        x = x.to(getattr(torch, self._backend.precision)).permute(0, 3, 1, 2)
        for conv in convs:
            kernel, bias = self._weights(conv, x)
            x = functional.conv2d(x, kernel, bias, conv.stride, kernel.shape[-1] // 2, groups=conv.groups)
            if conv.activation:
                getattr(functional, conv.activation)(x, inplace=True)
        return x.permute(0, 2, 3, 1)

    def _weights(self, conv: Conv, like: Tensor) -> tuple[Tensor, Tensor]:
        key = id(conv), like.dtype
        if key not in self._tensors:
            kernel = torch.from_numpy(conv.kernel).to(like, memory_format=torch.channels_last)
            self._tensors[key] = kernel, torch.from_numpy(conv.bias).to(like)
        return self._tensors[key]
