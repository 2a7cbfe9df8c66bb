"""Seeing a match through pitchspot's own errors, without rendering it.

A few rendered minutes show what the maps and the players head made of each situation. Each look of another
match then borrows the errors of a like situation, and goes on along the same stretch while that stays alike,
so that errors last as long as they really do.
"""

from typing import NamedTuple

import numpy as np
from true_play import Truth

from pitchspot.possession.clues import CHEST, CURVES, curves_of
from pitchspot.possession.kits import Kits
from pitchspot.possession.maps import HOLDER, RECEPTION, looks
from pitchspot.possession.shirts import FOUND, HEIGHT, NEAREST, PLACE, SHIRTS
from pitchspot.scores import Scores
from pitchspot.simulation.match import NOBODY, PEOPLE, PLAYERS, TEAM_SIZE

NEITHER = 2
WEARS = np.array(
    [one // TEAM_SIZE if one < PLAYERS and one % TEAM_SIZE else NEITHER for one in range(PEOPLE)]
)
ORDERS = np.array([[0, 1, 2], [1, 0, 2], [0, 1, 2]])  # of kit odds, to put a wearer's own kit first
ALIKE = 10  # situations, among which one is drawn
ASTRAY = 1.5  # players' heights from the ball, beyond which a map's place is taken to be on somebody else


class Sight(NamedTuple):
    """The arguments of `clues_of`. The first kit is side 0's."""

    curves: np.ndarray
    players: np.ndarray
    kits: np.ndarray
    aspect: float


class Errors(NamedTuple):
    """Rows in order of time, so that the next row is the next look at the same thing."""

    situations: np.ndarray
    readings: np.ndarray

    def borrow(self, situations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        own, others = np.float32(situations), np.float32(self.situations)
        distances = (others**2).sum(1) - 2 * own @ others.T + (own**2).sum(1)[:, None]
        picks, pick = [], -1
        for row in distances:
            pick = (pick + 1) % len(row)
            if row[pick] > 1.5 * row.min() + 0.15 or rng.random() < 0.05:
                pick = rng.choice(
                    np.argpartition(row + 0.05 * rng.random(len(row), np.float32), ALIKE)[:ALIKE]
                )
            picks.append(pick)
        return np.asarray(self.readings[picks])


def joined(errors: list[Errors]) -> Errors:
    return Errors(*map(np.concatenate, zip(*errors, strict=True)))


def measure(truth: Truth, scores: Scores) -> tuple[Sight, Errors, Errors]:
    """What was seen of a rendered match, the errors in its maps, and those in its players."""
    rows, scale = looks(scores)[: len(truth.ball)], np.array([truth.aspect, 1])
    curves, shirts = curves_of(scores, rows), scores.auxiliary[SHIRTS][rows].astype(np.float32)
    kits = Kits.fit(shirts).odds(shirts)

    aims, unit = _aims(truth)
    offsets = (curves[..., 1:] - aims) * scale / unit[:, None, None]
    to_people = (curves[:, :, None, 1:] - truth.people[:, None, :, :2]) * scale / truth.people[:, None, :, 2:]
    nearest = np.linalg.norm(to_people, axis=-1).argmin(-1)[..., None, None]
    of_maps = np.concatenate(
        [curves[..., :1], offsets, np.take_along_axis(to_people, nearest, 2)[:, :, 0]], -1
    )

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
        Errors(_ball_situations(truth), of_maps),
        Errors(_player_situations(truth, look, person), np.column_stack(of_players)),
    )


def misread(truth: Truth, of_maps: Errors, of_players: Errors, rng: np.random.Generator) -> Sight:
    scale, (aims, unit) = np.array([truth.aspect, 1]), _aims(truth)
    borrowed = of_maps.borrow(_ball_situations(truth), rng)
    borrowed[..., [1, 3]] *= rng.choice([-1, 1])
    places = aims + borrowed[..., 1:3] * unit[:, None, None] / scale
    to_people = np.linalg.norm((places[:, :, None] - truth.people[:, None, :, :2]) * scale, axis=-1)
    somebody = np.take_along_axis(truth.people, to_people.argmin(-1)[..., None], 1)
    astray = np.linalg.norm(borrowed[..., 1:3], axis=-1, keepdims=True) > ASTRAY
    places = np.where(astray, somebody[..., :2] + borrowed[..., 3:] * somebody[..., 2:] / scale, places)
    curves = np.concatenate([borrowed[..., :1], places.clip(0, 1)], -1)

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


def _aims(truth: Truth) -> tuple[np.ndarray, np.ndarray]:
    """(looks, CURVES, 2): where each map should point; and the height of the player nearest to the ball."""
    rows = np.arange(len(truth.ball))
    to_ball = np.linalg.norm((truth.people[..., :2] - truth.ball[:, None, :2]) * (truth.aspect, 1), axis=-1)
    unit = truth.people[rows, to_ball.argmin(1), 2]
    aims = np.repeat(truth.ball[:, None, :2], len(CURVES), 1)
    holder = _holder_nearby(truth)
    chests = truth.people[rows, holder, :2] + np.outer(unit, (0, CHEST))
    aims[holder != NOBODY, CURVES.index(HOLDER)] = chests[holder != NOBODY]
    return aims, unit


def _holder_nearby(truth: Truth) -> np.ndarray:
    """The holder at this look, or else at the next or the one before."""
    holder = np.pad(truth.holder, 1, "edge")
    now, before, after = holder[1:-1], holder[:-2], holder[2:]
    return np.select([now != NOBODY, after != NOBODY], [now, after], before)


def _ball_situations(truth: Truth) -> np.ndarray:
    lags = truth.times[:, None] - truth.contact_times
    close = np.exp(-((lags / 0.2) ** 2))
    kinds = [1.5 * (close * (truth.contact_events == name)).max(1) for name in CURVES[2:]]
    around = [np.exp(-(((lags - lag) / 0.25) ** 2)).max(1) / 2 for lag in (-0.3, 0.3)]
    held = np.pad(truth.holder != NOBODY, 1, "edge")
    inside = ((truth.ball[:, :2] > 0) & (truth.ball[:, :2] < 1)).all(1)
    reach = np.linalg.norm((truth.people[..., :2] - truth.ball[:, None, :2]) * (truth.aspect, 1), axis=-1)
    crowd = np.exp(-(np.sort(reach / truth.people[..., 2], 1)[:, :2] ** 2))  # whoever may hide the ball
    motion = np.tanh(truth.ball[:, 2] / 2) / 2, np.tanh(truth.ball[:, 3] / 10) / 2
    return np.column_stack(
        [*kinds, *around, held[:-2] * 0.7, held[1:-1], held[2:] * 0.7, 3 * inside, *motion, crowd]
    )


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
