"""Measure `pitchspot ground` on real pictures: join a folder's clips and splice replays in between them.

    python scripts/trace_spliced.py CLIPS OUTPUT.mp4 [--seed K] [--width W] [--stand-ins LABELS.csv]

Each replay shows 2 to 3 s of the clip before it or an earlier one, slowed, zoomed off centre and regraded.
Every other replay has logo wipes; the rest have plain cuts.

With `--stand-ins`, the replays stand in for another camera's: they are also mirrored and warped,
and Faster-TAD traces them. Each shows 0.8 to 2 s either side of a labelled event, in the clips that have one.
"""

import argparse
import io
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from pitchspot.formats import read_labels
from pitchspot.grounding import Broadcast, Span
from pitchspot.metrics.intervals import score_interval
from pitchspot.video import VideoReader, videos_in, write_video

FPS = 25
CLIP_S = 12.0
WIPE = 8  # frames either side of a cut
TOLERANCE_S = 0.5


def replayed(source: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    speed, zoom, blends = rng.choice([0.25, 0.4, 0.5, 0.75]), rng.uniform(1.1, 2.2), rng.random() < 0.5
    height, width = source.shape[1:3]
    left, top = rng.uniform(0.2, 0.8, 2) * (1 - 1 / zoom) * (width, height)
    crop = np.array([[zoom, 0, -zoom * left], [0, zoom, -zoom * top]])
    gain, frames = rng.uniform(0.85, 1.15), []
    for position in np.arange(0, len(source) - 1, speed):
        index, share = int(position), position % 1 * blends
        picture = cv2.addWeighted(source[index], gain * (1 - share), source[index + 1], gain * share, 0)
        frames.append(cv2.warpAffine(picture, crop, (width, height)))
    return frames


def from_elsewhere(source: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    height, width = source.shape[1:3]
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    inside = np.abs(corners[[1, 0, 3, 2]] - rng.uniform(0, 0.2, (4, 2)))
    warp = cv2.getPerspectiveTransform(*np.float32([inside, corners]) * np.float32((width, height)))
    levels = np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.7, 1.4) * rng.uniform(200, 310, 3)
    grade = levels.clip(0, 255).astype(np.uint8)
    warped = [cv2.LUT(cv2.warpPerspective(one, warp, (width, height)), grade) for one in source]
    speed, blends = rng.uniform(0.25, 0.8), rng.random() < 0.5
    wholes, shares = np.divmod(np.arange(0, len(source) - 1, speed), 1)
    return [
        cv2.addWeighted(warped[index], 1 - share, warped[index + 1], share, 0)
        for index, share in zip(wholes.astype(int), shares * blends, strict=True)
    ]


def wipe(frames: list[np.ndarray], cut: int) -> None:
    """Slide a logo across the frames around `cut`."""
    height, width = frames[cut].shape[:2]
    logo = np.full_like(frames[cut], (30, 40, 150))
    cv2.circle(logo, (width // 2, height // 2), height // 3, (240, 200, 40), height // 10)
    for step in range(-WIPE, WIPE):
        shift = np.array([[1.0, 0, step / WIPE * width], [0, 1, 0]])
        under = frames[cut + step].copy()
        frames[cut + step] = cv2.warpAffine(
            logo, shift, (width, height), under, borderMode=cv2.BORDER_TRANSPARENT
        )


def splice(clips: Iterator[np.ndarray], seed: int, truth: dict[Span, Span]) -> Iterator[np.ndarray]:
    """The broadcast's frames. `truth` gains each replay and the live span that it shows."""
    rng, written, recent = np.random.default_rng(seed), 0, []
    for number, clip in enumerate(clips):
        cut = len(clip) - FPS  # play resumes for the clip's last second
        recent = [
            (at, shown) for at, shown in [*recent, (written, clip[:cut])] if written + cut - at < 58 * FPS
        ]
        at, shown = recent[rng.integers(len(recent)) if rng.random() < 0.4 else -1]
        length = min(int(rng.uniform(2, 3) * FPS), len(shown) - WIPE)
        first = int(rng.integers(len(shown) - WIPE - length + 1))
        replay = replayed(shown[first : first + length], rng)
        frames = [*clip[:cut], *replay, *clip[cut:]]
        if number % 2:
            wipe(frames, cut)
            wipe(frames, cut + len(replay))
        where = Span((written + cut) / FPS, (written + cut + len(replay)) / FPS)
        truth[where] = Span((at + first) / FPS, (at + first + length - 1) / FPS)
        written += len(frames)
        yield from frames


def splice_stand_ins(
    clips: Iterator[tuple[np.ndarray, np.ndarray]], seed: int, truth: dict[Span, float]
) -> Iterator[np.ndarray]:
    """From each clip's frames and its events' times. `truth` gains each replay and the time of its event.

    Two events of a clip are replayed, one straight after it and one after the next clip.
    """
    rng, written, waiting = np.random.default_rng(seed), 0, []
    for clip, events in clips:
        yield from clip
        own = []
        for event in rng.permutation(events[(events > 0.8) & (events < len(clip) / FPS - 0.8)])[:2]:
            first, stop = ((event + rng.uniform(0.8, 2, 2) * (-1, 1)) * FPS).clip(0).astype(int)
            own.append((written / FPS + event, from_elsewhere(clip[first:stop], rng)))
        written += len(clip)
        for event, replay in waiting + own[:1]:
            truth[Span(written / FPS, (written + len(replay)) / FPS)] = event
            written += len(replay)
            yield from replay
        waiting = own[1:]


def measure_stand_ins(video: Path, truth: dict[Span, float], weights: str) -> None:
    command = [sys.executable, "-m", "pitchspot", "ground", video, *(f"--replay={span}" for span in truth)]
    for name, options in {"pictures": ["--middle"], weights: [f"--weights={weights}"]}.items():
        answers = pd.read_csv(io.BytesIO(subprocess.check_output([*command, *options])))
        answers["error"] = answers["time"] - list(truth.values())
        right = answers["error"].abs() <= 1
        print(answers.to_string(index=False))
        print(
            f"{name}: {right.sum()} of {len(right)} within 1 s ({score_interval(right.mean(), len(right))})"
        )


def measure(video: Path, truth: dict[Span, Span]) -> None:
    began = time.process_time()
    found = Broadcast(video).find_replays()
    spent = time.process_time() - began
    broadcast, traced, spotted = Broadcast(video), 0, 0
    for replay, live in truth.items():
        best = broadcast.match(replay, list(truth))[0]
        error = best.span.middle - live.middle
        seen = any(np.allclose(span, replay, rtol=0, atol=TOLERANCE_S) for span in found)
        traced, spotted = traced + (abs(error) <= TOLERANCE_S), spotted + seen
        print(
            f"{replay!s:>16}  shows {live!s:>16}  error {error:+6.2f} s  score {best.score:.2f}  found {seen}"
        )
    false = [span for span in found if not any(r.start < span.middle < r.end for r in truth)]
    print(f"traced {traced} of {len(truth)} to within {TOLERANCE_S} s")
    print(f"found {spotted} of {len(truth)}; wrongly found: {', '.join(map(str, false)) or 'none'}")
    print(f"finding took {spent:.0f} s of CPU for {VideoReader(video).duration:.0f} s of video")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--width", type=int, default=640)
    parser.add_argument("--stand-ins", type=Path, metavar="LABELS")
    parser.add_argument("--weights", default="faster-tad")
    args = parser.parse_args()
    if args.output.exists():
        parser.error(f"{args.output} exists already")
    size, paths, truth = (args.width, args.width * 9 // 16), videos_in(args.clips), {}
    readers = (VideoReader(path, size, FPS, colour=True, end=CLIP_S) for path in paths)
    clips = (reader.read(reader.indices) for reader in readers)
    if args.stand_ins:
        table = read_labels(args.stand_ins).events.table
        events = (table["time"][table["video_id"] == path.stem].to_numpy() for path in paths)
        frames = splice_stand_ins(zip(clips, events, strict=True), args.seed, truth)
    else:
        frames = splice(clips, args.seed, truth)
    write_video(args.output, frames, FPS, crf=23, preset="ultrafast")
    measure_stand_ins(args.output, truth, args.weights) if args.stand_ins else measure(args.output, truth)


if __name__ == "__main__":
    main()
