"""SoccerNet's action and ball labels, and its results_spotting.json."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

from pitchspot.classes import class_key
from pitchspot.errors import FormatError, UsageError
from pitchspot.events import COLUMNS, Events, Labels
from pitchspot.formats.e2e_spot import frame_rate
from pitchspot.formats.fields import field_texts, from_records, other_fields
from pitchspot.formats.games import game_and_half, half_id, write_games
from pitchspot.formats.sides import known_sides, likeliest_sides
from pitchspot.formats.text import entry_errors, parse_number
from pitchspot.times import parse_time

log = logging.getLogger(__name__)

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
BALL_NAMES = {
    "play": "PASS",
    "throwin": "THROW IN",
    "challenge": "PLAYER SUCCESSFUL TACKLE",
    "shot": "SHOT",
    "reception": "DRIVE",
}

_LABELS = ("annotations", "actions")  # the second is SoccerTrack's
_TEAM_NAME = "team_name"  # in our predictions, whose `team` has to be a side
_READ = ("gameTime", "label", "position", "half", "confidence", "score", "frame")

Games = Iterable[tuple[str, str, Any]]  # as from games.read_games


def parse_games(games: Games, need_scores: bool = False, fps: float | None = None) -> Labels:
    """Labels or predictions. A half is the video `<game>/<half>`, labelled throughout.

    A game that lies in no folder is called as its file says, and if it has only a first half, so is that.
    """
    parts, halves, named = [], [], True
    for folder, name, content in games:
        key = next((key for key in _LABELS if isinstance(content, dict) and key in content), "predictions")
        rows, sources = [], []
        for source, entry in entries(name, content, "predictions" if need_scores else key):
            with entry_errors(source):
                rows.append(_record(entry, content, need_scores or key == "predictions", fps))
            sources.append(source)
        game, named = folder or _own_name(name, content), named and bool(folder)
        ids = {half: half_id(game, half) for half in {1, 2, *(half for half, _ in rows)}}
        if game and not folder and all(half == 1 for half, _ in rows):
            ids[1] = game
        parts.append(from_records([record | {"video_id": ids[half]} for half, record in rows], sources))
        halves += [ids[1], ids[2]]
    return Labels(Events.concat(parts), halves=halves, named=named)


def _own_name(name: str, content: dict[str, Any]) -> str:
    """ "" for a file with one of the standard names that does not say what game it is of."""
    for key in ("UrlLocal", "match_id"):
        if isinstance(content.get(key), str | int) and (game := str(content[key]).strip("/ ")):
            return game
    file = PurePath(name).name
    standard = file.lower() in (known.lower() for known in (ACTION_LABELS, BALL_LABELS, RESULTS))
    return "" if standard else PurePath(file.removesuffix(".gz")).stem


def entries(name: str, content: Any, key: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(content, dict) or not isinstance(content.get(key), list):
        raise FormatError(f"{name}: has no list of {key!r}")
    return ((f"{name} entry {number}", entry) for number, entry in enumerate(content[key], 1))


def _record(
    entry: dict[str, Any], content: dict[str, Any], scored: bool, fps: float | None
) -> tuple[int, dict[str, Any]]:
    """The half, and the event's fields. T-DEED's inference gives only a frame."""
    by_frame = "frame" in entry and "gameTime" not in entry
    if "half" in entry and (scored or "gameTime" not in entry):
        half = int(parse_number(entry["half"], "half"))
    else:
        half = 1 if by_frame else game_clock(entry)[0]
    if entry.get("position") not in (None, ""):
        time = parse_number(entry["position"], "position") / 1000
    elif by_frame:
        time = parse_number(entry["frame"], "frame") / frame_rate(content, fps)
    else:
        time = parse_time(game_clock(entry)[1])
    record = {"time": time, "event": entry["label"]}
    if scored:
        key = "score" if "score" in entry and "confidence" not in entry else "confidence"
        record["score"] = parse_number(entry[key], key)
    if scored and _TEAM_NAME in entry:
        return half, record | other_fields(entry, (*_READ, _TEAM_NAME)) | {"team": entry[_TEAM_NAME]}
    return half, record | other_fields(entry, _READ)


def game_clock(entry: dict[str, Any]) -> tuple[int, str]:
    half, dash, clock = entry["gameTime"].replace("\N{EN DASH}", "-").partition("-")
    if not dash or not half.strip().isdecimal():
        raise ValueError(f"the gameTime {entry['gameTime'][:40]!r} is not like '2 - 07:41'")
    return int(half), clock


def write_results(events: Events, path: str | Path, video_ids: Iterable[str] = ()) -> None:
    """Write a folder tree or .zip that SoccerNet's evaluator takes, or one game's .json file.

    Our classes get their ball names. The evaluator wants a file for every game, so pass the
    `video_ids` that were read: those without events get an empty list.
    """
    if sided := _is_ball_task(events):
        names = {name: BALL_NAMES.get(class_key(name), name) for name in events.classes}
        events = Events(events.table.assign(event=events.table["event"].map(names)))
    games = {}
    for game, rows in _by_game(events, path, video_ids, sided).items():
        predictions = [entry | {"half": str(half), "confidence": repr(score)} for half, score, entry in rows]
        games[game] = {"UrlLocal": game, "predictions": predictions}
    if not games and Path(path).suffix.lower() == ".json":
        games[""] = {"UrlLocal": "", "predictions": []}
    write_games(path, RESULTS, games)


def note_guessed_sides(events: Events, path: str | Path) -> None:
    """Say so if `write_results` has to guess which goal a team defends."""
    if _is_ball_task(events) and (guessed := known_sides(events).isna().sum()):
        cure = "; `pitchspot export --left TEAM` says who starts on the left" if events.teams else ""
        log.info(f"{path}: the side (left or right) of {guessed} of {len(events)} events is a guess{cure}")


def _is_ball_task(events: Events) -> bool:
    """`Throw-in` is also a class of the action task, and stays so among that task's names."""
    return not set(events.classes) <= set(ACTION_CLASSES)


def write_labels(labels: Labels, path: str | Path, name: str = BALL_LABELS) -> None:
    """Write `<game>/<name>` for every game below a folder. Class names are written as they are."""
    unknown = {"team": "not applicable", "visibility": "visible"}
    games = {
        game: {"UrlLocal": game, "annotations": [entry | unknown | entry for _, _, entry in rows]}
        for game, rows in _by_game(labels.events, path, labels.video_ids).items()
    }
    write_games(path, name, games)


def games_of(video_ids: Iterable[str], path: str | Path) -> list[str]:
    """The games that `path` would hold. Raise if it cannot hold these videos."""
    halves: dict[tuple[str, int], str] = {}
    for video_id in sorted(set(video_ids)):
        if (other := halves.setdefault(game_and_half(video_id), video_id)) != video_id:
            raise UsageError(f"{other} and {video_id} are the same half of one game; give only one of them")
    games = list(dict.fromkeys(game for game, _ in halves))
    if len(games) > 1 and Path(path).suffix.lower() == ".json":
        raise UsageError(f"{path}: one JSON file holds one game, not {len(games)}; write a .zip or a .csv")
    return games


def _by_game(
    events: Events, path: str | Path, video_ids: Iterable[str], sided: bool = False
) -> dict[str, list[tuple[int, float, dict[str, str]]]]:
    """If `sided`, every entry's team is `left` or `right`, without which the team task's evaluator stops."""
    games: dict[str, list[Any]] = {game: [] for game in games_of([*video_ids, *events.video_ids], path)}
    events = events.sorted()
    others = {
        f"{name} (own)" if name in (*_READ, _TEAM_NAME) else str(name): texts
        for name in (*COLUMNS[4:], *events.extra_columns)
        if any(texts := field_texts(events, name))
    }
    sides, teams = likeliest_sides(events).tolist() if sided else [], events.table["team"].tolist()
    halves = {video_id: game_and_half(video_id) for video_id in events.video_ids}
    for row, (video_id, time, label, score) in enumerate(events.table.iloc[:, :4].itertuples(index=False)):
        game, half = halves[video_id]
        position = round(time * 1000)
        clock = f"{half} - {position // 60000:02}:{position // 1000 % 60:02}"
        entry = {"gameTime": clock, "label": label, "position": str(position)}
        entry |= {name: texts[row] for name, texts in others.items() if texts[row]}
        if sided and teams[row] != sides[row]:
            entry |= {"team": sides[row], _TEAM_NAME: teams[row]}
        games[game].append((half, score, entry))
    return games
