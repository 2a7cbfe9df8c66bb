"""The two ways to train stack models on labelled video: on whole frames, and tuning on crops."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import DFL_CLASSES
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.heads import matching_rows, swap_head
from pitchspot.families.stack.training.pair import Starts, begin, members
from pitchspot.families.stack.training.survey import Survey, survey
from pitchspot.families.stack.training.tuning import TuningTask, cut_patches, freeze_early_layers
from pitchspot.families.stack.training.whole_frames import REACH, FrameTask
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.job import Job

SURVEY_SHARE = 0.2  # of a tuning budget


@dataclass(frozen=True)
class WholeFrames:
    """The write-up's recipe. `size` and `step` default to those of the starting model."""

    starts: Starts
    batch: int = 2
    reach: int = REACH
    mixup: float = 0.5
    size: tuple[int, int] | None = None
    step: int | None = None

    def __call__(self, data: LabelledSet, job: Job) -> list[Path]:
        for architecture, own in members(self.starts, job):
            model = begin(architecture, self.starts[architecture])
            width, height = self.size or (model.config.width, model.config.height)
            rows = matching_rows(model.config.classes, data.classes)
            step = self.step or model.config.step
            # Trained at one size on whole frames, it can no longer be trusted with small ones or crops.
            model = swap_head(
                model, data.classes, rows, width=width, height=height, step=step, multiscale=False
            )
            task = FrameTask(data.videos, model.config, self.batch, job.options.seed, self.reach, self.mixup)
            own.fit(model, task, architecture)
        return [job.weights(architecture) for architecture in self.starts]


@dataclass(frozen=True)
class Tuning:
    """For starting models that were trained on crops at many scales, as the shipped ones were."""

    starts: Starts
    batch: int = 6
    reach: int = REACH
    replay: int = 4  # simulated samples a step
    stills: Path | None = None

    def __call__(self, data: LabelledSet, job: Job) -> list[Path]:
        models = {architecture: begin(architecture, start) for architecture, start in self.starts.items()}
        first = next(iter(models.values()))
        layouts = {replace(model.config, architecture="b0", activation="silu") for model in models.values()}
        if len(layouts) > 1:
            raise UsageError("the models of --init differ in classes, size or step; tune each with --model")
        found = self._survey(first, data, job)
        patches = cut_patches(data, found.sites, first.config, self.reach)
        # Each worker would hold a copy of the patches, and a batch of crops is quick to make.
        options = replace(job.options, workers=job.options.workers or 0)
        for architecture, own in members(self.starts, replace(job, options=options)):
            model, replay = models[architecture], None
            if self.replay and model.config.classes == DFL_CLASSES:
                from pitchspot.families.stack.training.simulated import SimulatedTask

                replay = SimulatedTask(model.config, self.replay, options.seed, self.stills)
            task = TuningTask(found.sites, patches, model, self.batch, options.seed, replay)
            own.fit(freeze_early_layers(swap_head(model, data.classes, found.rows)), task, architecture)
        return [job.weights(architecture) for architecture in self.starts]

    def _survey(self, model: StackNet, data: LabelledSet, job: Job) -> Survey:
        """Made once for a run, by rank 0: it depends on the clock, and a resumed run must see the same."""
        file, budget_s = job.run / f"survey{job.suffix}.json", job.options.budget_s
        if job.peers.rank == 0 and not Survey.load(file, data.digest):
            job.say("looking for the events and for false alarms")
            allowance_s = job.started + SURVEY_SHARE * (budget_s or math.inf) - time.monotonic()
            device = job.peers.device
            survey(model.to(device).eval(), data, self.reach, device, allowance_s, job.options.seed).save(
                file, data.digest
            )
        job.peers.agree(0)
        found = Survey.load(file, data.digest)
        assert found
        events = len({(site.video, site.event) for site in found.sites if site.event >= 0})
        total = sum(len(video.times) for video in data.videos)
        job.say(
            f"tuning on {events} of {total} events and {sum(s.event < 0 for s in found.sites)} other places"
        )
        if events < total:
            job.say(
                "a new run with a larger --budget takes in more events, and --whole-frames takes them all"
            )
        return found
