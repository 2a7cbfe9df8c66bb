"""kernel/submit.py from a checkout, off Kaggle."""

import os
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from stack_weights import flash_video

from pitchspot.kaggle.submission import main

SCRIPT = Path(__file__).resolve().parents[2] / "kernel" / "submit.py"
HEADER = "video_id,time,event,score"
KILLS = int(os.environ.get("PITCHSPOT_KILLS", "3"))


@pytest.fixture(autouse=True)
def off_kaggle(tmp_path, monkeypatch):
    monkeypatch.setenv("PITCHSPOT_KAGGLE", str(tmp_path / "no-kaggle"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def submit(weights, capsys):
    """Call what the script calls; give the exit status and the lines on standard error."""
    flash_video(Path("in", "a.mp4"), [(20, 0.5, 0.5)], frames=40)

    def submit(*options):
        status = main(["--input", "in", "--weights", str(weights), *options], Path("none"), time.monotonic())
        return status, capsys.readouterr().err.splitlines()

    return submit


def test_a_bad_video_is_named_and_the_run_still_succeeds(submit):
    Path("in", "bad.mp4").write_text("not a video")
    status, (line,) = submit()
    assert status == 0 and "bad.mp4" in line
    table = pd.read_csv("submission.csv")
    assert ",".join(table) == HEADER
    assert table[["video_id", "event"]].to_numpy().tolist() == [["a", "play"]]
    assert table["time"][0] == pytest.approx(0.8, abs=0.1)


def test_a_competitions_folder_gives_its_test_videos(submit):
    for name in ("train", "test"):
        flash_video(Path("data", name, f"{name}.mp4"), [(5, 0.5, 0.5)], frames=10)
    assert submit("--input", "data") == (0, [f"Reading the test videos in {Path('data', 'test')}"])
    assert pd.read_csv("submission.csv")["video_id"].tolist() == ["test"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--input", "nowhere"], 1, "nowhere"),
        (["--weights", "in/a.mp4"], 1, "a.mp4"),
        (["--budget", "soon"], 2, "not a duration"),
        (["--output", "in/a.mp4"], 2, "would overwrite"),
    ],
)
def test_a_refusal_is_one_line_and_loses_nothing(submit, options, status, message):
    Path("submission.csv").write_text("earlier")
    video = Path("in", "a.mp4").read_bytes()
    returned, (line,) = submit(*options)
    assert returned == status and message in line
    assert (Path("submission.csv").read_text(), Path("in", "a.mp4").read_bytes()) == ("earlier", video)


def test_a_duplicate_id_is_refused_before_any_work(submit):
    shutil.copy(Path("in", "a.mp4"), Path("in", "a.mov"))
    status, (line,) = submit()
    assert status == 1 and "same video_id" in line
    assert not Path("submission.csv").exists()


def test_off_kaggle_the_input_must_be_named(run):
    done = run(SCRIPT)
    assert (done.returncode, "--input" in done.stderr) == (2, True)


def test_random_kills_leave_a_valid_file_and_the_same_events_in_the_end(run, weights):
    """PITCHSPOT_KILLS sets how many. Each comes at a random point of the work, not of the start-up."""
    clip = flash_video(Path("clip.mp4"), [(6, 0.3, 0.5), (24, 0.7, 0.5)], frames=30)
    Path("in").mkdir()
    for number in range(4 * KILLS):
        shutil.copy(clip, Path("in", f"{number:03}.mp4"))
    command = [SCRIPT, "--input", "in", "--weights", weights, "--exact"]
    assert run(*command, "--output", "whole.csv").returncode == 0
    whole = Path("whole.csv").read_text().splitlines()
    assert len(whole) == 1 + 8 * KILLS

    chance, output, kills = random.Random(0), Path("submission.csv"), 0
    records = partial(Path().glob, ".submission.csv.resume/[!.]*")
    while kills < KILLS:
        wanted = len(list(records())) + chance.randint(0, 2)
        with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (output.exists() and len(list(records())) >= wanted):
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.04))
            process.kill()
        kills += process.returncode != 0
        lines = output.read_text().splitlines()
        assert lines[0] == HEADER and len(lines) % 2 == 1 and lines == whole[: len(lines)]

    skippable = list(records())
    resumed = run(*command)
    assert resumed.returncode == 0
    assert "Resuming" in resumed.stderr or not skippable
    assert output.read_text().splitlines() == whole
