"""Replays as people type them, and the moments that a replay may show."""

import re
from typing import NamedTuple

from pitchspot.errors import UsageError
from pitchspot.spans import Span
from pitchspot.times import parse_time

SEARCH_S = 60.0  # a replay's moment is looked for this long before it
LONGEST_REPLAY_S = 120.0


class Moment(NamedTuple):
    """A live time that a replay may show, with a score from 0 to 1."""

    time: float
    score: float


def parse_span(text: str) -> Span:
    """A replay from `754-762.5` or `12:34-12:42.5`."""
    parts = re.split(r"[-\N{EN DASH}\N{EM DASH}]|\.\.| to ", text)
    if len(parts) != 2 or not all(part.strip() for part in parts):
        raise UsageError(f"{text[:40]!r} is not a replay; write it like 754-762.5 or 12:34-12:42")
    span = Span(*map(parse_time, parts))
    if span.length <= 0:
        raise UsageError(f"the replay {text} must end after it starts")
    if span.length > LONGEST_REPLAY_S:
        raise UsageError(
            f"the replay {text} is longer than {LONGEST_REPLAY_S:g} s; give each scene by itself"
        )
    return span


def search_span(replay: Span, seconds: float = SEARCH_S) -> Span:
    return Span(max(0.0, replay.start - seconds), replay.start)
