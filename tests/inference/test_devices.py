"""The GPU path's scheduling and fallbacks, on stand-in devices, and the real thing where there is one."""

import gc
import threading

import numpy as np
import pytest
import torch
from stack_weights import random_weights, scorer_of
from videos import noise_video

from pitchspot import Spotter, devices
from pitchspot.batch import schedule
from pitchspot.errors import PitchspotError, UsageError, WeightsError
from pitchspot.families.stack.inference.torch_backend import TorchBackend, TorchNetwork, Trial
from pitchspot.inference.hardware import Device, segments_at_once
from pitchspot.inference.torch_device import upload
from pitchspot.models.checkpoint import load_model, save_model


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return random_weights(tmp_path_factory.mktemp("weights") / "b0.safetensors", width=64, height=32)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return noise_video(tmp_path_factory.mktemp("video") / "noise.mp4", 50, size=(128, 72))


def on(device, weights, precision="float32"):
    return Spotter(weights, device, runtime="torch", precision=precision)


@pytest.fixture(scope="module")
def expected(weights, video):
    return on("cpu", weights).scores(video).probabilities


def test_two_devices_share_a_video_and_work_at_once(weights, video, expected, monkeypatch):
    monkeypatch.setattr(schedule, "SHORTEST_S", 0.9)
    spotter, together, waited = on("cpu:0,cpu:1", weights), threading.Barrier(2, timeout=60), set()
    picture = TorchBackend.picture

    def meeting(backend, *args):
        if backend.device.name not in waited:
            waited.add(backend.device.name)
            together.wait()
        return picture(backend, *args)

    monkeypatch.setattr(TorchBackend, "picture", meeting)
    np.testing.assert_allclose(spotter.scores(video).probabilities, expected, atol=1e-4)
    assert waited == {"cpu:0", "cpu:1"}


def test_a_pair_shares_one_8_bit_upload_a_frame(weights, video, monkeypatch):
    uploads, upload = [], TorchBackend.picture
    monkeypatch.setattr(TorchBackend, "picture", lambda *args: uploads.append(upload(*args)) or uploads[-1])
    on("cpu:0", [weights, weights]).scores(video)
    assert [picture.dtype for picture in uploads] == [torch.uint8] * 50


def test_the_next_batch_is_queued_before_the_last_is_waited_for(weights, video, monkeypatch):
    calls, head = [], TorchNetwork.head

    def recording(network, triples):
        calls.append("queue")
        maps = head(network, triples)
        return lambda: calls.append("wait") or maps()

    monkeypatch.setattr(TorchNetwork, "head", recording)
    spotter = on("cpu:0", weights)
    scorer_of(spotter).backend.batch_pixels = 8 * 64 * 32
    monkeypatch.setattr(type(spotter.devices[0]), "is_cpu", False)  # a processor has nothing to wait for
    spotter.scores(video)
    assert calls[:5] == ["queue", "queue", "wait", "queue", "wait"]


def short_of_memory(monkeypatch, most):
    features = TorchNetwork._features

    def limited(network, stacks, precision):
        if len(stacks) > most:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return features(network, stacks, precision)

    monkeypatch.setattr(TorchNetwork, "_features", limited)


def test_running_out_of_memory_shrinks_the_batch(weights, video, expected, monkeypatch, caplog):
    short_of_memory(monkeypatch, 9)
    np.testing.assert_allclose(on("cpu:0", weights).scores(video).probabilities, expected, atol=1e-4)
    assert [record.message[-2:] for record in caplog.records] == ["16", " 8"]


def test_no_memory_at_all_is_a_clear_error(weights, video, monkeypatch):
    short_of_memory(monkeypatch, 0)
    with pytest.raises(PitchspotError, match="too little free memory"):
        on("cpu:0", weights).scores(video)


def amplified(weights, path, gain):
    model = load_model(weights).requires_grad_(False)
    model.stem.norm.weight *= gain
    model.stages[0][0].layers[0].norm.weight *= gain
    save_model(model, path)
    return path


def test_fp16_overflow_is_reported_and_redone_in_float32(weights, tmp_path, caplog):
    loud, video = amplified(weights, tmp_path / "loud.safetensors", 1e4), noise_video(tmp_path / "a.mp4", 2)
    found = on("cpu:0", loud, "float16").scores(video).probabilities
    assert "float16 overflowed" in caplog.text
    np.testing.assert_array_equal(found, on("cpu:0", loud).scores(video).probabilities)


def test_output_that_is_never_finite_names_the_weights(weights, video, tmp_path):
    with pytest.raises(WeightsError, match=r"wild\.safetensors: the model's output is not finite"):
        on("cpu:0", amplified(weights, tmp_path / "wild.safetensors", 1e30)).scores(video, end=0.1)


def test_a_listed_gpu_that_cannot_work_is_passed_over(monkeypatch, caplog):
    if torch.cuda.is_available():
        pytest.skip("this GPU works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert devices.find_devices("auto") == ["cpu"]
    assert "not using cuda:0" in caplog.text


@pytest.mark.parametrize(("built", "driver"), [(False, True), (False, False), (True, True)])
def test_a_gpu_that_pytorch_was_not_built_for_is_reported(monkeypatch, caplog, built, driver):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: driver)
    assert devices.find_devices("auto") == ["cpu"]
    assert ("built without CUDA" in caplog.text) == (driver and not built)


def test_an_apple_gpu_has_one_lane_and_one_thread_that_alone_touches_it():
    first, second = (Device(name, "torch", "auto", 8) for name in ("mps", "mps:0"))
    assert segments_at_once([first]) == 1
    assert first.workers is second.workers
    assert upload(np.zeros((2, 2), np.uint8), first).device.type == "cpu"


@pytest.mark.parametrize(
    ("decoder", "message"), [("nvdec", "needs .* an NVIDIA GPU"), ("x", "unknown decoder 'x'")]
)
def test_a_decoder_that_cannot_be_had_is_refused(weights, decoder, message):
    with pytest.raises(UsageError, match=message):
        Spotter(weights, "cpu", decoder=decoder)


@pytest.mark.parametrize("frames", [1, 4, 21, 50])
def test_padding_leaves_two_batch_sizes_and_the_same_scores(weights, video, expected, monkeypatch, frames):
    sizes, run = set(), TorchNetwork._run
    monkeypatch.setattr(TorchNetwork, "_run", lambda *args: sizes.add(len(args[2])) or run(*args))
    spotter = on("cpu:0", weights)
    backend = scorer_of(spotter).backend
    backend.pads, backend.batch_pixels = True, 7 * 64 * 32
    np.testing.assert_allclose(
        spotter.scores(video, end=frames / 25).probabilities, expected[:frames], atol=1e-4
    )
    assert sizes - {1} == {7}


@pytest.mark.parametrize(
    ("gain", "seconds", "said"),
    [
        (1.001, 1.1, None),
        (1.1, 0.5, "changes the results"),
        (np.nan, 0.5, "changes the results"),
        (1, 3, "is slower"),
        (None, 0.5, "fails (no kernel)"),
    ],
)
def test_half_precision_must_prove_itself(caplog, gain, seconds, said):
    def trial(precision):
        if precision == "float32":
            return Trial(np.ones(4), 1.0)
        if gain is None:
            raise RuntimeError("no kernel\nand pages of source")
        return Trial(np.ones(4) * gain, seconds)

    backend = TorchBackend(Device("cuda:0", "torch", "auto", 1))
    backend.prove(trial)
    assert backend.precision == ("float32" if said else "float16")
    assert caplog.messages == ([f"cuda:0: using float32, since float16 {said}"] if said else [])


@pytest.mark.parametrize(("device", "message"), [("tpu", "unknown device"), ("cuda:99", "cannot use")])
def test_a_wrong_device_is_refused(weights, device, message):
    with pytest.raises(UsageError, match=message):
        Spotter(weights, device)


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_is_used_only_where_it_is_native(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native}, raising=False)
    assert devices.precision("cpu") == dtype


def test_all_of_a_device_s_work_is_on_one_lasting_thread(weights, video, monkeypatch):
    threads, run = set(), TorchNetwork._run
    monkeypatch.setattr(
        TorchNetwork, "_run", lambda *args: threads.add(threading.current_thread()) or run(*args)
    )
    spotter = on("cpu:0", weights)
    for end in (0.2, 0.4):
        spotter.scores(video, end=end)
    (thread,) = threads
    assert thread.is_alive()
    del spotter
    for _ in range(600):
        gc.collect()
        thread.join(0.1)
        if not thread.is_alive():
            return
    pytest.fail("the thread outlives its Spotter")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_fp16_on_a_gpu_matches_float32_on_the_cpu(weights, video, expected):
    np.testing.assert_allclose(Spotter(weights, "cuda").scores(video).probabilities, expected, atol=0.02)
