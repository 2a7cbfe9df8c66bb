"""Which time a result covers, and whether the run that wrote it has finished.

Events of a video that was not scored whole say so in their column `covers`, which goes with them into every
format that holds columns. Scores show it by their rows. An output that the same command could still add to
has a note in the folder of saved work beside it.
"""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from pitchspot.errors import UsageError
from pitchspot.files import write_text
from pitchspot.messages import one_line
from pitchspot.scores import SKIPPED, Scores
from pitchspot.spans import WHOLE, Span, describe_spans, merge_spans, subtract_spans
from pitchspot.times import format_time, parse_time

log = logging.getLogger(__name__)

COVERS = "covers"
NOTE = "unfinished.txt"  # a line for each video: its id, a tab, and what it lacks. With no id, any video.
WHY_PARTIAL = "the run was unfinished, or was given --start or --end"
_END = "end"


def scored_time(scores: Scores) -> list[Span]:
    """The last span has no end if the video has ended there. Damage counts, since nothing could read it."""
    reached = Span(scores.start, scores.end if scores.cut else math.inf)
    return [span for span in subtract_spans([reached], scores.spans(SKIPPED)) if span.length > 1e-3]


def stamped(table: pd.DataFrame, spans: Sequence[Span]) -> pd.DataFrame:
    """One video's events, with the time that they cover unless that is all of it."""
    if list(spans) == [WHOLE]:
        return table
    ends = ([_END if time == math.inf else format_time(time) for time in span] for span in spans)
    return table.assign(**{COVERS: "; ".join(" to ".join(pair) for pair in ends)})


def covered(table: pd.DataFrame) -> list[Span] | None:
    """The time that one video's events cover, or None if it is the whole. With no event, it is not known."""
    if COVERS in table and table.empty:
        return []
    texts = table[COVERS].dropna().astype(str).unique() if COVERS in table else ()
    pairs = [part.split(" to ") for text in texts if text for part in text.split("; ")]
    try:
        return (
            merge_spans((parse_time(a), math.inf if b == _END else parse_time(b)) for a, b in pairs) or None
        )
    except (UsageError, ValueError):  # the column is the user's own
        return None


def part_note(subject: str, spans: Sequence[Span], duration: float) -> list[str]:
    """A warning, which is also returned for a page, if `spans` miss a second or more of a video."""
    if sum(gap.length for gap in subtract_spans([(0, duration)], spans)) < 1:
        return []
    inside = describe_spans((min(start, duration), min(end, duration)) for start, end in spans)
    part = f"only {inside} of the video's {format_time(duration)}" if spans else "only a part of the video"
    log.warning(note := f"{subject} partial, covering {part}: {WHY_PARTIAL}.")
    return [note]


def work_folder(output: str | Path) -> Path:
    """Where the run that writes `output` keeps its work until it has finished."""
    output = Path(os.path.realpath(output))
    return output.parent / f".{output.name}.resume"


def lacking(output: str | Path) -> dict[str, str]:
    """What an unfinished output lacks, by video_id, or under "" if that is not known."""
    try:
        with (work_folder(output) / NOTE).open(encoding="utf-8", errors="replace") as note:
            return dict(line.rstrip("\n").rpartition("\t")[::2] for line in note)
    except OSError:
        return {}


def mark_lacking(output: str | Path, lacks: Mapping[str, str]) -> None:
    """With nothing lacking, the output is finished."""
    note = work_folder(output) / NOTE
    if lacks:
        return write_text(note, "".join(f"{one_line(id)}\t{one_line(what)}\n" for id, what in lacks.items()))
    with suppress(OSError):
        note.unlink()
        note.parent.rmdir()


def warn_if_unfinished(output: str | Path) -> bool:
    """Warn, and return True, if the run that writes this file or folder has not finished."""
    if lacks := list(dict.fromkeys(lacking(output).values())):
        what = lacks[0][:500] + f", and {len(lacks) - 1} more problems" * (len(lacks) > 1)
        log.warning(f"{output}: unfinished ({what}); run the command that wrote it again to finish it")
    return bool(lacks)
