"""Events to clips: one file each, or one reel with a chapter each."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Unpack

from pitchspot.batch.progress import ProgressBar
from pitchspot.errors import PitchspotError, UsageError
from pitchspot.events import Events
from pitchspot.formats.any_format import Source, parse_margin
from pitchspot.formats.outputs import CLIP, check_output
from pitchspot.review.captions import Captions, caption
from pitchspot.review.chosen import Choice, Chosen, choose_events
from pitchspot.times import Time
from pitchspot.video import VIDEO_SUFFIXES
from pitchspot.video.clips import Cut, Progress, cut_around, frame_rate, write_cuts
from pitchspot.video.find import Paths

# In characters, of up to four bytes each: a file's name and a chapter's title each hold 255 bytes.
_LONGEST_NAME = 40
_LONGEST_TITLE = 60
LEAST_HEIGHT = 16

Plan = dict[Path, list[Cut]]  # the files to write, and what goes in each


def clips(
    video: Paths,
    events: Source,
    output: str | Path,
    *,
    reel: bool = False,
    plain: bool = False,
    lead: Time = 3,
    lag: Time = 3,
    height: int | None = None,
    classes: str | Sequence[str] | None = None,
    team: str | Sequence[str] | None = None,
    outcome: str | Sequence[str] | None = None,
    min_score: float | None = None,
    **choice: Unpack[Choice],
) -> list[Path]:
    """Cut clips into a folder, or a reel into an .mp4 file, as `pitchspot clips` does, and return the paths.

    `events` is a file, saved scores, or a DataFrame such as `spot` returns.
    """
    classes, team, outcome = ([one] if isinstance(one, str) else one for one in (classes, team, outcome))
    chosen = choose_events(
        video, events, min_score=min_score, classes=classes, team=team, outcome=outcome, **choice
    )
    paths = list(write_clips(chosen, Path(output), reel, plain, lead, lag, height))
    chosen.warn_of_damage()
    return paths


def write_clips(
    chosen: Chosen, output: Path, reel: bool, plain: bool, lead: Time, lag: Time, height: int | None
) -> Iterator[Path]:
    """Write the files in turn, yielding each when it is whole."""
    reader, events, suffix = chosen.reader, chosen.labels.events, output.suffix.lower()
    margins, fps, paint = (parse_margin(lead), parse_margin(lag)), frame_rate(reader), None
    if suffix in VIDEO_SUFFIXES - {".mp4"}:
        raise UsageError(f"{output}: a reel's name must end in .mp4")
    if height is not None and height < LEAST_HEIGHT:
        raise UsageError(f"a height of {height} is below the least, {LEAST_HEIGHT}")
    if not len(events):
        raise PitchspotError(
            f"{output}: nothing was written, since no event of {reader.path.name} was chosen"
        )
    if reel or suffix == ".mp4":
        plan = plan_reel(events, fps, output if suffix == ".mp4" else output / "reel.mp4", *margins)
        paint = None if plain else Captions(events, *margins)
    else:
        plan = plan_clips(events, fps, output, *margins)
    for path in plan:
        check_output(path, CLIP, chosen.inputs)
    seconds = sum(cut.seconds for cuts in plan.values() for cut in cuts)
    with counting(round(seconds * fps), seconds) as on_frame:
        for path, cuts in plan.items():
            write_cuts(reader, cuts, path, height, on_frame, paint)
            yield path


def plan_clips(events: Events, fps: float, folder: Path, lead_s: float, lag_s: float) -> Plan:
    """Names such as `007_12m34s_throwin.mp4`, which sort by time."""
    plan, digits = {}, max(3, len(str(len(events))))
    for number, row in enumerate(events.sorted().table.itertuples(), 1):
        minutes, seconds = divmod(int(row.time), 60)
        name = "-".join(re.findall(r"\w+", row.event))[:_LONGEST_NAME] or "event"
        path = folder / f"{number:0{digits}}_{minutes:02}m{seconds:02}s_{name}.mp4"
        plan[path] = [cut_around(row.time, lead_s, lag_s, fps)]
    return plan


def plan_reel(events: Events, fps: float, path: Path, lead_s: float, lag_s: float) -> Plan:
    """Clips that overlap or touch become one passage. A chapter begins where each event's own clip would."""
    passages: list[Cut] = []
    for row in events.sorted().table.itertuples():
        cut, title = cut_around(row.time, lead_s, lag_s, fps), caption(row)[:_LONGEST_TITLE]
        offset = round((cut.start - passages[-1].start) * fps) / fps if passages else 0.0
        if not passages or offset > passages[-1].seconds + 0.5 / fps:
            passages.append(replace(cut, titles=((cut.start, title),)))
            continue
        last = passages.pop()
        new_chapter = ((last.start + offset, title),) if last.start + offset > last.titles[-1][0] else ()
        passages.append(Cut(last.start, offset + cut.seconds, last.titles + new_chapter))
    return {path: passages}


@contextmanager
def counting(frames: int, seconds: float) -> Iterator[Progress]:
    """Something to call for each of the frames that make up these seconds, which shows the progress."""
    with closing(ProgressBar()) as bar:
        done = count(1)
        yield lambda: bar(next(done) / frames * seconds, seconds)
