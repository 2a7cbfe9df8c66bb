"""SoccerNet's tree of games, in a folder or a zip, and the names of their videos."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from pitchspot.errors import FormatError
from pitchspot.files import atomic, check_unpacked, reading, write_text
from pitchspot.formats.text import parse_json, read_json

MAX_ZIP_BYTES = 4 << 30  # of the files that are read, unpacked

_HALF = re.compile(r"([12])(?:_(?:\d+p|HQ|LQ))?", re.IGNORECASE)
_WHOLE_GAME = re.compile(r"\d{3,4}p")


def read_games(path: str | Path, names: Sequence[str]) -> Iterator[tuple[str, str, Any]]:
    """(game, the file's name for messages, its JSON) for each game of a folder or zip, or for one file.

    A game is its folder's path below the one given, so "" for a file at the top. Where a game has
    several of `names`, the earliest in the list is read. Predictions are never mixed with labels.
    """
    path = Path(path)
    with reading(path):
        if path.is_dir():
            files = (file.relative_to(path).as_posix() for file in path.rglob("*"))
            for game, name in _one_a_game(path, files, names).items():
                yield game, str(path / name), read_json(path / name)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                chosen = _one_a_game(path, archive.namelist(), names)
                entries = [archive.getinfo(name) for name in chosen.values()]
                check_unpacked(path, entries, MAX_ZIP_BYTES)
                for game, entry in zip(chosen, entries, strict=True):
                    if entry.flag_bits & 1:
                        raise FormatError(f"{path}: has a password; unpack it first")
                    name = f"{path}/{entry.filename}"
                    with archive.open(entry) as file:
                        yield game, name, parse_json(file, name)
        else:
            yield "", str(path), read_json(path)


def _one_a_game(path: Path, files: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    rank = {name.lower(): index for index, name in enumerate(names)}
    split = ((*file.replace("\\", "/").rpartition("/")[::2], file) for file in files)
    chosen: dict[str, tuple[str, str]] = {}
    for game, place, file in sorted((g, rank[n.lower()], file) for g, n, file in split if n.lower() in rank):
        chosen.setdefault(game, (names[place].lower(), file))
    if not chosen:
        raise FormatError(f"{path}: holds no {' or '.join(names)}")
    results = {game: file for game, (name, file) in chosen.items() if not name.startswith("labels")}
    return results or {game: file for game, (_, file) in chosen.items()}


def game_file(path: str | Path, game: str, name: str) -> str:
    """Where a game's file lies in the folder or zip `path`, on any system that unpacks it."""
    if PureWindowsPath(game).anchor or ".." in re.split(r"[/\\]", game) or "\0" in game:
        raise FormatError(f"{path}: the video_id {game!r} would be written outside it")
    return str(PurePosixPath(game, name))


def write_games(path: str | Path, name: str, games: Mapping[str, Any]) -> None:
    """Write each game's JSON as `<game>/<name>`, in a folder or a .zip. A .json file holds one game."""
    if Path(path).suffix.lower() == ".json":
        (content,) = games.values()
        return write_text(path, json.dumps(content, indent=1))
    texts = {game_file(path, game, name): json.dumps(content, indent=1) for game, content in games.items()}
    if Path(path).suffix.lower() == ".zip":
        with atomic(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            for file, text in texts.items():
                archive.writestr(file, text)
    else:
        for file, text in texts.items():
            write_text(Path(path, file), text)


def game_and_half(video_id: str) -> tuple[str, int]:
    """`game/2_720p` and `game/2` are second halves; `game/720p`, and any other video, is a whole game."""
    game, _, name = video_id.rpartition("/")
    if half := _HALF.fullmatch(name):
        return game, int(half[1])
    return game if _WHOLE_GAME.fullmatch(name) else video_id, 1


def half_id(game: str, half: int) -> str:
    return f"{game}/{half}" if game else str(half)
