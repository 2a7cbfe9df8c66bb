"""The settings of a window model, and what it is given beside its pictures."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pitchspot.models.config_checks import check_spotter
from pitchspot.possession.maps import look_step

ARCHITECTURE = "regnet-window"
CHANNELS = 5  # of a step's picture: three consecutive grey frames, and the middle one's Cr and Cb
BLANK = 128  # the level of a picture beyond the video's ends
# From a picture's channels, less `BLANK`, to ImageNet's RGB and the changes before and after it.
MIXING = np.array(
    [[0, 1, 0, 1.403, 0], [0, 1, 0, -0.714, -0.344], [0, 1, 0, 0, 1.773], [2, -2, 0, 0, 0], [0, -2, 2, 0, 0]],
    np.float32,
) / np.float32(58)
MOVES = 8  # the columns of `describe_moves`


@dataclass(frozen=True)
class WindowConfig:
    guide: ClassVar[str] = "b0"  # the shipped model whose ball the window follows

    architecture: str = ARCHITECTURE
    classes: tuple[str, ...] = ("challenge", "play", "shot", "throwin")
    side: int = 64  # of the window, in pixels
    player: int = 26  # pixels of a player's height
    steps: int = 12  # in a clip
    hop: int = 4  # steps from one clip to the next, at inference
    fps: float = 25.0

    def __post_init__(self) -> None:
        check_spotter(self, [ARCHITECTURE], side=(32, 512), player=(8, 256), steps=(4, 100), hop=(1, 100))
        if self.steps % self.hop or self.side % 2:
            raise ValueError("steps must be a multiple of hop, and side must be even")

    @property
    def stride(self) -> int:
        """Frames from step to step. A step is a look of the guide, and scores the frames until the next."""
        return look_step(self.fps)


def describe_moves(track: np.ndarray) -> np.ndarray:
    """(steps, 3), the window's move in players' heights and whether it saw a ball -> (steps, MOVES).

    They are the moves into and out of each step, their lengths, that of their difference, and the sighting.
    """
    before, after = track[:, :2].copy(), np.zeros_like(track[:, :2])
    before[0], after[:-1] = 0, before[1:]
    lengths = np.linalg.norm([before, after, after - before], axis=2).T
    return np.column_stack([np.arcsinh(2 * np.hstack([before, after, lengths])), track[:, 2]]).astype("f4")
