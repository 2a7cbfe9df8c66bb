"""Weights, ensembles and runs that version 0.1.0 wrote still open, and its runs go on.

It wrote the files in `first_release`. A stack model's tensors are too large to keep, so are laid out here.
"""

import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from stack_weights import flash_video, flash_weights
from toy_task import Toy, ToyTask, fit

import pitchspot
from pitchspot.errors import UsageError, WeightsError
from pitchspot.formats import ensemble as ensembles
from pitchspot.formats.ensemble import Ensemble
from pitchspot.models.checkpoint import load_model
from pitchspot.training.schedule import LoopOptions

WRITTEN = Path(__file__).parents[1] / "first_release"
B0 = "77b1c173e7e7b26cfa15447d800bb0e696f17a67504bada64f905f9a75bb8f2c"
B1 = "794b968dbaf9576b0c290f46e9d5f221224c2daa0a6fbd86c69dbabe97b687fd"
CONFIG = {"architecture": "b0", "classes": ["challenge", "play", "throwin"], "width": 160, "height": 128}
CONFIG |= {"step": 4, "fps": 25.0, "multiscale": True, "activation": "silu"}


def test_a_run_that_was_cut_short_ends_as_its_unbroken_twin_did(tmp_path):
    run = shutil.copytree(WRITTEN / "toy", tmp_path / "run")
    options = LoopOptions(steps=12, lr=0.02, workers=0, device="cpu", mixed_precision=False)
    fit(Toy(), ToyTask(fail_at=5), run, "toy", options)
    torch.testing.assert_close(
        load_file(run / "toy.safetensors"), load_file(WRITTEN / "unbroken.safetensors"), rtol=2e-3, atol=1e-4
    )
    assert [line.split(",")[0] for line in (run / "toy.log.csv").read_text().split()[1:]] == [
        *map(str, range(1, 13))
    ]


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    """What `train data -o tuned --init start --steps 2 --batch 1 --replay 0` left, in the current folder."""
    monkeypatch.chdir(tmp_path)
    flash_video(Path("data/m.mp4"), [(15, 0.4, 0.5)], 40)
    Path("data/labels.csv").write_text("video_id,time,event\nm,0.6,play\n")
    run = Path(shutil.copytree(WRITTEN / "tuned", "tuned"))
    model = load_model(flash_weights(Path("start/b0.safetensors"), width=160, height=128))
    record = json.dumps({"version": 1, "family": "stack", "config": CONFIG})
    halved = {name: one.half() if one.ndim > 1 else one for name, one in model.state_dict().items()}
    save_file(halved, run / "b0.safetensors", {"pitchspot": record})

    frozen = ("stem.", "stages.0.", "stages.1.", "stages.2.")
    learning = [one for name, one in model.named_parameters() if not name.startswith(frozen)]
    tensors = {
        f"{group}/{name}": one.clone()
        for group in ("live", "average")
        for name, one in model.state_dict().items()
    }
    for index, one in enumerate(sorted(learning, key=lambda one: one.ndim <= 1)):
        state = {
            "exp_avg": torch.zeros_like(one),
            "exp_avg_sq": torch.ones_like(one),
            "step": torch.tensor(2.0),
        }
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    save_file(tensors, run / "b0.resume", json.loads((run / "b0.resume.header.json").read_text()))
    return run


def tune(init="start", **options):
    return pitchspot.train("data", "tuned", init=init, batch=1, simulated=0, **options)[0]


def test_weights_with_no_checksum_spot_as_before(tuned):
    (event,) = pitchspot.spot("data/m.mp4", tuned, exact=True).itertuples()
    assert (event.event, event.time) == ("play", pytest.approx(0.6, abs=0.03))


def test_a_tuning_run_goes_on_though_its_starting_weights_have_gained_outputs(tuned, caplog):
    caplog.set_level(logging.INFO, "pitchspot")
    before, model = (tuned / "b0.safetensors").read_bytes(), load_model(tuned / "b0.safetensors")
    outputs = {"classes": ("challenge", "play", "shot", "throwin"), "auxiliary": ("ball",)}
    flash_weights(Path("start/b0.safetensors"), width=160, height=128, activation="hardswish", **outputs)
    assert tune(steps=2).read_bytes() == before  # finished, and an ensemble may know it by its bytes

    for steps in (3, 4):
        after = load_model(tune(steps=steps))
        assert f"b0: from step {steps - 1} " in caplog.text
    assert after.config == model.config and not torch.equal(after.classifier.bias, model.classifier.bias)
    torch.testing.assert_close(after.stem.state_dict(), model.stem.state_dict())
    with pytest.raises(UsageError, match="started with --init start"):
        tune(shutil.copytree("start", "other"), steps=5)


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """An install whose pair is no longer the first."""
    (folder := tmp_path / "install" / "weights").mkdir(parents=True)
    monkeypatch.setattr("pitchspot.formats.shipped.shipped_folder", lambda: folder)
    for name in ("b0", "b1"):
        (folder / f"{name}.safetensors").write_text(f"a later {name}")
    return tuple(sorted(folder.resolve().iterdir()))


def first_ensemble(path, files):
    listed = [{"path": name, "sha256": digest} for name, digest in files.items()]
    members = [{"name": "b0+b1", "weight": 1.0, "files": listed}]
    path.write_text(
        json.dumps({"format": "pitchspot-ensemble", "version": 1, "members": members, "radii": {"play": 0.3}})
    )
    return path


@pytest.mark.parametrize("folder", ["install/weights", "../another/machine/weights"])
def test_an_ensemble_of_the_first_pair_runs_todays_wherever_that_was(tmp_path, shipped, caplog, folder):
    path = first_ensemble(
        tmp_path / "best.json", {f"{folder}/b0.safetensors": B0, f"{folder}/b1.safetensors": B1}
    )
    assert Ensemble.load(path) == replace(Ensemble.of(shipped), radii={"play": 0.3})
    assert "another release's shipped weights" in caplog.text


def test_an_ensemble_keeps_its_own_copy_of_the_first_pair_and_other_files_never_stand_in(
    tmp_path, shipped, monkeypatch
):
    (own := tmp_path / "own.safetensors").write_text("the first b0")
    (digest,) = Ensemble.of([own]).members[0].digests
    path = first_ensemble(tmp_path / "best.json", {own.name: digest})
    with monkeypatch.context() as patch:
        patch.setitem(ensembles.FIRST_SHIPPED, digest, "b0")
        assert Ensemble.load(path).members[0].files == (own.resolve(),)
    own.write_text("trained further")
    with pytest.raises(WeightsError, match="has changed"):
        Ensemble.load(path)


def test_a_new_ensemble_names_the_shipped_pair_and_so_moves_between_machines(tmp_path, shipped, monkeypatch):
    Ensemble.of(shipped).save(path := tmp_path / "best.json")
    (member,) = json.loads(path.read_text())["members"]
    assert [(file["shipped"], "path" in file) for file in member["files"]] == [("b0", False), ("b1", False)]
    moved = shipped[0].parent.rename(tmp_path / "elsewhere")
    monkeypatch.setattr("pitchspot.formats.shipped.shipped_folder", lambda: moved)
    assert Ensemble.load(path) == Ensemble.of(sorted(moved.resolve().iterdir()))


def test_an_ensemble_names_the_shipped_weights_of_a_subfolder_too(tmp_path, shipped):
    (file := shipped[0].parent / "other" / "b0.safetensors").parent.mkdir()
    file.write_text("another model")
    Ensemble.of([file]).save(path := tmp_path / "best.json")
    assert json.loads(path.read_text())["members"][0]["files"][0]["shipped"] == "other/b0"
    assert Ensemble.load(path).members[0].files == (file,)
