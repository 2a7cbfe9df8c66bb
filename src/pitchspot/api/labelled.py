"""Scoring only the labelled time of a set of videos, to measure or calibrate weights."""

import logging
from collections.abc import Mapping

from tqdm import tqdm

from pitchspot.api.spotter import Spotter
from pitchspot.batch.schedule import score_spans
from pitchspot.events import Events, Labels
from pitchspot.postprocess import MIN_SCORE
from pitchspot.scores import LOST, Scores
from pitchspot.spans import describe_spans, pad_spans
from pitchspot.video import Video

log = logging.getLogger(__name__)


def score_labelled(
    spotter: Spotter, videos: Mapping[str, Video], labels: Labels, effort: str | None = None
) -> tuple[dict[str, Scores], Events]:
    """Each labelled video's scores, and all their events down to the score that a metric needs."""
    scores = {}
    for name in tqdm(labels.video_ids, effort, leave=False, unit="video", disable=None):
        spans = pad_spans(labels.spans(name), spotter.margin_s)  # so that the events are the whole video's
        scores[name] = score_spans(spotter, videos[name], spans, effort or spotter.effort).named(name)
        if lost := scores[name].spans(LOST):
            log.warning(f"{videos[name]}: damaged; events in {describe_spans(lost)} count as missed")
    return scores, Events.concat(spotter.events(one, MIN_SCORE) for one in scores.values())
