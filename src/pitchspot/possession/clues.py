"""What the network of who has the ball is shown at each look.

Lengths are in players' heights and have no left or right, so neither a zoom nor a mirror changes them.
"""

from typing import NamedTuple

import numpy as np

from pitchspot.classes import Role, class_key, role_of
from pitchspot.possession.maps import BALL, HOLDER, RECEPTION
from pitchspot.possession.shirts import FOUND, HEIGHT, PLACE
from pitchspot.scores import Scores

CURVES = (BALL, HOLDER, "play", "throwin", "shot", "challenge", RECEPTION, "touch", "clearance")
USUAL_HEIGHT = 0.08  # of a player, where none is found
CHEST, FEET = -0.2, 0.45  # below a player's middle
SHOWN = 6  # players


class Clues(NamedTuple):
    """For L looks, with any axes before them."""

    ball: np.ndarray  # (L, -1): how likely each map is, how near it is to the ball, and how the ball moves
    players: np.ndarray  # (L, SHOWN, -1): where each stands from the ball, the holder and the contact
    kits: np.ndarray  # (L, SHOWN, 3): the odds that he is there in the first kit, the second, or neither


def curves_of(scores: Scores, rows: np.ndarray) -> np.ndarray:
    """(rows, CURVES, 3): a probability, x and y. All kinds of pass count as `play`."""
    curves = np.zeros((len(rows), len(CURVES), 3), np.float32)
    maps = [(name, scores.auxiliary[name][rows]) for name in CURVES if name in scores.auxiliary]
    listed = np.concatenate([scores.probabilities[rows, :, None], scores.positions[rows]], -1)
    for name, values in [*maps, *zip(map(class_key, scores.classes), listed.swapaxes(0, 1), strict=True)]:
        if name in CURVES or role_of(name) == Role.PASS:
            own = curves[:, CURVES.index(name if name in CURVES else "play")]
            np.copyto(own, values, where=values[:, :1] > own[:, :1])
    return np.nan_to_num(curves)


def clues_of(curves: np.ndarray, players: np.ndarray, kits: np.ndarray, aspect: float) -> Clues:
    """From consecutive looks' `curves_of`, their shirts' first four fields, and those shirts' kits."""
    odds, places = curves[..., 0], curves[..., 1:] * (aspect, 1)
    ball, chest = places[:, 0], places[:, 1]
    contact = places[np.arange(len(places)), 2 + odds[:, 2:].argmax(1)]
    players, kits = np.nan_to_num(players[:, :SHOWN].astype(np.float32)), kits[:, :SHOWN]
    found, middles = players[..., FOUND], players[..., PLACE] * (aspect, 1)
    heights = np.where(found > 0, players[..., HEIGHT], USUAL_HEIGHT).clip(0.005)
    unit = ((found * heights).sum(1) + 1e-3 * USUAL_HEIGHT) / (found.sum(1) + 1e-3)

    came = np.diff(ball, axis=0, prepend=ball[:1]) / unit[:, None]
    goes = np.diff(ball, axis=0, append=ball[-1:]) / unit[:, None]
    moves = np.linalg.norm([came, goes, goes - came], axis=-1).T
    from_the_ball = np.linalg.norm(places[:, 1:] - ball[:, None], axis=-1) / unit[:, None]
    of_ball = [odds, np.sqrt(odds), odds[:, 1:] * _near(from_the_ball / 1.5), _near(moves), _near(moves / 4)]

    def towards(place: np.ndarray, part: float) -> np.ndarray:
        return (place[:, None] - middles) / heights[..., None] - (0, part)

    of_players = [found, *np.broadcast_to(odds.T[:2, :, None], (2, *found.shape))]
    of_players.append(np.broadcast_to(odds[:, 2:].max(1, keepdims=True), found.shape))
    for offset in (towards(chest, CHEST), towards(contact, FEET), towards(ball, FEET)):
        across, down = np.abs(offset[..., 0]), offset[..., 1]
        length = np.hypot(across, down)
        of_players += [np.tanh(across), np.tanh(down), _near(length * 3), _near(length / 1.5)]
    for move in (came, goes):  # whether the ball is coming to him or leaving him
        of_players.append(np.tanh((towards(ball, FEET) * np.tanh(move[:, None])).sum(-1)))
    parts = np.concatenate(of_ball, -1), np.stack(of_players, -1), kits * found[..., None]
    return Clues(*(part.astype(np.float32) for part in parts))


def _near(distance: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + distance**2))
