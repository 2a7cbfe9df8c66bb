"""Which videos belong together, so that a split never parts the halves of one match."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from pitchspot.errors import UsageError
from pitchspot.formats.games import game_and_half

_DFL_HALF = re.compile(r"(?<=\b[0-9a-f]{8})_[01]$")
_PART = "(?:half|h|ht|hz|halbzeit|period|part|pt|parte|tiempo|tempo|t|mt|mi.?temps|helft)"
_NUMBER = "(?:0?[1-4](?:st|nd|rd|th|er|re|e|a|o|\\.)?|first|second|one|two)"
_WORD_START = r"(?:(?<![A-Za-z\d])|(?<=[a-z\d])(?=[A-Z])|(?<=[a-z])(?=\d))"
_NAMED_HALF = re.compile(  # city_h1, city 2nd half, CityFirstHalf
    rf"[ _(-]*{_WORD_START}(?i:{_PART}[ _-]?{_NUMBER}|{_NUMBER}[ _-]?{_PART})(?![a-z\d])\)?"
)
_NUMBERED = re.compile(r"(.*\D)[ _-]\(?(\d+)\)?")


def matches_of(video_ids: Iterable[str]) -> dict[str, str]:
    """Each video's match. Among other videos, a name that is numbered just 1 and 2 is one match too."""
    names = {video_id: _without_half(video_id) for video_id in video_ids}
    numbered: dict[str, dict[int, str]] = defaultdict(dict)
    for video_id, name in names.items():
        if found := _NUMBERED.fullmatch(name):
            numbered[found[1]][int(found[2])] = video_id
    for name, parts in numbered.items():
        if parts.keys() == {1, 2} and len(names) > 2:
            names |= dict.fromkeys(parts.values(), name)
    return names


def _without_half(video_id: str) -> str:
    name = _DFL_HALF.sub("", game_and_half(video_id)[0])
    return _NAMED_HALF.sub("", name).strip("/ _-")


def by_match(video_ids: Iterable[str]) -> list[list[str]]:
    """The ids in order, in one list for each match."""
    matches = defaultdict(list)
    for video_id, match in matches_of(sorted(video_ids)).items():
        matches[match].append(video_id)
    return list(matches.values())


def choose_videos(names: Iterable[str], video_ids: Sequence[str], option: str) -> list[str]:
    """The videos that an option's values name: each by its id, its match, or a folder above it."""
    chosen, matches = set(), matches_of(video_ids)
    for name in names:
        plain = name.replace("\\", "/").rstrip("/")
        named = [video_id for video_id in video_ids if video_id == plain] or [
            video_id
            for video_id in video_ids
            if matches[video_id] == plain or f"/{plain}/" in f"/{video_id}/"
        ]
        if not named:
            raise UsageError(f"{option} {name}: no such video; the first ones are {', '.join(video_ids[:5])}")
        chosen.update(named)
    return sorted(chosen)


def hold_out(
    video_ids: Sequence[str], names: Iterable[str], option: str, otherwise: slice = slice(0)
) -> tuple[list[str], list[str]]:
    """The videos that are left, and those that an option names; without names, these of the matches."""
    held = choose_videos(names, video_ids, option) or [*chain(*by_match(video_ids)[otherwise])]
    if held and len(held) == len(video_ids):
        raise UsageError(f"{option} holds out every video, which leaves none to learn from")
    return sorted(set(video_ids) - set(held)), held
