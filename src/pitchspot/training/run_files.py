"""What a run leaves in its folder for each model: settings, log, plot and the state to resume from."""

import json
import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from pitchspot.errors import PitchspotError, UsageError, WeightsError
from pitchspot.files import atomic, write_text

log = logging.getLogger(__name__)

FORMAT = "pitchspot-run-2"
FIRST_FORMAT = "pitchspot-run-1"  # it left `--init` and the run's length to the settings file
BEST = "best"  # the folder for the weights that validated best


@dataclass
class Progress:
    """How far a run has come, over all the commands that worked on it."""

    step: int = 0
    spent_s: float = 0.0
    lead_in_s: float = 0.0  # spent before the first step
    validation_s: float = 0.0  # what the last validation took
    swa_updates: int = 0
    scaler: dict[str, Any] = field(default_factory=dict)
    log: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False
    steps: int | None = None  # the length that the run was given when it was saved
    budget_s: float | None = None

    def is_final(self, steps: int | None, budget_s: float | None) -> bool:
        """Whether the run has finished, and is given no more steps or time than it had then."""
        lengths = (steps, self.steps), (budget_s, self.budget_s)
        return self.finished and all((now or math.inf) <= (then or math.inf) for now, then in lengths)


class RunFiles:
    """The files `NAME.*` in a run's folder."""

    def __init__(self, folder: Path, name: str, identity: dict[str, Any]) -> None:
        self.name = name
        self.identity = json.loads(json.dumps(identity, default=str))
        self.weights = folder / f"{name}.safetensors"
        self.best = folder / BEST / self.weights.name
        self.state = folder / f"{name}.resume"
        self.settings = folder / f"{name}.settings.json"
        self.log = folder / f"{name}.log.csv"
        self.plot = folder / f"{name}.png"
        self._unwritten: set[Path] = set()

    def restore(self, modules: dict[str, nn.Module], optimiser: torch.optim.Optimizer) -> Progress:
        """Load the saved state, if there is one, into `modules` and `optimiser`."""
        if not self.check():
            return Progress()
        with self._open() as file:
            groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/", 1)
                groups[group][name] = file.get_tensor(key)
            for group, module in modules.items():
                module.load_state_dict(groups[group])
            for index, parameter in enumerate(_parameters(optimiser)):
                for name, value in groups[str(index)].items():
                    # A fused optimiser needs its moments laid out in memory as the parameter is.
                    like = torch.empty_like(value if name == "step" else parameter)
                    if name == "step" and optimiser.defaults["fused"]:
                        like = like.to(parameter.device)
                    optimiser.state[parameter][name] = like.copy_(value)
            return Progress(**self._header(file)[1])

    def check(self) -> bool:
        """Whether there is a state to resume. Raises if these files belong to something else."""
        if not self.state.exists():
            if self.weights.exists():
                raise UsageError(f"{self.weights}: these weights are not from this run; choose another -o")
            return False
        saved = self.saved_identity()
        for key, value in self.identity.items():
            # A later version can record more, and a model's config can gain a field.
            if key in saved and saved[key] != value:
                raise UsageError(
                    f"{self.state.parent}: this run was started with {key} {saved[key]}, not {value}; "
                    "repeat its command, or choose another -o"
                )
        return True

    def saved_identity(self) -> dict[str, Any]:
        with self._open() as file:
            return self._header(file)[0]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with safe_open(self.state, "pt") as file:
                if (file.metadata() or {}).get("format") not in (FORMAT, FIRST_FORMAT):
                    raise ValueError(f"its format is not {FORMAT}")
                yield file
        except (SafetensorError, OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise WeightsError(f"{self.state}: cannot resume: {cause}") from error

    def _header(self, file: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The saved identity, and the fields of `Progress`."""
        identity, progress = (json.loads(file.metadata()[key]) for key in ("identity", "progress"))
        if file.metadata()["format"] == FIRST_FORMAT:
            with suppress(OSError, ValueError, KeyError):
                settings = json.loads(self.settings.read_bytes())
                steps, budget_s = settings["steps"], settings["budget_s"]
                over = progress["step"] >= (steps or math.inf) or progress["spent_s"] >= (
                    budget_s or math.inf
                )
                progress |= {"finished": over, "steps": steps, "budget_s": budget_s}
                identity.setdefault("--init", os.path.normpath(settings["command"].get("init", "none")))
        return identity, progress

    def store(
        self, modules: dict[str, nn.Module], optimiser: torch.optim.Optimizer, progress: Progress
    ) -> None:
        groups = {group: module.state_dict() for group, module in modules.items()}
        groups |= {str(i): optimiser.state.get(p, {}) for i, p in enumerate(_parameters(optimiser))}
        tensors = {
            f"{group}/{name}": value.detach().cpu().contiguous()
            for group, values in groups.items()
            for name, value in values.items()
        }
        header = {
            "format": FORMAT,
            "identity": json.dumps(self.identity),
            "progress": json.dumps(asdict(progress)),
        }
        with atomic(self.state) as scratch:
            save_file(tensors, scratch, header)
        columns = list(dict.fromkeys(key for row in progress.log for key in row))
        rows = [[f"{row[key]:.7g}" if key in row else "" for key in columns] for row in progress.log]
        with self._optional(self.log):
            write_text(self.log, "".join(",".join(row) + "\n" for row in [columns, *rows]))

    def write_settings(self, settings: dict[str, Any]) -> None:
        everything = {"format": FORMAT, **self.identity, **settings}
        with self._optional(self.settings):
            write_text(self.settings, json.dumps(everything, indent=2, default=str) + "\n")

    def draw(self, rows: list[dict[str, float]]) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 4.5), layout="constrained")
        losses = figure.add_subplot(title=self.name, xlabel="step", ylabel="loss", yscale="log")
        losses.plot([row["step"] for row in rows], [row["loss"] for row in rows], ".-")
        if scored := [row for row in rows if "validation" in row]:
            scores = losses.twinx()
            scores.plot([row["step"] for row in scored], [row["validation"] for row in scored], "o-C1")
            scores.set_ylabel("validation score", color="C1")
            scores.set_ylim(0, 1)
        with self._optional(self.plot), atomic(self.plot) as scratch:
            figure.savefig(scratch)

    @contextmanager
    def _optional(self, path: Path) -> Iterator[None]:
        """Windows cannot replace a file that a spreadsheet or a viewer has open. That must not end a run."""
        try:
            yield
        except PitchspotError as error:
            if path not in self._unwritten:
                log.warning(f"{error}; training goes on, and its state keeps the log")
            self._unwritten.add(path)


def _parameters(optimiser: torch.optim.Optimizer) -> list[Tensor]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]
