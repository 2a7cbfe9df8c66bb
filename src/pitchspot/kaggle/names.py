"""What a competition calls our classes, our videos and its rows."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import permutations
from pathlib import Path, PurePosixPath

from pitchspot.classes import class_key
from pitchspot.errors import FormatError, UsageError
from pitchspot.formats.text import listed
from pitchspot.kaggle.choices import Choices
from pitchspot.video import VIDEO_SUFFIXES

log = logging.getLogger(__name__)

_COUNT = re.compile(r"([^\d{}]*)(\d{1,18})(?:\.0+)?")
_VIDEO_IDS = ("{path}", "{path}{ext}", "{stem}", "{stem}{ext}", "{folder}", "{folder}/{stem}{ext}")


def name_classes(ours: Sequence[str], shown: Sequence[str], choices: Choices, source: str) -> dict[str, str]:
    """Those of `ours` that are written, with their new names. `shown` are the classes in the sample."""
    theirs = {class_key(name): name for name in shown}
    names = {name: theirs[class_key(name)] for name in ours if class_key(name) in theirs}
    if not shown:  # the shipped pair's shots are no class of the DFL's, whose layout is the default
        names = {name: name for name in ours if class_key(name) != "shot" or len(ours) == 1}
    for typed, new in choices.renamed.items():
        name = (
            typed if typed in ours else next((one for one in ours if class_key(one) == class_key(typed)), "")
        )
        if not name:
            raise UsageError(f"--class {typed}: the weights have only {listed(ours, 20)}")
        if shown and class_key(new) not in theirs:
            if name in names and new != typed:
                raise UsageError(f"--class {typed}={new}: {source} calls that class {names[name]}")
            log.warning(f"{source} does not show the class {new}; make sure that the competition has it")
        names[name] = new if new in shown else theirs.get(class_key(new), new)
    if not names:
        raise FormatError(
            f"{source}: its classes are {listed(shown)}, but the weights' are {listed(ours)}; "
            f"pair them with --class, such as --class {ours[0]}={shown[0]}"
        )
    if unmatched := set(shown).difference(names.values()):
        log.warning(f"The weights have no class {listed(unmatched)}; --class OURS=THEIRS pairs two names")
    return names


def name_videos(
    videos: Mapping[str, Path], shown: Sequence[str], choices: Choices, source: str
) -> dict[str, str]:
    """The competition's id for each of ours, in the pattern that most of the sample's ids follow."""

    def loose(video_id: str) -> str:
        return video_id.casefold().lstrip("0")

    exact, near = set(shown), {loose(video_id): video_id for video_id in shown}

    def following(pattern: str) -> dict[str, str]:
        ids = {
            ours: pattern.format(path=ours, folder=path.parent.name, stem=path.stem, ext=path.suffix)
            for ours, path in videos.items()
        }
        taken = exact.intersection(ids.values())
        return {
            ours: name if name in exact or near.get(loose(name)) in taken else near.get(loose(name), name)
            for ours, name in ids.items()
        }

    patterns = list(_VIDEO_IDS)
    if any(PurePosixPath(video_id).suffix.lower() in VIDEO_SUFFIXES for video_id in exact):
        patterns.insert(0, "{path}{ext}")
    options = map(following, [choices.video_id] if choices.video_id else patterns)
    if not (distinct := [ids for ids in options if len({*ids.values()}) == len(ids)]):
        raise UsageError(f"--video-id {choices.video_id} gives two videos one id")
    ids = max(distinct, key=lambda ids: len(exact.intersection(ids.values())))
    if ids and (absent := exact.difference(ids.values())):
        log.warning(
            f"{source} names {listed(absent, 3)}, but no video has such an id: "
            f"they are {listed(ids.values(), 3)}. --video-id changes how ids are made"
        )
    return ids


def name_rows(cells: Mapping[str, Sequence[str]], choices: Choices, source: str) -> tuple[str, int]:
    """The pattern of a row's id, and the first row's number. `cells` are the sample's, by their meaning."""
    if "row" not in cells:
        if choices.row_id:
            raise UsageError(f"--row-id: {source} has no column of row ids; name it with --column NAME=row")
        return "{n}", 0
    ids = cells["row"]
    fields = [field for field in ("video", "time", "event") if field in cells]
    for order in (order for size in (2, 3) for order in permutations(fields, size) if "time" in order):
        for joint in "_-":
            if ids and [*ids] == [*map(joint.join, zip(*(cells[field] for field in order), strict=True))]:
                return choices.row_id or joint.join(f"{{{field}}}" for field in order), 0
    counted = {cell: match.groups() for cell in ids if (match := _COUNT.fullmatch(cell))}
    prefix, first = min(counted.values(), key=lambda parts: int(parts[1]), default=("", "0"))
    if choices.row_id:
        return choices.row_id, int(first)
    for cell in ids:
        if cell not in counted or counted[cell][0] != prefix:
            raise FormatError(
                f"{source}: cannot tell how the row id {cell[:40]!r} is made; say so with --row-id"
            )
    padded = f":0{len(first)}" if first.startswith("0") and len(first) > 1 else ""
    return f"{prefix}{{n{padded}}}", int(first)
