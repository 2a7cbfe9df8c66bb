"""The Python that the manual of 0.1.0 showed, on a shorter video."""

from stack_weights import flash_video, flash_weights

import pitchspot
from pitchspot.formats import read_events, read_labels
from pitchspot.metrics import evaluate, match
from pitchspot.video import VideoReader, prefetch


def test_spotting_and_scoring(tmp_path):
    video = flash_video(tmp_path / "match.mp4", [(10, 0.3, 0.4), (35, 0.7, 0.6)])
    flash_weights(tmp_path / "b0.safetensors", width=256, height=256)
    spotter = pitchspot.Spotter(tmp_path, device="cpu", exact=True)
    table = spotter.spot(video, min_score=0.3, end="0:02")
    assert list(table.columns[:6]) == ["video_id", "time", "event", "score", "x", "y"]
    scores = spotter.scores(video, start=1, end=1.4)
    assert (len(scores.times), len(scores.classes), 2) == scores.positions.shape == (10, 3, 2)
    assert scores.probabilities.shape == (10, 3)

    table.to_csv(tmp_path / "events.csv", index=False)
    (tmp_path / "train.csv").write_text("video_id,time,event\nmatch,0.4,play\n")
    labels, events = read_labels(tmp_path / "train.csv"), read_events(tmp_path / "events.csv")
    assert evaluate(labels, events).per_class["play"] >= 0.5
    assert events[match(labels, events).false_alarms].table["time"].round(1).tolist() == [1.4]


def test_reading_video(tmp_path):
    reader = VideoReader(
        flash_video(tmp_path / "match.mp4", [(30, 0.5, 0.5)]), size=(512, 512), start=1, end=2
    )
    pictures = list(prefetch(reader))
    assert [picture.shape for picture in pictures] == [(512, 512)] * 25
    frame = next(reader.frames())
    assert frame.grey((320, 192)).shape == (192, 320)
    assert frame.grey((1024, 1024), box=(300, 400, 256, 256)).shape == (256, 256)
    assert (reader.read([30, 25])[0] == pictures[5]).all()
    assert reader.lost == []
