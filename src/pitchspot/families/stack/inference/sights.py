"""What the players head and the pitch head saw, kept until its frames' rows are given."""

from collections.abc import Iterable, Sequence

import numpy as np

from pitchspot.families.stack.heads import HEADS, read_pitch, read_players
from pitchspot.families.stack.inference.backend import Backend, Network
from pitchspot.families.stack.inference.framing import Framing
from pitchspot.pitch import view
from pitchspot.pitch.fit import fit_pitch
from pitchspot.video import Frame
from pitchspot.video.scaling import Size

EVERY = {"players": 4, "pitch": 12}  # frames
MOST_PLAYERS, LEAST_PLAYER = 32, 0.15
SHAPES = {"players": (MOST_PLAYERS, 4), "pitch": view.SHAPE}


def head_maps(backend: Backend, network: Network, frame: Frame, size: Size) -> dict[str, np.ndarray]:
    """Both heads' maps of one still picture, which takes a run of the backbone for itself."""
    taps = backend.workers.submit(network.features, [[backend.picture(frame, size)] * 3]).result()
    return {head: network.see(head, taps)()[0] for head in HEADS}


def read_sight(head: str, cells: np.ndarray, framing: Framing, aspect: float) -> np.ndarray:
    """`read_players`'s rows, or `fit_pitch`'s view. Zeros stand for nothing."""
    sight = np.zeros(SHAPES[head], np.float32)
    if head == "players":
        players = read_players(cells, *framing, LEAST_PLAYER)[:MOST_PLAYERS]
        sight[: len(players)] = players
    elif (matrix := fit_pitch(read_pitch(cells, *framing, aspect))) is not None:
        sight[:] = matrix
    return sight


class Sights:
    """Of these `heads`, in a video whose pictures have this `aspect`."""

    def __init__(self, heads: Iterable[str], aspect: float) -> None:
        self._aspect = aspect
        self._held: dict[str, dict[int, np.ndarray]] = {head: {} for head in heads}

    def due(self, frames: Sequence[int]) -> dict[str, list[int]]:
        """For each head, those of the frames that it is to see."""
        return {head: own for head in self._held if (own := [n for n in frames if n % EVERY[head] == 0])}

    def put(self, head: str, frame: int, cells: np.ndarray, framing: Framing) -> None:
        self._held[head][frame] = read_sight(head, cells, framing, self._aspect)

    def take(self, frames: Sequence[int]) -> dict[str, np.ndarray]:
        """An array for each head, with zeros where it did not look. Earlier frames are forgotten."""
        arrays = {head: np.zeros((len(frames), *SHAPES[head]), np.float32) for head in self._held}
        for head, held in self._held.items():
            for row, frame in enumerate(frames):
                arrays[head][row] = held.get(frame, 0)
            self._held[head] = {frame: one for frame, one in held.items() if not frames or frame > frames[-1]}
        return arrays
