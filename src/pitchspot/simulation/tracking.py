"""A real match's tracks and event log, as NAME.npz beside NAME_events.csv."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pitchspot.classes import class_key
from pitchspot.errors import FormatError
from pitchspot.files import open_arrays, reading
from pitchspot.formats.table import read_blocks
from pitchspot.formats.text import entry_errors, parse_number
from pitchspot.simulation.match import HALF_LENGTH, HALF_WIDTH, PLAYERS, TEAM_SIZE

STEP_S = 0.08  # between the rows of `Tracking`, whatever the file's rate
MAX_BYTES, MAX_EVENTS, MINUTES = 256 << 20, 10_000, (5, 130)
_SHAPES = {"time": (), "ball": (3,), "alive": (), "players": (PLAYERS, 2)}  # of a row
_KIND_OF_TYPE = {  # by `class_key`
    "play": "pass",
    "throwin": "throw-in",
    "shotatgoal": "shot",
    "kick-off": "kick-off",
    "goalkick": "goal kick",
    "free kick": "free kick",
    "cornerkick": "corner",
    "tacklinggame": "duel",
}


class Logged(NamedTuple):
    """An event of the log, or a contact inferred from the tracks."""

    row: int
    kind: str
    player: int  # in a duel, the one who had the ball
    rival: int | None = None


class Tracking(NamedTuple):
    """As in a `Match`, the origin is the centre spot, and each team's keeper comes first."""

    ball: np.ndarray  # (rows, 3)
    players: np.ndarray  # (rows, PLAYERS, 2)
    alive: np.ndarray  # (rows,): the ball is in play
    events: list[Logged]


def read_tracking(folder: Path) -> Tracking:
    """The largest match in `folder`."""
    paths = [path for path in folder.glob("*.npz") if _log_of(path).is_file()]
    if not paths:
        raise FormatError(f"{folder}: holds no NAME.npz with a NAME_events.csv beside it")
    path = max(paths, key=lambda path: path.stat().st_size)
    with reading(path), entry_errors(str(path)):
        arrays = _read_arrays(path)
        time = arrays["time"].astype(float)
        if not (len(time) and MINUTES[0] <= (time[-1] - time[0]) / 60 <= MINUTES[1]):
            raise ValueError(f"it must last from {MINUTES[0]} to {MINUTES[1]} minutes")
        if not (np.abs(np.diff(time) - 0.055) < 0.05).all():
            raise ValueError("time must rise in seconds, with 10 to 100 rows a second and no gaps")
        rows = np.interp(np.arange(time[0], time[-1], STEP_S), time, np.arange(len(time))).round().astype(int)
        ball = arrays["ball"][rows] - (HALF_LENGTH, HALF_WIDTH, 0)
        players = arrays["players"][rows] - (HALF_LENGTH, HALF_WIDTH)
        if not all((np.abs(places[..., :2]) < (70, 50)).all() for places in (ball, players)):
            raise ValueError("every place must be given, in metres from a corner of a 105 by 68 pitch")
        keepers, teams = arrays["keeper"].astype(bool), arrays["team_id"]
        home = teams == teams[np.argmin(players[0, :, 0])]  # it attacks +x
        if (home.sum(), (keepers & home).sum(), keepers.sum()) != (TEAM_SIZE, 1, 2):
            raise ValueError(f"there must be two teams of {TEAM_SIZE}, each with one keeper")
    order = np.lexsort((~keepers, ~home))
    numbers = {str(name): number for number, name in enumerate(arrays["player_id"][order])}
    events = _read_log(_log_of(path), numbers, time[0], len(rows))
    return Tracking(np.nan_to_num(ball), players[:, order], arrays["alive"][rows].astype(bool), events)


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}_events.csv")


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with open_arrays(path, MAX_BYTES) as file:
            arrays = {name: np.asarray(file[name]) for name in (*_SHAPES, "player_id", "team_id", "keeper")}
    except (KeyError, MemoryError) as error:
        raise ValueError(error.args[0]) from error
    for name, array in arrays.items():
        shape = (arrays["time"].size, *_SHAPES[name]) if name in _SHAPES else (PLAYERS,)
        if array.shape != shape:
            raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return arrays


def _read_log(path: Path, numbers: dict[str, int], start: float, rows: int) -> list[Logged]:
    events: list[Logged] = []
    for block in read_blocks(path, lambda cells, _: sorted({"time", "event_type"} - {*_tidy(cells)})):
        for line, cells in zip(block.lines, block.rows, strict=True):
            entry = dict(zip(_tidy(block.header), map(str.strip, cells), strict=False))
            with entry_errors(f"{path} line {line}"):
                row = round((parse_number(entry["time"], "time", decimal_comma=True) - start) / STEP_S)
                if (kind := _KIND_OF_TYPE.get(class_key(entry["event_type"]))) and 0 <= row < rows:
                    events.append(_logged(entry, row, kind, numbers))
            if len(events) > MAX_EVENTS:
                raise FormatError(f"{path}: has more than the limit of {MAX_EVENTS:,} events")
    if not events:
        raise FormatError(f"{path}: has no Play, TacklingGame or other known event within the tracks' time")
    return sorted(events, key=lambda event: event.row)


def _tidy(names: list[str]) -> list[str]:
    return [name.strip().lower() for name in names]


def _logged(entry: dict[str, str], row: int, kind: str, numbers: dict[str, int]) -> Logged:
    def player(name: str) -> int:
        if name not in numbers:
            raise ValueError(f"the player {name[:40]!r} has no track")
        return numbers[name]

    if kind != "duel":
        return Logged(row, kind, player(entry.get("play_player") or entry["player_id"]))
    winner, loser = player(entry["tackle_winner"]), player(entry["tackle_loser"])
    if entry.get("tackle_winner_role", "").lower() == "withballcontrol":
        return Logged(row, "duel", winner, loser)
    return Logged(row, "tackle", loser, winner)
