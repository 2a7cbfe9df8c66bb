"""Which devices PyTorch can really use, at what precision, and in batches of what size."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from pitchspot.errors import PitchspotError, UsageError
from pitchspot.machine import caps_bfloat16, core_quota, has_nvidia_driver

log = logging.getLogger(__name__)
Output = TypeVar("Output")


def find_devices(wanted: str) -> list[str]:
    """The devices meant by `auto`, by `cuda` (every GPU), or by names with commas between them."""
    fit_threads()
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if wanted == "auto":
        if not torch.backends.cuda.is_built() and has_nvidia_driver():
            log.warning(
                "this machine has an NVIDIA driver, but its PyTorch was built without CUDA, so the CPU is "
                "used; https://pytorch.org/get-started/locally/ has a build for the GPU"
            )
        working = []
        for name in gpus:
            if fault := _fault(name):
                log.warning(f"not using {name}: {fault}")
            else:
                working.append(name)
        return working or ["cpu"]
    names = gpus if wanted == "cuda" and gpus else [name.strip() for name in wanted.split(",")]
    for name in names:
        if not re.fullmatch(r"(cpu|cuda|mps)(:\d+)?", name):
            raise UsageError(
                f"unknown device {name!r}; give auto, cpu, cuda, mps or a list like cuda:0,cuda:1"
            )
        if fault := _fault(name):
            raise UsageError(f"cannot use the device {name}: {fault}")
    return names


def _fault(device: str) -> str | None:
    """A GPU can be listed and still be too old for this build of PyTorch: only real work shows it."""
    try:
        ones = torch.ones(1, 1, 2, 2, device=device, dtype=precision(device))
        torch.nn.functional.conv2d(ones, ones).item()
    except (RuntimeError, AssertionError) as error:
        return first_line(error)
    return None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def fit_threads() -> None:
    """PyTorch counts the host's cores, even in a container that may use only a few."""
    if (quota := core_quota()) and quota < torch.get_num_threads():
        torch.set_num_threads(quota)


def use_true_float32() -> None:
    """For the rest of the process. From Ampere on, cuDNN otherwise rounds float32 to fp16's ten bits."""
    torch.backends.cudnn.allow_tf32 = False


def precision(device: str | torch.device) -> torch.dtype:
    """fp16 on a GPU. bf16 on a processor that has it natively: emulating it is far slower than float32."""
    if torch.device(device).type != "cpu":
        return torch.float16
    return torch.bfloat16 if _has_native_bf16() and not caps_bfloat16() else torch.float32


def _has_native_bf16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.cpu._is_avx512_bf16_supported()  # older versions have no public way to ask


def training_precision(device: torch.device) -> torch.dtype:
    """bf16 on a GPU that has it natively, from Ampere on: fp16's loss scaling makes every step wait."""
    if device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8:
        return torch.bfloat16
    return precision(device)


class Shrinking:
    """Calls a function on slices of its items, halving them for good when the device runs out of memory."""

    limit = 256

    def __call__(
        self, function: Callable[[Any], Output], items: Sequence[Any] | torch.Tensor, size: int | None = None
    ) -> list[Output]:
        """With a `size`, a short slice is filled up with its last item, and the extra rows are dropped."""
        outputs, done = [], 0
        while done < len(items):
            limit = min(self.limit, size or self.limit)
            own = items[done : done + limit]
            batch = [*own, *[own[-1]] * (limit - len(own))] if size else own
            try:
                output: Any = function(batch)
                outputs.append(output[: len(own)] if size else output)
                done += len(own)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise PitchspotError("the GPU has too little free memory; try --device cpu") from error
                self.limit = len(batch) // 2
                log.warning(f"the GPU ran out of memory; going on in batches of {self.limit}")
        return outputs
