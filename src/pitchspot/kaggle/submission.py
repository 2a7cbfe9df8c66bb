"""What kernel/submit.py runs. Heavy imports wait until the wheels are in place and a file is on disk."""

import argparse
import atexit
import gc
import importlib.util
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pitchspot.errors import PitchspotError, UsageError
from pitchspot.events import Events
from pitchspot.formats import write_submission
from pitchspot.inference.budget import Budget
from pitchspot.kaggle.bundle import DFL, Bundle
from pitchspot.kaggle.mounts import choose_folder
from pitchspot.times import parse_duration
from pitchspot.video import find_videos

if TYPE_CHECKING:
    from pitchspot.inference.spotter import Spotter

KAGGLE_BUDGET = "8h30m"  # code competitions allow nine hours


def main(arguments: Sequence[str], kaggle: Path, started: float) -> int:
    """The exit status: 0 if the submission holds any video, since Kaggle discards a failed run's output."""
    options = _parser().parse_args(arguments)
    atexit.register(gc.freeze)  # collecting the libraries' objects would be most of the time to exit
    try:
        return 0 if _submit(options, kaggle, started) else 1
    except PitchspotError as error:
        print(f"pitchspot: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("submit.py", description="Write a submission. Kaggle needs no option.")
    add = parser.add_argument
    add("--input", type=Path, metavar="DIR", help="videos, or a competition's data with its test folder")
    add("--output", type=Path, metavar="FILE", help="default: submission.csv")
    add("--weights", action="append", metavar="FILE", help="a file, run or ensemble; may be repeated")
    add("--budget", metavar="D", help=f"time for the whole run, such as 20m; {KAGGLE_BUDGET} on Kaggle")
    add("--exact", action="store_true", help="score every frame at full size, also on a CPU")
    add("--device", default="auto", metavar="DEV", help="auto, cpu, cuda or cuda:N")
    return parser


def _submit(options: argparse.Namespace, kaggle: Path, started: float) -> int:
    """Write the submission, and return how many videos it holds."""
    on_kaggle = any(kaggle.glob("input/*"))  # Colab has this folder too, but empty
    if not (on_kaggle or options.input):
        raise UsageError("this is not Kaggle, so name the folder of videos with --input")
    spelling = KAGGLE_BUDGET if on_kaggle and options.budget is None else options.budget
    budget = None if spelling is None else Budget(parse_duration(spelling), started)
    output = options.output or (kaggle / "working" if on_kaggle else Path()) / "submission.csv"

    bundle = Bundle.running()
    videos = _test_videos(options.input, kaggle, bundle.competition if bundle else DFL)
    write = partial(_write, listed=videos if on_kaggle else ())
    if not output.is_file():
        write(Events(), output)

    if bundle:
        bundle.activate()
    if not importlib.util.find_spec("av"):
        raise PitchspotError("PyAV is not installed; on Kaggle, use the dataset that `pitchspot pack` makes")
    from pitchspot.inference.spotter import Spotter

    spotter = Spotter(options.weights or (bundle.weights if bundle else None), options.device, options.exact)
    written = _spot(spotter, videos, output, write, budget)
    if written:
        print(f"{output}: {written} of {len(videos)} videos ({spotter})")
    return written


def _spot(
    spotter: "Spotter",
    videos: Mapping[str, Path],
    output: Path,
    write: Callable[..., None],
    budget: Budget | None,
) -> int:
    """Call `write(events, output)` with all the events so far as videos end. Return how many it holds."""
    from pitchspot.inference.jobs import JobOptions, run_jobs
    from pitchspot.inference.peaks import MIN_SCORE

    return run_jobs(spotter, videos, JobOptions(MIN_SCORE, output, write, budget=budget)).written


def _test_videos(given: Path | None, kaggle: Path, competition: str) -> dict[str, Path]:
    folder, others = choose_folder(given or kaggle / "input", competition, mounted=given is None)
    if folder != given:
        also = f"; passing over {', '.join(map(str, others))}, which could also be meant" if others else ""
        print(f"Reading the test videos in {folder}{also}", file=sys.stderr)
    return find_videos(folder)


def _write(events: Events, path: Path, listed: Iterable[str], **_: object) -> None:
    """The DFL metric fails if a video has no row, so each `listed` one without events gets one of score 0."""
    blanks = [(video_id, 0.0, "play", 0.0) for video_id in set(listed).difference(events.video_ids)]
    write_submission(Events.concat([events, Events.from_rows(blanks)]), path)
