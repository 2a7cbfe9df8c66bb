"""An OpenVINO that is installed but does not work, and a processor that is held to older instructions."""

import os
import subprocess
import sys

import pytest
import torch
from stack_weights import flash_video, flash_weights

from pitchspot import Spotter, devices
from pitchspot.errors import PitchspotError

backend = pytest.importorskip("pitchspot.families.stack.inference.openvino_backend", exc_type=ImportError)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return flash_weights(tmp_path_factory.mktemp("weights") / "b0.safetensors")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return flash_video(tmp_path_factory.mktemp("video") / "match.mp4", [(8, 0.3, 0.4)], 16)


def predict(video, weights, **environment):
    command = [sys.executable, "-m", "pitchspot", "predict", video, "--weights", weights, "--device", "cpu"]
    (events := video.with_suffix(".csv")).unlink(missing_ok=True)
    done = subprocess.run(
        [*command, "-o", events], env=os.environ | environment, capture_output=True, text=True
    )
    assert (done.returncode, events.read_text().count(",play,")) == (0, 1), done.stderr
    return done.stderr


def refuse(*_):
    raise RuntimeError("Exception from src/inference/src/cpp/core.cpp:126:\nstoi")


def test_one_that_will_not_load_gives_one_warning_and_the_events(video, weights, tmp_path):
    (tmp_path / "openvino.py").write_text("raise ImportError('DLL load failed')")
    said = predict(video, weights, PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    assert said.count("OpenVINO does not work here: DLL load failed") == 1


def test_one_that_will_not_compile_gives_way_unless_it_was_asked_for(video, weights, monkeypatch, caplog):
    loaded = Spotter(weights, "cpu")
    monkeypatch.setattr(backend.openvino.Core, "compile_model", refuse)
    assert len(Spotter(weights, "cpu").spot(video)) == 1
    assert caplog.messages == ["using PyTorch, which is slower, since OpenVINO does not work here: stoi"]
    for attempt in (lambda: Spotter(weights, runtime="openvino"), lambda: loaded.scores(video)):
        with pytest.raises(PitchspotError, match=r"\(stoi\); try --runtime torch"):
            attempt()


def test_a_cap_on_instructions_is_kept_to(video, weights, monkeypatch):
    assert "bfloat16" not in predict(video, weights, ONEDNN_MAX_CPU_ISA="AVX2")
    monkeypatch.setattr(devices, "_has_native_bf16", lambda: True)
    for cap, dtype in (("avx2", torch.float32), ("AVX512_CORE_AMX", torch.bfloat16)):
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
        assert devices.precision("cpu") == dtype
