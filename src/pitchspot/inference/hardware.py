"""The devices that a run uses, and their lasting threads. PyTorch is imported only to look for a GPU."""

import importlib.util
import logging
import os
from enum import StrEnum
from functools import cache, cached_property
from typing import TypeVar

from pitchspot.errors import PitchspotError, UsageError
from pitchspot.machine import allowed_cores, has_nvidia_driver
from pitchspot.threads import Workers

log = logging.getLogger(__name__)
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
        """The runtime `auto` is OpenVINO, unless that turns out not to work."""
        self.name, self.threads = name, threads
        self.runtime = Runtime.openvino if runtime == Runtime.auto else runtime
        self._may_fall_back = runtime == Runtime.auto and precision != Precision.int8
        self.precision = precision  # becomes float32 if half precision overflows
        self.busy = 0  # segments

    def do_without_openvino(self, error: Exception) -> None:
        if not self._may_fall_back:
            raise openvino_fault(error) from error
        log.warning(f"using PyTorch, which is slower, since OpenVINO does not work here: {_cause(error)}")
        self.runtime = Runtime.torch

    @property
    def streams(self) -> int:
        """How many batches a stack model works on at once. Cores that share one wait for each other."""
        return min(self.threads, MAX_STREAMS) if self.is_cpu else 1

    @property
    def is_cpu(self) -> bool:
        return self.name.startswith("cpu")

    @property
    def is_nvidia(self) -> bool:
        return self.name.startswith("cuda")

    @property
    def index(self) -> int:
        return int(self.name.partition(":")[2] or 0)

    @cached_property
    def workers(self) -> Workers:
        """The one thread of a GPU. On a CPU, a thread for a model that uses every core."""
        if self.is_cpu:
            return Workers(1, f"pitchspot-{self.name}")
        return _gpu_thread(f"{self.name.partition(':')[0]}:{self.index}")


def openvino_fault(error: Exception) -> PitchspotError:
    return PitchspotError(f"OpenVINO does not work here ({_cause(error)}); try --runtime torch")


def _cause(error: Exception) -> str:
    """OpenVINO's messages begin with lines that only say where in its source they arose."""
    return str(error).strip().rpartition("\n")[2] or type(error).__name__


@cache
def _gpu_thread(name: str) -> Workers:
    """For the whole process: cuDNN keeps its plans by thread, and Apple's Metal crashes under two threads."""
    return Workers(1, f"pitchspot-{name}")


def open_devices(device: str, runtime: str, precision: str, threads: int | None) -> list[Device]:
    runtime, precision = chosen(Runtime, runtime), chosen(Precision, precision)
    names = [device.strip().lower()]
    if names == ["auto"] and (runtime == Runtime.openvino or not has_nvidia_driver()):
        names = ["cpu"]
    if names != ["cpu"]:
        from pitchspot.devices import find_devices

        names = find_devices(names[0])

    openvino = names == ["cpu"] and importlib.util.find_spec("openvino") is not None
    if runtime == Runtime.openvino and not openvino:
        raise UsageError("the openvino runtime needs the device cpu and the package openvino")
    runtime = runtime if openvino else Runtime.torch
    if precision == Precision.int8 and runtime == Runtime.torch:
        raise UsageError("the precision int8 needs the openvino runtime, on the device cpu")
    return [Device(name, runtime, precision, threads or usable_cores()) for name in names]


def segments_at_once(devices: list[Device]) -> int:
    """One decoder cannot keep an NVIDIA GPU busy, so each takes several videos or segments at once."""
    if not devices[0].is_nvidia:
        return len(devices)
    return len(devices) * min(max(usable_cores() // (2 * len(devices)), 2), 4)


def usable_cores() -> int:
    """The cores that this process is allowed, or fewer if OMP_NUM_THREADS says so."""
    cores = allowed_cores()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


def chosen(choices: type[Choice], value: str) -> Choice:
    """From Python, an option is checked as the command line checks it."""
    try:
        return choices(str(value).lower())
    except ValueError:
        option = choices.__name__.removesuffix("Choice").lower()
        raise UsageError(f"unknown {option} {value!r}; choose from {', '.join(choices)}") from None
