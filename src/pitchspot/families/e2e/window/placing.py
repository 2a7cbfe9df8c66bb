"""Where the window goes, from a stack model's sightings of the ball and the players, and what it shows."""

from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.families.e2e.window.config import WindowConfig
from pitchspot.possession.ball import EVEN, chains
from pitchspot.video import Frame

LOOKS = 5  # on each side of a step, that decide its place
USUAL_HEIGHT = 0.07  # of a player, as a share of the picture's height, when none is seen
NEAR = 0.35, 0.06  # a player this far across and down from the ball counts half in the size of players there


class Place(NamedTuple):
    """In shares of the picture."""

    x: float
    y: float
    height: float  # of a player there
    seen: bool  # or else the place lies between sightings


def place_window(times: np.ndarray, balls: np.ndarray, players: np.ndarray, now: int, aspect: float) -> Place:
    """The place at look `now` of several, each with a ball (probability, x, y) and its players."""
    likely = np.flatnonzero(balls[:, 0] > EVEN / 4)
    sightings = np.column_stack([times, balls, np.zeros(len(times))])[likely]
    tracks = [likely[chain] for chain in chains(sightings, np.array([aspect, 1]) / max(aspect, 1))]
    track = min(tracks, key=lambda own: max(own[0] - now, now - own[-1]), default=np.array([now]))
    x, y = (float(np.interp(now, track, own)) for own in balls[track, 1:].T)

    sure, across, down, heights = np.moveaxis(players, -1, 0)
    gaps = ((across - x) / NEAR[0]) ** 2 + ((down + heights / 2 - y) / (NEAR[1] + heights / 2)) ** 2
    weights = sure**2 / (1 + gaps) ** 2 / (2 + np.abs(np.arange(len(times)) - now))[:, None]
    height = USUAL_HEIGHT
    if weights.any():
        height = np.exp(np.average(np.log(heights.clip(0.005, 1)), weights=weights))
    return Place(x, y, float(height), bool(tracks) and now in track)


def cut_window(frame: Frame, place: Place, config: WindowConfig) -> np.ndarray:
    """(side, side, CHANNELS), from a frame that has its stack."""
    half = config.side // 2
    rows = max(round(config.player / place.height / 2), 1)  # at half size, as colours are stored
    columns = max(round(rows * frame.aspect), 1)
    left, top = round(place.x * columns - half / 2), round(place.y * rows - half / 2)
    box = 2 * left, 2 * top, config.side, config.side
    grey = [one.grey((2 * columns, 2 * rows), box) for one in frame.stack]
    colours = cv2.cvtColor(frame.rgb((columns, rows), (left, top, half, half)), cv2.COLOR_RGB2YCrCb)
    return np.dstack([*grey, cv2.resize(colours, box[2:])[..., 1:]])


def move_between(before: Place, now: Place, aspect: float) -> tuple[float, float, bool]:
    """A row of a track: the move in players' heights, and whether the ball was seen."""
    return (now.x - before.x) * aspect / now.height, (now.y - before.y) / now.height, now.seen
