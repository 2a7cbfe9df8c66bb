"""SoccerNet's replay files: the scenes in Labels-cameras.json, and results_grounding.json."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pitchspot.classes import class_key
from pitchspot.formats.games import read_games, write_games
from pitchspot.formats.soccernet import ACTION_CLASSES, entries, game_clock
from pitchspot.formats.text import entry_errors, parse_name, parse_number
from pitchspot.times import parse_time

CAMERA_LABELS = "Labels-cameras.json"
RESULTS = ("results_grounding.json", "Detection-replays.json")
_ACTIONS = {class_key(name): name for name in ACTION_CLASSES}


class Link(NamedTuple):
    """The live action that a replay shows."""

    label: str
    half: int
    time: float
    clock: int  # its whole seconds as written, which are what the metric uses


class CameraScene(NamedTuple):
    half: int
    start: float
    end: float
    clock: int  # the whole seconds of its end as written, by which predictions name it
    camera: str
    change: str  # how it ends: abrupt, logo, smooth or other
    is_replay: bool
    link: Link | None

    @property
    def action(self) -> Link | None:
        """The link, if it is to one of the 17 actions in the scene's own half."""
        link = self.link
        return link if link and link.half == self.half and link.label in ACTION_CLASSES else None


class Answer(NamedTuple):
    """A replay, and the (time, score) pairs predicted for it."""

    half: int
    start: float
    end: float
    detections: Sequence[tuple[float, float]]


def read_scenes(path: str | Path) -> dict[str, list[CameraScene]]:
    """Each game's scenes in file order, from a folder, a zip or one file."""
    games = {}
    for game, name, content in read_games(path, [CAMERA_LABELS]):
        scenes: list[CameraScene] = []
        for source, entry in entries(name, content, "annotations"):
            with entry_errors(source):
                half, clock = game_clock(entry)
                start = scenes[-1].end if scenes and scenes[-1].half == half else 0.0
                link = _link(entry["link"]) if entry.get("link") else None
                camera = " ".join(str(entry.get("label") or "").split())
                kind = camera, entry.get("change_type", ""), entry.get("replay") == "replay"
                scenes.append(CameraScene(half, start, *_times(entry, clock), *kind, link))
        games[game] = scenes
    return games


def _link(entry: dict[str, Any]) -> Link:
    half = int(parse_number(entry["half"], "half"))
    label = parse_name(entry["label"], "label")
    return Link(_ACTIONS.get(class_key(label), label), half, *_times(entry, entry["time"]))


def _times(entry: dict[str, Any], clock: str) -> tuple[float, int]:
    """The exact time, where a position gives it, and the clock's whole seconds."""
    seconds = parse_time(clock)
    position = entry.get("position")
    return seconds if position in (None, "") else parse_number(position, "position") / 1000, int(seconds)


def write_scenes(path: str | Path, games: Mapping[str, Iterable[CameraScene]]) -> None:
    contents = {
        game: {"UrlLocal": game, "annotations": [_annotation(scene) for scene in scenes]}
        for game, scenes in games.items()
    }
    write_games(path, CAMERA_LABELS, contents)


def _annotation(scene: CameraScene) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "gameTime": f"{scene.half} - {_clock(scene.clock)}",
        "label": scene.camera,
        "change_type": scene.change,
        "replay": "replay" if scene.is_replay else "real-time",
        "position": str(round(scene.end * 1000)),
    }
    if link := scene.link:
        entry["link"] = {
            "label": link.label,
            "half": str(link.half),
            "time": _clock(link.clock),
            "team": "not applicable",
            "position": str(round(link.time * 1000)),
            "visibility": "visible",
        }
    return entry


def _clock(seconds: int) -> str:
    return f"{seconds // 60:02}:{seconds % 60:02}"


def read_answers(path: str | Path) -> dict[str, list[Answer]]:
    games: dict[str, list[Answer]] = {}
    for game, name, content in read_games(path, RESULTS):
        games[game] = []
        for source, entry in entries(name, content, "Replays"):
            with entry_errors(source):
                half, start, end = (parse_number(entry[key], key) for key in ("half", "start", "end"))
                detections = [
                    (parse_number(found["time"], "time"), parse_number(found["score"], "score"))
                    for found in entry["detection"]
                ]
                games[game].append(Answer(int(half), start, end, detections))
    return games


def write_answers(path: str | Path, games: Mapping[str, Iterable[Answer]]) -> None:
    """Write a folder tree or .zip that SoccerNet's evaluator takes, or one game's .json file."""
    contents = {
        game: {"UrlLocal": game, "Replays": [_prediction(answer) for answer in answers]}
        for game, answers in games.items()
    }
    write_games(path, RESULTS[0], contents)


def _prediction(answer: Answer) -> dict[str, Any]:
    # The evaluator keeps the last detection on each of its frames, so the best is written last.
    found = [{"time": time, "score": score} for time, score in sorted(answer.detections, key=lambda d: d[1])]
    return {"half": answer.half, "start": answer.start, "end": answer.end, "detection": found}
