"""The one training loop. A `Task` says what to learn; the loop does the rest for any model."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from typing import Any, Protocol, SupportsFloat

import torch
from torch import Tensor, nn
from tqdm import tqdm

from pitchspot.errors import PitchspotError
from pitchspot.models.checkpoint import save_model
from pitchspot.training import averaging
from pitchspot.training.parallel import Batch, World, batches, default_workers
from pitchspot.training.run_files import RunFiles
from pitchspot.training.schedule import LoopOptions
from pitchspot.training.step import Learner

log = logging.getLogger(__name__)

LOG_ROWS = 20  # at least this many to a run, besides one at each save
ENDLESS = 2**31
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Task(Protocol):
    """A task may also have `validate(model) -> Measured`. It is given the averaged model in eval mode."""

    def batch(self, step: int, /) -> Batch:
        """A pure function of the task's seed and `step`. Under `torchrun` no two ranks get the same step."""

    def loss(self, model: Any, batch: Batch, /) -> dict[str, Tensor]:
        """Named terms, which the loop sums and logs. It runs under autocast."""


class Loop:
    """Trains `model`, or resumes it from `files`. Families call it through `Run.fit`."""

    def __init__(
        self,
        model: nn.Module,
        task: Task,
        files: RunFiles,
        options: LoopOptions,
        validate: Callable[[Any], SupportsFloat] | None,
        finish: Callable[[Any], None] | None,
    ) -> None:
        self.task, self.files, self.options, self.finish = task, files, options, finish
        self.validate = validate if options.validations else None
        self.world = World(options.device)
        self.learner = Learner(model, task.loss, options, self.world)
        self.modules = {"live": model, "average": self.learner.average.model}
        self.progress = files.restore(self.modules, self.learner.optimiser)
        if self.progress.scaler:
            self.learner.scaler.load_state_dict(self.progress.scaler)
        self.terms: dict[str, list[Tensor]] = defaultdict(list)  # since the last row of the log

    def say(self, message: str, level: int = logging.INFO) -> None:
        if self.world.rank == 0:
            log.log(level, f"{self.files.name}: {message}")

    def done(self, reserve_s: float = 0.0) -> float:
        """The share of the run that is over. A run takes at least one step."""
        progress, steps, budget_s = self.progress, self.options.steps, self.options.budget_s
        if progress.is_final(steps, budget_s):
            return 1.0
        share = progress.step / steps if steps else 0.0
        if budget_s is not None and progress.step:
            usable_s = budget_s - progress.lead_in_s - reserve_s
            share = max(share, (progress.spent_s - progress.lead_in_s) / usable_s if usable_s > 0 else 1.0)
        return min(share, 1.0)

    def run(self, started: float, settings: dict[str, Any]) -> None:
        """The budget counts from `started`, a `time.monotonic()`. `settings` are only recorded."""
        if self.done() < 1:
            if self.world.rank == 0:
                self.files.write_settings({**settings, **asdict(self.options), "processes": self.world.size})
            self._train(started)
        else:
            # Finished weights are left as they are: an ensemble knows its members by their bytes.
            if not (self.progress.finished and self.files.weights.exists()) and self.world.rank == 0:
                self.store(finished=True)
            self.world.wait()
            self.say(f"already trained for {self.progress.step} steps; raise --budget or --steps to go on")
        if (steps := self.progress.step) < self.options.fewest_steps:
            larger = "--steps" if steps == self.options.steps else "--budget"
            self.say(
                f"{steps} step(s) are too few to learn anything, which takes {self.options.fewest_steps} or "
                f"more; run the same command with a larger {larger}",
                logging.WARNING,
            )

    def _train(self, started: float) -> None:
        options, progress, world = self.options, self.progress, self.world
        workers = default_workers(world.device) if options.workers is None else options.workers
        dtype = str(self.learner.dtype).removeprefix("torch.")
        self.say(f"from step {progress.step} on {world.device} in {dtype}, {workers} loader workers")
        indices = range(progress.step * world.size + world.rank, ENDLESS, world.size)
        hidden = world.rank > 0 or None
        with (
            closing(batches(self.task.batch, indices, workers, world.device)) as loaded,
            tqdm(
                None, self.files.name, 1.0, False, initial=self.done(), bar_format=_BAR, disable=hidden
            ) as bar,
        ):
            for done in self._steps(zip(indices, loaded, strict=True), started - progress.spent_s):
                bar.set_postfix_str(f"step {progress.step}", refresh=False)
                bar.update(done - bar.n)

    def _steps(self, loaded: Iterator[tuple[int, Batch]], origin: float) -> Iterator[float]:
        """Train to the end, giving the share that is done after each step but the last."""
        options, progress = self.options, self.progress
        done, saved_s = self.done(), progress.spent_s
        waited_s, logged_s, ready = 0.0, time.monotonic() - origin, time.monotonic()
        for index, batch in loaded:
            waited_s += time.monotonic() - ready
            torch.manual_seed(options.seed * ENDLESS + index)  # dropout, too, resumes exactly
            rate = options.rate(progress.step, done)
            for name, term in self.learner.step(batch, rate).items():
                self.terms[name].append(term)
            progress.step += 1
            now = time.monotonic()
            progress.spent_s, step_s = self.world.agree(now - origin, now - ready)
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
                self._save(done == 1, bool(validating), origin)
                saved_s = progress.spent_s
            if done == 1:
                return
            yield done
            ready = time.monotonic()

    def _average(self, done: float) -> None:
        progress, average = self.progress, self.learner.average
        if progress.step % averaging.EVERY and done < 1:
            return
        progress.swa_updates = progress.swa_updates + 1 if done > 1 - self.options.swa_share else 0
        swa = progress.swa_updates
        average.update(1 / swa if swa else average.exponential_share(progress.step))

    def _log(self, rate: float, done: float, loading: float) -> None:
        progress = self.progress
        means = {name: torch.stack(values).nanmean().item() for name, values in self.terms.items()}
        self.terms.clear()
        row = {"step": progress.step, "seconds": progress.spent_s, "lr": rate, "loading": loading}
        progress.log.append(row | means)
        loss = f"loss {means.pop('loss'):.4f}"
        if len(means) > 1:
            loss += f" ({' + '.join(f'{name} {value:.4f}' for name, value in means.items())})"
        self.say(
            f"{done:4.0%}  step {progress.step}  {progress.spent_s:.0f} s  {loss}  "
            f"waiting for data {loading:.0%}"
        )

    def _save(self, finished: bool, validating: bool, origin: float) -> None:
        progress = self.progress
        tensors = self.learner.model.state_dict().values()
        if not torch.stack([tensor.isfinite().all() for tensor in tensors]).all():
            raise PitchspotError(
                f"{self.files.weights}: training diverged by step {progress.step}; "
                "the last save is kept, so run again with a lower --lr"
            )
        if self.world.rank == 0:
            if validating:
                self._validate()
            progress.spent_s = time.monotonic() - origin
            self.store(finished)
            if finished or validating or len(progress.log) % 5 == 0:
                self.files.draw(progress.log)
        progress.spent_s, progress.validation_s = self.world.agree(progress.spent_s, progress.validation_s)

    def _validate(self) -> None:
        assert self.validate
        progress, average, began = self.progress, self.learner.average.model, time.monotonic()
        with torch.no_grad():
            score = float(measured := self.validate(average))
        if all(score >= row["validation"] for row in progress.log if "validation" in row):
            save_model(average, self.files.best)
        progress.log[-1]["validation"], progress.validation_s = score, time.monotonic() - began
        self.say(f"validation score {measured}")

    def store(self, finished: bool) -> None:
        progress, average = self.progress, self.learner.average.model
        if finished and self.finish:
            with torch.no_grad():
                self.finish(average)
        progress.steps, progress.budget_s = self.options.steps, self.options.budget_s
        progress.finished, progress.scaler = finished, self.learner.scaler.state_dict()
        # Whenever a kill comes, weights never lie without a state, nor older than one that says finished.
        if first := not self.files.state.exists():
            self.files.store(self.modules, self.learner.optimiser, progress)
        save_model(average, self.files.weights)
        if not first:
            self.files.store(self.modules, self.learner.optimiser, progress)
