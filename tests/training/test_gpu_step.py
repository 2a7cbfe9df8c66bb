"""The GPU's branch of a training step, on fake tensors."""

import re
from types import SimpleNamespace

import pytest
import torch
from fake_cuda import fake_cuda
from toy_task import Toy, ToyTask
from videos import numbered_video

from pitchspot.families.e2e.config import E2EConfig
from pitchspot.families.e2e.network import E2ENet
from pitchspot.families.e2e.task import E2ETask
from pitchspot.families.faster_tad.loss import faster_tad_loss
from pitchspot.families.faster_tad.network import FasterTad, FasterTadConfig
from pitchspot.families.stack.config import FEATURE_WIDTH, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training.patches import Patches
from pitchspot.families.stack.training.simulated import SimulatedTask
from pitchspot.families.stack.training.survey import Site
from pitchspot.families.stack.training.tuning_task import Rehearsal, TuningTask
from pitchspot.families.stack.training.whole_frames import FrameTask
from pitchspot.families.swin.network import Swin, SwinConfig
from pitchspot.families.swin.task import Clip, SwinTask
from pitchspot.training.loading import load_labelled
from pitchspot.training.parallel import World
from pitchspot.training.schedule import LoopOptions
from pitchspot.training.step import Learner

T4, A100 = (7, 5), (8, 0)


def one_step(model, loss, batch, capability=A100, muon=False, device="cuda:1"):
    with fake_cuda(capability=capability) as gpu:
        world = World(device)
        learner = Learner(model, loss, LoopOptions(muon=muon), world)
        with gpu.watching():
            terms = learner.step(
                {key: one.to(world.device, non_blocking=True) for key, one in batch.items()}, 1e-3
            )
            learner.average.update(0.5)
        assert {(str(one.device), one.dtype, one.shape) for one in terms.values()} == {
            (device, torch.float32, ())
        }
        assert {(str(one.device), one.dtype) for one in learner.model.parameters()} == {
            (device, torch.float32)
        }
    return gpu


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    numbered_video(folder / "m.mp4", 40)
    (folder / "labels.csv").write_text("video_id,time,event\nm,0.8,play\n")
    return load_labelled(folder)


def simulator(data, folder):
    task = SimulatedTask(config := StackConfig(auxiliary=("ball",)), 4, 0, reuse=4)
    return StackNet(config), task, True


def tuning(data, folder):
    config, known = StackConfig(auxiliary=("mine", "ball")), StackConfig(classes=("play", "ball"))
    sites = [Site(0, 20, 0.5, 0.5, 0.0, 0), Site(0, 20, 0.2, 0.5, 0.0, 0), Site(0, 5, 0.5, 0.5, 0.0)]
    rehearsal = Rehearsal(SimulatedTask(known, 1, 0), known, [1, 4])
    return StackNet(config), TuningTask(sites, Patches(data, config, 2, folder), 2, 0, rehearsal), True


def whole_frames(data, folder):
    config = StackConfig(width=160, height=96)
    return StackNet(config), FrameTask(data.videos, config, 2, 0), False


def e2e(data, folder):
    config = E2EConfig("regnet-gsm", data.classes, 58, 32, steps=4)
    return E2ENet(config), E2ETask(config, data.videos, 2, 32, 2, 0), False


def swin(data, folder):
    config = SwinConfig(("a", "b"), 1, frames=4, size=16, embedding=32, depths=(1, 1))
    return Swin(config), SwinTask(config, [Clip(data.videos[0].path, 0.8, 1)], [], 2, 0), False


def faster_tad(data, folder):
    config = FasterTadConfig(("a", "b"), (3, 4), 16, 8, replay_parts=2, surroundings=True)
    batch = {"windows": torch.zeros(2, 64, 7), "replays": torch.zeros(2, 14), "targets": torch.zeros(2, 2)}
    task = SimpleNamespace(
        batch=lambda step: batch, loss=lambda model, batch: faster_tad_loss(model, **batch)
    )
    return FasterTad(config), task, False


@pytest.mark.parametrize("recipe", [simulator, tuning, whole_frames, e2e, swin, faster_tad])
def test_a_step_stays_on_its_gpu_in_bf16_and_never_waits(recipe, data, tmp_path):
    model, task, muon = recipe(data, tmp_path)
    gpu = one_step(model, task.loss, task.batch(0), muon=muon)
    assert gpu.waits == []
    assert {(one.device, one.dtype) for one in gpu.convolutions} == {("cuda:1", torch.bfloat16)}
    if recipe in (simulator, tuning, whole_frames):
        # Only the two layers that join three stacks' small maps may get them in another layout.
        assert {one.shape[1] for one in gpu.convolutions if not one.channels_last} <= {3 * FEATURE_WIDTH}
    # AdamW takes all its tensors at once, and Muon all its kernels of one shape.
    assert "addcdiv_" not in gpu.operations
    assert gpu.operations.count("baddbmm") <= 10 * 22 or not muon


@pytest.mark.parametrize("muon", [False, True])
def test_fp16_waits_only_to_skip_an_overflow_that_muon_would_not(muon):
    gpu = one_step(Toy(), ToyTask().loss, ToyTask().batch(0), T4, muon)
    assert {one.dtype for one in gpu.convolutions} == {torch.float16}
    assert gpu.waits == ["step reads a value: self.scaler.step(self.optimiser)"] * muon


def test_a_device_without_many_tensor_kernels_trains_as_apples_must(monkeypatch):
    monkeypatch.setattr(torch.utils._foreach_utils, "_get_foreach_kernels_supported_devices", list)
    assert "_foreach_norm" not in one_step(Toy(), ToyTask().loss, ToyTask().batch(0), muon=True).operations


@pytest.mark.parametrize("wanted", ["auto", "cuda", "cuda:0,cuda:1"])
def test_a_process_under_torchrun_touches_only_its_own_gpu(monkeypatch, wanted):
    monkeypatch.setenv("LOCAL_RANK", "1")
    with fake_cuda() as gpu, gpu.watching():
        assert World(wanted).device == torch.device("cuda:1")
    assert {one.device for one in gpu.convolutions} == {"cuda:1"}


def planted(fault):
    def loss(model, batch):
        return {"error": fault(model(batch["x"]).float(), model).sum()}

    return one_step(Toy(), loss, ToyTask().batch(0))


def half_with_single(y, model):
    with torch.autocast("cuda", enabled=False):
        return torch.nn.functional.conv2d(y.half().expand(-1, 8, -1, -1), model[3].weight)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda y, _: y + torch.ones(8, 1, 1, 1), "two different devices|same device"),
        (lambda y, _: y + torch.ones(8, 1, 1, 1, device="cuda:0"), "two different devices|same device"),
        (half_with_single, "mixes"),
        (lambda y, _: y.double(), "float64"),
        (lambda y, _: y.view(3, -1), "shape"),
        (lambda y, _: y[y > 0], "waits for the device"),
    ],
)
def test_a_planted_fault_is_refused(fault, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        planted(fault)


@pytest.mark.parametrize(
    ("fault", "wait"),
    [
        (lambda y, _: y * y.max().item(), "reads a value"),
        (lambda y, _: y if y.isfinite().all() else -y, "reads a value"),
        (lambda y, _: y * y.detach().cpu().shape[0], "copies and blocks"),
        (lambda y, _: y * torch.ones(1).to(y.device), "copies and blocks"),
        (lambda y, _: y * torch.tensor([2.0], device=y.device), "uploads|copies and blocks"),
        (lambda y, _: y[torch.arange(2)], "uploads|copies and blocks"),
    ],
)
def test_a_planted_wait_is_found(fault, wait):
    found = planted(fault).waits[0]
    assert re.search(wait, found) and "lambda y" in found
