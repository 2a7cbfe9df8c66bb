import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from videos import encode, numbered_video

from pitchspot.errors import FormatError, UsageError
from pitchspot.formats.soccernet import BALL_CLASSES
from pitchspot.training.loading import load_labelled

ROWS = [
    "a_0,0.2,start",
    "a_0,0.8,play",
    "a_0,1.4,end",
    "a_1,1.0,throwin",
    "b_0,0.4,play",
    "b_1,1.2,challenge",
]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for name in ("a_0", "a_1", "b_0", "b_1"):
        numbered_video(folder / f"{name}.mp4", 50)
    return folder


@pytest.fixture
def load(tmp_path, videos):
    def load(*more, **options):
        (tmp_path / "train.csv").write_text("\n".join(["video_id,time,event", *ROWS, *more]))
        return load_labelled(tmp_path / "train.csv", videos, **options)

    return load


def test_a_label_between_black_bars_is_placed_in_the_part_that_models_see(tmp_path):
    encode(tmp_path / "a.mp4", [np.pad(np.full((90, 160), 120, np.uint8), ((90, 90), (0, 0)))] * 9)
    (tmp_path / "train.csv").write_text("video_id,time,event,x,y\na,0.2,play,0.3,0.6")
    (video,) = load_labelled(tmp_path / "train.csv", tmp_path).videos
    assert (video.aspect, *video.positions[0]) == pytest.approx((16 / 9, 0.3, 0.8))


def ids(data):
    return [video.video_id for video in data.videos]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["c_0,1.0,play"], r"line 8: .*c_0"),
        (["c_0,1.0,start", "c_0,1.5,end"], r"line [89]: .*c_0"),
        (["b_0,2.1,play"], r"line 8: 2.1 s is past the end of .*b_0\.mp4, which lasts 2.00 s"),
        (["b_0,-0.5,play"], r"line 8: "),
        (["a_0,1.6,start", "a_0,60,end"], r"line 9: 60 s is past the end"),
        (["b_0,1.5,plya"], r"line 8: the class 'plya' is not one of challenge, play, throwin"),
    ],
)
def test_a_bad_label_is_refused_by_its_row(load, rows, message):
    with pytest.raises(FormatError, match=r"train\.csv " + message):
        load(*rows)


def test_own_classes_keep_their_order_and_spelling(load):
    data = load("b_0,1.5,shot", classes=["Shot", "PLAY"], drop_others=True)
    assert data.labels.events.table["event"].tolist() == ["PLAY", "PLAY", "Shot"]
    assert data.videos[2].kinds.tolist() == [1, 0]
    with pytest.raises(FormatError, match="line 5: the class 'throwin' is not one of play"):
        load(classes=["play"])
    with pytest.raises(FormatError, match="no event of the classes goal"):
        load(classes=["goal"], drop_others=True)


def test_the_starting_weights_give_the_classes_only_if_they_fit(load):
    wider = ("shot", "throwin", "play", "challenge")
    assert load(usual=[wider]).classes == wider
    assert load(usual=[BALL_CLASSES]).classes == ("challenge", "play", "throwin")


def test_a_class_that_no_list_has_joins_the_others(load, tmp_path, videos):
    data = load("b_0,1.5,corner", "b_1,0.4,Pass")
    assert data.counts == {"challenge": 1, "play": 3, "throwin": 1, "corner": 1}
    assert load("b_0,1.5,corner", drop_others=True).classes == ("challenge", "play", "throwin")
    (tmp_path / "own.csv").write_text("video_id,time,event\na_0,0.4,pass\na_0,0.8,tackle\na_0,1.2,restart\n")
    assert load_labelled(tmp_path / "own.csv", videos).classes == ("pass", "restart", "tackle")


def test_an_event_outside_the_intervals_is_reported_and_left_out(load, caplog):
    assert load("a_0,1.8,play").videos[0].times.tolist() == [0.8]
    assert "line 8: not between start and end" in caplog.text


def test_targets_are_hard_in_a_window_and_unknown_outside_the_intervals(load):
    targets = load().videos[0].targets(np.arange(50), 25, 3, 2)
    assert np.flatnonzero(~np.isnan(targets[:, 0])).tolist() == list(range(5, 36))
    assert np.argwhere(targets > 0).tolist() == [[frame, 1] for frame in range(18, 23)]
    assert np.nansum(targets) == 5


def test_splits_and_folds_are_by_video(load):
    data = load()
    assert [ids(part) for part in data.split(["a_1", "b_1"])] == [["a_0", "b_0"], ["a_1", "b_1"]]
    assert [ids(part) for part in data.split([])] == [ids(data), []]
    first, second = ["a_0", "b_0"], ["a_1", "b_1"]
    assert [[*map(ids, fold)] for fold in data.folds(2)] == [[second, first], [first, second]]
    for wrong in (lambda: data.split(["a"]), lambda: data.split(ids(data)), lambda: data.folds(5)):
        with pytest.raises(UsageError):
            wrong()


def test_folds_keep_the_halves_of_a_match_together(load):
    data, names = load(), ["1606b0e6_0", "1606b0e6_1", "4ffd5986_0", "4ffd5986_1"]
    halves = [replace(video, video_id=name) for video, name in zip(data.videos, names, strict=True)]
    data = replace(data, videos=halves)
    assert [ids(held_out) for _, held_out in data.folds(2)] == [names[:2], names[2:]]
    assert [ids(held_out) for _, held_out in data.folds(4)] == [[name] for name in names]


def test_a_soccernet_folder_brings_its_classes_and_metric(tmp_path):
    for game in ("one", "two"):
        numbered_video(tmp_path / "league" / game / "1_224p.mkv", 25)
        event = {"gameTime": "1 - 00:00", "label": "DRIVE", "position": "480"}
        (tmp_path / "league" / game / "Labels-ball.json").write_text(json.dumps({"annotations": [event]}))
    train, held_out = load_labelled(tmp_path).split(["league/two"])
    assert (train.classes, held_out.metric, ids(held_out)) == (BALL_CLASSES, "ball", ["league/two/1_224p"])
    assert train.videos[0].spans.tolist() == [[0, pytest.approx(1)]]


@pytest.mark.parametrize("metric", [None, "tight"])
def test_labels_and_metric_are_those_that_evaluate_takes(tmp_path, videos, metric):
    (tmp_path / "labels.csv").write_text("video_id,time,event\na_0,0.8,PASS\n")
    assert load_labelled(tmp_path / "labels.csv", videos, metric=metric).metric == (metric or "dfl")

    numbered_video(tmp_path / "games" / "one" / "1_224p.mkv", 25)
    for file, label in (("Labels-ball.json", "DRIVE"), ("Labels-v2.json", "Corner")):
        event = {"gameTime": "1 - 00:00", "label": label, "position": "480"}
        (tmp_path / "games" / "one" / file).write_text(json.dumps({"annotations": [event]}))
    data = load_labelled(tmp_path / "games", metric=metric)
    assert (data.metric, data.labels.events.classes) == (
        ("tight", ["Corner"]) if metric else ("ball", ["DRIVE"])
    )


def test_labels_can_be_a_data_frame(load, videos):
    table = pd.DataFrame([row.split(",") for row in ROWS], columns=["video_id", "time", "event"])
    assert load_labelled(table.astype({"time": float}), videos).digest == load().digest
    with pytest.raises(UsageError, match="need `videos`"):
        load_labelled(table)
