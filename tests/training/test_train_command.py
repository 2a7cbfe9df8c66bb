import json
import subprocess
import sys
import time

import pytest
import torch
from stack_weights import flash_video, flash_weights, random_weights
from typer.testing import CliRunner

from pitchspot.cli.app import app
from pitchspot.errors import FormatError, UsageError
from pitchspot.models.checkpoint import load_model, read_checkpoint
from pitchspot.scores import SCORED, load_folder
from pitchspot.training.dataset import load_labelled
from pitchspot.training.validation import Validator

SMALL = "--size", "64x64", "--batch", "2", "--workers", "0"


def train(*args):
    """The command line, in this process: importing PyTorch again would take longer than the run."""
    return CliRunner().invoke(app, ["train", *map(str, args)], catch_exceptions=False)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("dfl"), ["video_id,time,event"]
    for name, frame in (("a", 15), ("b", 20)):
        flash_video(folder / "train" / f"{name}.mp4", [(frame, 0.4, 0.5)], 40)
        rows += [f"{name},0.4,start", f"{name},{frame / 25},play", f"{name},1.0,end"]
    (folder / "train.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def flash(tmp_path_factory):
    return flash_weights(tmp_path_factory.mktemp("flash") / "b0.safetensors", width=160, height=128)


def test_folds_are_scored_by_the_real_metric_and_their_scores_saved(data, flash, tmp_path):
    options = "--folds", 2, "--steps", 1, "--lr", 1e-6, "--batch", 1, "--replay", 0
    result = train(data, "-o", tmp_path, "--init", flash, *options)
    assert result.stdout.splitlines() == [str(tmp_path / f"b0-fold{k}.safetensors") for k in (1, 2)]
    scores = load_folder(tmp_path / "scores")
    assert sorted(scores) == ["a", "b"] and (scores["a"].state[10:26] == SCORED).all()
    report = json.loads((tmp_path / "validation.json").read_text())
    assert report["metric"] == "dfl" and report["score"] > 0.5
    assert (tmp_path / "b0-fold1.png").read_bytes().startswith(b"\x89PNG")
    assert "validation" in (tmp_path / "b0-fold2.log.csv").read_text()
    assert json.loads((tmp_path / "b0-fold1.settings.json").read_text())["held-out videos"] == [["a"], ["b"]]

    with pytest.raises(UsageError, match="started with held-out videos"):
        train(data, "-o", tmp_path, "--init", flash, "--steps", 1)


def test_validation_short_of_time_scores_a_part_and_says_so(data, flash, caplog):
    validator = Validator(load_labelled(data), "cpu", allowance_s=0.0)
    scores = validator.scores([flash])
    assert len(scores) == 1 and validator.result(scores).score == 1
    assert "validate on 50% of" in caplog.text


def test_a_killed_run_resumes_after_a_head_swap(data, tmp_path):
    init = random_weights(tmp_path / "soccernet.safetensors", classes=("PASS", "DRIVE"))
    args, run = [data, "-o", tmp_path / "run", "--init", init, "--whole-frames", *SMALL], tmp_path / "run"
    train(*args, "--steps", 2)
    settings = (run / "b0.settings.json").read_text()
    command = [sys.executable, "-m", "pitchspot", "train", *map(str, args), "--steps", "9999"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and (run / "b0.settings.json").read_text() == settings:
            time.sleep(0.1)
        assert process.poll() is None
        process.kill()
    assert "from step 2 " in train(*args, "--steps", 3).stderr
    config = read_checkpoint(run / "b0.safetensors").config
    assert (config.classes, config.width, config.multiscale) == (("challenge", "play", "throwin"), 64, False)


def test_tuning_takes_a_labels_file_and_own_classes_and_keeps_the_model_as_fast(data, flash, tmp_path):
    labels = tmp_path / "a.labels.csv"
    labels.write_text("video_id,time,event,event_attributes,x,y\na,0.6,Kick,,0.4,0.5\n")
    options = "--classes", "kick, shot", "--steps", 2, "--batch", 1, "--replay", 1
    train(labels, "--videos", data / "train" / "a.mp4", "-o", tmp_path / "run", "--init", flash, *options)
    before, after = load_model(flash), load_model(tmp_path / "run" / "b0.safetensors")
    assert vars(after.config) == vars(before.config) | {"classes": ("kick", "shot")}
    torch.testing.assert_close(after.stem.state_dict(), before.stem.state_dict())
    assert not torch.equal(after.conv3d.conv.weight, before.conv3d.conv.weight)
    assert "replay" in (tmp_path / "run" / "b0.log.csv").read_text()


def test_the_simulator_trains_a_grown_model_without_pyav(flash, tmp_path):
    script = "import sys; sys.modules['av'] = None; from pitchspot.cli.app import main; main()"
    options = ["--model", "b1", "--steps", "1", "--batch", "2", "--workers", "0"]
    subprocess.run(
        [sys.executable, "-c", script, "train", "sim", "-o", tmp_path, "--init", flash, *options], check=True
    )
    assert read_checkpoint(tmp_path / "b1.safetensors").config.architecture == "b1"


def test_bad_labels_stop_the_run_before_anything_is_written(data, flash, tmp_path):
    (tmp_path / "labels.csv").write_text("video_id,time,event\na,0.6,play\nb,9,play\n")
    with pytest.raises(FormatError, match=r"labels\.csv line 3: 9 s is past the end"):
        train(tmp_path / "labels.csv", "--videos", data / "train", "-o", tmp_path / "run", "--init", flash)
    assert not (tmp_path / "run").exists()


def test_the_starting_weights_are_never_overwritten(data, flash):
    with pytest.raises(UsageError, match="not from this run"):
        train(data, "-o", flash.parent, "--init", flash)
    assert [*flash.parent.iterdir()] == [flash]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model b7", "unknown model"),
        ("--classes a,A", "distinct names"),
        ("--size 8", "from 32 to 4096"),
        ("--lr nan", "--lr"),
        ("--val a --folds 2", "leave out --val"),
        ("--val c", "--val c"),
        ("--stride 2", "--stride does not apply to training on whole frames"),
        ("--metric f1", "unknown metric"),
    ],
)
def test_wrong_usage_is_named(data, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        train(data, "-o", tmp_path, *options.split())
