"""`pitchspot train`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.errors import UsageError
from pitchspot.times import parse_duration


def train(
    data: Annotated[str, typer.Argument(help="`sim` trains on the simulator.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder.")],
    model: Annotated[str | None, typer.Option(help="b0 or b1. Default: the pair.")] = None,
    init: Annotated[str | None, typer.Option(help="Weights to start from, or `shipped`.")] = None,
    stills: Annotated[Path | None, typer.Option(help="Real pictures for the simulator.")] = None,
    budget: Annotated[str | None, typer.Option(help="Time for the whole run, such as 10m.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Steps for each model.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    lr: Annotated[float, typer.Option(min=0, max=1, help="Peak learning rate.")] = 2e-3,
    batch: Annotated[int, typer.Option(min=1, help="Samples a step.")] = 12,
    workers: Annotated[int | None, typer.Option(min=0, help="Loader processes.")] = None,
    device: str = "auto",
    compile: Annotated[bool, typer.Option("--compile", help="Use torch.compile.")] = False,
) -> None:
    """Train models. The same command resumes a run, and a larger --budget extends it."""
    started = time.monotonic()
    if data != "sim" or model not in (None, "b0", "b1"):
        raise UsageError("train takes `sim`, and --model b0 or b1")
    budget_s = parse_duration(budget) if budget else None if steps else 3600.0

    from pitchspot.training.loop import LoopOptions
    from pitchspot.training.pair import fit_members, starting_models
    from pitchspot.training.simulated import SimulatedTask

    options = LoopOptions(steps, budget_s, lr, seed=seed, device=device, workers=workers, compile=compile)
    for path in fit_members(
        starting_models(init, model),
        lambda net: (net, SimulatedTask(net.config, batch, seed, stills)),
        output,
        options,
        started=started,
        identity={"data": data},
        settings={"init": init, "batch": batch, "stills": stills},
    ):
        print(path)
