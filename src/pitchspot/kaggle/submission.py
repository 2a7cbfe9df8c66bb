"""What kernel/submit.py runs. Heavy imports wait until the wheels are in place."""

import argparse
import importlib.util
import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import fields
from functools import partial
from pathlib import Path

from pitchspot.batch.budget import Budget
from pitchspot.errors import PitchspotError, UsageError
from pitchspot.formats.outputs import Kind, check_output
from pitchspot.inference.presets import Effort
from pitchspot.kaggle.bundle import Bundle
from pitchspot.kaggle.choices import HELP, Choices, TimeUnit
from pitchspot.kaggle.inputs import read_inputs
from pitchspot.kaggle.layout import Layout, Writer
from pitchspot.machine import DecoderChoice
from pitchspot.messages import run_program
from pitchspot.spans import WHOLE
from pitchspot.threads import exit_even_if_stalled
from pitchspot.times import parse_duration

log = logging.getLogger(__name__)

SUBMISSION = "submission.csv"
KAGGLE_BUDGET = "8h30m"  # code competitions allow nine hours


def main(arguments: Sequence[str], kaggle: Path, started: float) -> int:
    """The exit status: 0 if any video was read, since Kaggle discards a failed run's output."""
    options = _parser().parse_args(arguments)
    exit_even_if_stalled(status := run_program(lambda: 0 if _submit(options, kaggle, started) else 1))
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("submit.py", description="Write a submission. Kaggle needs no option.")
    add = parser.add_argument
    add("--input", type=Path, metavar="DIR", help="videos, or a competition's data with its test folder")
    add("--output", type=Path, metavar="FILE", help="default: submission.csv")
    add("--weights", action="append", metavar="FILE", help="a file, run or ensemble; may be repeated")
    add("--budget", metavar="D", help=f"time for the whole run, such as 20m; {KAGGLE_BUDGET} on Kaggle")
    add("--effort", choices=[one.value for one in Effort], help="the most that a budget may buy")
    add("--exact", action="store_true", help="score every frame at full size, whatever the budget")
    add("--device", default="auto", metavar="DEV", help="auto, cpu, cuda or cuda:N")
    add(
        "--decoder",
        default="auto",
        choices=[one.value for one in DecoderChoice],
        help="what decodes on a GPU",
    )
    add = parser.add_argument_group("what a competition's sample leaves open").add_argument
    add("--sample", type=Path, metavar="FILE", help=HELP["sample"])
    add("--column", dest="columns", action="append", metavar="NAME=MEANING", help=HELP["column"])
    add("--class", dest="classes", action="append", metavar="OURS[=THEIRS]", help=HELP["class"])
    add("--time-unit", choices=[unit.value for unit in TimeUnit], help=HELP["time-unit"])
    add("--fps", type=float, help=HELP["fps"])
    add("--first-frame", type=int, metavar="N", help=HELP["first-frame"])
    add("--video-id", metavar="PATTERN", help=HELP["video-id"])
    add("--row-id", metavar="PATTERN", help=HELP["row-id"])
    return parser


def _submit(options: argparse.Namespace, kaggle: Path, started: float) -> int:
    """Write the submission, and return how many videos were read."""
    on_kaggle = any(kaggle.glob("input/*"))  # Colab has this folder too, but empty
    if not (on_kaggle or options.input):
        raise UsageError("this is not Kaggle, so name the folder of videos with --input")
    spelling = KAGGLE_BUDGET if on_kaggle and options.budget is None else options.budget
    budget = Budget() if spelling is None else Budget(parse_duration(spelling), started)
    output = options.output or (kaggle / "working" if on_kaggle else Path()) / SUBMISSION

    bundle = Bundle.running()
    if bundle:
        bundle.activate()
    if not importlib.util.find_spec("av"):
        where = bundle.folder if bundle else "this copy of pitchspot"
        raise PitchspotError(f"PyAV is not installed, and {where} has no av-*.whl; `pitchspot pack` adds it")
    choices = Choices(**{field.name: getattr(options, field.name) for field in fields(Choices)})
    root = options.input or kaggle / "input"
    videos, layout = read_inputs(root, not options.input, options.sample, choices, bundle)
    kind = Kind("a submission", (), lambda path: path.name == SUBMISSION or layout.could_have_made(path))
    check_output(output, kind, [layout.sample.path, *videos.values()])
    weights = options.weights or (bundle.weights if bundle else None)
    return _spot(options, weights, videos, layout, output, budget)


def _spot(
    options: argparse.Namespace,
    weights: Sequence[Path] | None,
    videos: Mapping[str, Path],
    layout: Layout,
    output: Path,
    budget: Budget,
) -> int:
    from pitchspot.batch.progress import ProgressBar
    from pitchspot.batch.run import RunOptions, run_videos
    from pitchspot.batch.writers import EventsFile
    from pitchspot.inference.ensemble import LoadedEnsemble
    from pitchspot.inference.local import LocalScorer
    from pitchspot.postprocess import MIN_SCORE

    write = Writer(layout, LoadedEnsemble(weights).classes)
    submission = EventsFile(output, videos, write)
    submission.begin()  # from here on there is a valid file, however little time is left
    settings = {"effort": options.effort, "decoder": options.decoder}
    scorer = budget.call(partial(LocalScorer, weights, options.device, options.exact, **settings))
    if layout.sample.path or write.left_out:
        log.info(write)
    with closing(ProgressBar()) as bar:
        wanted = RunOptions(
            MIN_SCORE, WHOLE, budget, spend_budget=True, read_play=layout.needs_play, progress=bar
        )
        outcome = run_videos(scorer, videos, wanted, [submission])
    if submission.written:
        held = f"{submission.written} of {len(videos)} videos"
        print(f"{output}: {held}, with {outcome.effort}: {scorer.what_ran()}")
    return len(outcome.found)
