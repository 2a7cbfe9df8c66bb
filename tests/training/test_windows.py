import numpy as np
import pytest

from pitchspot.families.e2e.window.config import WindowConfig
from pitchspot.families.e2e.window.store import ClipStore
from pitchspot.families.e2e.window.task import WindowTask
from pitchspot.models.checkpoint import read_checkpoint
from pitchspot.simulation.match import KINDS


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    (store := ClipStore(tmp_path_factory.mktemp("clips"), 24)).fill(None, None, None)
    batch = WindowTask(WindowConfig(side=80, player=30), store, 3, 48, 0).batch(0)
    return {key: value.numpy() for key, value in batch.items()}


def test_the_ball_is_where_the_facts_say_after_mirroring_and_zooming(batch):
    pictures, facts = batch["clips"].reshape(-1, 80, 80, 5).astype(int), batch["facts"].reshape(-1, 10)
    in_the_open = np.flatnonzero((facts[:, 5] > 2) & (np.abs(facts[:, 1:3]).max(1) > 0.15))
    columns, rows = np.rint(39.5 + facts[in_the_open, 1:3] / 2 * 30).astype(int).T
    grey = pictures[in_the_open, ..., 1]
    lead = grey[np.arange(len(grey)), rows, columns] - np.median(grey, (1, 2))
    assert len(lead) > 20 and np.median(lead) > 25


def test_the_window_speeds_up_after_a_labelled_pass(batch):
    play = batch["targets"][..., 1 + list(KINDS).index("play")].reshape(48, 12, 4).mean(2)
    clips, steps = np.nonzero(play[:, 1:-2] > 0.7)
    speeds = batch["moves"][..., 4]
    assert len(clips) > 10
    assert np.median(speeds[clips, steps + 3]) > 1.3 * np.median(speeds[clips, steps])
    assert np.isin(batch["targets"].sum(2).round(4), (0, 1)).all()


def test_a_variant_grows_from_a_run_and_shares_its_clips(command, tmp_path):
    small = ["--model", "regnet-window", "--steps", 1, "--batch", 1, "--clips", 2, "--workers", 0]
    assert command("train", "sim", "-o", "first", "--from-scratch", *small).returncode == 0
    done = command("train", "sim", "-o", "wide", "--init", "first", "--player", 22, "--swa", *small)
    assert done.returncode == 0, done.stderr
    assert [folder.parent.name for folder in tmp_path.glob("*/clips")] == ["first"]
    first, wide = (read_checkpoint(f"{run}/regnet-window.safetensors") for run in ("first", "wide"))
    assert (first.config.player, wide.config.player) == (26, 22)
    assert 0 < np.abs(wide.arrays["classifier.weight"] - first.arrays["classifier.weight"]).max() < 0.01


def test_labelled_video_is_refused(command):
    done = command("train", "labels.csv", "-o", "run", "--model", "regnet-window")
    assert done.returncode == 2 and "learns from `sim` alone" in done.stderr
