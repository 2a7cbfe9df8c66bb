"""What a review page shows of one video besides its events."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pitchspot.coverage import covered, part_note, scored_time
from pitchspot.events import Labels
from pitchspot.formats import read_labels
from pitchspot.formats.ball import read_ball
from pitchspot.formats.selection import id_of_video
from pitchspot.review.chosen import Chosen
from pitchspot.scores import Scores

log = logging.getLogger(__name__)


class Overlays(NamedTuple):
    scores: Scores | None = None
    truth: Labels | None = None
    ball: pd.DataFrame | None = None  # time, x and y
    notes: Sequence[str] = ()  # warnings about these, for the top of the page


def read_overlays(
    chosen: Chosen, truth: Path | None, ball: Path | None, video_id: str | None, fps: float | None
) -> Overlays:
    """`video_id` may be meant for only one of the command's files."""
    video, duration = chosen.reader.path, chosen.reader.duration

    def id_in(source: Path, video_ids: list[str], named: bool = True) -> str:
        return id_of_video(video, video_ids, source, video_id if video_id in video_ids else None, named)

    scores, labels, track, notes = None, None, None, []
    if chosen.scores_file:
        scores = Scores.load(chosen.scores_file)
        notes += [] if chosen.notes else part_note("The score curves are", scored_time(scores), duration)
    if truth:
        labels = read_labels(truth, fps=fps)
        labels = labels.of_videos([id_in(truth, labels.video_ids, labels.named)])
    if ball:
        track = read_ball(ball)
        if (video_ids := sorted(track["video_id"].unique())) != [""]:
            track = track[track["video_id"] == id_in(ball, video_ids)]
        if track["x"].isna().all():
            log.warning(f"{ball}: the ball is never seen in it")
        if tracked := covered(track):
            notes += part_note("The ball's track is", tracked, duration)
    return Overlays(scores, labels, track, notes)
