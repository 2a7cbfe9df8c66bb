"""The devices that a run uses, and their lasting threads. PyTorch is imported only to look for a GPU."""

import importlib.util
import os
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from pitchspot.batch.threads import Workers
from pitchspot.errors import UsageError

Choice = TypeVar("Choice", bound=StrEnum)

MAX_STREAMS = 4  # each holds its own activations, so more cores than this share streams


class Runtime(StrEnum):
    auto = "auto"
    openvino = "openvino"
    torch = "torch"


class Precision(StrEnum):
    auto = "auto"
    float32 = "float32"
    bfloat16 = "bfloat16"
    float16 = "float16"
    int8 = "int8"


class Device:
    """A processor or a GPU, and how models are to run on it."""

    def __init__(self, name: str, runtime: str, precision: str, threads: int) -> None:
        self.name, self.runtime, self.threads = name, runtime, threads
        self.precision = precision  # becomes float32 if half precision overflows
        self.streams = min(threads, MAX_STREAMS) if runtime == Runtime.openvino else 1
        self.busy = 0  # segments

    @property
    def is_cpu(self) -> bool:
        return self.name.startswith("cpu")

    @cached_property
    def workers(self) -> Workers:
        """One thread for each stream. A GPU's work all goes through its one thread, which keeps its plans."""
        return Workers(self.streams, f"pitchspot-{self.name}")


def open_devices(device: str, runtime: str, precision: str, threads: int | None) -> list[Device]:
    runtime, precision = chosen(Runtime, runtime), chosen(Precision, precision)
    names = [device.strip().lower()]
    if names == ["auto"] and (runtime == Runtime.openvino or not _has_cuda_driver()):
        names = ["cpu"]
    if names != ["cpu"]:
        from pitchspot.devices import find_devices

        names = find_devices(names[0])

    openvino = names == ["cpu"] and importlib.util.find_spec("openvino") is not None
    if runtime == Runtime.openvino and not openvino:
        raise UsageError("the openvino runtime needs the device cpu and the package openvino")
    runtime = Runtime.openvino if openvino and runtime != Runtime.torch else Runtime.torch
    if precision == Precision.int8 and runtime != Runtime.openvino:
        raise UsageError("the precision int8 needs the openvino runtime, on the device cpu")
    return [Device(name, runtime, precision, threads or usable_cores()) for name in names]


def segments_at_once(devices: list[Device]) -> int:
    """One decoder cannot keep an NVIDIA GPU busy, so each takes several videos or segments at once."""
    if not devices[0].name.startswith("cuda"):
        return len(devices)
    return len(devices) * min(max(usable_cores() // (2 * len(devices)), 2), 4)


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if OMP_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


def chosen(choices: type[Choice], value: str) -> Choice:
    """From Python, an option is checked as the command line checks it."""
    try:
        return choices(str(value).lower())
    except ValueError:
        option = choices.__name__.lower()
        raise UsageError(f"unknown {option} {value!r}; choose from {', '.join(choices)}") from None


def _has_cuda_driver() -> bool:
    import ctypes

    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
