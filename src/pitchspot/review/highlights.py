"""Events to clips: one file each, or one reel with a chapter each."""

import re
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from pitchspot.events import Events
from pitchspot.formats.timeline import one_line
from pitchspot.times import format_time
from pitchspot.video import VideoReader
from pitchspot.video.clips import Cut, cut_around, frame_rate, write_cuts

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
    rows = list(events.sorted().table.itertuples())
    titles = [f"{format_time(int(row.time), 0)} {one_line(row.event)[:_LONGEST_TITLE]}" for row in rows]
    return {path: [cut_around(r.time, lead_s, lag_s, fps, t) for r, t in zip(rows, titles, strict=True)]}


def write_plan(reader: VideoReader, plan: Plan, max_lines: int | None = None) -> Iterator[Path]:
    """Write the files in turn, yielding each when it is whole."""
    frames = round(frame_rate(reader) * sum(cut.seconds for cuts in plan.values() for cut in cuts))
    with tqdm(total=frames, desc="Cutting", unit="frame", disable=None, leave=False) as bar:
        for path, cuts in plan.items():
            write_cuts(reader, cuts, path, max_lines, bar.update)
            yield path
