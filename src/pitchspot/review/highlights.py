"""Events to clips: one file each, or one reel with a chapter each."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from pitchspot.events import Events
from pitchspot.review.captions import caption
from pitchspot.video import VideoReader
from pitchspot.video.clips import Cut, Painter, cut_around, frame_rate, write_cuts

# In characters, of up to four bytes each: a file's name and a chapter's title each hold 255 bytes.
_LONGEST_NAME = 40
_LONGEST_TITLE = 60

Plan = dict[Path, list[Cut]]  # the files to write, and what goes in each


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


def write_plan(
    reader: VideoReader, plan: Plan, max_lines: int | None = None, paint: Painter | None = None
) -> Iterator[Path]:
    """Write the files in turn, yielding each when it is whole."""
    frames = round(frame_rate(reader) * sum(cut.seconds for cuts in plan.values() for cut in cuts))
    with tqdm(total=frames, desc="Cutting", unit="frame", disable=None, leave=False) as bar:
        for path, cuts in plan.items():
            write_cuts(reader, cuts, path, max_lines, bar.update, paint)
            yield path
