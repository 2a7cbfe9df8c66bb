"""The real CUDA branch of inference, on fake tensors: devices, dtypes, shapes, waits and streams."""

from concurrent.futures import Future
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from fake_cuda import fake_cuda
from stack_weights import random_weights
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from videos import noise_video

from pitchspot import Spotter
from pitchspot.families.e2e import scorer as e2e_scorer
from pitchspot.families.e2e.config import E2EConfig
from pitchspot.families.e2e.network import E2ENet
from pitchspot.families.stack.heads import HEADS
from pitchspot.families.stack.inference import torch_backend
from pitchspot.families.stack.inference.torch_backend import TorchNetwork
from pitchspot.inference import gpu_pictures, local, torch_device
from pitchspot.inference.hardware import Device
from pitchspot.pitch.reader import PitchReader
from pitchspot.spans import WHOLE
from pitchspot.threads import Workers
from pitchspot.video import Frame, VideoReader, as_recording
from pitchspot.video.frame import DeviceLuma

BATCH = 6


class Streams(TorchDispatchMode):
    """Raises if a stream reads another's memory without waiting for it, or without keeping it from reuse."""

    def __init__(self):
        super().__init__()
        self.current = self.default = SimpleNamespace(name="default")
        self.own = mock.Mock(wait_stream=self.wait_for_default)
        self.unready, self.unkept = set(), set()  # of the memory that was made on the default stream
        self.of_convolutions = set()

    def wait_for_default(self, stream):
        assert stream is self.default
        self.unready.clear()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if func.overloadpacket is torch.ops.prim.device or func.is_view:
            return result
        read, made = memory_of(args), memory_of(result)
        if func.overloadpacket is torch.ops.aten.convolution and read:
            self.of_convolutions.add("default" if self.current is self.default else "own")
        if self.current is self.default:
            self.unready |= made
            self.unkept |= made
        else:
            assert not read & self.unready, "read before it is ready"
            assert not read & self.unkept, "may be reused before it is read"
            self.unready -= made
            self.unkept -= made
        return result


def memory_of(values):
    tensors = [one for one in tree_leaves(values) if isinstance(one, torch.Tensor)]
    return {one.untyped_storage()._cdata for one in tensors if one.is_cuda}


@contextmanager
def fake_gpu():
    """Fake tensors hold on one thread, so the GPU's thread is played by its caller."""
    streams, ticks = Streams(), count()

    def submit(workers, function, *args):
        future, before = Future(), streams.current
        streams.current = streams.default
        future.set_result(function(*args))
        streams.current = before
        return future

    def keep(tensor, stream):
        streams.unkept -= memory_of(tensor)

    with (
        fake_cuda() as gpu,
        mock.patch.multiple(
            torch.cuda,
            current_stream=lambda device=None: streams.current,
            default_stream=lambda device=None: streams.default,
            stream=lambda stream: mock.patch.object(streams, "current", stream),
            set_stream=lambda stream: setattr(streams, "current", stream),
        ),
        mock.patch.object(torch_device, "_network_stream", lambda name: streams.own),
        mock.patch.object(FakeTensor, "record_stream", keep, create=True),
        mock.patch.object(Workers, "submit", submit),
        mock.patch.object(torch_backend, "time", SimpleNamespace(perf_counter=ticks.__next__)),
        streams as gpu.streams,
    ):
        yield gpu


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return random_weights(tmp_path_factory.mktemp("weights") / "b0.safetensors", width=64, height=32)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return as_recording(noise_video(tmp_path_factory.mktemp("video") / "noise.mp4", 9, size=(128, 72)))


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Fake tensors are slow, so most of the blocks that repeat a shape are left out."""
    fold = torch_backend.fold

    def shallow(checkpoint):
        model = fold(checkpoint)
        blocks = [block for block in model.features[:-1] if block.tapped or not block.residual]
        return model._replace(features=[*blocks, model.features[-1]])

    monkeypatch.setattr(torch_backend, "fold", shallow)
    monkeypatch.setattr(torch_backend, "batch_size", lambda *_: BATCH)
    monkeypatch.setattr("pitchspot.families.stack.inference.stream.batch_size", lambda *_: BATCH)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)


def watched_pass(weights, video, **settings):
    with fake_gpu() as gpu:
        one = Spotter(weights, "cuda:1", decoder="software", **settings)
        with gpu.watching():
            assert sum(map(len, one.score_segment(video, WHOLE, "exact"))) == 9
    return gpu, one


@pytest.fixture
def unproved(monkeypatch):
    monkeypatch.setattr(torch_backend.TorchBackend, "prove", lambda *_: False)


def test_a_pass_stays_on_its_gpu_in_half_precision_and_never_waits(weights, video):
    gpu, one = watched_pass(weights, video)
    assert gpu.waits == []
    assert {(c.device, c.dtype, c.channels_last) for c in gpu.convolutions} == {
        ("cuda:1", torch.float16, True)
    }
    assert {c.shape[0] for c in gpu.convolutions} - {1} == {BATCH}
    assert gpu.streams.of_convolutions == {"default", "own"}  # the first is the check that the GPU works
    assert str(one) == "torch float16 on cuda:1, decoded by software"
    assert torch.backends.cudnn.allow_tf32


def test_the_players_and_pitch_heads_stay_on_the_gpu_and_never_wait(tmp_path, video, unproved):
    weights = random_weights(tmp_path / "b0.safetensors", width=64, height=32, heads=True)
    with fake_gpu() as gpu:
        one = Spotter(weights, "cuda:1", decoder="software")
        with gpu.watching():
            list(one.score_segment(video, WHOLE, "exact", [PitchReader]))
    assert gpu.waits == []
    assert {(c.device, c.dtype) for c in gpu.convolutions} == {("cuda:1", torch.float16)}
    assert {head.outputs for head in HEADS.values()} <= {c.kernel[0] for c in gpu.convolutions}


def test_float32_is_not_tf32(weights, video, unproved):
    gpu, _ = watched_pass(weights, video, precision="float32")
    assert (gpu.waits, {c.dtype for c in gpu.convolutions}) == ([], {torch.float32})
    assert not torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda kernel, bias: (kernel.to("cuda:0", non_blocking=True), bias), "device"),
        (lambda kernel, bias: (kernel.float(), bias), "mixes"),
        (lambda kernel, bias: (kernel, bias + bias[0].item()), "reads a value"),
        (lambda kernel, bias: (kernel, bias.cpu().to(kernel.device)), "copies and blocks"),
    ],
)
def test_a_planted_fault_in_the_network_is_caught(weights, video, unproved, monkeypatch, spoil, message):
    right = TorchNetwork._weights
    monkeypatch.setattr(TorchNetwork, "_weights", lambda *args: spoil(*right(*args)))
    with pytest.raises(Exception, match=message):
        assert not (waits := watched_pass(weights, video)[0].waits), waits[0]


@pytest.mark.parametrize(("waits", "message"), [(False, "before it is ready"), (True, "may be reused")])
def test_a_planted_race_between_the_streams_is_caught(weights, video, unproved, monkeypatch, waits, message):
    def careless(device, pictures=()):
        torch_device.begin_work(device, [torch.zeros(1, device=device.name)] * waits)

    monkeypatch.setattr(torch_backend, "begin_work", careless)
    with pytest.raises(AssertionError, match=message):
        watched_pass(weights, video)


def test_each_gpu_decodes_for_itself_and_a_fallback_is_reported(
    weights, video, unproved, monkeypatch, caplog
):
    monkeypatch.setattr(local, "choose_decoder", lambda video, gpu, wanted: wanted)
    monkeypatch.setattr(gpu_pictures, "may_stay_on_gpu", lambda video, gpu: gpu == 1)
    monkeypatch.setattr("pitchspot.video.reader.Nvdec", lambda *_: None)
    with fake_gpu():
        one = Spotter(weights, "cuda", decoder="nvdec")
        list(one.score_segment(video, WHOLE, "exact"))
    options = [one.decoding_options(video, device, "exact") for device in one.devices]
    assert [(own["hwaccel"], own["gpu"], own["on_gpu"]) for own in options] == [
        (True, 0, False),
        (True, 1, True),
    ]
    assert one.decoders == {"software"}
    assert caplog.text.count("NVDEC failed on a part of it") == 1


@pytest.mark.parametrize("mend", [False, True])
def test_resizing_waits_only_for_the_sample_of_the_levels(video, monkeypatch, mend):
    (frame,) = VideoReader(video, mend=mend).frames([0])
    monkeypatch.setattr(gpu_pictures, "_taps_on", gpu_pictures._taps_on.__wrapped__)
    monkeypatch.setattr(
        Frame, "device_luma", lambda _: DeviceLuma(None, 16, 235, True, 1, (0.01, 0), np.s_[4:-4, :])
    )
    monkeypatch.setattr(
        torch, "from_dlpack", lambda _: torch.empty(72, 128, dtype=torch.uint8, device="cuda:1")
    )
    with fake_gpu() as gpu, gpu.watching():
        pictures = [gpu_pictures.grey_on_gpu(frame, size) for size in ((64, 32), (32, 96))]
        assert [(str(one.device), one.dtype, one.shape) for one in pictures] == [
            ("cuda:1", torch.uint8, (32, 64)),
            ("cuda:1", torch.uint8, (96, 32)),
        ]
    assert [wait.split()[0] for wait in gpu.waits] == ["_stretched_levels"] * mend


@pytest.mark.filterwarnings("ignore:Accessing the data pointer of FakeTensor")
def test_an_e2e_clip_is_scored_with_no_wait_on_the_gpu_s_thread(monkeypatch):
    config = E2EConfig("regnet-gsm", ("a", "b", "c"), 64, 36, steps=4)
    model = E2ENet(config).eval()
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)  # its GRU would ask the driver
    monkeypatch.setattr(e2e_scorer, "load_model", lambda _: model)
    with fake_gpu() as gpu:
        scorer = e2e_scorer.E2EScorer(
            SimpleNamespace(config=config, path=Path("e2e")), Device("cuda:1", "torch", "auto", 1)
        )
        with gpu.watching():
            assert scorer._score(np.zeros((config.steps, 36, 64, 3), np.uint8)).shape == (config.steps, 3)
    assert (gpu.waits, gpu.streams.of_convolutions) == ([], {"own"})
    assert {one.device for one in gpu.convolutions} == {"cuda:1"}
