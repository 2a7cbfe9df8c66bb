"""The options that settle what a sample submission leaves open. `pack`, `check` and submit.py share them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from string import Formatter

from pitchspot.errors import UsageError

MEANINGS = (
    *("row", "video", "time", "event", "score"),
    *("x", "y", "pixel_x", "pixel_y", "team", "outcome", "end_time", "end_x", "end_y"),
    "copy",
)
VIDEO_FIELDS = ("path", "folder", "stem", "ext")
ROW_FIELDS = ("n", "video", "time", "event")
HELP = {
    "sample": "The competition's sample_submission.csv.",
    "column": f"What a column holds; may be repeated. One of: {', '.join(MEANINGS)}.",
    "class": "Write this class, under the competition's name for it; may be repeated.",
    "time-unit": "The unit of a time column whose name does not say.",
    "fps": "Count frames at this rate. Default: each video's own frames.",
    "first-frame": "The number of a video's first frame. Default: 0.",
    "video-id": "A video's id, made of {path}, {folder}, {stem} and {ext}.",
    "row-id": "A row's id, made of {n}, {video}, {time} and {event}.",
}


class TimeUnit(StrEnum):
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"
    FRAMES = "frames"
    CLOCK = "clock"


@dataclass(frozen=True)
class Choices:
    """Each field is an option as it was typed, or None."""

    columns: Sequence[str] | None = None  # NAME=MEANING
    classes: Sequence[str] | None = None  # OURS or OURS=THEIRS
    time_unit: str | None = None
    fps: float | None = None
    first_frame: int | None = None
    video_id: str | None = None
    row_id: str | None = None

    def __post_init__(self) -> None:
        for name, meaning in self.meanings.items():
            if meaning not in MEANINGS:
                raise UsageError(f"--column {name}={meaning}: after = comes one of {', '.join(MEANINGS)}")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise UsageError(f"--fps {self.fps:g} is not a rate above 0")
        _check_pattern("--video-id", self.video_id, VIDEO_FIELDS)
        _check_pattern("--row-id", self.row_id, ROW_FIELDS)

    @property
    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value is not None]

    @property
    def meanings(self) -> dict[str, str]:
        pairs = (text.rpartition("=") for text in self.columns or ())
        return {name.strip(): meaning.strip().lower() for name, _, meaning in pairs}

    @property
    def renamed(self) -> dict[str, str]:
        pairs = (text.partition("=") for text in self.classes or ())
        return {ours.strip(): theirs.strip() or ours.strip() for ours, _, theirs in pairs}

    def over(self, others: "Choices") -> "Choices":
        return replace(others, **{name: getattr(self, name) for name in self.given})


def _check_pattern(option: str, pattern: str | None, fields: Sequence[str]) -> None:
    if pattern is None:
        return
    try:
        used = {field for _, field, _, _ in Formatter().parse(pattern) if field is not None}
        if used and used.issubset(fields):
            pattern.format(**{field: 0 if field == "n" else "" for field in fields})
            return
    except (ValueError, LookupError):
        pass
    allowed = ", ".join(f"{{{field}}}" for field in fields)
    raise UsageError(f"{option} {pattern[:80]!r} is not valid; make it of text and any of {allowed}")
