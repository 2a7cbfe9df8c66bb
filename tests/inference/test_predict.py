"""`pitchspot predict`, with weights whose right answers are known."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from stack_weights import flash_video, flash_weights
from typer.testing import CliRunner

import pitchspot
from pitchspot.cli.app import app
from pitchspot.errors import UsageError
from pitchspot.inference.local import LocalScorer
from pitchspot.scores import Scores


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return flash_weights(tmp_path_factory.mktemp("run") / "b0.safetensors")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return flash_video(tmp_path_factory.mktemp("video") / "match.mp4", [(10, 0.3, 0.4), (35, 0.7, 0.6)])


@pytest.fixture
def no_scoring(monkeypatch):
    monkeypatch.setattr(LocalScorer, "__init__", lambda *_, **__: pytest.fail("the models were loaded"))


def predict(*args):
    return CliRunner().invoke(app, ["predict", *map(str, args)], catch_exceptions=False)


def test_bad_videos_get_a_line_each_and_the_rest_are_written(cli, weights, video, tmp_path):
    shutil.copy(video, tmp_path / "good.mp4")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a video")
    output = tmp_path / "events.csv"
    done = cli("predict", tmp_path, tmp_path / "absent.mp4", "--weights", weights.parent, "-o", output)
    assert (done.returncode, done.stdout) == (1, "")
    problems = [line for line in done.stderr.splitlines() if ".mp4" in line]
    assert len(problems) == 3
    assert all(name in line for name, line in zip(("empty", "notes", "absent"), problems, strict=True))
    assert "Traceback" not in done.stderr
    table = pd.read_csv(output)
    assert list(table)[:6] == ["video_id", "time", "event", "score", "x", "y"]
    assert table[["video_id", "event"]].to_numpy().tolist() == [["good", "play"]] * 2
    np.testing.assert_allclose(table[["time", "x", "y"]], [[0.4, 0.3, 0.4], [1.4, 0.7, 0.6]], atol=0.09)


def test_bad_weights_get_one_line(cli, video):
    done = cli("predict", video, "--weights", video)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "match.mp4: not a readable safetensors file" in done.stderr


def test_a_stretch_prints_as_a_table_in_the_video_s_own_time(weights, video, tmp_path):
    done = predict(video, "--weights", weights, "--start", "0:01", "--end", "1.8", "--save-scores", tmp_path)
    header, row = map(str.split, done.stdout.splitlines())
    assert header == ["video_id", "time", "clock", "event", "score", "x", "y"]
    assert row[:4] == ["match", row[1], f"0:0{row[1]}", "play"]
    assert float(row[1]) == pytest.approx(1.4, abs=0.045)  # the default times an event to about a frame
    np.testing.assert_allclose(Scores.load(tmp_path / "match.npz").times[[0, -1]], [1.0, 1.76])


def test_soccernet_results_go_in_a_folder(weights, video, tmp_path):
    (game := tmp_path / "league" / "game").mkdir(parents=True)
    shutil.copy(video, game / "2_720p.mp4")
    assert not predict(
        tmp_path, "--weights", weights, "--format", "soccernet", "-o", tmp_path / "out"
    ).exit_code
    found = json.loads((tmp_path / "out/league/game/results_spotting.json").read_text())["predictions"]
    assert [(one["half"], one["label"]) for one in found] == [("2", "PASS")] * 2


def test_soccernet_halves_that_clash_are_refused_before_any_work(weights, video, tmp_path, no_scoring):
    (tmp_path / "out").mkdir()
    halves = [shutil.copy(video, tmp_path / name) for name in ("1_224p.mp4", "1_720p.mp4")]
    with pytest.raises(UsageError, match="same half"):
        predict(*halves, "--weights", weights, "--format", "soccernet", "-o", tmp_path / "out")


def test_labels_are_never_overwritten(weights, video, tmp_path, no_scoring):
    (labels := tmp_path / "labels.csv").write_text(text := "video_id,time,event\nmatch,0.4,play\n")
    with pytest.raises(UsageError, match="never replaced"):
        predict(video, "--weights", weights, "-o", labels)
    assert labels.read_text() == text


def test_chapters_are_joined_and_turned(weights, tmp_path):
    for number, flash in enumerate([(10, 0.3, 0.4), (12, 0.7, 0.2)], 1):
        flash_video(tmp_path / f"part{number}.mp4", [flash], 25)
    assert not predict(
        tmp_path, "--weights", weights, "--join", "--rotate", 180, "-o", tmp_path / "e.csv"
    ).exit_code
    table = pd.read_csv(tmp_path / "e.csv")
    assert set(table["video_id"]) == {"part1"}
    np.testing.assert_allclose(table[["time", "x", "y"]], [[0.4, 0.7, 0.6], [1.48, 0.3, 0.8]], atol=0.09)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (
            ["--min-score", 1],
            r"No event scored 1 or more; the best scored 0\.\d\d\. To see it, add --min-score 0\.\d",
        ),
        (["--start", 1.9], r"the best scored only 0\.0\d\. Check that the video shows football"),
    ],
)
def test_no_event_comes_with_the_best_score_and_a_next_step(weights, video, caplog, options, advice):
    caplog.set_level(logging.INFO, "pitchspot")
    assert not predict(video, "--weights", weights, *options).exit_code
    assert re.search(advice, caplog.text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--start", "2", "--end", "1"], "must come after"),
        (["--format", "csv"], "needs -o"),
        (["other.mp4", "-o", "events.xml"], "holds one video"),
        (["other.mp4", "-o", "events.json"], "holds one game"),
        (["--exact", "--effort", "quick"], "contradict"),
        (["--rotate", "45"], "90"),
        (["--weights", __file__, "--weights", "ensemble.json"], "only --weights"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(weights, video, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ensemble.json").touch()
    with pytest.raises(UsageError, match=message):
        predict(video, "--weights", weights, *options)
    assert os.listdir() == ["ensemble.json"]


def test_a_cpu_run_needs_no_pytorch_and_leaves_openvino_s_telemetry_unloaded(weights, video, tmp_path):
    pytest.importorskip("pitchspot.families.stack.inference.openvino_graph", exc_type=ImportError)
    script = (
        "import sys, pitchspot.inference; assert 'numpy' not in sys.modules;"
        "print(len(pitchspot.spot(*sys.argv[1:], device='cpu')), *sys.modules)"
    )
    home = os.environ | dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(tmp_path))
    printed = subprocess.check_output([sys.executable, "-c", script, video, weights], env=home, text=True)
    count, *modules = printed.split()
    assert count == "2"
    assert not [name for name in modules if name == "torch" or "telemetry" in name]
    assert not (tmp_path / "intel").exists()


@pytest.mark.parametrize(
    "ending",
    [
        "spotters.append(made()); del spotters[0]; spotters.clear()",
        "thread = threading.Thread(target=spotters.clear); thread.start(); thread.join()",
    ],
    ids=["oldest first", "on another thread"],
)
def test_ctrl_c_still_interrupts_once_spotters_are_freed(weights, ending):
    script = f"""
import signal, sys, threading, pitchspot
made = lambda: pitchspot.Spotter(sys.argv[1], "cpu")
spotters = [made()]
{ending}
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted")
"""
    done = subprocess.run([sys.executable, "-c", script, weights], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "interrupted\n"), done.stderr


def test_spot_takes_the_command_s_other_outputs_and_settings(weights, video, tmp_path):
    ball, scores = tmp_path / "ball.csv", tmp_path / "scores"
    settings = {"runtime": "torch", "precision": "float32", "decoder": "software"}
    assert len(pitchspot.spot(video, weights, ball=ball, save_scores=scores, **settings)) == 2
    assert len(Scores.load(scores / "match.npz")) == 50 and len(pd.read_csv(ball))
    with pytest.raises(UsageError, match="must end in"):
        pitchspot.spot(video, weights, ball=shutil.copy(video, tmp_path))


def test_ball_taken_for_a_switch_leaves_the_first_video_alone(command, video, tmp_path, no_scoring):
    halves = [shutil.copy(video, tmp_path / f"half{number}.mp4") for number in (1, 2)]
    done = command("predict", "--ball", *halves)
    assert done.returncode == 2
    assert "half1.mp4: " in done.stderr
    assert halves[0].read_bytes() == video.read_bytes()
