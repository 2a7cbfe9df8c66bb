import json
import pickle
from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import random_weights

from pitchspot.errors import WeightsError
from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.inference.folded import fold
from pitchspot.formats import shipped
from pitchspot.models.checkpoint import find_weights, load_model, read_checkpoint, save_model

SETTINGS = {"classes": ("pass", "Schuß"), "width": 64, "height": 32, "step": 3}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return random_weights(tmp_path_factory.mktemp("run") / "b0.safetensors", **SETTINGS)


def test_a_checkpoint_describes_itself_and_survives_a_round_trip(saved, tmp_path):
    model = load_model(saved)
    assert model.config == StackConfig(**SETTINGS)
    assert not model.training
    save_model(model, tmp_path / "again.safetensors")
    assert (tmp_path / "again.safetensors").read_bytes() == saved.read_bytes()
    assert read_checkpoint(saved).arrays["stem.conv.weight"].dtype == np.float16


def test_weights_that_name_no_activation_are_silu(saved, tmp_path):
    config = {"architecture": "b0", "fps": 25.0, "multiscale": True, **SETTINGS}
    record = json.dumps({"version": 1, "family": "stack", "config": config})
    safetensors.numpy.save_file(read_checkpoint(saved).arrays, tmp_path / "old", {"pitchspot": record})
    assert load_model(tmp_path / "old").config.activation == "silu"


@given(st.floats(0, 1), st.integers(0, 7), st.booleans())
def test_a_flipped_bit_is_refused_or_changes_nothing(saved, place, bit, in_description):
    content = bytearray(saved.read_bytes())
    length = content.index(b"}", content.index(b"checksum")) if in_description else len(content) - 1
    content[int(place * length)] ^= 1 << bit
    (damaged := saved.parent.parent / "damaged.safetensors").write_bytes(content)
    with suppress(WeightsError):
        found, whole = read_checkpoint(damaged), read_checkpoint(saved)
        np.testing.assert_equal((vars(found.config), found.arrays), (vars(whole.config), whole.arrays))


def test_damage_is_named(saved, tmp_path):
    (tmp_path / "b0.safetensors").write_bytes(saved.read_bytes()[:-4096] + bytes(4096))
    with pytest.raises(WeightsError, match=r"b0\.safetensors: damaged, since its checksum is wrong"):
        load_model(tmp_path / "b0.safetensors")


def test_a_diverged_model_does_not_replace_a_good_file(saved):
    model, before = load_model(saved), saved.read_bytes()
    torch.nn.init.constant_(model.classifier.weight, 1e6)
    with pytest.raises(WeightsError, match="not finite"):
        save_model(model, saved)
    assert saved.read_bytes() == before


def described(**changes):
    record = {"version": 1, "family": "stack", "config": {}} | changes
    return safetensors.numpy.save({"a": np.zeros(1)}, {"pitchspot": json.dumps(record)})


BAD_FILES = {
    "empty": (b"", "not a readable safetensors file"),
    "pickle": (pickle.dumps({"weights": [1.0]}), "not a readable safetensors file"),
    "truncated": (described()[:-3], "not a readable safetensors file"),
    "foreign": (safetensors.numpy.save({"a": np.zeros(1)}), "not pitchspot weights"),
    "nested": (
        safetensors.numpy.save({"a": np.zeros(1)}, {"pitchspot": "[" * 60000}),
        "description is invalid",
    ),
    "newer": (described(version=2), "weights format 2"),
    "family": (described(family="os:system"), "unknown model family"),
    "huge": (described(config={"width": 10**9}), "width must be"),
    "activation": (described(config={"activation": "dropout"}), "unknown activation"),
    "setting": (described(config={"colour\n": 1}), "description is invalid"),
    "tensors": (described(), "does not fit the model"),
}


@pytest.mark.parametrize("load", [load_model, lambda path: fold(read_checkpoint(path))])
@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_line(tmp_path, name, load):
    content, message = BAD_FILES[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WeightsError, match=message) as refusal:
        load(tmp_path / name)
    assert str(refusal.value).startswith(str(tmp_path / name))
    assert "\n" not in str(refusal.value)


def test_weights_are_a_file_a_run_or_the_shipped_pair(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "shipped_folder", lambda: saved.parent)
    for value in (saved, str(saved.parent), [saved], None, [], "shipped"):
        assert find_weights(value) == [saved]
    with pytest.raises(WeightsError, match=r"no \.safetensors weights in this folder"):
        find_weights(tmp_path)
    with pytest.raises(WeightsError, match="no such weights file"):
        find_weights(tmp_path / "absent")


def test_a_subfolder_of_the_shipped_weights_is_found_by_name_unless_the_user_has_one(tmp_path, monkeypatch):
    top = tmp_path / "weights"
    for file in ("b0.safetensors", "other/a.safetensors", "blend/b.safetensors", "blend/ensemble.json"):
        (top / file).parent.mkdir(exist_ok=True)
        (top / file).touch()
    monkeypatch.setattr(shipped, "shipped_folder", lambda: top)
    monkeypatch.chdir(tmp_path)
    assert find_weights() == [top / "b0.safetensors"]
    assert find_weights("other") == [top / "other/a.safetensors"]
    assert find_weights("blend") == [top / "blend/ensemble.json"]
    own = (top / "other").rename("other")
    (top / "other").mkdir()
    assert find_weights("other") == [own / "a.safetensors"]
