"""The maps and shirts of a match as pitchspot would misread them, for `fit_possession.py`."""

from typing import NamedTuple

import numpy as np
from true_play import Truth

from pitchspot.possession.clues import CURVES, curves_of
from pitchspot.possession.kits import Kits
from pitchspot.possession.maps import HOLDER, RECEPTION, looks
from pitchspot.possession.shirts import FOUND, HEIGHT, NEAREST, PLACE, SHIRTS
from pitchspot.scores import Scores
from pitchspot.simulation.match import PEOPLE, PLAYERS, TEAM_SIZE
from pitchspot.simulation.misreading import Errors, map_errors, misread_maps

NEITHER = 2
WEARS = np.array(
    [one // TEAM_SIZE if one < PLAYERS and one % TEAM_SIZE else NEITHER for one in range(PEOPLE)]
)
ORDERS = np.array([[0, 1, 2], [1, 0, 2], [0, 1, 2]])  # of kit odds, to put a wearer's own kit first


class Sight(NamedTuple):
    """The arguments of `clues_of`. The first kit is side 0's."""

    curves: np.ndarray
    players: np.ndarray
    kits: np.ndarray
    aspect: float


def measure(truth: Truth, scores: Scores) -> tuple[Sight, Errors, Errors]:
    """What was seen of a rendered match, the errors in its maps, and those in its players."""
    rows, scale = looks(scores)[: len(truth.ball)], np.array([truth.aspect, 1])
    curves, shirts = curves_of(scores, rows), scores.auxiliary[SHIRTS][rows].astype(np.float32)
    kits = Kits.fit(shirts).odds(shirts)

    # Only those near the place where the ball was seen could have been kept.
    look, person = _near(truth, curves[:, 0, 1:], NEAREST - 3)
    apart = (shirts[:, None, :, PLACE] - truth.people[:, :, None, :2]) * scale / truth.people[:, :, None, 2:]
    distances = np.linalg.norm(apart * (1, 0.5), axis=-1) + (shirts[:, None, :, FOUND] == 0)
    slot = distances[look, person].argmin(1)
    is_his = (distances[look, :, slot].argmin(1) == person) & (distances[look, person, slot] < 0.4)
    odds = kits[look, slot]
    if (is_his * (odds[:, 0] - odds[:, 1]) * np.array([1, -1, 0])[WEARS[person]]).sum() < 0:
        kits, odds = kits[..., ORDERS[1]], odds[:, ORDERS[1]]
    found = shirts[look, slot]
    of_players = [
        found[:, FOUND] * is_his,
        apart[look, person, slot],
        found[:, HEIGHT] / truth.people[look, person, 2],
    ]
    of_players.append(np.take_along_axis(odds, ORDERS[WEARS[person]], 1))
    return (
        Sight(curves, shirts[..., : HEIGHT + 1], kits, float(truth.aspect)),
        map_errors(truth, curves),
        Errors(_player_situations(truth, look, person), np.column_stack(of_players)),
    )


def misread(truth: Truth, of_maps: Errors, of_players: Errors, rng: np.random.Generator) -> Sight:
    scale, curves = np.array([truth.aspect, 1]), misread_maps(truth, of_maps, rng)
    look, person = _near(truth, curves[:, 0, 1:], NEAREST)
    read, true = of_players.borrow(_player_situations(truth, look, person), rng), truth.people[look, person]
    players, kits = np.zeros((len(curves), PEOPLE, 4)), np.zeros((len(curves), PEOPLE, 3))
    middles = true[:, :2] + read[:, 1:3] * true[:, 2:] / scale
    players[look, person] = np.column_stack([read[:, 0], middles, read[:, 3] * true[:, 2]])
    kits[look, person] = np.take_along_axis(read[:, 4:], ORDERS[WEARS[person]], 1)
    distances = np.linalg.norm((players[:, :, None, PLACE] - curves[:, None, :2, 1:]) * scale, axis=-1).min(2)
    order = np.argsort(distances + 9 * (players[..., FOUND] == 0), 1)[:, :NEAREST, None]
    return Sight(curves, *(np.take_along_axis(one, order, 1) for one in (players, kits)), float(truth.aspect))


def roughened(sight: Sight, rng: np.random.Generator) -> Sight:
    """Real video is read worse than rendered video, in ways that differ from one match to the next."""
    curves, players, kits = (one.copy() for one in sight[:3])
    count, rough = len(curves), max(rng.uniform(-0.3, 1.4), 0)

    def drift(*shape: int) -> np.ndarray:
        knots = rng.normal(size=(count // 6 + 2, *shape))
        whole, part = np.divmod(np.arange(count), 6)
        return np.asarray((knots[whole].T * (1 - part / 6) + knots[whole + 1].T * part / 6).T)

    odds = curves[..., 0].clip(1e-4, 1 - 1e-4)
    logits = np.log(odds / (1 - odds)) + rough * (
        rng.normal(-0.3, 0.8, len(CURVES)) + 1.0 * drift(len(CURVES))
    )
    # Soft contacts, and holds that end in no kick, are often all but missed.
    soft = np.isin(CURVES, (HOLDER, RECEPTION, "touch")) * (1 - odds[:, [CURVES.index("play")]])
    logits -= rough * soft * (2 + 1.5 * drift(1)).clip(0)
    curves[..., 0] = 1 / (1 + np.exp(rng.normal(0, 0.4, logits.shape) - logits))
    slip = rough * (0.08 * drift(2) + (0, rng.normal(0, 0.15))) / (sight.aspect, 1)
    curves[:, CURVES.index(HOLDER), 1:] += slip * players[:, :1, HEIGHT]
    players[..., FOUND] *= rng.random(players.shape[:2]) > 0.15 * rough
    players[..., FOUND] **= np.exp(rng.normal(0, 0.5))
    if rng.random() < 0.04:  # grey video, and weights with no players head
        kits[:] = 0, 0, 1
        players[..., FOUND] *= rng.integers(2)
    return Sight(curves, players, kits, sight.aspect)


def _near(truth: Truth, places: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Looks and people, by person and then by time: those in the picture who are nearest to `places`."""
    middles = truth.people[..., :2]
    distances = np.linalg.norm((middles - places[:, None]) * (truth.aspect, 1), axis=-1)
    near = (distances <= np.sort(distances, 1)[:, count - 1, None]) & ((middles > 0) & (middles < 1)).all(-1)
    person, look = np.nonzero(near.T)
    return look, person


def _player_situations(truth: Truth, look: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Whether he is in a team's kit, and how far he overlaps those before and behind him, in each kit."""
    own = truth.people[look, person, None]
    apart = (truth.people[look, :, :2] - own[..., :2]) * (truth.aspect, 1) / own[..., 2:]
    overlap = np.exp(-((apart / (0.35, 0.6)) ** 2).sum(-1)) * (np.arange(PEOPLE) != person[:, None])
    alike, in_front = WEARS[person, None] == WEARS, apart[..., 1] > 0
    overlaps = [
        2 * (overlap * kit * side).max(1) for kit in (alike, ~alike) for side in (in_front, ~in_front)
    ]
    return np.column_stack([3 * (WEARS[person] == NEITHER), *overlaps])
