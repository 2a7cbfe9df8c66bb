"""WebVTT, which shows events as subtitles in any video player."""

import html
from pathlib import Path

from pitchspot.events import Events
from pitchspot.files import write_text
from pitchspot.formats.timeline import check_one_video, spans

MARGIN_S = 1.0  # the usual lead and lag


def write_webvtt(
    events: Events, path: str | Path, lead_s: float | None = None, lag_s: float | None = None
) -> None:
    """Write a cue for each event, holding its team, class and score."""
    check_one_video(path, len(events.video_ids))
    cues = [
        f"{number}\n{_stamp(span.start)} --> {_stamp(span.end)}\n"
        f"{html.escape(span.name, quote=False)} ({span.score:.2f})\n"
        for number, span in enumerate(
            sorted(spans(events.sorted(), lead_s, lag_s, MARGIN_S), key=lambda span: span.start), 1
        )
    ]
    write_text(path, "WEBVTT\n\n" + "\n".join(cues))


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
