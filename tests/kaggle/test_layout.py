"""From a sample submission and options to the rows that are written."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from videos import numbered_video

from pitchspot.errors import FormatError, UsageError
from pitchspot.events import Events
from pitchspot.kaggle.check import check_submission
from pitchspot.kaggle.choices import Choices
from pitchspot.kaggle.layout import Layout, Writer
from pitchspot.kaggle.sample import NO_SAMPLE, read_sample

SHIPPED = ("challenge", "play", "shot", "throwin")
PASS = ("a", 1.2, "play", 0.75, 0.5, 0.25, "red", "lost", 1.6, 0.125, 1.0)
SHOT = ("a", 1.5, "shot", 0.5, *PASS[4:])
THROWIN = ("a", 1.8, "throwin", 0.25, *PASS[4:])


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """`a` is two seconds at 50 frames a second, and 160 by 96."""
    folder = tmp_path_factory.mktemp("test")
    return {"a": numbered_video(folder / "a.mp4", 100, 50)}


@pytest.fixture(scope="module")
def written(tmp_path_factory, videos):
    """The lines that are written after a sample, which must also pass the check."""
    folder = tmp_path_factory.mktemp("written")

    def written(sample, events=(PASS, SHOT, THROWIN), ours=SHIPPED, videos=videos, dfl=True, **options):
        if sample:
            (folder / "sample.csv").write_bytes(sample.encode())
        layout = Layout(
            read_sample(folder / "sample.csv") if sample else NO_SAMPLE, Choices(**options), videos, dfl
        )
        Writer(layout, ours)(Events.from_rows(events), folder / "out.csv")
        assert check_submission(folder / "out.csv", layout)[1] == []
        header, *rows = (folder / "out.csv").read_text("utf-8").splitlines()
        return rows if sample and header == sample.splitlines()[0] else [header, *rows]

    return written


def test_the_dfl_gets_its_three_classes_and_four_columns_whichever_its_sample_shows(written):
    rows = ["a,1.200,play,0.75", "a,1.800,throwin,0.25"]
    sample = "video_id,time,event,score\na,40,play,1.0"
    assert written(sample) == rows
    assert written(None) == ["video_id,time,event,score", *rows]
    assert written("Video ID,TIME,EVENT,SCORE\na,NaN,play,1") == rows
    assert written(sample, dfl=False) == rows[:1]


@pytest.mark.parametrize(
    ("sample", "rows"),
    [
        ("row_id,video,frame,label,confidence\n0,a,0,pass,1", ["0,a,60,pass,0.75"]),
        (
            "id,video,frame,label,confidence\n1,a,0,PASS,1\n2,a,0,Throw-In,1",
            ["1,a,60,PASS,0.75", "2,a,90,Throw-In,0.25"],
        ),
        ("score,class,timestamp_ms,fileName\n1,shot,0,a.mp4", ["0.5,shot,1500,a.mp4"]),
        ("id,Time (s),event_type,prob\nA,0,pass,1", ["A,1.200,pass,0.75"]),
        (",game_id,time,action,certainty\n0,a,00:00:00.00,pass,0.5", ["0,a,00:00:01.20,pass,0.75"]),
        ("event_id,clip,time,event,score\nrow_7,a,0:00,pass,1", ["row_7,a,0:01,pass,0.75"]),
        ("id,video,frame,label,score\na_0_pass,a,0,pass,1", ["a_60_pass,a,60,pass,0.75"]),
        ("video,time,frame,label,score,usage\na,0.5,25,pass,1,Public", ["a,1.200,60,pass,0.75,Public"]),
        ("video,time,label,score\na,1500,pass,1", ["a,1200,pass,0.75"]),
        ("video,time,label\na,0,pass\na,0,throwin", ["a,1.200,pass"]),
        ("video,frame,label,score", ["a,60,play,0.75", "a,90,throwin,0.25"]),
        (
            "video,frame,label,score,x,y,team,outcome,end_frame,end_x,end_y\na,0,pass,1,0.5,0.5,white,complete,0,0,0",
            ["a,60,pass,0.75,0.5000,0.2500,red,lost,80,0.1250,1.0000"],
        ),
    ],
)
def test_a_sample_is_followed_with_no_option(written, sample, rows):
    assert written(sample) == rows


@pytest.mark.parametrize(
    ("sample", "options", "rows"),
    [
        ("video,time,label,score\na,50,pass,1", {"time_unit": "frames"}, ["a,60,pass,0.75"]),
        ("video,frame,label,score\na,1,pass,1", {"fps": 25, "first_frame": 1}, ["a,31,pass,0.75"]),
        (
            "video,frame,class_id,score\na,0,3,1",
            {"classes": ["pass=3", "shot=4"]},
            ["a,60,3,0.75", "a,75,4,0.5"],
        ),
        ("video,frame,score\na,0,1", {"classes": ["shot"]}, ["a,75,0.5"]),
        ("video,frame,label,score\ncam_a,0,pass,1", {"video_id": "cam_{stem}"}, ["cam_a,60,pass,0.75"]),
        ("id,video,frame,label,score\nx1y,a,0,pass,1", {"row_id": "x{n}y"}, ["x0y,a,60,pass,0.75"]),
        (
            "video,frame,label,score,x,y\na,0,pass,1,80,40",
            {"columns": ["x=pixel_x", "Y=pixel_y"]},
            ["a,60,pass,0.75,80,24"],
        ),
    ],
)
def test_options_settle_the_rest(written, sample, options, rows):
    assert written(sample, **options) == rows


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ("", "no column for the video"),
        ("video,at,label,score\na,0,pass,1", "--column NAME=time"),
        ("video,game,frame,label,score\na,a,0,pass,1", "both video and game"),
        ("video,frame,frame,label,score\na,0,0,pass,1", "two columns called 'frame'"),
        ("video,frame,label,weight\na,0,pass,1", "--column weight=MEANING"),
        ("video,frame,label,score,half\na,0,pass,1,1\na,0,pass,1,2", "--column half=MEANING"),
        ("video,frame,pass,shot\na,0,0,0", "--column pass=MEANING"),
        ("video,time,label,score\na,50,pass,1", "--time-unit"),
        ("video,frame,label,score\na,0.5,pass,1", "no time in frames"),
        ("video,frame,label,score\na,0,goal,1", "--class challenge=goal"),
        ("video,frame,score\na,0,1", "choose one with --class"),
        ("id,video,frame,label,score\n0,a,0,pass,1\nx1y,a,0,pass,1", "'x1y' is made.*--row-id"),
        ("video,frame,label,score,x\na,0,pass,1,80", "--column x=pixel_x"),
    ],
)
def test_a_sample_that_leaves_doubt_is_refused_with_the_cure(written, sample, message):
    with pytest.raises(FormatError, match=f"sample.csv.*{message}"):
        written(sample or "\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["tape=video"]}, "has only video, seconds, label, score"),
        ({"columns": ["video=tape"]}, "one of row, video"),
        ({"classes": ["goal=pass"]}, "the weights have only"),
        ({"classes": ["play=pas"]}, "calls that class pass"),
        ({"time_unit": "frames"}, "has seconds"),
        ({"fps": 25}, "no column of frames"),
        ({"fps": 0}, "above 0"),
        ({"row_id": "{n}"}, "no column of row ids"),
        ({"video_id": "{name}"}, "any of {path}"),
        ({"video_id": "{stem"}, "any of {path}"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(written, options, message):
    with pytest.raises(UsageError, match=message):
        written("video,seconds,label,score\na,0,pass,1", **options)


@pytest.mark.parametrize(
    "sample",
    [
        "\ufeffvideo,time,label,score\r\n\r\na,0.5,pass,0.5\r\n",
        "video;time;label;score\na;0,5;pass;0,5\n;;;\n",
        "Sample, version 2\n\nvideo\ttime\tlabel\tscore\t\n a \t0.5\tpass\t0.5\t\n",
    ],
)
def test_a_sample_that_a_spreadsheet_saved_gives_the_same_file(written, sample):
    assert written(sample) == ["video,time,label,score", "a,1.200,pass,0.75"]


def test_ids_are_written_as_they_are_and_close_scores_stay_apart(written):
    close = np.nextafter(np.float32(0.99), np.float32(1))
    lines = written(None, [("-é", 2, "play", close), ("-é", 1, "play", 0.99)], videos={"-é": Path("-é.mp4")})
    assert lines == ["video_id,time,event,score", "-é,1.000,play,0.99", "-é,2.000,play,0.99000007"]


def test_a_filler_row_has_a_class_of_the_competition(written):
    own = ("pass", "tackle", "restart")
    assert written(None, [], own)[1:] == ["a,0.000,pass,0.0"]
    assert written("video,frame,label,score,x\na,9,Restart,1,0.5", [], own) == ["a,0,Restart,0.0,0.5"]
    assert written("video,frame,label,score\na,9,pass,1", [SHOT]) == ["a,0,pass,0.0"]


@pytest.mark.parametrize(
    ("shown", "ids"),
    [
        ("m1/007", ["m1/007", "m2/008"]),
        ("007.mp4", ["007.mp4", "008.mp4"]),
        ("m2", ["m1", "m2"]),
        ("7", ["7", "008"]),
        ("example.mp4", ["m1/007.mp4", "m2/008.mp4"]),
    ],
)
def test_ids_follow_the_sample_also_for_videos_that_it_does_not_name(written, said, shown, ids):
    videos = {name: Path(f"{name}.mp4") for name in ("m1/007", "m2/008")}
    rows = written(f"video,time,label,score\n{shown},0,pass,1", [], videos=videos)
    assert [row.split(",")[0] for row in rows] == ids
    assert ("no video has such an id" in said()) == shown.startswith("example")


def test_frames_are_counted_as_a_decoder_gives_them_when_the_rate_varies(written, tmp_path):
    times = [0.02 * frame for frame in range(40)] + [0.8 + 0.1 * frame for frame in range(10)]
    videos = {"a": numbered_video(tmp_path / "a.mp4", 50, times=times)}
    assert written("video,frame,label,score\na,0,pass,1", videos=videos) == ["a,44,pass,0.75"]


def test_of_two_events_that_make_one_row_the_likelier_stays(written):
    events = [("a", 1.0, "play", 0.25), ("a", 1.1, "shot", 0.5), ("a", 1.2, "play", 0.125)]
    sample = "id,video,time,label,score\n5,a,0:00,kick,1"
    assert written(sample, events, classes=["play=kick", "shot=kick"]) == ["5,a,0:01,kick,0.5"]


@given(
    st.lists(st.tuples(st.integers(0, 49), st.sampled_from(SHIPPED), st.floats(0, 1)), max_size=12),
    st.sampled_from([("frame", 50), ("ms", 1000), ("seconds", 1)]),
)
def test_every_pass_is_written_once_at_its_time_and_nothing_else_is(written, found, unit):
    name, rate = unit
    events = [("a", frame / 25, event, score) for frame, event, score in found]
    rows = [row.split(",") for row in written(f"id,video,{name},label,score\n1,a,0,pass,1", events)]
    times = sorted({time for _, time, event, _ in events if event == "play"}) or [0]
    assert [float(row[2]) / rate for row in rows] == pytest.approx(times)
    assert [(row[0], row[3]) for row in rows] == [(str(number + 1), "pass") for number in range(len(times))]
