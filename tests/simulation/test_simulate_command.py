import json

import pytest

from pitchspot.formats import read_labels
from pitchspot.video import probe

SMALL = ("--seconds", 8, "--size", "160x90")


def test_dfl_layout(cli, tmp_path):
    result = cli("simulate", tmp_path / "data", "--matches", 2, "--seed", 7, "--fps", 30, *SMALL)
    assert result.returncode == 0, result.stderr
    videos = sorted((tmp_path / "data" / "train").iterdir())
    labels = read_labels(tmp_path / "data" / "train.csv")
    assert [video.name for video in videos] == ["sim7_000.mp4", "sim7_001.mp4"]
    assert labels.video_ids == ["sim7_000", "sim7_001"]
    assert "play" in labels.events.classes
    info = probe(videos[0])
    assert (info.width, info.height, info.duration) == (160, 90, pytest.approx(8))


def test_soccernet_layout_uses_soccernets_names(cli, tmp_path):
    result = cli("simulate", tmp_path, "--matches", 1, "--format", "soccernet", *SMALL)
    assert result.returncode == 0, result.stderr
    (game,) = tmp_path.glob("*/*/*")
    names = {"1_90p.mkv", "Labels-ball.json", "Labels-v2.json", "Labels-cameras.json"}
    assert {path.name for path in game.iterdir()} == names
    annotations = json.loads((game / "Labels-ball.json").read_text())["annotations"]
    assert {entry["label"] for entry in annotations} == {"PASS", "DRIVE"}


def test_a_folder_that_holds_anything_is_left_alone(cli, tmp_path):
    (tmp_path / "train.csv").write_text("mine")
    result = cli("simulate", tmp_path, *SMALL)
    assert result.returncode == 2
    assert "not an empty folder" in result.stderr
    assert (tmp_path / "train.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "option", [("--size", "big"), ("--size", "9x9"), ("--view", "drone"), ("--format", "x")]
)
def test_a_bad_option_gets_one_line(cli, tmp_path, option):
    result = cli("simulate", tmp_path, *option)
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert " ".join(option) in result.stderr
