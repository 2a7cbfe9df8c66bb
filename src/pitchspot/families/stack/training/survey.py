"""Choosing the crops to tune on: the model's own maps say where each event is, and what else fools it."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from pitchspot.devices import precision
from pitchspot.errors import FormatError
from pitchspot.families.stack.config import CELL, STACKS, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.reading import StackReader
from pitchspot.files import write_text
from pitchspot.inference.presets import DEFAULT_SIZE
from pitchspot.training.dataset import LabelledSet
from pitchspot.training.heads import matching_rows
from pitchspot.training.step import autocast
from pitchspot.video import fit_size

FORMAT = "pitchspot-survey-1"
LOCATING_ZOOM = 0.75, 0.4375  # of the full size: larger than the default, to see a far-off ball
FEWEST_ALARMS = 100  # that are kept; with many events, one for every two
LOOKS_A_CLASS = 8  # to find the class that is most like a new one
GUESSES = 3  # the most places kept for an event that the maps leave in doubt
DOUBT = 1.5  # in logits: a place this close to the best is kept too
AROUND = 3  # predictions on each side of an event
STRETCH = 24  # predictions to a look at other labelled time
QUIET = -5.0  # the logit of a cell that sees nothing
_NEARBY = np.ones((5, 5), np.uint8)

Maps = NDArray[np.float32]  # (T, classes + 2, h, w): logits, then offsets


class Site(NamedTuple):
    video: int
    frame: int
    x: float  # from 0 to 1
    y: float
    logit: float
    event: int = -1  # its place among the video's events; -1 for a false alarm


@dataclass
class Survey:
    sites: list[Site]
    rows: dict[str, int]  # for each class of the labels, the model's class that is most like it
    most_events: int = 300  # that the run's length allowed
    spent_s: float = 0.0

    @property
    def events(self) -> int:
        return len({(site.video, site.event) for site in self.sites if site.event >= 0})

    def save(self, path: Path, digest: str) -> None:
        write_text(path, json.dumps({"format": FORMAT, "labels": digest, **vars(self)}))

    @classmethod
    def load(cls, path: Path, digest: str) -> "Survey | None":
        """None if there is no survey of these labels."""
        if not path.exists():
            return None
        try:
            saved = json.loads(path.read_bytes())
            if (saved["format"], saved["labels"]) != (FORMAT, digest):
                return None
            effort = {key: saved[key] for key in ("most_events", "spent_s") if key in saved}
            return cls([Site(*site) for site in saved["sites"]], dict(saved["rows"]), **effort)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FormatError(f"{path}: damaged; delete it to have the crops chosen again") from error


def default_size(config: StackConfig) -> tuple[int, int]:
    """The size at which the default pass shows this model a 16:9 picture."""
    return min(DEFAULT_SIZE[0], config.width), min(DEFAULT_SIZE[1], config.height)


class Surveyor:
    def __init__(self, model: StackNet, data: LabelledSet, reach: int) -> None:
        self.model, self.config, self.data, self.reach = model, model.config, data, reach
        self._rows = matching_rows(self.config.classes, data.classes)
        self._responses: dict[str, list[NDArray[np.float32]]] = defaultdict(list)
        self._alarms: list[Site] = []

    def extend(self, survey: Survey, most_events: int, allowance_s: float, seed: int) -> Survey:
        """Add events, then false alarms from other labelled time, until there are enough or time is up."""
        began, rng = time.monotonic(), np.random.default_rng([seed, len(survey.sites)])
        events = [site for site in survey.sites if site.event >= 0]
        seen = {(site.video, site.event) for site in events}
        self._alarms = [site for site in survey.sites if site.event < 0]
        for key in _rare_first(self.data, rng):
            if len(seen) >= most_events:
                break
            in_time = not events or time.monotonic() - began < 0.75 * allowance_s
            if key not in seen and (sites := self._place(*key, may_look=in_time)):
                seen.add(key)
                events += sites
        if not events:
            raise FormatError(f"{self.data.videos[0].path}: the video is damaged at every labelled event")

        wanted = max(FEWEST_ALARMS, len(seen) // 2)
        deadline = min(began + allowance_s, time.monotonic() + 0.4 * allowance_s)
        for video, frames in _stretches(self.data, self.config.fps, self.config.step, rng):
            if len(self._alarms) >= 5 * wanted or time.monotonic() > deadline:
                break
            self._look(video, frames, default_size(self.config))
        alarms: list[Site] = []  # an event's look and a stretch can overlap
        for site in sorted(self._alarms, key=lambda site: -site.logit):
            if len(alarms) < wanted and not any(_same(site, kept, self.config.step) for kept in alarms):
                alarms.append(site)
        likest = {name: int(np.mean(maps, axis=0).argmax()) for name, maps in self._responses.items()}
        spent_s = survey.spent_s + time.monotonic() - began
        return Survey(events + alarms, likest | self._rows | survey.rows, most_events, spent_s)

    def _place(self, index: int, event: int, may_look: bool) -> list[Site]:
        """The sites of one event. A label that gives its own position costs no look."""
        video, config = self.data.videos[index], self.config
        frame, name = int(video.event_frames(config.fps)[event]), self.data.classes[video.kinds[event]]
        position = video.positions[event].clip(0, 1)
        curious = name not in self._rows and len(self._responses.get(name, ())) < LOOKS_A_CLASS
        if not np.isnan(position).any() and not (curious and may_look):
            return [Site(index, frame, float(position[0]), float(position[1]), 0.0, event)]
        if not may_look:
            return []
        width, height = (
            max(round(side * by / CELL), 1) * CELL
            for side, by in zip((config.width, config.height), LOCATING_ZOOM, strict=True)
        )
        maps = self._look(index, frame + config.step * np.arange(-AROUND, AROUND + 1), (width, height))
        if maps is None:
            return []
        places = locate(maps, self._rows.get(name), position)
        _, x, y = places[0]
        row, column = (np.array([y, x]) * maps.shape[2:]).astype(int) - 1
        self._responses[name].append(
            maps[AROUND, :-2, max(row, 0) : row + 3, max(column, 0) : column + 3].max((1, 2))
        )
        return [Site(index, frame, x, y, logit, event) for logit, x, y in places]

    def _look(self, index: int, frames: NDArray[np.intp], size: tuple[int, int]) -> Maps | None:
        """The maps for frames a step apart, or None where the video is damaged. False alarms are noted."""
        video, config = self.data.videos[index], self.config
        centres = frames[0] + config.step * (np.arange(len(frames) + STACKS - 1) - STACKS // 2)
        (pictures,), rows, whole = StackReader(video, config.fps, 0).read(
            centres, (fit_size(size, video.aspect), None)
        )
        if not whole:
            return None
        maps = self._maps(torch.from_numpy(pictures[rows]))
        targets = video.targets(frames, config.fps, len(self.data.classes), self.reach + config.step)
        # What an unlabelled class finds, such as a shot, may well be right.
        unlabelled = [
            self._rows[name] for name, count in self.data.counts.items() if name in self._rows and not count
        ]
        heat = np.delete(maps[:, :-2], unlabelled, 1).max(1, initial=-np.inf)
        heat[~(targets == 0).all(1)] = -np.inf
        for logit, moment, x, y in peaks(heat, maps[:, -2:], max(1, len(frames) // 6)):
            self._alarms.append(Site(index, int(frames[moment]), x, y, logit))
        return maps

    @torch.no_grad()
    def _maps(self, stacks: torch.Tensor) -> Maps:
        device = self.model.classifier.weight.device
        with autocast(device, precision(device)):
            features = [
                self.model.features(one.to(device, memory_format=torch.channels_last))
                for one in stacks.split(1)
            ]
            maps = self.model.maps(torch.cat(features)[None])[0].float().cpu().numpy()
        return np.delete(maps, np.s_[len(self.config.classes) : -2], 1)  # the auxiliary maps are no events


def locate(maps: Maps, row: int | None, position: NDArray[np.float64]) -> list[tuple[float, float, float]]:
    """The logit, x and y of the likely places of an event in the middle of `maps`, best first."""
    heat = maps[:, :-2].max(1)
    heat = heat if row is None else np.maximum(maps[:, row], heat - 1)
    now = np.maximum(heat[AROUND], heat[[AROUND - 1, AROUND + 1]].max(0) - 1)
    if not np.isnan(position).any():
        return [(float(now.max()), float(position[0]), float(position[1]))]
    # What excites the model well before and well after is scenery.
    always = np.minimum(cv2.dilate(heat[0], _NEARBY), cv2.dilate(heat[-1], _NEARBY))
    found = peaks((now - np.maximum(always - QUIET, 0) / 2)[None], maps[None, AROUND, -2:], GUESSES)
    return [(logit, x, y) for logit, _, x, y in found if logit >= found[0][0] - DOUBT]


def peaks(
    heat: NDArray[np.float32], offsets: NDArray[np.float32], count: int
) -> list[tuple[float, int, float, float]]:
    """The logit, moment, x and y of up to `count` of the highest cells of (T, h, w), none near another."""
    heat = heat.copy()
    found: list[tuple[float, int, float, float]] = []
    while len(found) < count and (logit := float(heat.max())) > -math.inf:
        moment, row, column = map(int, np.unravel_index(heat.argmax(), heat.shape))
        place = np.array([column, row]) + 0.5 + offsets[moment, :, row, column].clip(-1, 1)
        x, y = (place / heat.shape[:0:-1]).clip(0, 1).tolist()
        found.append((logit, moment, x, y))
        heat[tuple(slice(max(at - 2, 0), at + 3) for at in (moment, row, column))] = -np.inf
    return found


def _same(one: Site, other: Site, step: int) -> bool:
    near = math.dist((one.x, one.y), (other.x, other.y)) < 0.06
    return near and one.video == other.video and abs(one.frame - other.frame) <= step


def _rare_first(data: LabelledSet, rng: np.random.Generator) -> Sequence[tuple[int, int]]:
    """Every (video, event), with the classes taking turns, so that a survey cut short has met them all."""
    events = [(index, event) for index, video in enumerate(data.videos) for event in range(len(video.times))]
    kinds = np.concatenate([video.kinds for video in data.videos])
    turns = np.empty(len(events), np.intp)
    for kind in np.unique(kinds):
        turns[kinds == kind] = rng.permutation((kinds == kind).sum())
    return [events[place] for place in np.argsort(turns, kind="stable")]


def _stretches(
    data: LabelledSet, fps: float, step: int, rng: np.random.Generator
) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """All labelled time in random order, but short spans first: those are often rejected false alarms."""
    stretches = [
        (last - first >= STRETCH * step, rng.random(), index, start, min(start + STRETCH * step, last + 1))
        for index, video in enumerate(data.videos)
        for first, last in video.frame_spans(fps).tolist()
        for start in range(first, last + 1, STRETCH * step)
    ]
    for _, _, index, start, stop in sorted(stretches):
        yield index, np.arange(start, stop, step)
