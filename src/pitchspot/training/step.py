"""One step of training, on any device. On a GPU nothing here waits for the device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pitchspot.devices import training_precision
from pitchspot.training.averaging import Average
from pitchspot.training.optimiser import Optimiser
from pitchspot.training.parallel import Batch, World
from pitchspot.training.schedule import LoopOptions

Loss = Callable[[Any, Batch], dict[str, Tensor]]


class Learner:
    """A model on its device, with its optimiser and its running average."""

    def __init__(self, model: nn.Module, loss: Loss, options: LoopOptions, world: World) -> None:
        self.device, self._clip_norm = world.device, options.clip_norm
        self.model = model.float().to(self.device).train()
        # Apple GPUs gain little from half precision or channels-last, and older PyTorch gets both wrong.
        apple = self.device.type == "mps"
        for parameter in model.parameters():
            if parameter.ndim == 4 and not apple:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)
        self._parameters = [p for p in model.parameters() if p.requires_grad]
        mixed = options.mixed_precision and not apple
        self.dtype = training_precision(self.device) if mixed else torch.float32
        muon = torch.bfloat16 if self.dtype == torch.bfloat16 else torch.float32
        self.optimiser = Optimiser(self._parameters, options.weight_decay, muon if options.muon else None)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        self.average = Average(model, options.ema_decay)
        self._objective: Any = _Objective(model, loss)
        if world.size > 1:
            self._objective = DistributedDataParallel(self._objective, find_unused_parameters=True)
        if options.compile:
            self._objective = torch.compile(self._objective)

    def step(self, batch: Batch, rate: float) -> dict[str, Tensor]:
        """Learn from one batch, and give its loss and the terms of it, still on the device."""
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        with _cudnn_benchmark():
            with autocast(self.device, self.dtype):
                terms = self._objective(batch)
            loss = torch.stack([term.float() for term in terms.values()]).sum()
            self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self._parameters, self._clip_norm)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        return {name: term.detach().float() for name, term in {"loss": loss, **terms}.items()}


class _Objective(nn.Module):
    """The task's loss as a forward pass, which is what DDP and the compiler hook into."""

    def __init__(self, model: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.model = model
        self.loss = loss

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss(self.model, batch)


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """Mixed precision in `dtype`, or none for float32."""
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


@contextmanager
def _cudnn_benchmark() -> Iterator[None]:
    """Batches repeat a few shapes, so timing cuDNN's plans pays. For validation or the caller it does not."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before
