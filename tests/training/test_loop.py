import csv
import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import toy_task
from safetensors import safe_open
from safetensors.torch import load_file
from toy_task import Toy, ToyTask, fit

from pitchspot.devices import training_precision
from pitchspot.errors import PitchspotError, UsageError, VideoError, WeightsError
from pitchspot.training import loop, step
from pitchspot.training import run as runs
from pitchspot.training.optimiser import MOMENTUM, STEP_SIZE, Optimiser
from pitchspot.training.parallel import batches
from pitchspot.training.run_files import RunFiles
from pitchspot.training.schedule import LoopOptions

OPTIONS = LoopOptions(steps=24, lr=0.02, workers=0, device="cpu")


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    """Drawing takes longer than these runs. The tests of the command check the plot."""
    monkeypatch.setattr(RunFiles, "draw", lambda *_: None)


@pytest.fixture
def timed_task(monkeypatch):
    """Each step takes one second of a clock that nothing else moves."""

    class Timed(ToyTask):
        now = 0.0

        def loss(self, model, batch):
            self.now += 1
            return super().loss(model, batch)

    task = Timed()
    for module in (loop, runs):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: task.now))
    return task


def state(run):
    return load_file(run / "toy.resume")


def log(run, column, name="toy"):
    with open(run / f"{name}.log.csv") as file:
        return [float(row[column]) for row in csv.DictReader(file) if row[column]]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_it_learns_in_the_fast_precision_and_keeps_a_record(tmp_path, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    model, seen = Toy(), set()
    model[0].register_forward_hook(lambda _, inputs, output: seen.add(output.dtype))
    options = replace(OPTIONS, steps=100, device=device)
    fit(model, ToyTask(), tmp_path, "toy", options, settings={"batch": 8}, validate=lambda model: 0.25)
    assert seen == {training_precision(torch.device(device))}
    assert log(tmp_path, "error")[-1] < log(tmp_path, "error")[0] / 10
    assert log(tmp_path, "validation") == [0.25] * 4
    assert log(tmp_path, "lr")[-1] < options.lr / 20 < max(log(tmp_path, "lr"))
    assert (
        json.loads((tmp_path / "toy.settings.json").read_text()).items() >= {"batch": 8, "lr": 0.02}.items()
    )


def test_scaled_half_precision_resumes_with_its_scale(tmp_path, monkeypatch):
    monkeypatch.setattr(step, "training_precision", lambda device: torch.float16)
    options = replace(OPTIONS, save_every_s=0)
    fit(Toy(), ToyTask(), tmp_path / "whole", "toy", options)
    with pytest.raises(VideoError):
        fit(Toy(), ToyTask(fail_at=10), tmp_path / "cut", "toy", options)
    fit(Toy(), ToyTask(), tmp_path / "cut", "toy", options)
    torch.testing.assert_close(state(tmp_path / "cut"), state(tmp_path / "whole"), rtol=0, atol=0)
    assert log(tmp_path / "cut", "error")[-1] < log(tmp_path / "cut", "error")[0] / 2


@pytest.mark.parametrize("swa_share", [0.0, 0.7])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, swa_share):
    options = replace(OPTIONS, swa_share=swa_share)
    fit(Toy(0.2), ToyTask(), tmp_path / "whole", "toy", options)
    with pytest.raises(VideoError):
        fit(Toy(0.2), ToyTask(fail_at=13), tmp_path / "cut", "toy", replace(options, save_every_s=0))
    fit(Toy(0.2), ToyTask(fail_at=0), tmp_path / "cut", "toy", options)
    torch.testing.assert_close(state(tmp_path / "cut"), state(tmp_path / "whole"), rtol=0, atol=0)


def test_swa_is_the_plain_mean_of_the_last_stretch(tmp_path):
    model, seen = Toy(), []
    model.register_forward_pre_hook(lambda *_: seen.append(model[3].bias.item()))
    average = fit(model, ToyTask(), tmp_path, "toy", replace(OPTIONS, swa_share=0.5))
    assert average[3].bias.item() == pytest.approx((seen[16] + seen[20] + model[3].bias.item()) / 3, rel=1e-4)


def test_a_short_run_is_not_held_back_by_its_average(tmp_path):
    model, first = Toy(), Toy()[0].weight
    average = fit(model, ToyTask(), tmp_path, "toy", OPTIONS)
    assert 0 < torch.dist(average[0].weight, model[0].weight) < torch.dist(first, model[0].weight) / 10


def test_the_budget_counts_earlier_commands_and_a_larger_one_extends(tmp_path, timed_task):
    options = replace(OPTIONS, steps=None, budget_s=50, save_every_s=5)
    timed_task.fail_at, timed_task.now = 23, 10.0  # ten seconds went on preparation
    with pytest.raises(VideoError):
        fit(Toy(), timed_task, tmp_path, "toy", options, started=0.0)
    timed_task.fail_at = -1
    fit(Toy(), timed_task, tmp_path, "toy", options)
    assert 38 <= log(tmp_path, "step")[-1] <= 40
    ended = timed_task.now
    (tmp_path / "toy.safetensors").unlink()
    fit(Toy(), timed_task, tmp_path, "toy", options)
    assert timed_task.now == ended and (tmp_path / "toy.safetensors").exists()
    fit(Toy(), timed_task, tmp_path, "toy", replace(options, budget_s=80))
    assert 28 <= timed_task.now - ended <= 30


def test_a_run_that_ends_early_says_finished_and_keeps_its_true_time(tmp_path, timed_task):
    options = replace(OPTIONS, steps=None, budget_s=200)
    fit(Toy(), timed_task, tmp_path, "toy", options)
    with safe_open(tmp_path / "toy.resume", "pt") as file:
        progress = json.loads(file.metadata()["progress"])
    assert progress["finished"] and progress["spent_s"] == timed_task.now < 200
    written = (tmp_path / "toy.safetensors").stat()
    fit(Toy(), timed_task, tmp_path, "toy", options, finish=lambda model: pytest.fail("finished twice"))
    assert (
        timed_task.now == progress["spent_s"]
        and (tmp_path / "toy.safetensors").stat().st_ino == written.st_ino
    )


def test_a_run_too_short_to_learn_is_called_so(tmp_path, caplog):
    options = replace(OPTIONS, steps=3, fewest_steps=5)
    fit(Toy(), ToyTask(), tmp_path, "toy", options)
    assert "toy: 3 step(s) are too few to learn anything" in caplog.text and "larger --steps" in caplog.text
    caplog.clear()
    fit(Toy(), ToyTask(), tmp_path, "toy", replace(options, steps=5))
    assert "too few" not in caplog.text


def test_the_weights_that_validated_best_are_kept_too(tmp_path):
    scores, biases = [0.2, 0.9, 0.5, 0.4], []

    def validate(model):
        biases.append(model[3].bias.item())
        return scores[len(biases) - 1]

    fit(Toy(), ToyTask(), tmp_path, "toy", OPTIONS, validate=validate)
    assert len(set(biases)) == 4
    assert [
        load_file(folder / "toy.safetensors")["3.bias"] for folder in (tmp_path / "best", tmp_path)
    ] == biases[1::2]


def test_cudnn_times_its_plans_for_training_steps_alone(tmp_path):
    model, seen = Toy(), set()
    model.register_forward_hook(lambda *_: seen.add(torch.backends.cudnn.benchmark))
    fit(model, ToyTask(), tmp_path, "toy", OPTIONS, validate=lambda model: torch.backends.cudnn.benchmark)
    assert seen == {True} and log(tmp_path, "validation") == [0] * 4 and not torch.backends.cudnn.benchmark


def test_a_log_that_a_spreadsheet_holds_open_does_not_end_the_run(tmp_path, monkeypatch, caplog):
    def as_on_windows(scratch, target, replace=Path.replace):
        if target.suffix == ".csv":
            raise PermissionError(13, "Access is denied")
        return replace(scratch, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        fit(Toy(), ToyTask(), tmp_path, "toy", replace(OPTIONS, steps=4, save_every_s=0))
    assert caplog.text.count("toy.log.csv: cannot write: Access is denied") == 1
    fit(Toy(), ToyTask(), tmp_path, "toy", replace(OPTIONS, steps=5))
    assert log(tmp_path, "step") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("shape", [(16, 24, 3, 3), (48, 16, 1, 1)])
def test_muon_moves_each_kernel_along_its_own_orthogonalised_gradient(shape):
    torch.manual_seed(0)
    kernels = [torch.zeros(shape).to(memory_format=torch.channels_last).requires_grad_() for _ in range(3)]
    gradients = [scale * torch.randn_like(kernels[0]) for scale in (1e-3, 1, 1e3)]
    for kernel, gradient in zip(kernels, gradients, strict=True):
        kernel.grad = gradient.clone()
    optimiser = Optimiser(kernels, 0.0, torch.float32)
    optimiser.param_groups[0]["lr"] = 1.0
    optimiser.step()
    for kernel, gradient in zip(kernels, gradients, strict=True):
        left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
        assert torch.cosine_similarity(-kernel.flatten(), (left @ right).flatten(), 0) > 0.97
        assert kernel.square().mean().sqrt().item() == pytest.approx(STEP_SIZE, rel=0.2)
        torch.testing.assert_close(optimiser.state[kernel]["exp_avg"], (1 - MOMENTUM) * gradient)


def test_shares_and_validation_stay_inside_the_budget(tmp_path, timed_task):
    def validate(model):
        timed_task.now += 6
        return 0.5

    whole = runs.Run(tmp_path, replace(OPTIONS, steps=None, budget_s=200), 0.0, validate=validate)
    for name, share in zip("ab", whole.split([0.6, 0.4]), strict=True):
        share.fit(Toy(), timed_task, name)
    assert 194 <= timed_task.now <= 200
    assert log(tmp_path, "step", "a")[-1] == pytest.approx(120 - 4 * 6, abs=3)


def test_other_files_are_neither_resumed_nor_overwritten(tmp_path):
    fit(Toy(), ToyTask(), tmp_path, "toy", OPTIONS, identity={"labels": "abc"})
    weights = (tmp_path / "toy.safetensors").read_bytes()
    with pytest.raises(UsageError, match="labels abc, not xyz"):
        fit(Toy(), ToyTask(), tmp_path, "toy", OPTIONS, identity={"labels": "xyz"})
    with pytest.raises(UsageError, match="dropout"):
        fit(Toy(0.5), ToyTask(), tmp_path, "toy", OPTIONS)
    torch.save({"step": 3}, tmp_path / "toy.resume")
    with pytest.raises(WeightsError, match=r"toy\.resume: cannot resume"):
        fit(Toy(), ToyTask(), tmp_path, "toy", OPTIONS)
    (tmp_path / "toy.resume").unlink()
    with pytest.raises(UsageError, match="not from this run"):
        fit(Toy(), ToyTask(), tmp_path, "toy", OPTIONS)
    assert (tmp_path / "toy.safetensors").read_bytes() == weights


def test_divergence_keeps_the_last_good_save(tmp_path):
    class Diverging(ToyTask):
        def batch(self, step):
            return {"x": super().batch(step)["x"] * (float("nan") if step == 5 else 1)}

    with pytest.raises(PitchspotError, match="diverged by step 6"):
        fit(Toy(), Diverging(), tmp_path, "toy", replace(OPTIONS, save_every_s=0))
    assert all(value.isfinite().all() for value in state(tmp_path).values())


def test_a_worker_gives_the_same_batches_and_a_one_line_error():
    task = ToyTask(fail_at=7)
    loaded = batches(task.batch, range(3, 99, 2), 1, torch.device("cpu"))
    for index in (3, 5):
        assert torch.equal(next(loaded)["x"], task.batch(index)["x"])
    with pytest.raises(VideoError, match=r"^match\.mp4: gone$"):
        next(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface as Linux does")
def test_two_processes_under_torchrun_equal_one_with_both_batches(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    command = [sys.executable, *torchrun.split(), toy_task.__file__, tmp_path / "two"]
    subprocess.run(command, check=True, timeout=600, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    fit(Toy(), ToyTask(joined=2), tmp_path / "one", "toy", toy_task.PEER_OPTIONS)
    torch.testing.assert_close(state(tmp_path / "two"), state(tmp_path / "one"), rtol=1e-3, atol=1e-5)
