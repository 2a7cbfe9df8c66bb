"""The processes of a run: its peers under `torchrun`, and the workers that load its batches."""

import atexit
import os
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

import torch
from torch import Tensor, distributed
from torch.utils.data import DataLoader, Dataset

from pitchspot.devices import find_devices
from pitchspot.errors import PitchspotError

Batch = dict[str, Tensor]


class Peers:
    """This process's place among those that `torchrun` started. Alone, it is rank 0 of 1."""

    def __init__(self, device: str) -> None:
        self.rank = int(os.environ.get("RANK", 0))
        self.count = int(os.environ.get("WORLD_SIZE", 1))
        devices = find_devices(device)
        self.device = torch.device(devices[int(os.environ.get("LOCAL_RANK", 0)) % len(devices)])
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        if self.count > 1 and not distributed.is_initialized():
            nccl = self.device.type == "cuda" and distributed.is_nccl_available()
            # The others wait while rank 0 validates, which can take hours on whole matches.
            distributed.init_process_group(
                "cpu:gloo,cuda:nccl" if nccl else "gloo", timeout=timedelta(days=1)
            )
            atexit.register(_leave)

    def agree(self, *values: float) -> list[float]:
        """Rank 0's values. Every decision that rests on a clock goes through here."""
        if self.count == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        distributed.broadcast(shared, 0)
        return shared.tolist()


def _leave() -> None:
    """Gloo's threads free their last tensors late, and abort the process if Python has gone by then."""
    time.sleep(0.5)
    distributed.destroy_process_group()


def default_workers(device: torch.device) -> int:
    """On a CPU the model needs the cores, so only one thread in four goes to loading."""
    if device.type == "cpu":
        return torch.get_num_threads() // 4
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(16, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1))


class _Batches(Dataset):
    def __init__(self, make: Callable[[int], Batch]) -> None:
        self.make = make

    def __getitem__(self, index: int) -> Batch | PitchspotError:
        try:
            return self.make(index)
        except PitchspotError as error:
            return error  # raised here, the loader would bury its one line in a traceback


def _start_worker(_: int) -> None:
    import cv2

    cv2.setNumThreads(0)


def batches(
    make: Callable[[int], Batch], indices: range, workers: int, device: torch.device
) -> Iterator[Batch]:
    """`make(index)` for each index in order, on `device`."""
    loader = DataLoader(
        _Batches(make),
        batch_size=None,
        sampler=indices,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        worker_init_fn=_start_worker,
        # A forked worker would inherit open decoders, and thread pools without their threads.
        multiprocessing_context="spawn" if workers else None,
    )
    for batch in loader:
        if isinstance(batch, PitchspotError):
            raise batch
        yield {name: value.to(device, non_blocking=True) for name, value in batch.items()}
