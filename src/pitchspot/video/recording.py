"""One recording, which a camera may have split into chapters, and its chapters on one clock."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from pitchspot.crop import UNCROPPED, Crop
from pitchspot.errors import UsageError, VideoError
from pitchspot.video.container import Header, Stamp, check_length, read_header, stamp_of
from pitchspot.video.timeline import CLOCK_JUMP_S, Timeline, read_timeline

_RESTART_SPREAD_S = 0.5  # clocks that restart do not all begin at quite the same time


@dataclass(frozen=True)
class Recording:
    """Files that are read one after another as one video. `rotate` turns it, in degrees clockwise.

    Unless it is `told` how to turn, if only by 0, a reader sets a plainly turned picture upright.
    """

    chapters: tuple[Path, ...]
    rotate: int = 0
    told: bool = False

    def __post_init__(self) -> None:
        if self.rotate % 90:
            raise UsageError(f"a picture can be rotated by 90, 180 or 270 degrees, not by {self.rotate}")
        if not self.chapters:
            raise UsageError("a recording needs at least one file")
        object.__setattr__(self, "chapters", tuple(map(Path, self.chapters)))
        object.__setattr__(self, "rotate", int(self.rotate) % 360)
        object.__setattr__(self, "told", self.told or bool(self.rotate))

    def __str__(self) -> str:
        return str(self.path) + (f" to {self.chapters[-1].name}" if self.chapters[1:] else "")

    @property
    def path(self) -> Path:
        """The first chapter, which gives the recording its name."""
        return self.chapters[0]

    @property
    def is_plain(self) -> bool:
        """Whether this is one file, shown as any player shows it."""
        return len(self.chapters) == 1 and not self.rotate

    @property
    def stamp(self) -> tuple[tuple[Stamp, ...], int]:
        """Changes whenever the pictures may have."""
        return tuple(map(stamp_of, self.chapters)), self.rotate or 360 * self.told


Video = str | Path | Recording


def as_recording(video: Video) -> Recording:
    return video if isinstance(video, Recording) else Recording((Path(video),))


@dataclass(frozen=True)
class Chapter:
    """One file, or several that are one stream. Its time `t` is the recording's `start + t`."""

    header: Header  # of the file as it is
    shown_as: Header  # with the recording's size and rotation
    timeline: Timeline
    start: float

    @property
    def seconds(self) -> float:
        return self.timeline.seconds


def shown_headers(recording: Recording, crop: Crop = UNCROPPED) -> list[Header]:
    """Each chapter's header, with the size and the turns that the recording is shown with."""
    headers = [read_header(path) for path in recording.chapters]
    first, turns = headers[0], -recording.rotate // 90
    for other in headers[1:]:
        if abs(other.width * first.height / (other.height * first.width) - 1) > 0.03:
            raise VideoError(
                f"{other.path}: its picture is {other.width}x{other.height} and that of {first.path.name} is "
                f"{first.width}x{first.height}, so they are not chapters of one recording"
            )
    width, height = (first.height, first.width) if turns % 2 else (first.width, first.height)
    width, height = max(round(width * crop.width), 1), max(round(height * crop.height), 1)
    return [
        replace(one, width=width, height=height, turns=(one.turns + turns) % 4, crop=crop) for one in headers
    ]


def read_chapters(recording: Recording, crop: Crop = UNCROPPED) -> list[Chapter]:
    chapters: list[Chapter] = []
    for shown_as in shown_headers(recording, crop):
        header = read_header(shown_as.path)
        timeline = read_timeline(header)
        start = _start_after(chapters[-1], header, timeline) if chapters else 0.0
        check_length(recording.path, start + timeline.seconds)
        chapters.append(Chapter(header, shown_as, timeline, start))

    groups = [[chapters[0]]]
    for earlier, later in pairwise(chapters):
        if not _cut_anywhere(earlier, later):
            groups.append([])
        groups[-1].append(later)
    return [_as_one_stream(*group) for group in groups]


def _cut_anywhere(earlier: Chapter, later: Chapter) -> bool:
    """Camcorders and DVDs cut one stream at any byte, and the pictures across the cut need both files."""
    one, other = earlier.header, later.header
    return (
        one.format in ("mpegts", "mpeg")
        and (one.format, one.codec) == (other.format, other.codec)
        and "|" not in one.stamp[0] + other.stamp[0]  # FFmpeg puts it between the files' names
        and abs(later.timeline.origin - earlier.timeline.origin - (later.start - earlier.start)) < 1e-3
        and later.start - earlier.start > earlier.seconds - earlier.timeline.step / 2
    )


def _as_one_stream(first: Chapter, *others: Chapter) -> Chapter:
    if not others:
        return first
    header = replace(first.header, rest=tuple(one.header for one in others))
    return replace(first, header=header, timeline=read_timeline(header))


def _start_after(earlier: Chapter, header: Header, timeline: Timeline) -> float:
    """Most cameras restart the clock in each file. One that runs on shows any overlap or gap at the join."""
    length = earlier.seconds + earlier.timeline.missing
    by_clock = timeline.origin - earlier.timeline.origin
    runs_on = header.format == earlier.header.format and by_clock > max(length / 2, _RESTART_SPREAD_S)
    uneven = timeline.step / 2 < abs(by_clock - length) < CLOCK_JUMP_S
    return earlier.start + (by_clock if runs_on and uneven else length)
