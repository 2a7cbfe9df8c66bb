"""What runs a stack model, and which runtime and devices a machine gets."""

import importlib.util
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

import numpy as np

from pitchspot.errors import UsageError
from pitchspot.models.checkpoint import Checkpoint

RUNTIMES = ("auto", "openvino", "torch")
PRECISIONS = ("auto", "float32", "bfloat16", "float16", "int8")
MAX_BATCH = 32

Triple = Sequence[Any]  # before, centre and after, in the runtime's own kind of array


class Network(Protocol):
    """The three stages of a stack model. Each gives one output for each triple of the stage before."""

    def features(self, stacks: Sequence[Triple]) -> Sequence[Any]: ...

    def mix(self, triples: Sequence[Triple]) -> Sequence[Any]: ...

    def head(self, triples: Sequence[Triple]) -> Callable[[], np.ndarray]:
        """Start the work. The result waits for it and gives (N, classes + 2, h, w) float32 maps."""

    def rough(self) -> "Network":
        """A faster likeness, whose scores serve only to choose where to look; or else this network."""


class Runtime(Protocol):
    name: str
    device: str
    precision: str
    workers: int  # how many submitted calls run at once
    batch_pixels: int  # the pixels that a batch should hold

    def load(self, checkpoint: Checkpoint) -> Network: ...

    def upload(self, picture: np.ndarray) -> Any:
        """An 8-bit grey picture, where the networks can read it."""

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Future[Any]: ...


def run_now(function: Callable[..., Any], /, *args: Any) -> Future[Any]:
    """A `submit` that works on the calling thread."""
    future: Future[Any] = Future()
    future.set_result(function(*args))
    return future


def batch_size(runtime: Runtime, size: tuple[int, ...]) -> int:
    return min(max(runtime.batch_pixels // (size[0] * size[1]), 1), MAX_BATCH)


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if OMP_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


def open_runtimes(
    device: str = "auto",
    runtime: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    suits_int8: bool = False,
) -> list[Runtime]:
    """One runtime for each device. PyTorch takes seconds to import, so a plain CPU run avoids it."""
    for option, value, known in (("runtime", runtime, RUNTIMES), ("precision", precision, PRECISIONS)):
        if value not in known:
            raise UsageError(f"unknown {option} {value!r}; choose from {', '.join(known)}")
    devices = [device.strip().lower()]
    if devices == ["auto"] and (runtime == "openvino" or not _has_cuda_driver()):
        devices = ["cpu"]
    if devices != ["cpu"]:
        from pitchspot.devices import find_devices

        devices = find_devices(devices[0])

    openvino = devices == ["cpu"] and importlib.util.find_spec("openvino") is not None
    if runtime == "openvino" and not openvino:
        raise UsageError("the openvino runtime needs the device cpu and the package openvino")
    if openvino and runtime != "torch":
        from pitchspot.families.stack.inference.openvino_runtime import OpenVinoRuntime

        return [OpenVinoRuntime(precision, threads or usable_cores(), suits_int8)]
    if precision == "int8":
        raise UsageError("the precision int8 needs the openvino runtime, on the device cpu")
    from pitchspot.families.stack.inference.torch_runtime import TorchRuntime

    return [TorchRuntime(name, precision) for name in devices]


def _has_cuda_driver() -> bool:
    import ctypes

    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
