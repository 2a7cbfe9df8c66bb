"""Fine-tuning in minutes, for weights that were trained on crops at many scales, as the shipped ones were."""

import math
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.patches import Patches
from pitchspot.families.stack.training.recipes import StackRecipe
from pitchspot.families.stack.training.simulated import OUTPUTS, SimulatedTask
from pitchspot.families.stack.training.start import load_start, with_outputs
from pitchspot.families.stack.training.survey import Survey, Surveyor
from pitchspot.families.stack.training.tuning_task import Rehearsal, TuningTask
from pitchspot.families.stack.training.whole_frames import REACH
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.heads import matching_rows
from pitchspot.training.labelled import LabelledRecipe
from pitchspot.training.run import Run
from pitchspot.training.safeguard import TRAINING_SHARE, hold_back, keep_no_worse
from pitchspot.training.schedule import LoopOptions

SURVEY_SHARE = 0.2  # of the budget, at most
SECONDS_AN_EVENT = 2.0  # of the budget; with more events than that, decoding them would crowd out learning
FEWEST_EVENTS = 64
CACHE = "cache"  # the folder for the patches, while the run lasts


@dataclass(frozen=True, kw_only=True)
class TuningRecipe(StackRecipe, LabelledRecipe):
    """Every output of the starting weights is kept: as a class if it is one of the labels', else as a map."""

    name = "tuning"
    title = "tuning on crops; --whole-frames chooses the other recipe"
    usual_budget_s = 600
    fewest_steps = 20
    shares: ClassVar[Mapping[str, float]] = {"b0": 0.7, "b1": 0.3}  # a CPU runs B0 alone by default

    lr: float = 6e-4
    batch: int = 4
    reach: int = REACH
    simulated: int = 2  # panels a step, each of about three crops
    stills: Path | None = None
    motion: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(reach=(0, 250), simulated=(0, 4096))

    def loop_options(self) -> LoopOptions:
        return replace(super().loop_options(), muon=True)

    def usual_classes(self) -> list[Sequence[str]]:
        return [self.starting_configs[0].classes]

    def kept_classes(self) -> Sequence[str]:
        return self.starting_configs[0].outputs

    def fit(self, data: LabelledSet, run: Run) -> list[Path]:
        if len({(c.classes, c.width, c.height, c.step, c.fps) for c in self.starting_configs}) > 1:
            raise UsageError("the models of --init differ in classes, size or step; tune each with --model")
        # Version 0.1.0 froze three stages and favoured B0. Its runs go on so: their saved state assumes it.
        frozen = begun.get("frozen stages", 3) if (begun := run.begun()) else 0
        checked = begun.get("checked", False) if begun else True  # earlier versions' runs saw every label
        run = run.with_identity({"frozen stages": frozen, "checked": checked})
        data, held_out = hold_back(data) if checked else (data, None)
        run.say(f"holding back {held_out}" if held_out else "no labels can be held back to check the result")
        survey = self._survey(data, run)
        for architecture, own in self.members(run, StackRecipe.shares if frozen else None):
            model = self.starting_model(architecture, own)
            taken = matching_rows(model.config.outputs, data.classes).values()
            others = [name for row, name in enumerate(model.config.outputs) if row not in taken]
            model, check = with_outputs(model, data.classes, others, survey.rows), None
            if held_out:
                start = load_start(architecture, self.starts[architecture])
                start = with_outputs(start, data.classes, others, survey.rows).eval()
                check = partial(keep_no_worse, start, held_out, own, architecture)
                own = next(own.split([TRAINING_SHARE]))
            if frozen:
                model.stem.requires_grad_(False)
                model.stages[:frozen].requires_grad_(False)
            patches = Patches(data, model.config, self.reach, run.folder / CACHE)
            task = TuningTask(survey.sites, patches, self.batch, self.seed, self._rehearsal(model.config))
            own.fit(model, task, architecture, finish=partial(self.keep_heads, after=check))
        if run.world.rank == 0:
            shutil.rmtree(run.folder / CACHE / Patches.FOLDER, ignore_errors=True)
            with suppress(OSError):  # it is not there, or holds something else
                (run.folder / CACHE).rmdir()
        return self.weights(run)

    def _rehearsal(self, config: StackConfig) -> Rehearsal | None:
        """The simulator's task, for those outputs of the model that it knows."""
        if not self.simulated:
            return None
        rows = matching_rows(config.outputs, OUTPUTS)
        if not rows:
            return None
        known = replace(config, classes=tuple(sorted(rows, key=rows.__getitem__)), auxiliary=())
        task = SimulatedTask(known, self.simulated, self.seed, self.stills, motion=self.motion)
        return Rehearsal(task, known, sorted(rows.values()))

    def _survey(self, data: LabelledSet, run: Run) -> Survey:
        """Rank 0 makes it, and adds to it only when the run is made longer: it depends on the clock."""
        file, options = run.folder / f"survey{run.suffix}.json", run.options
        budget_s = options.budget_s or math.inf
        draws = (options.steps or math.inf) * self.batch * run.world.size
        most = max(FEWEST_EVENTS, int(min(budget_s / SECONDS_AN_EVENT, draws)))
        total = sum(data.counts.values())
        if run.world.rank == 0:
            survey = Survey.load(file, data.digest) or Survey([], {}, most_events=0)
            if survey.events < total and survey.most_events < most:
                run.say("finding each event's place in the picture, and what else looks like an event")
                allowance_s = run.started + SURVEY_SHARE * budget_s - survey.spent_s - time.monotonic()
                surveyor = Surveyor(self._surveying_model().to(run.world.device), data, self.reach)
                surveyor.extend(survey, most, allowance_s, self.seed).save(file, data.digest)
        run.world.wait()
        found = Survey.load(file, data.digest)
        assert found
        alarms = sum(site.event < 0 for site in found.sites)
        run.say(f"tuning on {found.events} of the {total} labelled events, and against {alarms} false alarms")
        if found.events < total:
            run.say("the same command with a larger --budget takes in more events")
        return found

    def _surveying_model(self) -> StackNet:
        architecture = next(name for name in self.shares if name in self.starts)
        return load_start(architecture, self.starts[architecture]).eval()
