"""Pairing the ids that two files give to the same videos."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from pitchspot.formats.games import game_and_half, half_id
from pitchspot.video import VIDEO_SUFFIXES


def pair_videos(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """For each of our video ids that has one, their id for the same video.

    Ids that differ are paired if they differ only in leading folders, letter case, a video's suffix or
    SoccerNet's resolution, and neither could be any other video.
    """
    ours, theirs = set(ours), set(theirs)
    pairs = {video_id: video_id for video_id in ours & theirs}
    ours, theirs = ours - pairs.keys(), theirs - pairs.keys()
    candidates = _ending_with(ours, theirs) | {(a, b) for b, a in _ending_with(theirs, ours)}
    if pairs or len(ours) > 1 or len(theirs) > 1:
        # A lone game's labels do not name it, so any video fits them. Among several, that is a guess.
        candidates = {pair for pair in candidates if not _is_guess(*pair) and not _is_guess(*pair[::-1])}
    ours_count, theirs_count = Counter(a for a, _ in candidates), Counter(b for _, b in candidates)
    return pairs | {a: b for a, b in candidates if ours_count[a] == theirs_count[b] == 1}


def pair_unnamed(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """As `pair_videos`, where ours are one match whose name need not be theirs."""
    ours, theirs = list(ours), list(theirs)
    if pairs := pair_videos(ours, theirs):
        return pairs
    halves = {str(game_and_half(name)[1]): name for name in ours if len(theirs) == 1 or _names_a_half(name)}
    if len({game_and_half(name)[0] for name in ours}) > 1:
        return {}
    return {halves[half]: other for half, other in pair_videos(halves, theirs).items()}


def _names_a_half(video_id: str) -> bool:
    return game_and_half(video_id)[0] != video_id


def _is_guess(half: str, other: str) -> bool:
    return not game_and_half(half)[0] and game_and_half(other)[0] == other


def _plain_id(video_id: str) -> str:
    name = unicodedata.normalize("NFC", video_id).casefold().replace("\\", "/").strip()
    while (suffix := PurePosixPath(name).suffix) in VIDEO_SUFFIXES and name.endswith(suffix):
        name = name.removesuffix(suffix).strip()
    return half_id(*game_and_half(name))


def _ending_with(longer: set[str], shorter: set[str]) -> set[tuple[str, str]]:
    by_half: dict[str, list[str]] = {}
    for video_id in shorter:
        by_half.setdefault(_plain_id(video_id), []).append(video_id)
    found = set()
    for video_id in longer:
        parts = _plain_id(video_id).split("/")
        for skipped in range(len(parts)):
            found |= {(video_id, other) for other in by_half.get("/".join(parts[skipped:]), ())}
    return found
