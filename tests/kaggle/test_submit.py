"""kernel/submit.py from a checkout, off Kaggle."""

import os
import random
import re
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest
from stack_weights import flash_video

from pitchspot.kaggle.submission import main

SCRIPT = Path(__file__).resolve().parents[2] / "kernel" / "submit.py"
HEADER = "video_id,time,event,score"
KILLS = int(os.environ.get("PITCHSPOT_KILLS", "3"))
# Runs a script, and dies at a chosen step in its work on files: SAVES saved pieces in, and STEPS more.
# A step is the moment before a file is opened, renamed or removed. It prints the saves so far.
MORTAL = """
import os, runpy, sys

saves, steps, *sys.argv = sys.argv[1:]
saves, steps, saved, here = int(saves), int(steps), 0, os.getcwd()

def watch(event, arguments):
    global saved, steps
    if event in ("open", "os.rename", "os.remove") and os.path.abspath(str(arguments[0])).startswith(here):
        steps -= saved >= saves and not str(arguments[0]).endswith(".mp4")
        if steps < 0:
            os._exit(9)
        saved += event == "os.rename" and str(arguments[1]).endswith(".npz")
        print(f"saves: {saved}", flush=True)

sys.addaudithook(watch)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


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
    assert table[["video_id", "event"]].to_numpy().tolist() == [["a", "play"], ["bad", "play"]]
    assert table["score"][1] == 0
    assert table["time"][0] == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("budget", ["0.1s", "1h"])
def test_the_file_passes_check_whatever_the_budget(submit, command, budget):
    flash_video(Path("in", "quiet.mp4"), [], frames=10)
    submit("--budget", budget)
    done = command("check", "submission.csv", "in")
    assert (done.returncode, "no fault" in done.stdout) == (0, True)


def test_the_last_line_says_what_ran(submit, weights, capsys):
    main(["--input", "in", "--weights", str(weights), "--exact"], Path("none"), time.monotonic())
    said = r"submission.csv: 1 of 1 videos, with effort exact: flash at 160x128; \w+ \w+ on (cpu|cuda.*)\n"
    assert re.fullmatch(said, capsys.readouterr().out)


def test_a_competitions_folder_gives_its_test_videos(submit):
    for name in ("train", "test"):
        flash_video(Path("data", name, f"{name}.mp4"), [(5, 0.5, 0.5)], frames=10)
    assert submit("--input", "data") == (0, [f"pitchspot: Reading the test videos in {Path('data', 'test')}"])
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


def test_a_sample_beside_the_videos_is_followed_and_never_replaced(submit):
    sample = Path("in", "sample_submission.csv")
    sample.write_text("clip,time,action,prob\na.mp4,0,kick,0.5\n")
    status, lines = submit()
    assert status == 1 and "--class challenge=kick" in lines[-1] and not Path("submission.csv").exists()
    options = ["--class", "play=kick", "--time-unit", "frames", "--first-frame", "1"]
    assert submit(*options, "--output", str(sample))[0] == 2
    assert submit(*options)[0] == 0
    table = pd.read_csv("submission.csv")
    assert table[["clip", "time", "action"]].to_numpy().tolist() == [
        ["a.mp4", pytest.approx(21, abs=2), "kick"]
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.csv", "video_id,time,event\na,1,play\n"),
        ("sample_submission.csv", "video_id,time,event,score\na,1,play,0.5\n"),
        ("notes.txt", "To do"),
    ],
)
def test_only_a_submission_is_replaced(submit, name, text):
    Path(name).write_text(text)
    status, (line,) = submit("--output", name)
    assert (status, Path(name).read_text()) == (2, text) and "never replaced" in line
    assert [submit("--output", "second.csv")[0] for _ in range(2)] == [0, 0]


def test_a_duplicate_id_is_refused_before_any_work(submit):
    shutil.copy(Path("in", "a.mp4"), Path("in", "a.mov"))
    status, (line,) = submit()
    assert status == 1 and "same video_id" in line
    assert not Path("submission.csv").exists()


def test_off_kaggle_the_input_must_be_named(run):
    done = run(SCRIPT)
    assert (done.returncode, "--input" in done.stderr) == (2, True)


def test_random_kills_leave_a_valid_file_and_the_same_events_in_the_end(run, weights):
    """PITCHSPOT_KILLS sets how many."""
    clip = flash_video(Path("clip.mp4"), [(6, 0.3, 0.5), (20, 0.7, 0.5)], frames=26, size=(160, 90))
    Path("in").mkdir()
    for number in range(5 * KILLS):
        shutil.copy(clip, Path("in", f"{number:03}.mp4"))

    def submit(output, saves=10**6, steps=0):
        done = run(
            "-c", MORTAL, saves, steps, SCRIPT, "--input", "in", "--weights", weights, "--output", output
        )
        return done, int(re.findall(r"saves: (\d+)", done.stdout)[-1]), Path(output).read_text().splitlines()

    done, all_saves, whole = submit("whole.csv")
    assert done.returncode == 0 and whole[0] == HEADER and len(whole) == 1 + 10 * KILLS

    chance = random.Random(0)
    for _ in range(KILLS):
        done, _, lines = submit("submission.csv", saves=1, steps=chance.randrange(8))
        assert done.returncode == 9, done.stderr
        found = [line for line in lines if not line.endswith(",0.000,play,0.0")]
        assert len(found) % 2 == 1 and found == whole[: len(found)]
        assert len({line[:3] for line in lines[1:]}) == 5 * KILLS

    done, saves, lines = submit("submission.csv")
    assert done.returncode == 0 and "Resuming" in done.stderr
    assert saves <= all_saves - KILLS  # each killed run finished a video, which is not scored again
    assert lines == whole
