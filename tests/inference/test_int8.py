"""The 8-bit path of x86 processors."""

import platform
from dataclasses import replace

import numpy as np
import pytest
from stack_weights import random_weights

from pitchspot import Spotter
from pitchspot.errors import UsageError
from pitchspot.families.stack.inference.curves import sigmoid
from pitchspot.families.stack.inference.scorer import open_backend
from pitchspot.inference.hardware import Device
from pitchspot.models.checkpoint import find_weights, read_checkpoint
from pitchspot.simulation import aims, crops

openvino = pytest.importorskip(
    "pitchspot.families.stack.inference.openvino_graph", exc_type=ImportError
).openvino


def load(checkpoint, precision):
    return open_backend(Device("cpu", "openvino", precision, 1), [checkpoint]).load(checkpoint)


def score(network, frames):
    features = [taps[-1] for taps in network.features(list(frames.reshape(5, 3, *frames.shape[1:])))]
    mixed = network.mix([features[n : n + 3] for n in range(3)])
    return sigmoid(network.head([mixed])()[0, :3].max())


@pytest.mark.parametrize("path", find_weights("shipped"), ids=lambda path: path.stem)
def test_passes_score_as_in_float32(path, monkeypatch):
    checkpoint, rng = read_checkpoint(path), np.random.default_rng(0)
    offsets = np.ravel(checkpoint.config.offsets) / checkpoint.config.fps
    plays = replace(crops.SMALL, aims={"play": 1.0})
    samples = [crops.draw_crop(rng, aims.fixtures(0), offsets, plays, None) for _ in range(12)]
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    at_full_size = replace(checkpoint, config=replace(checkpoint.config, width=128, height=96))
    networks = [load(checkpoint, "float32"), load(at_full_size, "int8"), load(checkpoint, "int8")]
    single, int8, small_pass = (np.array([score(one, crop.frames) for crop in samples]) for one in networks)
    assert (single > 0.3).sum() >= 3
    assert 1e-4 < np.abs(single - int8).mean() < 0.02
    assert np.abs(single - int8).max() < 0.1
    assert np.abs(single - int8).mean() < np.abs(single - small_pass).mean() < 0.05
    assert np.abs(single - small_pass).max() < 0.2


@pytest.mark.parametrize(
    ("native", "machine", "trained", "expected"),
    [
        ("f32", "x86_64", True, "int8"),
        ("f32", "AMD64", True, "int8"),
        ("f32", "x86_64", False, "float32"),
        ("f16", "arm64", True, "float32"),
        ("bf16", "x86_64", True, "int8"),
        ("bf16", "x86_64", False, "bfloat16"),
    ],
)
def test_int8_is_chosen_only_where_it_is_known_to_serve(
    tmp_path, monkeypatch, native, machine, trained, expected
):
    monkeypatch.setattr(openvino.Core, "get_property", lambda *_: getattr(openvino.Type, native))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    weights = find_weights("shipped")[0] if trained else random_weights(tmp_path / "new.safetensors")
    assert str(Spotter(weights, "cpu")) == f"openvino {expected} on cpu"


def test_pytorch_refuses_int8():
    with pytest.raises(UsageError, match="int8 needs the openvino runtime"):
        Spotter(device="cpu", runtime="torch", precision="int8")
