"""Cut a match as television would: live play, and slow replays from other cameras between logo wipes.

The match waits while a replay is on, so no labelled event is hidden. The replayed action is never the
only one in the minute before its replay, and need not be the latest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pitchspot.events import Events, Labels
from pitchspot.formats.cameras import CameraScene, Link, write_scenes
from pitchspot.formats.games import half_id
from pitchspot.formats.soccernet import ACTION_LABELS, write_labels
from pitchspot.simulation.camera import Camera, draw_camera
from pitchspot.simulation.match import Match
from pitchspot.simulation.render import Film
from pitchspot.video import write_video

SEARCH_S = 60.0
LIVE_BETWEEN_S = (12.0, 30.0)
SOONEST_S = 4.0  # from an action to its replay
RIVALS_APART_S = 3.0  # nearer than this, mistaking one action for another would hardly be an error
SPEEDS = (0.3, 0.4, 0.5, 0.75)
WIPE_S = 0.6
ACTION_OF_KIND = {
    "foul": "Foul",
    "out": "Ball out of play",
    "throw-in": "Throw-in",
    "free kick": "Indirect free-kick",
    "goal kick": "Clearance",  # as SoccerNet calls it
    "corner": "Corner",
    "kick-off": "Kick-off",
    "goal": "Goal",
}
# How much likelier than a restart or a ball out of play an action is to be replayed.
APPEAL = {"Goal": 100, "Shots on target": 40, "Shots off target": 25, "Foul": 30}
PATIENCE = 120  # seconds for which a director with only a restart to show would wait for better
LIVE_CAMERA = "Main camera center"
CAMERA_NAMES = {"close": "Close-up side staff", "endzone": "Main behind the goal", "broadcast": "Other"}


class Action(NamedTuple):
    time: float  # on the match's clock
    name: str


def actions_of(match: Match) -> list[Action]:
    """The match's contacts that are among SoccerNet's 17 actions."""
    actions, contacts = [], match.contacts
    for index, contact in enumerate(contacts):
        name = ACTION_OF_KIND.get(contact.kind)
        if contact.kind == "shot":
            on_target = contacts[min(index + 1, len(contacts) - 1)].kind in ("goal", "save", "catch")
            name = "Shots on target" if on_target else "Shots off target"
        if name:
            actions.append(Action(contact.time, name))
    return actions


class Scene(NamedTuple):
    """Frames `first` to before `stop` of the video show the match from the time `begins`."""

    first: int
    stop: int
    begins: float
    speed: float = 1.0
    view: str | None = None  # of a replay, as are the rest
    camera: Camera | None = None
    action: Action | None = None


class Programme:
    """The scenes of a video of `seconds`. With no `actions` it is the plain match."""

    def __init__(self, actions: Sequence[Action], seconds: float, fps: float, seed: int) -> None:
        self.fps, self.seed, self.frames = fps, seed, round(seconds * fps)
        self.scenes = [Scene(0, self.frames, 0.0)]
        rng = np.random.default_rng([seed, 7])
        due = round(rng.uniform(*LIVE_BETWEEN_S) * fps)
        while due < self.frames:
            if self._interrupt(actions, due, rng):
                due = self.scenes[-1].first + round(rng.uniform(*LIVE_BETWEEN_S) * fps)
            else:
                due += round(fps)

    def video_time(self, time: float) -> float:
        """When a time of the match is shown live. It is past the video's end if replays pushed it out."""
        scene = next(
            s for s in reversed(self.scenes) if s.action is None and (s.begins <= time or not s.first)
        )
        return scene.first / self.fps + time - scene.begins

    def _replayable(self, actions: Sequence[Action], frame: int) -> dict[Action, float]:
        """The actions that a replay starting at `frame` could show, each with its odds of being chosen."""
        ages = {action: frame / self.fps - self.video_time(action.time) for action in actions}
        searched = [action for action in actions if 0 < ages[action] < SEARCH_S]
        replayed, odds = {scene.action for scene in self.scenes}, {}
        for action in searched:
            has_rival = any(abs(other.time - action.time) > RIVALS_APART_S for other in searched)
            if has_rival and ages[action] > SOONEST_S and action not in replayed:
                odds[action] = np.exp(-ages[action] / 30) * APPEAL.get(action.name, 1)
        return odds

    def _interrupt(self, actions: Sequence[Action], first: int, rng: np.random.Generator) -> bool:
        """Break the live scene for one or two angles on a recent action, if there is one and room for it."""
        live, angles, stop = self.scenes[-1], [], first
        now = live.begins + (first - live.first) / self.fps
        recent = [action for action in actions if now - SEARCH_S < action.time < now]
        odds = self._replayable(recent, first)
        if not odds or rng.random() > sum(odds.values()) / PATIENCE:
            return False
        action = list(odds)[rng.choice(len(odds), p=np.array([*odds.values()]) / sum(odds.values()))]
        count = 1 + (rng.random() < (0.8 if action.name == "Goal" else 0.2))
        for view in rng.choice(list(CAMERA_NAMES), count, replace=False).tolist():
            before, after, speed = *rng.uniform(0.8, 2, 2), rng.choice(SPEEDS)
            if action in self._replayable(recent, stop):  # each angle is searched for from its own start
                start, stop = stop, stop + round((before + after) / speed * self.fps)
                begins = max(0.0, action.time - before)
                angles.append(Scene(start, stop, begins, speed, view, draw_camera(rng, view), action))
        if stop + 2 * self.fps > self.frames:
            return False
        self.scenes[-1:] = [live._replace(stop=first), *angles, Scene(stop, self.frames, now)]
        return True

    def wipes(self) -> list[int]:
        """The first frame after each change between live play and replay."""
        pairs = pairwise(self.scenes)
        return [after.first for before, after in pairs if (before.action is None) != (after.action is None)]

    def labelled_scenes(self) -> list[CameraScene]:
        """The scenes as Labels-cameras.json lists them, in a first half."""
        labelled, wipes = [], self.wipes()
        for scene in self.scenes:
            link = None
            if scene.action:
                time = round(self.video_time(scene.action.time), 3)
                link = Link(scene.action.name, 1, time, int(time))
            start, end = scene.first / self.fps, scene.stop / self.fps
            camera = CAMERA_NAMES[scene.view] if scene.view else LIVE_CAMERA
            change = "logo" if scene.stop in wipes else "abrupt"
            labelled.append(CameraScene(1, start, end, int(end), camera, change, link is not None, link))
        return labelled

    def render(self, live: Film) -> Iterator[np.ndarray]:
        """Every frame, in colour."""
        logo, wipes, batch = _logo(self.seed, live.size), self.wipes(), max(1, round(self.fps / 2))
        for scene in self.scenes:
            film = replace(live, camera=scene.camera) if scene.camera else live
            cuts = [cut for cut in wipes if cut in (scene.first, scene.stop)]
            for first in range(scene.first, scene.stop, batch):
                indices = np.arange(first, min(first + batch, scene.stop))
                frames = film.render(scene.begins + (indices - scene.first) * scene.speed / self.fps)
                for index, frame in zip(indices, frames, strict=True):
                    for cut in cuts:
                        _slide(logo, frame, (index + 0.5 - cut) / (WIPE_S / 2 * self.fps))
                    yield frame


def write_broadcast(
    folder: Path,
    game: str,
    live: Film,
    seed: int,
    replays: bool = True,
    fps: float = 25,
    preset: str = "veryfast",
) -> Programme:
    """Write a SoccerNet game of one half: its video, Labels-v2.json and Labels-cameras.json.

    `preset` is x264's. Encoding is half of the work, and `ultrafast` trades most of that for a larger file.
    """
    actions, seconds, half = actions_of(live.match), live.match.seconds, half_id(game, 1)
    programme = Programme(actions if replays else [], seconds, fps, seed)
    write_video(folder / game / f"1_{live.size[1]}p.mkv", programme.render(live), fps, preset=preset)
    rows = [(half, programme.video_time(time), name) for time, name in actions]
    shown = Events.from_rows(row for row in rows if row[1] < seconds)
    write_labels(Labels(shown, video_ids=[half]), folder, ACTION_LABELS)
    write_scenes(folder, {game: programme.labelled_scenes()})
    return programme


def _logo(seed: int, size: tuple[int, int]) -> np.ndarray:
    rng, (width, height) = np.random.default_rng([seed, 8]), size
    logo = np.full((height, width, 3), rng.integers((20, 0, 90), (200, 60, 200)), np.uint8)
    for share in (0.42, 0.3, 0.15):
        cv2.circle(
            logo, (width // 2, height // 2), round(share * height), rng.integers(256, size=3).tolist(), -1
        )
    return logo


def _slide(logo: np.ndarray, frame: np.ndarray, position: float) -> None:
    """Draw the logo, which enters at a `position` of -1, fills the frame at 0 and has left at 1."""
    if abs(position) < 1:
        shift = np.array([[1, 0, round(position * frame.shape[1])], [0, 1, 0]], float)
        cv2.warpAffine(logo, shift, frame.shape[1::-1], frame, borderMode=cv2.BORDER_TRANSPARENT)
