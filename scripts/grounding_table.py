"""Compare ways of grounding replays on held-out simulated broadcasts.

    python scripts/grounding_table.py FOLDER [--small] [--features A B]

It simulates two sets of games, trains two Swin classifiers (unless two streams are given), trains a
Faster-TAD on one stream and on both, and prints the table. The same command resumes.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from pitchspot.families.faster_tad import windows
from pitchspot.families.swin.task import STYLES
from pitchspot.formats.cameras import CAMERA_LABELS
from pitchspot.grounding.recordings import labelled_recordings
from pitchspot.metrics.grounding import Case, average_map, average_recall, read_cases
from pitchspot.simulation.broadcast import write_broadcast
from pitchspot.simulation.dataset import film_match

TEST_SEED = 1_000_000  # far from the seeds of the training games
DETECTOR_OPTIONS = ("batch", "lr", "negatives")


def pitchspot(*args: object) -> None:
    subprocess.run([sys.executable, "-m", "pitchspot", *map(str, args)], check=True, stdout=sys.stderr)


def simulate(folder: Path, seeds: range, seconds: float, size: tuple[int, int]) -> None:
    for seed in seeds:
        game = f"game-{seed}"
        if not (folder / game / CAMERA_LABELS).exists():
            write_broadcast(folder, game, film_match(seed, seconds, size), seed, preset="ultrafast")


def commonest_offset(train: Path, test: Path) -> list[Case]:
    """Always guess the offset that is commonest in the training games."""
    known, unseen = ([link for r in labelled_recordings(data) for link in r.links] for data in (train, test))
    offset = windows.commonest_offset(
        windows.offset_prior([replay.start - link.time for replay, link in known])
    )
    return [Case(link, [(max(0.0, replay.start - offset), 1.0)]) for replay, link in unseen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--train-games", type=int, default=60)
    parser.add_argument("--test-games", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=600, help="of each game")
    parser.add_argument("--width", type=int, default=640, help="of the videos")
    parser.add_argument(
        "--features", nargs=2, help="two streams to use instead of Swin, such as motion grass"
    )
    parser.add_argument("--small", action="store_true", help="models that a CPU can train")
    parser.add_argument("--steps", type=int, help="for each model, instead of the paper's epochs")
    for option in DETECTOR_OPTIONS:
        parser.add_argument(f"--{option}", help="for Faster-TAD, as in pitchspot train")
    args = parser.parse_args()
    folder, train, test = args.folder, args.folder / "train", args.folder / "test"
    effort = [*(["--small"] if args.small else []), *(["--steps", args.steps] if args.steps else [])]
    tuning = [f"--{option}={vars(args)[option]}" for option in DETECTOR_OPTIONS if vars(args)[option]]

    size = (args.width, round(args.width * 9 / 32) * 2)
    simulate(train, range(args.train_games), args.seconds, size)
    simulate(test, range(TEST_SEED, TEST_SEED + args.test_games), args.seconds, size)
    for style in () if args.features else STYLES:
        pitchspot("train", train, "-o", folder / style, "--model", style, *effort)
    streams = [f"--features={name}" for name in args.features or [folder / "swin-3s", folder / "swin-6s"]]

    rows = {"Always the commonest offset": commonest_offset(train, test)}
    for count, name in ((1, "one stream"), (2, "two streams")):
        run = folder / name.replace(" ", "-")
        if count == 2 and not run.exists():  # the first stream has been extracted already
            shutil.copytree(folder / "one-stream" / "cache", run / "cache")
        pitchspot("train", train, "-o", run, "--model=faster-tad", *streams[:count], *effort, *tuning)
        pitchspot("ground", test, "--weights", run, "--cache", folder / "cache", "-o", run / "test.zip")
        rows[f"Faster-TAD, {name}"] = read_cases(test, run / "test.zip")

    print("| Method | Replays | Tight | Loose | AR@1 | AR@5 | AUC |\n|---|---|---|---|---|---|---|")
    for name, cases in rows.items():
        scores = average_map(cases, "tight"), average_map(cases, "loose"), *average_recall(cases).values()
        print(f"| {name} | {len(cases)} | {' | '.join(f'{score:.3f}' for score in scores)} |")


if __name__ == "__main__":
    main()
