"""Real match pictures for training crops: backdrops, crowds, cut-out people, and balls that have a box."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.errors import FormatError
from pitchspot.simulation.cutouts import cut_out
from pitchspot.simulation.render import Size

STILL_SIZE = (1280, 720)
MAX_STILLS = 5000
MAX_BOXES = 100  # in a picture
BALL = 0  # its class among the boxes; every other class is a person
_CELL = 16  # pixels to a cell of the map of grass


class Still(NamedTuple):
    picture: np.ndarray  # grey, at STILL_SIZE, as are the pixels below
    grass: np.ndarray  # (n, 2): places on the pitch
    balls: np.ndarray  # (n, 4): centre and size
    people: np.ndarray  # (n, 4)

    def piece(self, centre: np.ndarray, scale: np.ndarray, size: Size) -> np.ndarray:
        """`size` pixels around `centre`, after the picture is scaled by `scale` in x and y."""
        extent = np.maximum(np.rint(np.divide(size, scale)), 1).astype(int)
        shift = np.column_stack([np.eye(2), np.rint(extent / 2 - centre)])
        part = cv2.warpAffine(
            self.picture, shift, extent.tolist(), None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT
        )
        return cv2.resize(part, size, interpolation=cv2.INTER_AREA if scale.max() < 1 else cv2.INTER_LINEAR)


@dataclass(frozen=True)
class Stills:
    pictures: list[Still]
    people: np.ndarray  # cut-outs

    @cached_property
    def boxed(self) -> list[Still]:
        """Those in which the ball's place is known, if there are any: in the others one may be in sight."""
        return [still for still in self.pictures if len(still.balls) == 1] or self.pictures

    def backdrop(self, rng: np.random.Generator, whole: Size, on_grass: bool, size: Size) -> np.ndarray:
        """A piece of a picture as large as `whole`, with no ball in it if one is soon found."""
        for _ in range(10):
            still = self.pictures[rng.integers(len(self.pictures))]
            scale = rng.uniform(0.9, 1.5) * np.divide(whole, STILL_SIZE)
            centre = rng.uniform(0, STILL_SIZE) * (1, rng.choice([0.3, 1]))
            if on_grass and len(still.grass):
                centre = still.grass[rng.integers(len(still.grass))]
            if not (np.abs(still.balls[:, :2] - centre) * scale < np.multiply(size, 0.55)).all(axis=1).any():
                break
        return np.ascontiguousarray(still.piece(centre, scale, size)[:, :: rng.choice([-1, 1])])

    def crowd(self, rng: np.random.Generator) -> np.ndarray:
        """The top of a picture, where the stands are, as a texture."""
        top = self.pictures[rng.integers(len(self.pictures))].picture[:96]
        return cv2.resize(top, (1024, 128))


@lru_cache(maxsize=1)
def load_stills(folder: Path) -> Stills:
    """The pictures below `folder`. The boxes of `images/a.jpg` are in `labels/a.txt`, as YOLO has them."""
    pictures, people = [], []
    for path in picture_paths(folder):
        picture = read_picture(path)
        boxes = _read_boxes(path.parent.parent / "labels" / f"{path.stem}.txt")
        is_ball, pixels = boxes[:, 0] == BALL, boxes[:, 1:] * np.tile(STILL_SIZE, 2)
        people += [person for box in boxes[~is_ball, 1:] if (person := cut_out(picture, box)) is not None]
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), STILL_SIZE, interpolation=cv2.INTER_AREA)
        pictures.append(Still(grey, _grass(picture), pixels[is_ball], pixels[~is_ball]))
    return Stills(pictures, np.array(people))


def picture_paths(folder: Path) -> list[Path]:
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if not paths:
        raise FormatError(f"{folder}: holds no .jpg or .png pictures")
    if len(paths) > MAX_STILLS:
        raise FormatError(f"{folder}: holds {len(paths)} pictures; the limit is {MAX_STILLS}")
    return paths


def read_picture(path: Path) -> np.ndarray:
    """BGR."""
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR) if path.stat().st_size else None
    if picture is None:
        raise FormatError(f"{path}: not a picture")
    return picture


def _grass(picture: np.ndarray) -> np.ndarray:
    cells = cv2.resize(picture, (STILL_SIZE[0] // _CELL, STILL_SIZE[1] // _CELL)).astype(np.float32)
    blue, green, red = cv2.split(cells)
    share = cv2.blur(((green > 1.1 * blue) & (green > red)).astype(np.float32), (5, 5))
    return (np.argwhere(share > 0.8)[:, ::-1] + 0.5) * _CELL


def _read_boxes(path: Path) -> np.ndarray:
    """Rows of another shape, such as outlines, are passed over: a box is only a place to look."""
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    rows = [line.replace(",", " ").split() for line in text.splitlines()]
    try:
        boxes = np.array([row for row in rows if len(row) == 5][:MAX_BOXES], float).reshape(-1, 5)
    except ValueError as error:
        raise FormatError(f"{path}: a row must be a class and four numbers") from error
    if not (np.abs(boxes[:, 1:]) <= 1.5).all():
        raise FormatError(f"{path}: a box's centre and size must be shares of the picture, from 0 to 1")
    return boxes
