"""The players head and the pitch head, on the features that score the events."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
from stack_weights import random_weights, scorer_of
from videos import noise_video

from pitchspot import Spotter
from pitchspot.families.stack.heads import HEADS, read_players
from pitchspot.models.checkpoint import load_model
from pitchspot.scores import join
from pitchspot.spans import WHOLE, Span
from pitchspot.video import VideoReader, as_recording

SIZE = 160, 96
ON_OPENVINO = pytest.mark.skipif(not find_spec("openvino"), reason="needs OpenVINO")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "b0.safetensors"
    return random_weights(path, width=SIZE[0], height=SIZE[1], heads=True)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return as_recording(noise_video(tmp_path_factory.mktemp("video") / "noise.mp4", 30, size=(128, 72)))


class Keeper:
    """A reader that stores what the players head saw, and the names of all that it was shown."""

    names, heads, needs_stacks, frames = ("kept",), ("players",), False, range(0)

    def __init__(self, wanted, rate):
        pass

    def read(self, scores):
        assert "pitch" not in scores.auxiliary
        return {"kept": scores.auxiliary["players"]} if "players" in scores.auxiliary else {}


def kept(spotter, video, span=WHOLE):
    return join(list(spotter.score_segment(video, span, "exact", [Keeper]))).auxiliary


@pytest.mark.parametrize("runtime", ["torch", pytest.param("openvino", marks=ON_OPENVINO)])
@pytest.mark.parametrize("head", HEADS)
def test_each_runtime_gives_the_maps_of_training(weights, runtime, head):
    scorer = scorer_of(Spotter(weights, "cpu", runtime=runtime, precision="float32"))
    stack = np.random.default_rng(0).integers(0, 255, (3, 96, 160), np.uint8)
    model, network = load_model(weights), scorer.models[0].network
    with torch.inference_mode():
        expected = model.heads[head](model.taps(torch.from_numpy(stack)[None])).numpy()
    taps = network.features([torch.from_numpy(stack) if runtime == "torch" else stack])
    np.testing.assert_allclose(network.see(head, taps)(), expected, atol=expected.std() / 1000)


@pytest.mark.parametrize(
    ("runtime", "batch"), [("torch", 1), ("torch", 7), pytest.param("openvino", 0, marks=ON_OPENVINO)]
)
def test_a_reader_gets_the_players_of_every_fourth_frame(weights, video, runtime, batch):
    spotter, model = Spotter(weights, "cpu", runtime=runtime, precision="float32"), load_model(weights)
    scorer_of(spotter).backend.batch_pixels = batch * SIZE[0] * SIZE[1]
    auxiliary = kept(spotter, video)
    assert list(auxiliary) == ["kept"]
    players = auxiliary["kept"]
    assert np.flatnonzero(players.any((1, 2))).tolist() == list(range(0, 30, 4))
    stack = torch.from_numpy(VideoReader(video, SIZE, mend=True).read([11, 12, 13]))[None]
    with torch.inference_mode():
        expected = read_players(model.heads["players"](model.taps(stack))[0].numpy(), SIZE, least=0.15)
    np.testing.assert_allclose(players[12, :5], expected[:5], atol=1e-4)
    np.testing.assert_allclose(kept(spotter, video, Span(0.4, 0.9))["kept"], players[10:23], atol=1e-4)


def test_weights_without_heads_give_a_reader_nothing(tmp_path, video):
    spotter = Spotter(random_weights(tmp_path / "b0.safetensors"), "cpu")
    assert kept(spotter, video) == {}
    assert scorer_of(spotter).look(next(VideoReader(video).frames())) == {}
