"""Which of a file's events are meant: one video's, of some classes, teams and outcomes, above a score."""

import logging
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pitchspot.classes import Role, class_key, role_of
from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events, Labels
from pitchspot.formats.columns import OUTCOMES, outcome_of
from pitchspot.formats.pairing import pair_videos
from pitchspot.formats.soccernet import BALL_NAMES
from pitchspot.formats.text import listed

log = logging.getLogger(__name__)


def id_of_video(
    video: Path, video_ids: Sequence[str], source: Path, asked: str | None = None, named: bool = True
) -> str:
    """The id of `video` in `source`: the one asked for, or else its stem or the end of its path.

    `named` is that of the source's Labels.
    """
    if asked in video_ids or not video_ids:
        return asked or video.stem
    for name in [asked] if asked else [video.stem, Path(os.path.abspath(video)).with_suffix("").as_posix()]:
        if found := pair_videos([name], video_ids).get(name):
            return found
    if len(video_ids) == 1 and (not named or source.suffix.lower() == ".xml"):
        return video_ids[0]
    raise FormatError(
        f"{source}: has no video {asked or video.stem}; choose with --video-id from {listed(video_ids)}"
    )


def filtered(
    labels: Labels,
    source: Path,
    classes: Sequence[str] = (),
    min_score: float | None = None,
    teams: Sequence[str] = (),
    outcomes: Sequence[str] = (),
) -> Labels:
    """`classes`, `teams` and `outcomes` are names in any spelling, or lists with commas. None means all.

    A class without events is left out with a note, unless all that is asked for looks mistyped. A class that
    is asked for and has no outcomes, such as shots, is not held to `outcomes`.
    """
    events = labels.events
    table = events.table
    keep = table["score"] >= (-math.inf if min_score is None else min_score)
    if classes:
        wanted, absent = _choose(classes, events.classes, class_key)
        present = listed(events.classes, 20) or "none"
        if not wanted and not all(class_key(name) in BALL_NAMES for name in absent):
            raise UsageError(f"{source}: has no class {absent[0]!r}; it has {present}")
        if absent:
            log.warning(f"{source}: has no event of class {listed(absent)}; it has {present}")
        keep &= table["event"].isin(wanted)
    if teams:
        wanted, kits = _choose(teams, events.teams, str.casefold)
        if absent := [kit for kit in kits if not events.by_team(kit).any()]:
            raise UsageError(
                f"{source}: has no team {absent[0]!r}; it has {listed(events.teams, 20) or 'none'}"
            )
        keep &= np.any([events.by_team(name) for name in (*wanted, *kits)], 0)
    if outcomes:
        known = sorted({*OUTCOMES, *filter(None, table["outcome"])})
        wanted, absent = _choose(outcomes, known, lambda name: outcome_of(name).casefold())
        if absent:
            raise UsageError(f"{source}: has no outcome {absent[0]!r}; choose from {listed(known, 20)}")
        fits = table["outcome"].isin(wanted)
        judged = {*table["event"][fits], *(name for name in events.classes if role_of(name) == Role.PASS)}
        keep &= fits | (bool(classes) & ~table["event"].isin(judged))
    return labels.keeping(keep)


def renamed(events: Events, pairs: Sequence[str]) -> Events:
    """`pairs` are like `play=Pass`, or lists of such with commas between."""
    names = {}
    for pair in (pair for text in pairs for pair in (text.split(",") if text.count("=") > 1 else [text])):
        old, _, new = (part.strip() for part in pair.partition("="))
        if not old or not new:
            raise UsageError(f"--rename {pair}: write it like play=Pass")
        names[class_key(old)] = new
    if not names:
        return events
    if unused := names.keys() - set(map(class_key, events.classes)):
        log.warning(f"there is no event of class {listed(unused)} to rename")
    return Events(
        events.table.assign(event=[names.get(class_key(name), name) for name in events.table["event"]])
    )


def _choose(
    asked: Sequence[str], present: list[str], key: Callable[[str], str]
) -> tuple[list[str], list[str]]:
    """The names in `present` that are asked for, and those asked for in vain."""
    known = {key(name) for name in present}
    parts = [part.strip() for text in asked for part in ([text] if key(text) in known else text.split(","))]
    wanted = {key(part) for part in parts}
    absent = [part for part in parts if part and key(part) not in known]
    return [name for name in present if key(name) in wanted], absent
