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
from pitchspot.families.stack.config import CELL, STACKS
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.heads import matching_rows
from pitchspot.families.stack.training.whole_frames import FrameSource
from pitchspot.files import write_text
from pitchspot.training.dataset import LabelledSet

FORMAT = "pitchspot-survey-1"
ZOOM = (0.75, 0.4375)  # of the full width and height, so that a short budget reaches every event
EVENT_SITES, OTHER_SITES = 220, 100  # the most that are kept; each is 2 MB of frames
GUESSES = 3  # the most places kept for an event that the maps leave in doubt
DOUBT = 1.5  # in logits: a place this close to the best is kept too
AROUND = 3  # predictions on each side of an event
STRETCH = 16  # predictions to a look at other labelled time
QUIET = -5.0  # the logit of a cell that sees nothing
_NEARBY = np.ones((5, 5), np.uint8)

Maps = NDArray[np.float32]  # (T, classes + 2, h, w): logits, then offsets, as `StackNet.head` gives them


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
            return cls([Site(*site) for site in saved["sites"]], dict(saved["rows"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FormatError(f"{path}: damaged; delete it to have the crops chosen again") from error


def survey(
    model: StackNet, data: LabelledSet, reach: int, device: torch.device, allowance_s: float, seed: int
) -> Survey:
    """Look at the events, then at other labelled time, until there are sites enough or time is up."""
    began, rng, config = time.monotonic(), np.random.default_rng(seed), model.config
    sources = [FrameSource(video, config, threads=0) for video in data.videos]
    rows = matching_rows(config.classes, data.classes)
    events: list[Site] = []
    others: list[Site] = []
    responses = defaultdict(list)

    def look(index: int, frames: NDArray[np.intp]) -> Maps | None:
        maps = glance(model, sources[index], frames, device)
        if maps is not None:
            targets = data.videos[index].targets(frames, config.fps, len(data.classes), reach + config.step)
            heat = np.where((targets == 0).all(1)[:, None, None], maps[:, :-2].max(1), -np.inf)
            for logit, moment, x, y in peaks(heat, maps[:, -2:], max(1, len(frames) // 6)):
                others.append(Site(index, int(frames[moment]), x, y, logit))
        return maps

    for index, event in _rare_first(data, rng):
        if len(events) >= EVENT_SITES or (events and time.monotonic() - began > 0.75 * allowance_s):
            break
        video = data.videos[index]
        frame, name = int(video.event_frames(config.fps)[event]), data.classes[video.kinds[event]]
        if (maps := look(index, frame + config.step * np.arange(-AROUND, AROUND + 1))) is None:
            continue
        places = locate(maps, rows.get(name), video.positions[event])
        events += [Site(index, frame, x, y, logit, event) for logit, x, y in places]
        _, x, y = places[0]
        row, column = (np.array([y, x]) * maps.shape[2:]).astype(int) - 1
        nearby = maps[AROUND, :-2, max(row, 0) : row + 3, max(column, 0) : column + 3]
        responses[name].append(nearby.max((1, 2)))
    if not events:
        raise FormatError(f"{data.videos[0].path}: the video is damaged at every labelled event")
    for index, frames in _stretches(data, config.fps, config.step, rng):
        if len(others) >= 5 * OTHER_SITES or time.monotonic() - began > allowance_s:
            break
        look(index, frames)

    others.sort(key=lambda site: -site.logit)
    distinct: list[Site] = []  # an event's look and a stretch can overlap
    for site in others:
        if len(distinct) < OTHER_SITES and not any(_same(site, kept, config.step) for kept in distinct):
            distinct.append(site)
    likest = {name: int(np.mean(seen, axis=0).argmax()) for name, seen in responses.items()}
    return Survey(events + distinct, likest | rows)


@torch.no_grad()
def glance(
    model: StackNet, source: FrameSource, frames: NDArray[np.intp], device: torch.device
) -> Maps | None:
    """The maps, at a small size, for frames a step apart. None where the video is damaged."""
    centres = frames[0] + model.config.step * (np.arange(len(frames) + STACKS - 1) - STACKS // 2)
    pictures, whole = source.read((centres[:, None] + np.arange(-1, 2)).ravel())
    if not whole:
        return None
    size = [max(round(side * by / CELL), 1) * CELL for side, by in zip(source.size, ZOOM, strict=True)]
    stacks = torch.from_numpy(np.stack([cv2.resize(picture, size) for picture in pictures])).unflatten(
        0, (-1, 3)
    )
    dtype = precision(device)
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        features = [
            model.features(one.to(device, memory_format=torch.channels_last)) for one in stacks.split(1)
        ]
        return model.maps(torch.cat(features)[None])[0].float().cpu().numpy()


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
