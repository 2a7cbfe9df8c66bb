"""SoccerNet's action and ball labels, and its results_spotting.json."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events, Labels
from pitchspot.files import write_text
from pitchspot.formats.games import game_and_half, half_id, write_games
from pitchspot.formats.text import entry_errors, parse_name, parse_number
from pitchspot.times import parse_time

ACTION_LABELS, BALL_LABELS, RESULTS = "Labels-v2.json", "Labels-ball.json", "results_spotting.json"

ACTION_CLASSES = (
    *("Penalty", "Kick-off", "Goal", "Substitution", "Offside", "Shots on target", "Shots off target"),
    *("Clearance", "Ball out of play", "Throw-in", "Foul", "Indirect free-kick", "Direct free-kick"),
    *("Corner", "Yellow card", "Red card", "Yellow->red card"),
)
BALL_CLASSES = (
    *("PASS", "DRIVE", "HEADER", "HIGH PASS", "OUT", "CROSS", "THROW IN", "SHOT", "BALL PLAYER BLOCK"),
    *("PLAYER SUCCESSFUL TACKLE", "FREE KICK", "GOAL"),
)
# Rough: a DFL play also covers crosses and free kicks, and a challenge need not win the ball.
BALL_NAMES = {"play": "PASS", "throwin": "THROW IN", "challenge": "PLAYER SUCCESSFUL TACKLE"}

Games = Iterable[tuple[str, str, Any]]  # as from games.read_games


def with_ball_names(events: Events) -> Events:
    """The DFL classes under the nearest names of SoccerNet's ball task."""
    return Events(events.table.assign(event=events.table["event"].replace(BALL_NAMES)))


def parse_labels(games: Games) -> Labels:
    """A half is the video `<game>/<half>`, labelled throughout."""
    rows, sources = [], []
    for game, name, content in games:
        for source, entry in entries(name, content, "annotations"):
            with entry_errors(source):
                rows.append(_event(game, entry, game_clock(entry)[0]))
            sources.append(source)
    return Labels(Events(Events.from_rows(rows).table.assign(source=sources)))


def parse_results(games: Games) -> Events:
    return Events.concat(Events.from_rows(_results(*game)) for game in games)


def _results(game: str, name: str, content: Any) -> Iterator[tuple[str, float, str, float]]:
    for source, entry in entries(name, content, "predictions"):
        with entry_errors(source):
            half = int(parse_number(entry["half"], "half")) if "half" in entry else game_clock(entry)[0]
            yield *_event(game, entry, half), parse_number(entry["confidence"], "confidence")


def entries(name: str, content: Any, key: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(content, dict) or not isinstance(content.get(key), list):
        raise FormatError(f"{name}: has no list of {key!r}")
    return ((f"{name} entry {number}", entry) for number, entry in enumerate(content[key], 1))


def _event(game: str, entry: dict[str, Any], half: int) -> tuple[str, float, str]:
    if entry.get("position") in (None, ""):
        try:
            time = parse_time(game_clock(entry)[1])
        except UsageError as error:
            raise ValueError(error) from error
    else:
        time = parse_number(entry["position"], "position") / 1000
    return half_id(game, half), time, parse_name(entry["label"], "label")


def game_clock(entry: dict[str, Any]) -> tuple[int, str]:
    half, dash, clock = entry["gameTime"].partition("-")
    if not dash or not half.strip().isdecimal():
        raise ValueError(f"the gameTime {entry['gameTime'][:40]!r} is not like '2 - 07:41'")
    return int(half), clock


def write_results(events: Events, path: str | Path, video_ids: Iterable[str] = ()) -> None:
    """Write a folder tree or .zip that SoccerNet's evaluator takes, or one game's .json file.

    DFL classes get their ball names. The evaluator wants a file for every game, so pass the
    `video_ids` that were read: those without events get an empty list.
    """
    games = {}
    for game, rows in _by_game(with_ball_names(events), video_ids).items():
        predictions = [entry | {"half": str(half), "confidence": repr(score)} for half, score, entry in rows]
        games[game] = {"UrlLocal": game, "predictions": predictions}
    if Path(path).suffix.lower() != ".json":
        write_games(path, RESULTS, games)
    elif len(games) > 1:
        raise UsageError(f"{path}: one JSON file holds one game, not {len(games)}; write a folder or a .zip")
    else:
        write_text(
            path, json.dumps(next(iter(games.values()), {"UrlLocal": "", "predictions": []}), indent=1)
        )


def write_labels(labels: Labels, path: str | Path, name: str = BALL_LABELS) -> None:
    """Write `<game>/<name>` for every game below a folder. Class names are written as they are."""
    unknown = {"team": "not applicable", "visibility": "visible"}
    games = {
        game: {"UrlLocal": game, "annotations": [entry | unknown for _, _, entry in rows]}
        for game, rows in _by_game(labels.events, labels.video_ids).items()
    }
    write_games(path, name, games)


def _by_game(events: Events, video_ids: Iterable[str]) -> dict[str, list[tuple[int, float, dict[str, str]]]]:
    halves: dict[tuple[str, int], str] = {}
    for video_id in sorted({*video_ids, *events.video_ids}):
        if (other := halves.setdefault(game_and_half(video_id), video_id)) != video_id:
            raise UsageError(f"{other} and {video_id} are the same half of one game; give only one of them")
    games: dict[str, list[Any]] = {game: [] for game, _ in halves}
    for video_id, time, label, score in events.sorted().table.iloc[:, :4].itertuples(index=False):
        game, half = game_and_half(video_id)
        position = round(time * 1000)
        clock = f"{half} - {position // 60000:02}:{position // 1000 % 60:02}"
        games[game].append((half, score, {"gameTime": clock, "label": label, "position": str(position)}))
    return games
