"""The weights that users get, through the commands that they run."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import pitchspot
from pitchspot.families.stack.training.simulated import SimulatedTask, mosaic
from pitchspot.formats import read_events, read_labels
from pitchspot.metrics import evaluate
from pitchspot.metrics.dfl import average_precision
from pitchspot.models.checkpoint import find_weights, load_model, read_checkpoint
from pitchspot.simulation.dataset import film_match, write_match
from pitchspot.video import VideoReader, write_video

# Over the cells of simulated crops, where chance gives under 0.01.
LEAST_AP = {"challenge": 0.15, "play": 0.45, "shot": 0.4, "throwin": 0.5}


def test_the_pair_is_small_and_has_an_even_step():
    files = find_weights("shipped")
    configs = [read_checkpoint(path).config for path in files]
    assert [config.architecture for config in configs] == ["b0", "b1", "student"]
    assert {(config.width, config.height, config.step) for config in configs} == {(1024, 1024, 4)}
    assert all(path.stat().st_size < 15 * 2**20 for path in files)


def test_the_demo_finds_the_passes_of_a_match_that_was_never_trained_on(cli, tmp_path):
    result = cli("demo", "--json", "--seconds", 8, "-o", tmp_path)
    assert result.returncode == 0, result.stderr
    assert '<g class="pass"' in (tmp_path / "report.html").read_text("utf-8")  # on the pass map
    assert json.loads(result.stdout)["per_class"]["play"] > 0.6


@pytest.fixture(scope="module")
def crops():
    """Simulated crops of a seed that no training has used, as mosaics."""
    task = SimulatedTask(replace(read_checkpoint(find_weights()[0]).config, architecture="b0"), 8, 2**30)
    return [{key: mosaic(value) for key, value in task.batch(step).items()} for step in range(16)]


@pytest.mark.parametrize("file", find_weights(), ids=lambda file: file.stem)
def test_each_model_tells_every_class_from_the_rest(crops, file):
    model = load_model(file)
    with torch.no_grad():
        maps = torch.stack([model(crop["stacks"][None])[0, 0] for crop in crops])
    targets, weights = torch.stack([crop["events"] for crop in crops]).unbind(1)
    for row, name in enumerate(model.config.classes):
        judged = (weights[:, row] > 0) & (targets[:, row] % 1 == 0)
        scores, order = maps[:, row][judged].double().sort(descending=True)
        hits = targets[:, row][judged][order].bool().numpy()
        assert average_precision(scores.numpy(), hits, hits.sum()) > LEAST_AP[name], name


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
    assert evaluate(labels, read_events(tmp_path / "submission.csv")).per_class["play"] >= 0.85


def test_colour_frames_score_as_their_file_does(shared):
    """The passer is in red, whose grey depends most on how colours are weighed."""
    video = shared / "footage" / "videos" / "tv_liverpool_benfica_b.mp4"
    spotter = pitchspot.Spotter(find_weights()[0])
    frames = VideoReader(video, fps=None, colour=True, end=4.5)
    streamed = sorted(spotter.stream(frames, frames.info.fps))
    found = spotter.spot(video, end=4.5, keep_replays=True)
    assert [event.score for event in streamed] == pytest.approx(found["score"].tolist(), abs=0.1)
    assert len(found) >= 2


def test_real_footage_scores_within_noise_of_the_model_card(shared, cli, tmp_path):
    footage, events = shared / "footage", tmp_path / "events.csv"
    assert cli("predict", footage / "videos", "--min-score", 0.01, "-o", events).returncode == 0
    found = evaluate(footage / "labels.csv", events).per_class
    assert found["play"] >= 0.87 and found["challenge"] >= 0.33
    card = json.loads(subprocess.check_output([sys.executable, shared / "tools" / "score-footage", events]))
    for figure, least in {"shot recall": 0.5, "shot precision": 0.6, "team": 0.8, "arrival": 0.55}.items():
        right, count = card[figure]
        assert right >= least * count > 0, figure


@pytest.fixture(scope="module")
def unseen_match(tmp_path_factory):
    video = tmp_path_factory.mktemp("match") / "match.mp4"
    return video, write_match(video, film_match(2**30, 12, (960, 540)))


@pytest.mark.parametrize(("name", "ran"), [("e2e-spot", ["regnet"]), ("ensemble", ["b1", "regnet", "wide"])])
def test_the_other_methods_find_passes_by_name(cli, unseen_match, tmp_path, name, ran):
    video, labels = unseen_match
    result = cli("predict", video, "--weights", name, "--min-score", 0.01, "-o", tmp_path / "events.csv")
    assert result.returncode == 0, result.stderr
    assert all(f"{model} at" in result.stderr for model in ran)
    assert "another release" not in result.stderr  # a member was retrained, and the shares not chosen again
    assert evaluate(labels, read_events(tmp_path / "events.csv")).per_class["play"] > 0.6


def test_e2e_spot_finds_real_passes(shared):
    clips = ["tv_angers_psg_a", "dfl_cross_freekick"]
    found = pitchspot.spot(
        [shared / "footage" / "videos" / f"{clip}.mp4" for clip in clips], weights="e2e-spot", min_score=0.01
    )
    labels = read_labels(shared / "footage" / "labels.csv").of_videos(clips)
    assert pitchspot.evaluate(labels, found).per_class["play"] >= 0.8
