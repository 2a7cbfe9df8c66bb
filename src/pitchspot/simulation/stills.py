"""Real match pictures as backdrops for training crops."""

from pathlib import Path

import cv2
import numpy as np

from pitchspot.errors import FormatError

STILL_WIDTH = 1280
MAX_STILLS = 500


def load_stills(folder: Path) -> list[np.ndarray]:
    """The pictures below `folder`, in grey."""
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if not paths:
        raise FormatError(f"{folder}: holds no .jpg or .png pictures")
    stills = []
    for path in paths[:MAX_STILLS]:
        picture = (
            cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) if path.stat().st_size else None
        )
        if picture is None:
            raise FormatError(f"{path}: not a picture")
        stills.append(cv2.resize(picture, (STILL_WIDTH, STILL_WIDTH * 3 // 4), interpolation=cv2.INTER_AREA))
    return stills


def cut_still(
    rng: np.random.Generator, stills: list[np.ndarray], size: tuple[int, int], top: float
) -> np.ndarray:
    """A random piece of a random picture, centred below the share `top` of its height."""
    still = stills[rng.integers(len(stills))]
    scale = rng.uniform(0.9, 1.6) * np.array([rng.choice([-1, 1]), rng.uniform(0.7, 1)])
    centre = rng.uniform((0, top), (1, 0.95)) * still.shape[::-1]
    matrix = np.column_stack([np.diag(scale), centre - scale * size / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(still, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
