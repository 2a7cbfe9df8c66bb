"""The weights that users get, through the commands that they run."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import pitchspot
from pitchspot.formats import read_events, read_labels
from pitchspot.metrics import evaluate
from pitchspot.models.checkpoint import find_weights, read_checkpoint
from pitchspot.video import write_video


def test_the_pair_is_small_and_has_an_even_step():
    files = find_weights("shipped")
    configs = [read_checkpoint(path).config for path in files]
    assert [config.architecture for config in configs] == ["b0", "b1"]
    assert {(config.width, config.height, config.step) for config in configs} == {(1024, 1024, 4)}
    assert all(path.stat().st_size < 15 * 2**20 for path in files)


def test_the_demo_finds_the_passes_of_a_match_that_was_never_trained_on(cli, tmp_path):
    result = cli("demo", "--json", "--seconds", 8, "-o", tmp_path)
    assert result.returncode == 0, result.stderr
    assert '<g class="pass"' in (tmp_path / "report.html").read_text("utf-8")  # on the pass map
    assert json.loads(result.stdout)["per_class"]["play"] > 0.6


def colour_bars():
    colours = [(r, g, b) for g in (191, 0) for r in (191, 0) for b in (191, 0)]
    card = np.repeat(np.repeat(np.array([colours], np.uint8), 360, 0), 80, 1)
    cv2.circle(card, (320, 180), 120, (255, 255, 255), 3)
    return card


@pytest.mark.parametrize("picture", [np.zeros((360, 640, 3), np.uint8), colour_bars()], ids=["black", "card"])
def test_video_without_football_has_no_event(tmp_path, picture):
    write_video(tmp_path / "still.mp4", [picture] * 25)
    assert pitchspot.spot(tmp_path / "still.mp4").empty


def test_the_kernel_finds_real_passes(shared, tmp_path):
    clips, videos = ["tv_angers_psg_a", "dfl_cross_freekick"], tmp_path / "videos"
    videos.mkdir()
    for clip in clips:
        (videos / f"{clip}.mp4").write_bytes((shared / "footage" / "videos" / f"{clip}.mp4").read_bytes())
    script = Path(__file__).parents[1] / "kernel" / "submit.py"
    subprocess.run([sys.executable, script, "--input", videos], cwd=tmp_path, check=True)
    labels = read_labels(shared / "footage" / "labels.csv").of_videos(clips)
    assert evaluate(labels, read_events(tmp_path / "submission.csv")).per_class["play"] >= 0.6
