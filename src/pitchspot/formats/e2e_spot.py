"""E2E-Spot's dataset and prediction JSON: a list of videos, with events by frame number."""

from typing import Any

from pitchspot.events import Labels
from pitchspot.formats.fields import from_records, other_fields
from pitchspot.formats.text import entry_errors, parse_name, parse_number


def parse(videos: list[Any], name: str, need_scores: bool = False, fps: float | None = None) -> Labels:
    """Every listed video is labelled throughout. `fps` is for the videos that do not give theirs."""
    records, sources, video_ids = [], [], []
    for number, video in enumerate(videos, 1):
        with entry_errors(f"{name} video {number}"):
            video_ids.append(parse_name(video["video"], "video"))
            rate = frame_rate(video, fps)
            events = list(video["events"])
        for index, event in enumerate(events, 1):
            sources.append(f"{name} video {number} event {index}")
            with entry_errors(sources[-1]):
                time = parse_number(event["frame"], "frame") / rate
                score = parse_number(event["score"] if need_scores else event.get("score", 1), "score")
                record = {"video_id": video_ids[-1], "time": time, "event": event["label"], "score": score}
                records.append(record | other_fields(event, ("frame", "label", "score")))
    return Labels(from_records(records, sources), video_ids=video_ids)


def frame_rate(holder: dict[str, Any], fps: float | None) -> float:
    """The rate that a JSON object gives, or else the user's."""
    if holder.get("fps") is None:
        if not fps:
            raise ValueError("has frame numbers and no times; give the frame rate with --fps")
        return fps
    if (rate := parse_number(holder["fps"], "fps")) <= 0:
        raise ValueError("the fps must be above 0")
    return rate
