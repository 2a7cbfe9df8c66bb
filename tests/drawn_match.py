"""A drawn move with known answers, and a model family whose maps are read from its script."""

from dataclasses import dataclass
from types import SimpleNamespace

import cv2
import numpy as np
import torch

from pitchspot.models.checkpoint import save_model
from pitchspot.models.registry import FAMILIES, Family
from pitchspot.scores import Scores

CLASSES = "challenge", "play", "shot", "throwin"
MAPS = "reception", "touch", "clearance", "holder", "ball"
RED, WHITE, YELLOW, GRASS = (205, 30, 35), (240, 240, 240), (240, 235, 50), (70, 125, 50)
SECONDS = 12
# Time, kind, and the place of the ball, which lies at the feet of the player who stands there.
MOVE = [
    (0.8, "play", (0.2, 0.5)),
    (2.0, "reception", (0.4, 0.8)),
    (3.0, "play", (0.4, 0.8)),
    (4.2, "reception", (0.6, 0.5)),
    (4.8, "challenge", (0.6, 0.5)),
    (5.6, "play", (0.6, 0.5)),
    (6.8, "shot", (0.8, 0.8)),
]
PLAYERS = [
    *((place, RED) for place in [(0.2, 0.5), (0.4, 0.8), (0.1, 0.9), (0.7, 0.25)]),
    *((place, WHITE) for place in [(0.6, 0.5), (0.8, 0.8), (0.3, 0.25), (0.9, 0.4)]),
    ((0.5, 0.25), YELLOW),
]


def draw(players=PLAYERS, size=(480, 270), tall=0.11, ground=GRASS, shade=1.0):
    """A shirt is a colour or a pair of stripes. `shade` darkens the right half."""
    picture = np.full((size[1], size[0], 3), ground, np.uint8)
    picture[:, size[0] // 2] = 230
    height = tall * size[1]
    for (x, y), shirt in players:
        left, top = x * size[0] - 0.35 * height, y * size[1] - height

        def part(start, end, half, left=left, top=top):
            rows = slice(round(top + start * height), round(top + end * height))
            return picture[rows, round(left - half * height) : round(left + half * height)]

        part(0, 0.14, 0.07)[:] = part(0.66, 1, 0.1)[:] = 190, 140, 110
        part(0.5, 0.66, 0.15)[:] = 25
        chest = part(0.14, 0.5, 0.17)
        for number, colour in enumerate(stripes := np.reshape(shirt, (-1, 3))):
            chest[:, number :: len(stripes)] = colour
    picture[:, size[0] // 2 :] = picture[:, size[0] // 2 :] * shade
    return cv2.GaussianBlur(picture, (3, 3), 0.6)


def maps(frames, move=MOVE, tall=0.11):
    """(N, 9, 3). A fourth item of a contact is its score. The ball goes straight between contacts."""
    times, rows = np.asarray(frames) / 25, np.zeros((len(frames), len(CLASSES + MAPS), 3), np.float32)
    for time, kind, place, *score in move:
        bump = (score or [0.9])[0] * np.clip(1 - abs(times - time) / 0.25, 0, 1)
        own = rows[:, (CLASSES + MAPS).index(kind)]
        own[bump > own[:, 0]] = np.column_stack([bump, np.tile(place, (len(bump), 1))])[bump > own[:, 0]]
        held = (score or [0.9])[0] * np.clip((0.31 - abs(times - time)) / 0.16, 0, 1) * (kind != "challenge")
        chests = np.tile(np.subtract(place, (0.2 * tall, 0.7 * tall)), (len(held), 1))
        rows[held > rows[:, -2, 0], -2] = np.column_stack([held, chests])[held > rows[:, -2, 0]]
    moments, places = [one[0] for one in move], np.array([one[2] for one in move])
    rows[:, -1, 0] = 0.7 * ((times > moments[0] - 0.34) & (times < moments[-1] + 0.42))
    rows[:, -1, 1:] = np.column_stack([np.interp(times, moments, axis) for axis in places.T])
    return rows


def found(players=PLAYERS, tall=0.11):
    """What the players head would give for `draw`'s picture."""
    rows = [(0.9, x - 0.35 * tall * 9 / 16, y - tall / 2, tall) for (x, y), _ in players]
    return np.reshape(rows, (-1, 4)).astype(np.float32)


def scores_of(move=MOVE, seconds=SECONDS, tall=0.11):
    rows = maps(range(25 * seconds), move, tall)
    auxiliary = {name: rows[:, len(CLASSES) + number] for number, name in enumerate(MAPS)}
    return Scores("match", CLASSES, 25, rows[:, :4, 0], rows[:, :4, 1:], auxiliary=auxiliary)


@dataclass(frozen=True)
class ScriptConfig:
    classes: tuple[str, ...] = CLASSES
    auxiliary: tuple[str, ...] = MAPS
    fps: float = 25.0


class ScriptScorer:
    runtime, ran = "numpy", frozenset()

    def __init__(self, checkpoint):
        self.checkpoints = [checkpoint]

    def cost(self, effort):
        return 0.001

    def begin(self, request):
        outputs = len(CLASSES) + len(self.checkpoints[0].config.auxiliary)
        rows = maps(range(25 * SECONDS))[:, :outputs]
        return SimpleNamespace(
            needs_stacks=False,
            frames=request.wanted,
            wants=lambda index: True,
            feed=lambda index, frame: rows[None, index % len(rows)],
            finish=lambda length: rows[:0],
            seen=lambda frames: {"players": np.tile(found(), (len(frames), 1, 1))},
        )


def load_scorers(checkpoints, device):
    return [ScriptScorer(one) for one in checkpoints]


def script_weights(path, monkeypatch, **settings):
    parts = (f"{__name__}:{name}" for name in ("ScriptConfig", "ScriptScorer", "load_scorers"))
    monkeypatch.setitem(FAMILIES, "script", Family(*parts))
    state = {"unused": torch.zeros(1)}  # the oldest safetensors cannot write a file with no tensor
    save_model(SimpleNamespace(family="script", config=ScriptConfig(**settings), state_dict=state.copy), path)
    return path
