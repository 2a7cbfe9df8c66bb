"""`pitchspot predict` and `pitchspot.spot`, with weights whose right answers are known."""

import json
import os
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
from pitchspot.errors import UsageError, VideoError, WeightsError
from pitchspot.scores import LOST, Scores


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return flash_weights(tmp_path_factory.mktemp("run") / "b0.safetensors")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return flash_video(tmp_path_factory.mktemp("video") / "match.mp4", [(10, 0.3, 0.4), (35, 0.7, 0.6)])


def predict(*args):
    return CliRunner().invoke(app, ["predict", *map(str, args)], catch_exceptions=False)


def test_bad_videos_get_a_line_each_and_the_rest_are_written(cli, weights, video, tmp_path):
    shutil.copy(video, tmp_path / "good.mp4")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a video")
    output = tmp_path / "events.csv"
    done = cli("predict", tmp_path, tmp_path / "absent.mp4", "--weights", weights.parent, "-o", output)
    assert (done.returncode, done.stdout) == (1, "")
    problems = [line for line in done.stderr.splitlines() if line.startswith("pitchspot: ")]
    assert len(problems) == 3
    assert all(name in line for name, line in zip(("empty", "notes", "absent"), problems, strict=True))
    assert "Traceback" not in done.stderr
    table = pd.read_csv(output)
    assert list(table) == ["video_id", "time", "event", "score", "x", "y"]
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
    assert row[:4] == ["match", "1.40", "0:01.40", "play"]
    np.testing.assert_allclose(Scores.load(tmp_path / "match.npz").times[[0, -1]], [1.0, 1.76])


def test_soccernet_results_go_in_a_folder(weights, video, tmp_path):
    (game := tmp_path / "league" / "game").mkdir(parents=True)
    shutil.copy(video, game / "2_720p.mp4")
    assert not predict(
        tmp_path, "--weights", weights, "--format", "soccernet", "-o", tmp_path / "out"
    ).exit_code
    found = json.loads((tmp_path / "out/league/game/results_spotting.json").read_text())["predictions"]
    assert [(one["half"], one["label"]) for one in found] == [("2", "PASS")] * 2


def test_events_in_replays_can_be_left_out(weights, video, monkeypatch):
    from pitchspot import grounding

    monkeypatch.setattr(grounding, "find_replays", lambda path: [grounding.Span(1.0, 2.0)])
    rows = predict(video, "--weights", weights, "--skip-replays").stdout.splitlines()[1:]
    assert [row.split()[1] for row in rows] == ["0.40"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--start", "2", "--end", "1"], "must come after"),
        (["--format", "csv"], "needs -o"),
        (["other.mp4", "-o", "events.xml"], "holds one video"),
        (["other.mp4", "-o", "events.json"], "holds one game"),
        (["--precision", "half"], "unknown precision"),
        (["--weights", __file__, "--weights", "ensemble.json"], "only --weights"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(weights, video, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ensemble.json").touch()
    with pytest.raises(UsageError, match=message):
        predict(video, "--weights", weights, *options)
    assert os.listdir() == ["ensemble.json"]


def test_spot_returns_a_data_frame_and_raises_for_a_bad_video(weights, video, tmp_path):
    table = pitchspot.spot(video, weights, end="0:01")
    assert table[["video_id", "event"]].to_numpy().tolist() == [["match", "play"]]
    assert table["time"][0] == pytest.approx(0.4, abs=0.02)
    with pytest.raises(VideoError, match="no such file"):
        pitchspot.spot(tmp_path / "absent.mp4", weights)


def test_a_cut_off_file_gives_its_first_events_and_says_what_was_lost(weights, tmp_path):
    whole = flash_video(tmp_path / "whole.mkv", [(10, 0.3, 0.4)], 100).read_bytes()
    (cut := tmp_path / "cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    spotter = pitchspot.Spotter(weights)
    with pytest.warns(UserWarning, match=r"cut\.mkv: damaged"):
        assert len(spotter.spot(cut)) == 1
    assert spotter.scores(cut).spans(LOST)[-1][1] == pytest.approx(4, abs=0.05)


def test_models_with_other_classes_cannot_run_together(weights, tmp_path):
    other = flash_weights(tmp_path / "other.safetensors", classes=("play", "shot"))
    with pytest.raises(WeightsError, match=r"other\.safetensors has the classes play, shot"):
        pitchspot.Spotter([weights, other])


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
