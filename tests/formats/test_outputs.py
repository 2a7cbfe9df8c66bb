"""No command loses a file to its output."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from pitchspot.coverage import NOTE, work_folder
from pitchspot.errors import PitchspotError
from pitchspot.events import Events
from pitchspot.files import write_text
from pitchspot.formats import read_events, write_events
from pitchspot.formats.outputs import check_events_output
from pitchspot.scores import Scores

EVENTS = Events.from_rows([("m", 1, "play", 0.9), ("m", 2, "play", 0.6)])
INSTANCE = "<instance><start>1</start><end>2</end><code>Pass</code></instance>"
LABELS = {
    "unscored.csv": "video_id,time,event\nm,1,play\n",
    "mistyped.csv": "Video;Time;Event\nm;soon;play\n",
    "intervals.csv": "video_id,time,event,score\nm,0,start,\nm,1,play,1\nm,2,end,\n",
    "open quote.csv": 'video_id,time,event\nm,1,"play\nm,2,play\n',
    "empty scores.csv": "video_id,time,event,score\nm,1,play,\n",
    "coded.csv": "Timeline,Start time,Duration,Row\na,1,2,Pass\n",
    "club.xml": f"<file><ALL_INSTANCES>{INSTANCE}</ALL_INSTANCES></file>",
    "cut.xml": f"<file><ALL_INSTANCES>{INSTANCE}",
    "game.json": '{"annotations": []}',
    "train.json": '[{"video": "a", "fps": 25, "events": [{"frame": 1, "label": "PASS"}]}]',
    "sample_submission.csv": "video_id,time,event,score\nm,1.000,play,0.5\n",
    "corrected in a spreadsheet.csv": "video_id,time,event,score,x,y\nm,1.25,play,0.9,,\n",
    "squad.csv": "name,number\nAda,9\n",
    "ball.csv": "video_id,time,x,y,score\nm,0.000,,,\n",
    "settings.json": '{"theme": "dark"}',
    "ensemble.json": '{"format": "pitchspot-ensemble"}',
    "feed.xml": "<rss/>",
    "commentary.vtt": "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nWhat a goal!\n",
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_and_other_people_s_files_are_never_replaced(command, name):
    write_events(EVENTS, "events.csv")
    Path(name).write_text(LABELS[name])
    done = command("export", "events.csv", "-o", name)
    assert (done.returncode, Path(name).read_text()) == (2, LABELS[name])
    assert f"{name}: is not " in done.stderr and "never replaced" in done.stderr


def test_a_zip_of_labels_is_never_replaced(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("g/Labels-ball.json", "{}")
    with pytest.raises(PitchspotError, match="never replaced"):
        check_events_output(tmp_path / "a.zip")


@pytest.mark.parametrize("name", ["o.csv", "o.xml", "o.vtt", "o.json", "o.zip"])
def test_an_earlier_output_is_replaced(command, name):
    write_events(EVENTS, "events.csv")
    first = command("export", "events.csv", "-o", name), Path(name).read_bytes()
    second = command("export", "events.csv", "-o", name, "--min-score", 0.8), Path(name).read_bytes()
    assert first[0].returncode == second[0].returncode == 0 and len(second[1]) < len(first[1])


def test_a_file_of_an_input_folder_is_an_input(command):
    write_events(EVENTS, "games", "soccernet")
    before = Path("games/m/results_spotting.json").read_bytes()
    for source in ("games", "games/m", "games/m/results_spotting.json"):
        done = command("export", source, "-o", "games/m/results_spotting.json", "--min-score", 0.9)
        assert done.returncode == 2 and "would overwrite" in done.stderr
    assert Path("games/m/results_spotting.json").read_bytes() == before
    assert command("export", "games", "-o", "games/all.csv").returncode == 0


def test_a_read_only_file_stays_and_a_private_one_stays_private(command):
    write_events(EVENTS, "events.csv")
    write_events(Events(), "o.csv")
    kept = Path("o.csv").read_text()
    os.chmod("o.csv", 0o444)
    done = command("export", "events.csv", "-o", "o.csv")
    assert (done.returncode, Path("o.csv").read_text()) == (1, kept) and "read-only" in done.stderr
    os.chmod("o.csv", 0o600)
    mode = os.stat("o.csv").st_mode
    assert command("export", "events.csv", "-o", "o.csv").returncode == 0
    assert os.stat("o.csv").st_mode == mode


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_even_through_a_link(command):
    write_events(EVENTS, "events.csv")
    os.mkfifo("pipe.csv")
    os.symlink("pipe.csv", "link.csv")
    for name in ("pipe.csv", "link.csv"):
        assert "is a pipe or a device" in command("export", "events.csv", "-o", name).stderr
        with pytest.raises(PitchspotError, match="is a pipe or a device"):
            write_text(name, "")
    assert Path("pipe.csv").is_fifo()


@pytest.mark.parametrize(
    "video_id", ["C:/x/y", "C:x", "/x", "\\\\host\\share\\x", "a/../../x", "a\\..\\..\\x"]
)
def test_a_video_id_cannot_lead_out_of_a_zip(command, video_id):
    write_events(Events.from_rows([(video_id, 1, "play")]), "events.csv")
    done = command("export", "events.csv", "-o", "o.zip")
    assert done.returncode == 1 and "outside it" in done.stderr and not Path("o.zip").exists()


@pytest.mark.parametrize(
    ("output", "format", "video_ids", "message"),
    [
        (".", "soccernet", ["g/1_224p", "g/1_720p"], "same half"),
        ("o.json", None, ["a", "b"], "holds one game"),
        ("o.xml", None, ["a", "b"], "holds one video"),
        (".", "csv", ["a"], "is a folder"),
        ("file", "soccernet", ["a"], "is a file"),
        (".", "soccernet", ["file"], "is a file"),
        ("file/o.csv", None, ["a"], "is a file"),
    ],
)
def test_what_could_not_be_written_is_refused_beforehand(tmp_path, output, format, video_ids, message):
    (tmp_path / "file").touch()
    with pytest.raises(PitchspotError, match=message):
        check_events_output(tmp_path / output, format, video_ids)
    assert os.listdir(tmp_path) == ["file"]


def saved_scores(folder):
    probabilities = np.zeros((100, 1), np.float32)
    probabilities[[25, 50, 75], 0] = 0.9, 0.25, 0.05
    Scores("m", ("play",), 25, probabilities).save_in(folder)


def test_saved_scores_give_events_at_any_threshold(command):
    saved_scores("scores")
    for source, options, times in (("scores", [], [1]), ("scores/m.npz", ["--min-score", 0.1], [1, 2])):
        assert command("export", source, "-o", "o.csv", *options).returncode == 0
        assert read_events("o.csv").table["time"].tolist() == times
    Path("truth.csv").write_text("video_id,time,event\nm,1,play\nm,3,play\n")
    done = command("evaluate", "truth.csv", "scores", "--json")
    assert json.loads(done.stdout)["score"] == pytest.approx((1 + 2 / 3) / 2)


def test_saved_scores_add_only_what_a_file_s_threshold_left_out(tmp_path):
    from pitchspot.postprocess.saved import with_weaker

    saved_scores(tmp_path)
    edited = Events({"video_id": "renamed", "time": [1.02], "event": "shot", "score": 0.9, "team": "red"})
    events = with_weaker(edited, "renamed", tmp_path / "m.npz", 0.1).of_video("renamed")
    assert events.table[["time", "event", "team"]].values.tolist() == [[1.02, "shot", "red"], [2, "play", ""]]


def test_a_partial_output_is_called_so(command):
    write_events(EVENTS, source := "events.csv")
    write_events(EVENTS, "truth.csv")
    write_text(work_folder(source) / NOTE, "m lacks 0:03.00 to 0:04.00\n")
    for arguments in (("export", source, "-o", "o.csv"), ("evaluate", "truth.csv", source)):
        assert command(*arguments).stderr.count(f"{source}: unfinished (m lacks 0:03.00 to 0:04.00)") == 1
