"""The 8-bit paths: that of processors without bf16, and the cheap pass's glance."""

import platform

import numpy as np
import pytest
from stack_weights import random_weights

from pitchspot import Spotter
from pitchspot.errors import UsageError
from pitchspot.families.stack.inference.runtime import open_runtimes
from pitchspot.families.stack.inference.track import sigmoid
from pitchspot.inference.effort import CHEAP
from pitchspot.models.checkpoint import find_weights, read_checkpoint
from pitchspot.simulation import crops

openvino = pytest.importorskip(
    "pitchspot.families.stack.inference.openvino_graph", exc_type=ImportError
).openvino


def load(checkpoint, precision, suits=True):
    return open_runtimes("cpu", "openvino", precision, 1, suits)[0].load(checkpoint)


def score(network, frames):
    features = network.features(list(frames.reshape(5, 3, *frames.shape[1:])))
    mixed = network.mix([features[n : n + 3] for n in range(3)])
    return sigmoid(network.head([mixed])()[0, :-2].max())


@pytest.mark.parametrize("path", find_weights("shipped"), ids=lambda path: path.stem)
def test_passes_score_as_in_float32(path, monkeypatch):
    monkeypatch.setattr(crops, "AIM_ODDS", {"play": 1.0})
    checkpoint, rng = read_checkpoint(path), np.random.default_rng(0)
    offsets = np.ravel(checkpoint.config.offsets) / checkpoint.config.fps
    samples = [crops.draw_crop(rng, crops.training_match(0), offsets, (128, 128), None) for _ in range(12)]
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    networks = [load(checkpoint, "float32"), load(checkpoint, "int8"), load(checkpoint, "int8").rough()]
    single, int8, rough = (np.array([score(one, crop.frames) for crop in samples]) for one in networks)
    assert (single > 0.3).sum() >= 3
    assert 1e-4 < np.abs(single - int8).max() < 0.05
    assert 1e-4 < np.abs(rough - int8).mean() < 0.05
    assert (rough[single > 0.3] > CHEAP.scout.threshold).all()


@pytest.mark.parametrize(("precision", "suits"), [("float32", True), ("bfloat16", False)])
def test_the_glance_is_not_rough_in_float32_or_for_unsuited_weights(precision, suits):
    network = load(read_checkpoint(find_weights("shipped")[0]), precision, suits)
    assert network.rough() is network


@pytest.mark.parametrize(
    ("native", "machine", "trained", "expected"),
    [
        ("f32", "x86_64", True, "int8"),
        ("f32", "AMD64", True, "int8"),
        ("f32", "x86_64", False, "float32"),
        ("f16", "arm64", True, "float32"),
        ("bf16", "x86_64", True, "bfloat16"),
    ],
)
def test_int8_is_chosen_only_where_it_is_known_to_serve(
    tmp_path, monkeypatch, native, machine, trained, expected
):
    monkeypatch.setattr(openvino.Core, "get_property", lambda *_: getattr(openvino.Type, native))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    weights = find_weights("shipped")[:1] + (
        [] if trained else [random_weights(tmp_path / "new.safetensors")]
    )
    assert str(Spotter(weights, "cpu")) == f"openvino {expected} on cpu"


def test_pytorch_refuses_int8():
    with pytest.raises(UsageError, match="int8 needs the openvino runtime"):
        Spotter(device="cpu", runtime="torch", precision="int8")
