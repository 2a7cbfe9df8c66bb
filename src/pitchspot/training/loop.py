"""The one training loop. A `Task` says what to learn; `fit` does the rest for any model."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pitchspot.devices import training_precision
from pitchspot.errors import PitchspotError
from pitchspot.models.checkpoint import save_model
from pitchspot.training import averaging
from pitchspot.training.optimiser import Optimiser
from pitchspot.training.parallel import Batch, Peers, batches, default_workers
from pitchspot.training.record import Record

LOG_ROWS = 20  # at least this many to a run, besides one at each save
ENDLESS = 2**31


class Task(Protocol):
    """A task may also have `validate(model) -> float`, which is given the averaged model in eval mode."""

    def batch(self, step: int, /) -> Batch:
        """A pure function of the task's seed and `step`. Under `torchrun` no two ranks get the same step."""

    def loss(self, model: Any, batch: Batch, /) -> dict[str, Tensor]:
        """Named terms, which the loop sums and logs. It runs under autocast."""


@dataclass(frozen=True)
class LoopOptions:
    """A run ends at `steps` or `budget_s`, whichever is first. Both count earlier commands on the run."""

    steps: int | None = None
    budget_s: float | None = None
    lr: float = 1e-3
    weight_decay: float = 0.02
    muon: bool = False  # see `optimiser`
    warm_up: float = 0.03  # share of the run
    clip_norm: float = 2.0
    ema_decay: float = 0.999  # 0 saves the live weights
    swa_share: float = 0.0  # this last share of the run holds its rate and is averaged equally
    validations: int = 4  # spread evenly, the last at the end
    seed: int = 0
    device: str = "auto"
    mixed_precision: bool = True
    workers: int | None = None
    compile: bool = False
    save_every_s: float = 60.0

    def __post_init__(self) -> None:
        if self.steps is None and self.budget_s is None:
            raise ValueError("a run needs steps or a budget")

    def rate(self, step: int, done: float) -> float:
        """The learning rate at `step`, with the share `done` of the run behind it."""
        rise = min(1.0, max(done / self.warm_up if self.warm_up else 1.0, (step + 1) / 300))
        fall = (1 + math.cos(math.pi * min(done, 1 - self.swa_share))) / 2
        return self.lr * rise * (0.01 + 0.99 * fall)


def fit(
    model: Any,
    task: Task,
    run: Path,
    name: str,
    options: LoopOptions,
    *,
    identity: dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
    started: float | None = None,
    validate: Callable[[Any], float] | None = None,
) -> Any:
    """Train `model`, or resume it, and return its average as saved in `run/name.safetensors`.

    A run refuses to resume with another `identity` or model config; `settings` are only recorded.
    The budget counts from `started`, a `time.monotonic()`, so that it can cover the caller's preparation.
    `validate` stands in for the task's own.
    """
    started = time.monotonic() if started is None else started
    config = asdict(model.config)
    record = Record(Path(run), name, {"family": model.family, **config, **(identity or {})})
    loop = _Loop(model, task, record, options, validate or getattr(task, "validate", None))
    if loop.done() < 1:
        if loop.peers.rank == 0:
            record.write_settings({**(settings or {}), **asdict(options), "processes": loop.peers.count})
        try:
            loop.run(started)
        except torch.OutOfMemoryError as error:
            raise PitchspotError(
                f"{loop.device} ran out of memory; run again with a smaller --batch"
            ) from error
    elif loop.peers.rank == 0:
        save_model(loop.average.model, record.weights)  # in case the run was killed between its last files
        loop.say(f"already trained for {loop.progress.step} steps; raise --budget or --steps to go on")
    return loop.average.model


class _Objective(nn.Module):
    """The task's loss as a forward pass, which is what DDP and the compiler hook into."""

    def __init__(self, model: nn.Module, task: Task) -> None:
        super().__init__()
        self.model = model
        self.loss = task.loss

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss(self.model, batch)


class _Loop:
    def __init__(
        self,
        model: nn.Module,
        task: Task,
        record: Record,
        options: LoopOptions,
        validate: Callable[[Any], float] | None,
    ) -> None:
        self.task, self.record, self.options = task, record, options
        self.validate = validate if options.validations else None
        self.peers = Peers(options.device)
        self.device = self.peers.device
        torch.backends.cudnn.benchmark = True  # batches repeat a few shapes
        self.model = model.float().to(self.device).train()
        for parameter in model.parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.dtype = training_precision(self.device) if options.mixed_precision else torch.float32
        muon = torch.bfloat16 if self.dtype == torch.bfloat16 else torch.float32
        self.optimiser = Optimiser(self.parameters, options.weight_decay, muon if options.muon else None)
        self.average = averaging.Average(model, options.ema_decay)
        self.modules = {"live": model, "average": self.average.model}
        self.progress = record.restore(self.modules, self.optimiser)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        if self.progress.scaler:
            self.scaler.load_state_dict(self.progress.scaler)
        self.objective: Any = _Objective(model, task)
        if self.peers.count > 1:
            self.objective = DistributedDataParallel(self.objective, find_unused_parameters=True)
        if options.compile:
            self.objective = torch.compile(self.objective)
        self.terms: dict[str, list[Tensor]] = defaultdict(list)  # since the last row of the log

    def say(self, message: str) -> None:
        if self.peers.rank == 0:
            print(f"{self.record.name}: {message}", file=sys.stderr, flush=True)

    def done(self, reserve_s: float = 0.0) -> float:
        """The share of the run that is over. A run takes at least one step."""
        progress, steps, budget_s = self.progress, self.options.steps, self.options.budget_s
        share = progress.step / steps if steps else 0.0
        if budget_s is not None and progress.step:
            usable_s = budget_s - progress.lead_in_s - reserve_s
            share = max(share, (progress.spent_s - progress.lead_in_s) / usable_s if usable_s > 0 else 1.0)
        return min(share, 1.0)

    def run(self, started: float) -> None:
        options, progress, peers = self.options, self.progress, self.peers
        origin = started - progress.spent_s
        workers = default_workers(self.device) if options.workers is None else options.workers
        dtype = str(self.dtype).removeprefix("torch.")
        self.say(f"from step {progress.step} on {self.device} in {dtype}, {workers} loader workers")
        indices = range(progress.step * peers.count + peers.rank, ENDLESS, peers.count)
        done, saved_s = self.done(), progress.spent_s
        waited_s, logged_s, ready = 0.0, time.monotonic() - origin, time.monotonic()
        for index, batch in zip(
            indices, batches(self.task.batch, indices, workers, self.device), strict=True
        ):
            waited_s += time.monotonic() - ready
            torch.manual_seed(options.seed * ENDLESS + index)  # dropout, too, resumes exactly
            rate = options.rate(progress.step, done)
            self._step(batch, rate)
            now = time.monotonic()
            progress.spent_s, step_s = peers.agree(now - origin, now - ready)
            if progress.step == 1:
                progress.lead_in_s, step_s = progress.spent_s, 0.0
            # Stop early enough for one more step, the last validation and the files.
            closing_s = progress.validation_s + min(step_s + 3.0, 0.02 * (options.budget_s or 0.0))
            before, done = done, max(done, self.done(closing_s))
            self._average(done)

            validating = self.validate and int(done * options.validations) > int(before * options.validations)
            saving = done == 1 or validating or progress.spent_s - saved_s >= options.save_every_s
            if saving or int(done * LOG_ROWS) > int(before * LOG_ROWS):
                self._log(rate, done, waited_s / max(progress.spent_s - logged_s, 1e-9))
                waited_s, logged_s = 0.0, progress.spent_s
            if saving:
                self._save(done, bool(validating), origin)
                saved_s = progress.spent_s
            if done == 1:
                return
            ready = time.monotonic()

    def _step(self, batch: Batch, rate: float) -> None:
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            terms = self.objective(batch)
        loss = torch.stack([term.float() for term in terms.values()]).sum()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self.parameters, self.options.clip_norm, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        for name, term in {"loss": loss, **terms}.items():
            self.terms[name].append(term.detach().float())
        self.progress.step += 1

    def _average(self, done: float) -> None:
        progress = self.progress
        if progress.step % averaging.EVERY and done < 1:
            return
        progress.swa_updates = progress.swa_updates + 1 if done > 1 - self.options.swa_share else 0
        swa = progress.swa_updates
        self.average.update(1 / swa if swa else self.average.exponential_share(progress.step))

    def _log(self, rate: float, done: float, loading: float) -> None:
        progress = self.progress
        means = {name: torch.stack(values).nanmean().item() for name, values in self.terms.items()}
        self.terms.clear()
        row = {"step": progress.step, "seconds": progress.spent_s, "lr": rate, "loading": loading}
        progress.log.append(row | means)
        terms = "  ".join(f"{name} {value:.4f}" for name, value in means.items())
        self.say(
            f"{done:4.0%}  step {progress.step}  {progress.spent_s:.0f} s  {terms}  loading {loading:.0%}"
        )

    def _save(self, done: float, validating: bool, origin: float) -> None:
        progress, options = self.progress, self.options
        if not all(value.isfinite().all() for value in self.model.state_dict().values()):
            raise PitchspotError(
                f"{self.record.weights}: training diverged by step {progress.step}; "
                "the last save is kept, so run again with a lower --lr"
            )
        if self.peers.rank == 0:
            if validating and self.validate:
                began = time.monotonic()
                with torch.no_grad():
                    score = progress.log[-1]["validation"] = float(self.validate(self.average.model))
                progress.validation_s = time.monotonic() - began
                self.say(f"validation {score:.4f}")
            progress.spent_s = time.monotonic() - origin
            if done == 1 and progress.step < (options.steps or ENDLESS):
                progress.spent_s = max(progress.spent_s, options.budget_s or 0.0)
            progress.scaler = self.scaler.state_dict()
            self.record.store(self.modules, self.optimiser, progress)
            save_model(self.average.model, self.record.weights)
            if done == 1 or validating or len(progress.log) % 5 == 0:
                self.record.draw(progress.log)
        progress.spent_s, progress.validation_s = self.peers.agree(progress.spent_s, progress.validation_s)
