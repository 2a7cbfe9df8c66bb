"""`pitchspot ensemble`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.errors import UsageError


def ensemble(
    truth: Annotated[Path, typer.Argument(help="Labels, in any format that `evaluate` reads.")],
    scores: Annotated[
        list[Path], typer.Argument(help="A folder from `predict --save-scores` for each candidate.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The ensemble, as a .json file.")],
    metric: Annotated[
        str | None, typer.Option(help="dfl, ball, tight or loose. Default: as for `evaluate`.")
    ] = None,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(help="A video or match to keep from the search. Default: a third of the matches."),
    ] = None,
    search_all: Annotated[bool, typer.Option("--search-all", help="Hold nothing out.")] = False,
    tune_radius: Annotated[
        bool, typer.Option("--tune-radius", help="Tune each class's peak radius.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Choose models and their weights from saved scores. `--weights FILE.json` runs the result."""
    from pitchspot.formats.ensemble import ORIGIN_SUFFIX, is_ensemble_file
    from pitchspot.formats.outputs import ENSEMBLE, check_output

    if not is_ensemble_file(output) or output.name.endswith(ORIGIN_SUFFIX):
        raise UsageError(f"{output}: end the ensemble's name in .json, and not in {ORIGIN_SUFFIX}")
    if search_all and hold_out:
        raise UsageError("give --hold-out or --search-all, not both")
    check_output(output, ENSEMBLE, [truth])

    from pitchspot.ensemble import build_ensemble
    from pitchspot.metrics import choose_labels

    labels, metric = choose_labels(truth, metric)
    found, report = build_ensemble(
        labels, scores, metric, () if search_all else hold_out or None, tune_radius
    )
    print(json.dumps(report.as_dict()) if as_json else report)
    found.save(output)
