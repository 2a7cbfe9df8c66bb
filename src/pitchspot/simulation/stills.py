"""Real match pictures for training crops: as backdrops, and as people if they come with boxes."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from pitchspot.errors import FormatError
from pitchspot.simulation.cutouts import cut_out

STILL_WIDTH = 1280
MAX_STILLS = 500
MAX_BOXES = 100  # in a picture


@dataclass(frozen=True)
class Stills:
    pictures: list[np.ndarray]  # grey
    people: np.ndarray  # cut-outs

    def cut(self, rng: np.random.Generator, size: tuple[int, int], top: float) -> np.ndarray:
        """A random piece of a random picture, centred below the share `top` of its height."""
        still = self.pictures[rng.integers(len(self.pictures))]
        scale = rng.uniform(0.7, 1.6) * np.array([rng.choice([-1, 1]), rng.uniform(0.7, 1)])
        centre = rng.uniform((0, top), (1, 0.95)) * still.shape[::-1]
        matrix = np.column_stack([np.diag(scale), centre - scale * size / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(still, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)


@lru_cache(maxsize=1)
def load_stills(folder: Path) -> Stills:
    """The pictures below `folder`. The boxes of `images/a.jpg` are in `labels/a.txt`, as YOLO has them."""
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if not paths:
        raise FormatError(f"{folder}: holds no .jpg or .png pictures")
    pictures, people = [], []
    for path in paths[:MAX_STILLS]:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR) if path.stat().st_size else None
        if picture is None:
            raise FormatError(f"{path}: not a picture")
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        pictures.append(cv2.resize(grey, (STILL_WIDTH, STILL_WIDTH * 3 // 4), interpolation=cv2.INTER_AREA))
        boxes = _read_boxes(path.parent.parent / "labels" / f"{path.stem}.txt")
        people += [person for box in boxes if (person := cut_out(picture, box)) is not None]
    return Stills(pictures, np.array(people))


def _read_boxes(path: Path) -> list[np.ndarray]:
    """Rows of another shape, such as outlines, are passed over: a box is only a place to look."""
    if not path.is_file():
        return []
    rows = [line.replace(",", " ").split() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    try:
        return [np.array(row[1:], float) for row in rows if len(row) == 5][:MAX_BOXES]
    except ValueError as error:
        raise FormatError(f"{path}: a row must be a class and four numbers") from error
