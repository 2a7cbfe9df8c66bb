"""What this process may use of its machine. Asking imports no heavy library."""

import math
import os
import re
from contextlib import suppress
from enum import StrEnum
from pathlib import Path


class DecoderChoice(StrEnum):
    auto = "auto"
    nvdec = "nvdec"
    software = "software"


def allowed_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, core_quota() or cores)


def core_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota of this process's cgroups, in whole cores, as `docker --cpus` sets one."""
    try:
        groups = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return None
    quotas = []
    for _, controllers, path in groups:
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        # A container sees its own group at the top, whatever path it is told.
        for group in (own := Path(path.lstrip("/")), *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / group
            with suppress(OSError, ValueError):  # with no quota, a file is missing or says "max" or -1
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def limit_spinning() -> None:
    """Call this before NumPy and PyTorch are imported, whose threads spin while they wait for work.

    That takes a core from the decoder. If another program holds one, a network takes ten times as long.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # 2**16 cycles, for 2**28
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def caps_bfloat16() -> bool:
    """Whether oneDNN is held to older instructions, which neither PyTorch nor OpenVINO then reports."""
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")
    return bool(re.fullmatch(r"SSE41|AVX|AVX2.*|AVX512_CORE(_VNNI)?", cap.upper()))


def has_nvidia_driver() -> bool:
    import ctypes

    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
