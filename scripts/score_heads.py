"""Score the players head and the pitch head on real pictures of matches that they did not learn from.

python scripts/score_heads.py --stills STILLS --pitch-stills PITCH_STILLS [--weights WEIGHTS]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

from pitchspot import Spotter
from pitchspot.families.stack.head_training.real_pitches import read_keypoints
from pitchspot.families.stack.heads import read_players
from pitchspot.inference.presets import CLOSE_SIZE, DEFAULT_SIZE, FIXED_SIZE, WIDE_SIZE
from pitchspot.models.checkpoint import find_weights, load_model
from pitchspot.pitch.markings import project
from pitchspot.simulation.stills import STILL_SIZE, load_stills, picture_paths, read_picture

NEAR = 0.25  # of a person's height: a centre this near to theirs finds them


def score_players(weights, folder):
    model = next(one for one in map(load_model, find_weights(weights)) if one.config.heads)
    stills = [one for one in load_stills(folder).pictures if len(one.people)]
    count = sum(len(one.people) for one in stills)
    for size in (CLOSE_SIZE, DEFAULT_SIZE, WIDE_SIZE, FIXED_SIZE):
        found = np.array([row for still in stills for row in match_players(model, still, size)])
        right, height_errors = found[np.argsort(-found[:, 0]), 1:].T
        precisions = right.cumsum() / np.arange(1, len(right) + 1)
        print(
            f"players at {size[0]}x{size[1]}: AP {precisions @ right / count:.3f} on {count} people; "
            f"median error in height {np.median(height_errors[right > 0]):.0%}"
        )


def match_players(model, still, size):
    """For each player found, surest first: the probability, whether it is right, and the error in height."""
    picture = torch.from_numpy(cv2.resize(still.picture, size, interpolation=cv2.INTER_AREA))
    with torch.inference_mode():
        cells = model.heads["players"](model.taps(picture.expand(1, 3, -1, -1)))[0].numpy()
    centres, heights = still.people[:, :2].copy(), still.people[:, 3]
    for probability, x, y, height in read_players(cells, size, least=0.05):
        distances = np.linalg.norm(centres - np.multiply((x, y), STILL_SIZE), axis=1) / heights
        nearest = distances.argmin()
        if right := distances[nearest] < NEAR:
            centres[nearest] = np.inf
        yield probability, right, abs(height * STILL_SIZE[1] / heights[nearest] - 1)


def score_pitch(weights, folder):
    """A picture's error is the mean distance of its keypoints from their true places."""
    spotter, paths, errors = Spotter(weights, "cpu"), picture_paths(folder / "images"), []
    for path in paths:
        points, places = read_keypoints(folder / "labels" / f"{path.stem}.txt")
        if (matrix := spotter.pitch(read_picture(path)[..., ::-1])) is not None:
            errors.append(np.linalg.norm(project(matrix, points) - places, axis=1).mean())
    print(
        f"pitch: {len(errors)} of {len(paths)} fitted, {np.less(errors, 2).sum()} within 2 m; "
        f"median {np.median(errors):.2f} m, worst {np.max(errors):.2f} m"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights")
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--pitch-stills", type=Path)
    args = parser.parse_args()
    if args.stills:
        score_players(args.weights, args.stills)
    if args.pitch_stills:
        score_pitch(args.weights, args.pitch_stills)
