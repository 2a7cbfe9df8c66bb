"""The processes of a run: those that `torchrun` starts, and the workers that load its batches."""

import gc
import importlib
import os
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import torch
from torch import Tensor, distributed
from torch.utils.data import DataLoader, Dataset

from pitchspot.devices import find_devices
from pitchspot.errors import PitchspotError, UsageError
from pitchspot.machine import allowed_cores

Batch = dict[str, Tensor]


class World:
    """This process's place among those that `torchrun` started. Alone, it is rank 0 of 1."""

    def __init__(self, device: str) -> None:
        self.rank = int(os.environ.get("RANK", 0))
        self.size = int(os.environ.get("WORLD_SIZE", 1))
        self.device = torch.device(_own_device(device, int(os.environ.get("LOCAL_RANK", 0))))
        if self.device.type == "cuda":
            self.device = torch.device("cuda", self.device.index or 0)
            torch.cuda.set_device(self.device)

    def agree(self, *values: float) -> list[float]:
        """Rank 0's values. Every decision that rests on a clock goes through here."""
        if self.size == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        distributed.broadcast(shared, 0)
        return shared.tolist()

    def wait(self) -> None:
        """Go on once rank 0 has come this far."""
        self.agree(0)


def _own_device(wanted: str, local_rank: int) -> str:
    """Only this process's own GPU is tried: trying one leaves a context on it, of hundreds of megabytes."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    names = gpus if gpus and wanted in ("auto", "cuda") else wanted.split(",")
    if wanted != "auto":
        return find_devices(names[local_rank % len(names)].strip())[0]
    with suppress(UsageError):
        return find_devices(names[local_rank % len(names)])[0]
    working = find_devices("auto")  # this says what is wrong with the GPU
    return working[local_rank % len(working)]


@contextmanager
def process_group(device: str) -> Iterator[None]:
    """Join the other processes, if `torchrun` started any and the caller has not joined them itself."""
    world = World(device)
    if world.size == 1 or distributed.is_initialized():
        yield
        return
    # Gloo's threads abort the process if they free a tensor after Python has gone, and they end only with
    # the last reference to the group. Every optimiser imports this module, and with it others that keep the
    # group for good in default arguments, if there is one by then.
    importlib.import_module("torch._dynamo")
    nccl = world.device.type == "cuda" and distributed.is_nccl_available()
    # The others wait while rank 0 validates, which can take hours on whole matches.
    distributed.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo", timeout=timedelta(days=1))
    try:
        yield
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # they hold the model, and through it the group
        raise
    finally:
        gc.collect()  # DistributedDataParallel holds the group in a cycle
        distributed.destroy_process_group()


def default_workers(device: torch.device) -> int:
    """On a CPU the model needs the cores, so only one thread in four goes to loading."""
    if device.type == "cpu":
        return torch.get_num_threads() // 4
    cores = allowed_cores()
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
) -> Generator[Batch, None, None]:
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
