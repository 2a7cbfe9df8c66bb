"""WebVTT, which shows events as subtitles in any video player."""

import html
from pathlib import Path

from pitchspot.events import Events
from pitchspot.files import write_text
from pitchspot.formats.timeline import clips_of

MARGIN_S = 1.0  # the usual lead and lag


def write_webvtt(events: Events, path: str | Path, lead_s: float | None, lag_s: float | None) -> None:
    """Write a cue for each event, holding its team, class and score."""
    clips = sorted(clips_of(events.sorted(), lead_s, lag_s, MARGIN_S), key=lambda clip: clip.start)
    cues = [
        f"{number}\n{_stamp(clip.start)} --> {_stamp(clip.end)}\n"
        f"{html.escape(clip.name, quote=False)} ({clip.score:.2f})\n"
        for number, clip in enumerate(clips, 1)
    ]
    write_text(path, "WEBVTT\n\n" + "\n".join(cues))


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
