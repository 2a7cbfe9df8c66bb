import json
import logging
import shutil
import subprocess
import sys
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
from stack_weights import flash_video, flash_weights, random_weights
from typer.testing import CliRunner

import pitchspot
from pitchspot.cli.app import app
from pitchspot.errors import FormatError, UsageError
from pitchspot.models.checkpoint import load_model, read_checkpoint
from pitchspot.models.registry import FAMILIES, Family
from pitchspot.scores import SCORED, load_folder
from pitchspot.training.loading import load_labelled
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
    options = "--folds", 2, "--steps", 1, "--lr", 1e-6, "--batch", 1, "--simulated", 0
    result = train(data, "-o", tmp_path, "--init", flash, *options)
    assert result.stdout.splitlines() == [str(tmp_path / f"b0-fold{k}.safetensors") for k in (1, 2)]
    scores = load_folder(tmp_path / "scores")
    assert sorted(scores) == ["a", "b"] and (scores["a"].state[10:26] == SCORED).all()
    report = json.loads((tmp_path / "validation.json").read_text())
    assert report["metric"] == "dfl" and report["score"] == 1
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
    count = sum(validator.label_counts)
    assert 0 < count < len(validator.held_out.labels.events)
    said = str(validator(load_model(flash)))
    assert said.startswith(f"1.0000 on {count} label") and "(95% interval 0." in said


KILLED = """
import os
from pitchspot.cli.app import main
from pitchspot.training.step import Learner

step = Learner.step
Learner.step = lambda *args: os._exit(9 if step(*args) else 0)
main()
"""


def test_a_killed_run_resumes_after_a_head_swap(data, tmp_path, caplog):
    caplog.set_level(logging.INFO, "pitchspot")
    init = random_weights(tmp_path / "soccernet.safetensors", classes=("PASS", "DRIVE"))
    args, run = [data, "-o", tmp_path / "run", "--init", init, "--whole-frames", *SMALL], tmp_path / "run"
    args += ["--classes", "challenge,play,throwin"]
    train(*args, "--steps", 2)
    assert (
        subprocess.run([sys.executable, "-c", KILLED, "train", *map(str, args), "--steps=9999"]).returncode
        == 9
    )
    train(*args, "--steps", 3)
    assert "b0: from step 2 " in caplog.text
    config = read_checkpoint(run / "b0.safetensors").config
    assert (config.classes, config.width, config.multiscale) == (("challenge", "play", "throwin"), 64, False)


def test_tuning_takes_a_data_frame_and_own_classes_and_warns_of_what_it_cannot_learn(
    data, flash, tmp_path, caplog
):
    labels = pd.DataFrame({"video_id": "a", "time": [0.6], "event": "Kick", "x": 0.4, "y": 0.5})
    options = {"classes": ["kick", "restart"], "steps": 2, "batch": 1, "simulated": 1}
    (weights,) = pitchspot.train(labels, tmp_path, videos=data / "train" / "a.mp4", init=flash, **options)
    before, after = load_model(flash), load_model(weights)
    assert vars(after.config) == vars(before.config) | {
        "classes": ("kick", "restart"),
        "auxiliary": before.config.classes,
    }
    assert not torch.equal(after.conv3d.conv.weight, before.conv3d.conv.weight)
    assert "simulated" in (tmp_path / "b0.log.csv").read_text() and not [*tmp_path.glob("cache/**/*.npz")]
    assert "no labels of restart: the weights will find no such event" in caplog.text
    assert "b0: 2 step(s) are too few to learn anything" in caplog.text
    found = pitchspot.spot(data / "train" / "b.mp4", weights, min_score=0.01)
    assert set(found["event"]) == {"kick"}


@pytest.mark.parametrize("whole_frames", [False, True])
def test_tuning_keeps_the_outputs_that_the_labels_lack_and_whole_frames_drop_them(
    data, tmp_path, whole_frames
):
    classes, auxiliary = ("challenge", "play", "shot", "throwin"), ("reception", "ball")
    init = random_weights(tmp_path / "start.safetensors", classes=classes, auxiliary=auxiliary)
    options = {"whole_frames": True, "workers": 0} if whole_frames else {"simulated": 0}
    (weights,) = pitchspot.train(data, tmp_path / "run", init=init, steps=2, batch=1, lr=0.01, **options)
    before, after = load_model(init), load_model(weights)
    if whole_frames:
        assert after.config.outputs == ("challenge", "play", "throwin")
    else:
        assert after.config == before.config
        assert (after.classifier.bias != before.classifier.bias).tolist() == [0, 1, 0, 0, 0, 0]


def test_a_longer_tuning_run_takes_in_more_events(tmp_path):
    video, init = (
        flash_video(tmp_path / "m.mp4", [], 300, (64, 36)),
        flash_weights(tmp_path / "w", width=32, height=32),
    )
    times = np.arange(300) / 25
    pd.DataFrame({"video_id": "m", "time": times, "event": "play", "x": 0.5, "y": 0.5}).to_csv(
        tmp_path / "m.csv", index=False
    )

    def events_taken(budget):
        with (
            pytest.raises(ZeroDivisionError),
            mock.patch.object(torch.optim.AdamW, "step", side_effect=ZeroDivisionError),
        ):
            train(
                tmp_path / "m.csv",
                "--videos",
                video,
                "-o",
                tmp_path / "run",
                "--init",
                init,
                "--budget",
                budget,
                "--simulated",
                0,
            )
        return len(
            {site[5] for site in json.loads((tmp_path / "run" / "survey.json").read_text())["sites"]} - {-1}
        )

    assert [events_taken(budget) for budget in ("200s", "8h")] == [100, 300]


def test_a_run_refuses_to_go_on_from_other_starting_weights(flash, tmp_path):
    options = "-o", tmp_path / "run", "--batch", 1, "--workers", 0
    train("sim", *options, "--init", flash, "--steps", 1)
    with pytest.raises(UsageError, match="this run was started with --init"):
        train("sim", *options, "--init", shutil.copy(flash, tmp_path / "other.safetensors"), "--steps", 2)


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
        ("--batch 0", "--batch must be a whole number from 1 to 4096"),
        ("--motion nowhere", "--motion nowhere: no such folder"),
        ("--model b2-gsm --reach 2", "--reach does not apply to b2-gsm"),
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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "b7"}, "unknown model 'b7'; choose from b0, b1, student, regnet-gsm"),
        ({"steps": 2.5}, "--steps must be a whole number of 1 or more"),
        ({"budget": -1}, "not a duration"),
        ({"epochs": 3}, "--epochs does not apply"),
    ],
)
def test_python_refuses_what_the_command_would(data, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        pitchspot.train(data, tmp_path, **options)


def test_a_new_family_trains_with_one_line_in_the_registry(tmp_path, monkeypatch):
    toy = Family("toy_task:ToyConfig", "toy_task:Toy", recipe="toy_task:ToyRecipe", architectures=("toy",))
    monkeypatch.setitem(FAMILIES, "toy", toy)
    (weights,) = pitchspot.train("nothing", tmp_path, model="toy", steps=2, dropout=0.5, workers=0)
    assert read_checkpoint(weights).config.dropout == 0.5
