"""E2E-Spot's dataset and prediction JSON: a list of videos, with events by frame number."""

from typing import Any

from pitchspot.events import Events, Labels
from pitchspot.formats.text import entry_errors, parse_name, parse_number


def parse(videos: list[Any], name: str, need_scores: bool = False) -> Labels:
    """Every listed video is labelled throughout. Events keep their scores, if they have any."""
    rows, sources, video_ids = [], [], []
    for number, video in enumerate(videos, 1):
        with entry_errors(f"{name} video {number}"):
            video_ids.append(parse_name(video["video"], "video"))
            if (fps := parse_number(video["fps"], "fps")) <= 0:
                raise ValueError("the fps must be above 0")
            events = list(video["events"])
        for index, event in enumerate(events, 1):
            sources.append(f"{name} video {number} event {index}")
            with entry_errors(sources[-1]):
                time = parse_number(event["frame"], "frame") / fps
                score = parse_number(event["score"] if need_scores else event.get("score", 1), "score")
                rows.append((video_ids[-1], time, parse_name(event["label"], "label"), score))
    return Labels(Events(Events.from_rows(rows).table.assign(source=sources)), video_ids=video_ids)
