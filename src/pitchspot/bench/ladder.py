"""The budget, measured: `python -m pitchspot.bench.ladder rungs|budgets --help`. Each prints a table."""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from pitchspot.bench.accuracy import labelled_scores
from pitchspot.errors import PitchspotError
from pitchspot.events import Events, Labels
from pitchspot.formats import read_labels
from pitchspot.inference.budget import SHORTEST_S
from pitchspot.inference.effort import EFFORTS, LADDER
from pitchspot.inference.peaks import MIN_SCORE
from pitchspot.inference.spotter import Spotter
from pitchspot.metrics import evaluate
from pitchspot.scores import SCORED
from pitchspot.times import parse_duration
from pitchspot.video import find_videos

SHARES = (2, 4, 10)  # the budgets are the exact run's time over these
PAUSE_S = 0.05


def rungs(videos: Path, labels: Labels, names: Sequence[str], spotter: Spotter) -> Iterator[str]:
    """Each rung's speed and AP on the labelled time, then the AP of neighbours taking turns."""
    paths = find_videos(videos)
    labels = labels.of_videos(paths)
    if not len(labels.events):
        raise PitchspotError(f"{videos}: the labels hold no event in these videos")
    classes = labels.events.classes

    def row(name: str, speed: str, events: Events) -> str:
        per_class = evaluate(labels, events).per_class
        return _row(name, speed, *(f"{per_class[event]:.3f}" for event in classes))

    yield _head(f"Effort ({spotter})", "x real time", *(f"AP {event}" for event in classes))
    found = {}
    for name in names:
        spotter.scores(paths[labels.video_ids[0]], 0, 0.1, EFFORTS[name])  # compiles the models
        began = time.perf_counter()
        scores = [
            labelled_scores(spotter, one, paths[one], labels, EFFORTS[name]) for one in labels.video_ids
        ]
        speed = sum((one.state == SCORED).sum() / one.rate for one in scores) / (time.perf_counter() - began)
        found[name] = Events.concat(spotter.events(one, MIN_SCORE) for one in scores)
        yield row(name, f"{speed:.2f}", found[name])
    # Were the rungs' scores not comparable, a mixture would rank worse than either.
    for pair in pairwise(names):
        turns = [found[name][found[name].table["time"] // SHORTEST_S % 2 == n] for n, name in enumerate(pair)]
        yield row(" and ".join(pair), "", Events.concat(turns))


def budgets(arguments: Sequence[str], exact_s: float | None) -> Iterator[str]:
    """Whole `predict` processes, given shares of the time that `--exact` takes."""
    yield _head("Budget", "Allowed", "Took", "Covered everything", "Effort")
    if exact_s is None:
        exact_s, covered, _ = _predict([*arguments, "--exact"])
        yield _row("none, with `--exact`", "", f"{exact_s:.1f} s", covered, "")
    runs = [(share, False) for share in SHARES] + [(SHARES[1], True)] * hasattr(signal, "SIGSTOP")
    for share, halved in runs:
        allowed_s = exact_s / share
        took_s, *result = _predict(
            [*arguments, f"--budget={allowed_s:.2f}"], allowed_s / 2 if halved else None
        )
        name = f"1/{share}" + ", at half speed from half way" * halved
        yield _row(name, f"{allowed_s:.1f} s", f"{took_s:.1f} s", *result)


def _predict(arguments: Sequence[str], halve_after_s: float | None = None) -> tuple[float, str, str]:
    """The time taken, whether every video was read whole, and the efforts used."""
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w+", errors="replace") as log:
        command = [sys.executable, "-m", "pitchspot", "predict", *arguments, "-o", f"{folder}/events.csv"]
        began = time.perf_counter()
        with subprocess.Popen(command, stderr=log) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(halve_after_s)
            while process.poll() is None:
                try:
                    process.send_signal(signal.SIGSTOP)
                    time.sleep(PAUSE_S)
                finally:
                    process.send_signal(signal.SIGCONT)
                time.sleep(PAUSE_S)
        took_s = time.perf_counter() - began
        log.seek(0)
        print(said := log.read(), end="", file=sys.stderr)
    efforts = "".join(re.findall("Effort: (.*) of the video", said))
    return took_s, "no" if process.returncode else "yes", efforts


def _head(*cells: str) -> str:
    return f"{_row(*cells)}\n{'|---' * len(cells)}|"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def main(arguments: Sequence[str] | None = None) -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("videos", type=Path, help="a video or a folder")
    common.add_argument("--weights", action="append", default=[])
    common.add_argument("--device", default="auto")
    parser = argparse.ArgumentParser("python -m pitchspot.bench.ladder")
    commands = parser.add_subparsers(dest="command", required=True)
    scored = commands.add_parser("rungs", parents=[common], help="each rung's speed against AP")
    scored.add_argument("labels", type=Path)
    scored.add_argument("--efforts", nargs="+", choices=EFFORTS, default=LADDER, help="default: the ladder")
    timed = commands.add_parser("budgets", parents=[common], help="real runs on shares of --exact's time")
    timed.add_argument("--exact-time", metavar="D", help="the time of --exact, if it is known")
    options = parser.parse_args(arguments)
    try:
        if options.command == "rungs":
            spotter = Spotter(options.weights, options.device)
            lines = rungs(options.videos, read_labels(options.labels), options.efforts, spotter)
        else:
            passed = [str(options.videos), f"--device={options.device}"]
            passed += [f"--weights={path}" for path in options.weights]
            lines = budgets(passed, parse_duration(options.exact_time) if options.exact_time else None)
        for line in lines:
            print(line, flush=True)
    except PitchspotError as error:
        sys.exit(f"pitchspot: {error}")


if __name__ == "__main__":
    main()
