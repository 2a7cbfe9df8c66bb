"""Handing work and arrays to a PyTorch device, and fetching the results.

An NVIDIA GPU has two CUDA streams. Pictures are made on the default one, which FFmpeg's decoder uses too and
often waits for. The networks have their own, or each of those waits would last a whole batch.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent import futures
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pitchspot.devices import fit_threads, use_true_float32
from pitchspot.inference.hardware import Device, Precision
from pitchspot.threads import Workers


def cpu_streams(device: Device) -> Workers:
    """A thread for each of a processor's streams, on which PyTorch uses only that stream's share of cores."""
    fit_threads()
    workers, usual = Workers(device.streams, "pitchspot-torch"), torch.get_num_threads()
    together = threading.Barrier(device.streams)

    def take_a_share() -> None:
        torch.get_num_threads()  # a thread's first call sets it to the count that any thread set last
        torch.set_num_threads(max(min(device.threads, usual) // device.streams, 1))
        together.wait()

    futures.wait([workers.submit(take_a_share) for _ in range(device.streams)])
    torch.set_num_threads(usual)  # for the threads that start later
    return workers


def upload(array: np.ndarray, device: Device) -> Tensor:
    """An 8-bit array, on its way to an NVIDIA GPU. Other devices fetch theirs on their own thread."""
    staged = torch.empty(array.shape, dtype=torch.uint8, pin_memory=device.is_nvidia)
    staged.numpy()[:] = array
    if not device.is_nvidia:
        return staged
    with picture_stream(device.name):
        return staged.to(device.name, non_blocking=True)


def picture_stream(name: str) -> AbstractContextManager[Any]:
    """The default stream, even on a caller's thread that has chosen another."""
    default = torch.cuda.default_stream(name)
    return nullcontext() if torch.cuda.current_stream(name) == default else torch.cuda.stream(default)


def begin_work(device: Device, pictures: Iterable[Tensor] = ()) -> None:
    """Call this on the device's thread before it runs a network, with any pictures that it will read."""
    if not device.is_nvidia:
        return
    if device.precision == Precision.float32:
        use_true_float32()
    torch.cuda.set_stream(stream := _network_stream(device.name))  # this makes it the thread's GPU too
    if pictures := list(pictures):
        stream.wait_stream(torch.cuda.default_stream(device.name))
    for picture in pictures:
        picture.record_stream(stream)  # or its memory could be given to a new picture before it is read


def download(result: Tensor) -> Callable[[], np.ndarray]:
    """Start to fetch a result, on the device's thread. Any thread may call the function that waits for it."""
    if not result.is_cuda:
        return result.cpu().numpy
    copy = result.to("cpu", non_blocking=True)
    copied = torch.cuda.current_stream(result.device).record_event(torch.cuda.Event(blocking=True))

    def wait() -> np.ndarray:
        copied.synchronize()
        return copy.numpy()

    return wait


@cache
def _network_stream(name: str) -> torch.cuda.Stream:
    return torch.cuda.Stream(name)
