"""Time the ensemble search at the paper's size, on made-up scores.

python scripts/time_ensemble_search.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from pitchspot.events import Events, Labels
from pitchspot.formats.ensemble import Ensemble, save_scores
from pitchspot.formats.soccernet import write_labels
from pitchspot.scores import Scores

CLASSES = ("PASS", "DRIVE")
CANDIDATES = 20
HALVES = ("a/1", "a/2", "b/1", "b/2")
FRAMES = 45 * 60 * 25
EVENTS = 800  # a half, about as many as SoccerNet's ball labels have


def made_up_scores(video_id: str, truth: np.ndarray, rng: np.random.Generator) -> Scores:
    """Bumps near the true events, over noise whose peaks are mostly high enough to need ranking."""
    spikes = rng.normal(0, 0.7, (FRAMES, len(CLASSES)))
    frames = (truth[:, 0] + rng.integers(-4, 5, len(truth))).clip(0, FRAMES - 1)
    spikes[frames, truth[:, 1]] += rng.normal(4, 3, len(truth))
    logits = np.stack([np.convolve(curve, np.hanning(9), "same") for curve in spikes.T], 1) - 5
    return Scores(video_id, CLASSES, 25, 1 / (1 + np.exp(-logits)))


def main() -> None:
    rng = np.random.default_rng(0)
    truths = {half: rng.integers((FRAMES, len(CLASSES)), size=(EVENTS, 2)) for half in HALVES}
    rows = [(half, frame / 25, CLASSES[kind]) for half, truth in truths.items() for frame, kind in truth]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_labels(Labels(Events.from_rows(rows)), root / "truth")
        folders = [root / f"model{number:02}" for number in range(CANDIDATES)]
        for folder in folders:
            (weights := folder.with_suffix(".safetensors")).touch()
            for half, truth in truths.items():
                save_scores(made_up_scores(half, truth, rng), folder, Ensemble.of([weights]))
        arguments = ["ensemble", root / "truth", *folders, "-o", root / "best.json", "--search-all"]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "pitchspot", *map(str, arguments)], check=True)
        wall_s, cpu_s = time.perf_counter() - started, os.times().children_user + os.times().children_system
        print(
            f"The whole command took {wall_s:.1f} s" + (f", {cpu_s:.1f} s of it computing." if cpu_s else ".")
        )


if __name__ == "__main__":
    main()
