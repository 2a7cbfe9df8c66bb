"""Which videos belong together, so that a split never parts the halves of one match."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from pitchspot.errors import UsageError
from pitchspot.formats.games import game_and_half

_DFL_HALF = re.compile(r"(?<=\b[0-9a-f]{8})_[01]$")


def match_of(video_id: str) -> str:
    return _DFL_HALF.sub("", game_and_half(video_id)[0])


def by_match(video_ids: Iterable[str]) -> list[list[str]]:
    """The ids in order, in one list for each match."""
    matches = defaultdict(list)
    for video_id in sorted(video_ids):
        matches[match_of(video_id)].append(video_id)
    return list(matches.values())


def choose_videos(names: Iterable[str], video_ids: Sequence[str], option: str) -> list[str]:
    """The videos that an option's values name: each by its id, its match, or a folder above it."""
    chosen = set()
    for name in names:
        plain = name.replace("\\", "/").rstrip("/")
        named = [video_id for video_id in video_ids if video_id == plain] or [
            video_id
            for video_id in video_ids
            if match_of(video_id) == plain or f"/{plain}/" in f"/{video_id}/"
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
