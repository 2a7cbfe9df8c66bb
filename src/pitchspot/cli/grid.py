"""`pitchspot grid`."""

import json
import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pitchspot.errors import UsageError
from pitchspot.families.e2e.config import BACKBONES
from pitchspot.files import check_folder, write_text
from pitchspot.times import parse_duration
from pitchspot.training.options import parse_classes, parse_size


class GridName(StrEnum):
    PAPER = "paper"
    TWO_CORE = "two-core"
    BACKBONES = "backbones"


def grid(
    data: Annotated[str, Argument(help="Labelled video, as for `train`, or `sim`: simulated close views.")],
    output: Annotated[Path, Option("--output", "-o", help="A folder for the candidates and the ensemble.")],
    preset: Annotated[
        GridName,
        Option(help="paper has 16 candidates, for a GPU; two-core has 6 small ones, and backbones 2."),
    ] = GridName.PAPER,
    budget: Annotated[str | None, Option(help="Training time, shared by the candidates.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Steps for each candidate.")] = None,
    val: Annotated[list[str] | None, Option(help="A video or match for the search. Repeatable.")] = None,
    test: Annotated[
        list[str] | None, Option(help="A video or match for the final score. Repeatable.")
    ] = None,
    from_scratch: Annotated[
        list[str] | None, Option(help=f"{' or '.join(BACKBONES)}: start it without ImageNet. Repeatable.")
    ] = None,
    videos: Annotated[Path | None, Option(help="The videos' folder, if not beside the labels.")] = None,
    classes: Annotated[str | None, Option(help="Your own class names, such as pass,shot.")] = None,
    drop_others: Annotated[bool, Option("--drop-others", help="Leave out labels of other classes.")] = False,
    metric: Annotated[str | None, Option(help="Default: that of the labels' dataset.")] = None,
    size: Annotated[str | None, Option(help="The picture's size, such as 398x224.")] = None,
    crop: Annotated[int | None, Option(help="The side of a training crop.")] = None,
    clip_length: Annotated[int | None, Option(help="Frames in a clip.")] = None,
    batch: Annotated[int | None, Option(min=1, max=4096, help="Clips a step, in each process.")] = None,
    matches: Annotated[int, Option(min=3, max=1000, help="sim: how many matches.")] = 240,
    seconds: Annotated[int, Option(min=5, max=3600, help="sim: the length of each.")] = 20,
    seed: Annotated[int, Option(min=0, max=2**30)] = 0,
    device: Annotated[str, Option(help="auto, cpu, cuda or mps. For several GPUs, use torchrun.")] = "auto",
    workers: Annotated[int | None, Option(min=0, max=256, help="Processes that load batches.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Train a grid of E2E-Spot models and ensemble them. The same command resumes."""
    budget_s = None if budget is None else parse_duration(budget)
    names = () if classes is None else parse_classes(classes)
    given = {"size": size and parse_size(size), "crop": crop, "clip_length": clip_length, "batch": batch}
    shape = {name: value for name, value in given.items() if value is not None}
    if unknown := set(from_scratch or ()) - BACKBONES.keys():
        raise UsageError(f"--from-scratch {min(unknown)}: choose from {', '.join(BACKBONES)}")
    check_folder(output)

    from pitchspot.ensemble import build_ensemble
    from pitchspot.families.e2e import simulated
    from pitchspot.families.e2e.grid import GRIDS, choose_split, fetch_backbones, train_grid
    from pitchspot.formats.outputs import ENSEMBLE, ENSEMBLE_REPORT, check_output
    from pitchspot.training.loading import load_labelled
    from pitchspot.training.parallel import World, process_group

    check_output(output / "ensemble.json", ENSEMBLE)
    check_output(output / "report.json", ENSEMBLE_REPORT)
    if data == "sim" and preset != GridName.PAPER and size is None and crop is None:
        shape = simulated.SMALL_SHAPE | shape
    recipes = GRIDS[preset].plan(
        output, steps, budget_s, from_scratch or (), seed, device=device, workers=workers, **shape
    )
    fetch_backbones(recipes, output)
    world, most = World(device), math.inf
    with process_group(device):
        if data == "sim":
            data = str(simulated.simulate_close_views(output, matches, seconds, seed, world.rank == 0))
            names, most = names or simulated.CLASSES, simulated.SCORED_S / seconds
            world.wait()
        labelled = load_labelled(data, videos, names, drop_others=drop_others, metric=metric)
        searched, held_out = choose_split(labelled, val or (), test or (), most)
        folders = train_grid(recipes, *labelled.split(searched + held_out), output)
    if world.rank == 0:
        labels = labelled.labels.of_videos(searched + held_out)
        ensemble, report = build_ensemble(labels, folders, labelled.metric, held_out)
        print(json.dumps(report.as_dict()) if as_json else report)
        ensemble.save(output / "ensemble.json")
        write_text(output / "report.json", json.dumps(report.as_dict(), indent=2) + "\n")
