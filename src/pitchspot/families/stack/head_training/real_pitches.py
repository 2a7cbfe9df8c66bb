"""Real pictures whose pitch is marked by 32 keypoints, in YOLO's pose format."""

from pathlib import Path

import cv2
import numpy as np

from pitchspot.errors import FormatError
from pitchspot.families.stack.head_training.examples import Example
from pitchspot.pitch.markings import LENGTH
from pitchspot.simulation.stills import picture_paths, read_picture

_GOAL_LINE = [(0, y) for y in (0, 13.84, 24.84, 43.16, 54.16, 68)]
_GOAL_AREA, _SPOT = [(5.5, 24.84), (5.5, 43.16)], [(11, 34)]
_PENALTY_AREA = [(16.5, y) for y in (13.84, 26.69, 41.31, 54.16)]
KEYPOINTS = np.array(
    [
        *_GOAL_LINE,
        *_GOAL_AREA,
        *_SPOT,
        *_PENALTY_AREA,
        *((LENGTH / 2, y) for y in (0, 24.85, 43.15, 68)),
        *((LENGTH - x, y) for x, y in (*_PENALTY_AREA, *_SPOT, *_GOAL_AREA, *_GOAL_LINE)),
        *((43.35, 34), (61.65, 34)),
    ]
)
VISIBLE = 2
SIZE = 960, 540


def load_pitches(folder: Path) -> list[Example]:
    """The pictures in `folder/images`. The keypoints of `a.jpg` are in `folder/labels/a.txt`."""
    examples = []
    for path in picture_paths(folder / "images"):
        grey = cv2.cvtColor(cv2.resize(read_picture(path), SIZE), cv2.COLOR_BGR2GRAY)
        points, places = read_keypoints(folder / "labels" / f"{path.stem}.txt")
        from_pitch = cv2.findHomography(places, points * SIZE)[0] if len(points) > 4 else None
        if from_pitch is not None:
            from_pitch *= np.sign(from_pitch[2] @ (*places.mean(0), 1))
            examples.append(Example(grey[None], None, from_pitch))
    if not examples:
        raise FormatError(f"{folder}: no picture has five keypoints")
    return examples


def read_keypoints(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The visible ones, as shares of the picture and in metres."""
    try:
        row = path.read_text("utf-8-sig").split()[5 : 5 + 3 * len(KEYPOINTS)]
        keypoints = np.array(row, float).reshape(len(KEYPOINTS), 3)
    except (OSError, ValueError) as error:
        raise FormatError(f"{path}: needs a class, a box, and x, y and visibility of 32 keypoints") from error
    visible = (keypoints[:, 2] == VISIBLE) & np.isfinite(keypoints).all(1)
    return keypoints[visible, :2], KEYPOINTS[visible]
