"""Opening a video for NVDEC, the decoder in NVIDIA's GPUs."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from pitchspot.errors import VideoError

THREADS = 1  # each frame thread takes a surface, and with over 32 the decoder cannot be made
_BLOCKING_SYNC = 4  # CUDA's flag for a thread to sleep while it waits, as in FFmpeg's own contexts
_CUDA, _NVCUVID = (
    ("nvcuda.dll", "nvcuvid.dll") if sys.platform == "win32" else ("libcuda.so.1", "libnvcuvid.so.1")
)


@dataclass(frozen=True)
class Nvdec:
    gpu: int = 0  # numbered as PyTorch numbers them
    keep: bool = False  # leave the pictures in the GPU's memory

    @contextmanager
    def settings(self) -> Iterator[Any]:
        """PyAV's settings, which hold for a file that this thread opens inside the block.

        FFmpeg is lent the GPU's primary context, which is the one that PyTorch uses. Left alone it would
        make a context of some 400 MB for each file, and its `primary_ctx` fails once PyTorch has started.
        """
        from av.codec.hwaccel import HWAccel

        _call("cuCtxPushCurrent_v2", _primary_context(self.gpu))
        try:
            yield HWAccel(
                "cuda",
                device=str(self.gpu),
                allow_software_fallback=False,  # it would be silent, and on one thread
                options={"current_ctx": "1", "primary_ctx": "0"},
                is_hw_owned=self.keep,
            )
        finally:
            _call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))


def why_unusable(codec: str) -> str:
    """For a video that NVDEC did not decode."""
    if codec == "av1":
        return "PyAV decodes AV1 only in software"
    try:
        ctypes.CDLL(_NVCUVID)
    except OSError:
        return f"{_NVCUVID} is missing; in Docker, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video"
    return "it cannot read this video"


@cache
def _primary_context(gpu: int) -> ctypes.c_void_p:
    """Held for the life of the process, as PyTorch holds it."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _call("cuInit", 0)
    _call("cuDeviceGet", ctypes.byref(device), gpu)
    _driver().cuDevicePrimaryCtxSetFlags_v2(device, _BLOCKING_SYNC)  # if it is refused, waits only spin
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


@cache
def _driver() -> Any:
    try:
        return ctypes.CDLL(_CUDA)
    except OSError as error:
        raise VideoError("there is no NVIDIA driver") from error


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_driver(), name)(*arguments):
        raise VideoError(f"the NVIDIA driver's {name} gave error {status}")
