"""`pitchspot check`."""

import re

import pytest
from typer.testing import CliRunner
from videos import numbered_video

from pitchspot.cli.app import app
from pitchspot.errors import PitchspotError

SAMPLE = "row_id,video,frame,label,confidence\n0,a,0,pass,1\n"
SOUND = "row_id,video,frame,label,confidence\n0,a,49,pass,0.5\n1,b,0,pass,0\n"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A competition whose two test videos last two seconds."""
    folder = tmp_path_factory.mktemp("cup")
    for name in ("test/a.mp4", "test/b.mp4", "train/c.mp4", "plain/a.mp4"):
        numbered_video(folder / name)
    (folder / "sample_submission.csv").write_text(SAMPLE)
    return folder


@pytest.fixture
def check(data, tmp_path):
    def check(text, *options, videos="."):
        (tmp_path / "s.csv").write_text(text, "utf-8")
        arguments = ["check", str(tmp_path / "s.csv"), str(data / videos), *options]
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return done.exit_code, done.stdout.splitlines()

    return check


@pytest.mark.parametrize("videos", [".", "test"])
def test_a_sound_submission_passes(check, videos):
    status, (line,) = check(f"\ufeff{SOUND} \r\n", videos=videos)
    assert status == 0 and re.search(r"no fault found.*sample_submission.csv \(rows: 2, videos: 2\)", line)


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("2,a.mp4,1,pass,1", "the video 'a.mp4' is none of the videos, which are a, b"),
        ("2,c,1,pass,1", "the video 'c' is none"),
        ("2,a,1,play,1", "the label 'play' is not one of pass"),
        ("2,a,1,Pass,1", "the label 'Pass' is not one of pass"),
        ("2,a,50,pass,1", "the frame '50', in frames from 0, is outside a, which lasts 2.00 s"),
        ("2,a,-1,pass,1", "is outside a"),
        ("2,a,1.2,pass,1", "is no time in frames"),
        ("2,a,1,pass,nan", "the confidence 'nan' is not a number"),
        ("2,a,1,pass,", "the confidence is empty"),
        ("2,a,1,pass", "has 4 cells, but the header has 5"),
        ("0,a,1,pass,1", "the row_id '0' is on line 2 too"),
        ("2,a,49.0,pass,1", "repeats the video, time and class of line 2"),
    ],
)
def test_each_fault_is_named_with_its_line(check, row, fault):
    status, (line,) = check(f"{SOUND}{row}\n")
    assert status == 1 and "s.csv line 4: " in line and fault in line


@pytest.mark.parametrize("text", ["", SOUND.replace(",", ";"), SOUND.replace("label", "Label"), f",{SOUND}"])
def test_the_header_must_be_the_samples_own(check, text):
    status, (line,) = check(text)
    assert status == 1 and line.endswith("has 'row_id,video,frame,label,confidence'")


def test_faults_of_one_kind_share_a_line_and_a_video_needs_a_row(check):
    text = SAMPLE + "".join(f"{row},a,{row},shot,1\n" for row in range(1, 31))
    status, (classes, videos) = check(text)
    assert status == 1 and classes.endswith("(and 29 more like it)") and videos.endswith("has no row for b")
    assert check(text, "--class", "shot") == (1, [videos])


def test_with_no_sample_the_layout_is_the_dfls(check):
    sound = "video_id,time,event,score\na,1.96,throwin,0.5\n"
    assert check(sound, videos="plain")[0] == 0
    status, (time, event) = check(f"{sound}a,9999,shot,1\n", videos="plain")
    assert status == 1 and "is outside a" in time and "not one of challenge, play, throwin" in event


def test_missing_videos_and_broken_files_are_refused(check):
    with pytest.raises(PitchspotError, match="nowhere: no such file"):
        check(SOUND, videos="nowhere")
    with pytest.raises(PitchspotError, match="line 4: is not valid CSV"):
        check(f'{SOUND}2,"a,1,pass,1\n')
