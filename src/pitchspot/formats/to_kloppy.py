"""`pitchspot.to_kloppy`, which imports kloppy only when it is called."""

from pathlib import Path
from typing import TYPE_CHECKING

from pitchspot.errors import PitchspotError, UsageError
from pitchspot.formats.any_format import Source, name_of, read_whole
from pitchspot.formats.selection import id_of_video
from pitchspot.formats.text import listed
from pitchspot.match_clock import Half, MatchClock

if TYPE_CHECKING:
    from kloppy.domain import EventDataset


def to_kloppy(
    events: Source,
    *,
    video_id: str | None = None,
    home: str | None = None,
    first_half: Half = None,
    second_half: Half = None,
) -> "EventDataset":
    """One video's events as a kloppy `EventDataset`, in metres from the pitch's top left corner.

    `events` are a file or a DataFrame. `home` names the home team; by default it is the first by name. The
    halves are as for `pitchspot report`, and events outside them are left out. Without them, the video is
    period 1. Each event's `raw_event` is its row, with the score.
    """
    try:
        from pitchspot.formats.kloppy_dataset import as_dataset
    except ImportError as error:
        raise PitchspotError(
            f"to_kloppy needs kloppy ({error}); install it with `pip install kloppy`"
        ) from error
    whole = read_whole(events)
    if video_id:
        source = Path(name_of(events, "the table of events"))
        whole = whole.of_videos([id_of_video(Path(video_id), whole.video_ids, source, video_id, whole.named)])
    if len((own := whole.events.sorted()).video_ids) > 1:
        raise UsageError(
            f"a kloppy dataset is of one video; choose with video_id from {listed(own.video_ids)}"
        )
    return as_dataset(own, MatchClock(own, first_half, second_half), home)
