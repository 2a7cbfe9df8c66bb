"""A whole model family in one file: a config, a network, a scorer and a line in the registry."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from stack_weights import flash_video, flash_weights
from typer.testing import CliRunner

import pitchspot
from pitchspot.cli.app import app
from pitchspot.models.checkpoint import save_model
from pitchspot.models.registry import FAMILIES, Family
from pitchspot.video import VideoReader


@dataclass(frozen=True)
class ToyConfig:
    classes: tuple[str, ...] = ("play",)
    fps: float = 12.5


class ToyNet(torch.nn.Module):
    """The brighter the picture's brightest part, the likelier an event."""

    family = "toy"

    def __init__(self, config):
        super().__init__()
        self.config, self.gain = config, torch.nn.Parameter(torch.tensor([1 / 255]))


class ToyScorer:
    runtime = "numpy"

    def __init__(self, checkpoint):
        self.checkpoints, self.ran = [checkpoint], {(checkpoint.path.stem, (32, 18))}

    def cost(self, effort):
        return 0.001

    def begin(self, request):
        return ToyScoring(self.checkpoints[0].arrays["gain"][0], request.wanted)


class ToyScoring:
    needs_stacks = False

    def __init__(self, gain, wanted):
        self.gain, self.frames = gain, wanted

    def wants(self, index):
        return True

    def feed(self, index, frame):
        return np.array([[[self.gain * frame.grey((32, 18)).max(), np.nan, np.nan]]], np.float32)

    def finish(self, length):
        return np.empty((0, 1, 3), np.float32)


def load_scorers(checkpoints, device):
    return [ToyScorer(one) for one in checkpoints]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    parts = (f"{__name__}:{name}" for name in ("ToyConfig", "ToyNet", "load_scorers"))
    monkeypatch.setitem(FAMILIES, "toy", Family(*parts))
    save_model(ToyNet(ToyConfig()), path := tmp_path / "toy.safetensors")
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return flash_video(tmp_path_factory.mktemp("video") / "match.mp4", [(10, 0.3, 0.4), (36, 0.7, 0.6)])


def test_it_predicts_and_streams(toy, video, tmp_path):
    arguments = ["predict", video, "--weights", toy, "-o", tmp_path / "events.csv"]
    assert not CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code
    assert pd.read_csv(tmp_path / "events.csv")["time"].tolist() == pytest.approx([0.4, 1.44], abs=0.01)
    streamed = pitchspot.Spotter(toy).stream(VideoReader(video))
    assert [event.time for event in streamed] == pytest.approx([0.4, 1.44], abs=0.01)


def test_it_blends_with_a_stack_model_at_another_rate(toy, video, tmp_path):
    stack = flash_weights(tmp_path / "b0.safetensors", width=64, height=64)
    own, other, both = (pitchspot.Spotter(one, "cpu", exact=True) for one in (toy, stack, [stack, toy]))
    slow, fast = own.scores(video), other.scores(video, 0.3, 1.9)
    expected = (np.interp(fast.times, slow.times, slow.probabilities[:, 0]) + fast.probabilities[:, 1]) / 2
    np.testing.assert_allclose(both.scores(video, 0.3, 1.9).probabilities[:, 1], expected, atol=1e-5)
    assert len(both.scores(video)) == 50
