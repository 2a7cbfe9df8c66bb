"""Compare ways of grounding replays on held-out simulated broadcasts.

    python scripts/grounding_table.py FOLDER [--small] [--features A B | --weights RUN]

It simulates two sets of games, trains two Swin classifiers (unless two streams are given), trains a
Faster-TAD on each stream and on both, and prints the table. With `--weights` it only scores those. The same
command resumes.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from pitchspot.families.faster_tad import windows
from pitchspot.families.swin.task import STYLES
from pitchspot.formats.cameras import CAMERA_LABELS
from pitchspot.grounding.recordings import labelled_recordings
from pitchspot.metrics.grounding import Case, average_map, average_recall, read_cases
from pitchspot.metrics.intervals import score_interval
from pitchspot.simulation.broadcast import write_broadcast
from pitchspot.simulation.dataset import film_match

TEST_SEED = 1_000_000  # far from the seeds of the training games


def pitchspot(*args: object) -> None:
    subprocess.run([sys.executable, "-m", "pitchspot", *map(str, args)], check=True, stdout=sys.stderr)


def simulate(folder: Path, seeds: range, seconds: float, size: tuple[int, int], fps: float) -> None:
    for seed in seeds:
        game = f"game-{seed}"
        if not (folder / game / CAMERA_LABELS).exists():
            write_broadcast(folder, game, film_match(seed, seconds, size), seed, fps=fps, preset="ultrafast")


def commonest_offset(test: Path) -> list[Case]:
    """Always guess the offset that is commonest in these very games, which favours the guess."""
    links = [link for recording in labelled_recordings(test) for link in recording.links]
    offset = windows.commonest_offset(
        windows.offset_prior([replay.start - link.time for replay, link in links])
    )
    return [Case(link, [(max(0.0, replay.start - offset), 1.0)]) for replay, link in links]


def print_table(rows: dict[str, list[Case]]) -> None:
    print("| Method | Replays | Tight (95% interval) | Loose | AR@1 | AR@5 | AUC |\n" + "|---" * 7 + "|")
    for name, cases in rows.items():
        tight, others = average_map(cases), [average_map(cases, "loose"), *average_recall(cases).values()]
        cells = [name, str(len(cases)), f"{tight:.3f} ({score_interval(tight, len(cases))})"]
        print("|", " | ".join([*cells, *(f"{score:.3f}" for score in others)]), "|")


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
    parser.add_argument("--fps", type=float, default=25, help="of the videos")
    parser.add_argument("--weights", help="a trained Faster-TAD to score, such as faster-tad")
    parser.add_argument("--small", action="store_true", help="models that a CPU can train")
    for model in ("swin", "tad"):
        parser.add_argument(f"--{model}", default="", help="more options of pitchspot train, in quotes")
    args = parser.parse_args()
    folder, train, test = args.folder, args.folder / "train", args.folder / "test"
    film = args.seconds, (args.width, round(args.width * 9 / 32) * 2), args.fps
    simulate(test, range(TEST_SEED, TEST_SEED + args.test_games), *film)

    def traced(weights: object, results: Path) -> list[Case]:
        pitchspot("ground", test, "--weights", weights, "--cache", folder / "cache", "-o", results)
        return read_cases(test, results)

    rows = {"Always the commonest offset": commonest_offset(test)}
    if args.weights:
        print_table(rows | {args.weights: traced(args.weights, folder / "results.zip")})
        return
    simulate(train, range(args.train_games), *film)
    swin, tad = (["--small"] * args.small + shlex.split(more) for more in (args.swin, args.tad))
    for style in () if args.features else STYLES:
        pitchspot("train", train, "-o", folder / style, "--model", style, *swin)
    streams = args.features or [folder / "swin-3s", folder / "swin-6s"]
    for number, own in enumerate([streams, streams[:1], streams[1:]]):
        run = folder / f"tad-{number}"
        if number and not run.exists():  # both streams have been extracted already
            shutil.copytree(folder / "tad-0" / "cache", run / "cache")
        pitchspot(
            "train", train, "-o", run, "--model=faster-tad", *(f"--features={one}" for one in own), *tad
        )
        rows[" and ".join(Path(one).name for one in own)] = traced(run, run / "test.zip")
    print_table(rows)


if __name__ == "__main__":
    main()
