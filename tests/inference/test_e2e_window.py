from dataclasses import replace

import av
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from videos import encode

from pitchspot.api.spotter import Spotter
from pitchspot.errors import WeightsError
from pitchspot.families.e2e.window.config import BLANK, CHANNELS, WindowConfig
from pitchspot.families.e2e.window.network import WindowNet
from pitchspot.families.e2e.window.placing import Place, cut_window, place_window
from pitchspot.families.e2e.window.scoring import Clips
from pitchspot.formats.ensemble import Ensemble, EnsembleMember
from pitchspot.formats.shipped import shipped_file
from pitchspot.inference.sources import ArrayFrame
from pitchspot.models.checkpoint import save_model
from pitchspot.scores import blend
from pitchspot.simulation.dataset import film_match, write_match

QUICK = {"effort": "quick", "precision": "float32"}


def random_model(path, seed=0, **settings):
    """Every gate shift is at work, and the scores vary."""
    torch.manual_seed(seed)
    model = WindowNet(WindowConfig(**settings))
    for name, parameter in model.named_parameters():
        if any(part in name for part in ("taps", "conv3.bn.weight", "conv1.0.bias", "classifier")):
            torch.nn.init.normal_(parameter, 0, 0.3)
    model(
        torch.randint(256, (1, model.config.steps, 32, 32, CHANNELS)), torch.zeros(1, model.config.steps, 8)
    )
    save_model(model, path)
    return path


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return random_model(tmp_path_factory.mktemp("run") / "window.safetensors", side=48)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """It has no spare pictures, which the guide would skip when it runs alone."""
    write_match(path := tmp_path_factory.mktemp("video") / "match.mp4", film_match(3, 5, (384, 216)))
    with av.open(str(path)) as file:
        pictures = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    return encode(path.with_name("plain.mp4"), pictures, options={"bf": "0"})


@pytest.fixture(scope="module")
def spotter(weights):
    return Spotter(weights, "cpu", **QUICK)


@pytest.fixture(scope="module")
def scores(spotter, video):
    return spotter.scores(video)


@pytest.fixture(scope="module")
def guide(video):
    return Spotter(shipped_file("b0"), "cpu", **QUICK).scores(video)


@given(st.integers(0, 20), st.integers(1, 30), st.sampled_from([(4, 4), (12, 4), (6, 1)]))
def test_every_frame_gets_its_own_steps_score(first, count, shape):
    config = WindowConfig(classes=("play",), side=32, steps=shape[0], hop=shape[1])
    clips = Clips(config, lambda pictures, moves: pictures[:, 0, 0, :1].repeat(4, 0), first)
    for step in range(first, first + count):
        clips.add((np.full((32, 32, CHANNELS), step, np.uint8), (0, 0, True)))
    for _ in range(config.steps):
        clips.add(None)
    assert clips.rows[: 4 * count, 0] == pytest.approx(np.arange(first, first + count).repeat(4))


def test_the_window_keeps_to_the_track_and_to_the_size_of_the_players_there():
    balls = np.column_stack([np.full(11, 0.9), np.linspace(0.3, 0.5, 11), np.full(11, 0.7)])
    players = np.tile([(0.9, 0.4, 0.6, 0.2), (0.9, 0.4, 0.1, 0.05), (0, 0, 0, 0)], (11, 1, 1))
    for odd, seen in [(balls[5], True), ((0.01, 0.4, 0.7), False), ((0.3, 0.9, 0.1), False)]:
        balls[5] = odd
        place = place_window(np.arange(11) * 0.16, balls, players, 5, 16 / 9)
        assert place == pytest.approx((0.4, 0.7, 0.2, seen), abs=0.01)


def test_a_window_shows_its_place_at_the_models_size():
    pictures = np.zeros((3, 360, 640, 3), np.uint8)
    for lag, picture in enumerate(pictures):
        picture[210:270, 150 + 20 * lag : 170 + 20 * lag] = 255, 0, 0  # 60 pixels tall, about (180, 240)
    frame = ArrayFrame(pictures[1], (pictures[0], pictures[2]))
    window = cut_window(frame, Place(180 / 640, 240 / 360, 60 / 360, True), WindowConfig(side=80, player=30))
    for channel, middle in enumerate([29.5, 39.5, 49.5]):
        rows, columns = np.nonzero(window[..., channel] > window[..., channel].max() / 2)
        assert (rows.mean(), columns.mean(), np.ptp(rows)) == pytest.approx((39.5, middle, 29), abs=1.5)
    assert window[40, 40, 3] > 240 and window[0, 0, 3] == BLANK


def test_the_guide_gives_the_ball_and_none_of_the_events(guide, video, tmp_path):
    model = WindowNet(WindowConfig(side=32))
    for parameter in model.classifier.parameters():
        parameter.data.zero_()
    save_model(model, tmp_path / "even.safetensors")
    scores = Spotter(tmp_path / "even.safetensors", "cpu", **QUICK).scores(video)
    assert scores.auxiliary.keys() == guide.auxiliary.keys()
    for name, array in guide.auxiliary.items():
        np.testing.assert_allclose(scores.auxiliary[name], array, atol=1e-4, err_msg=name)
    assert guide.probabilities.max() > 0.1
    np.testing.assert_allclose(scores.probabilities, 1 / 8, atol=1e-6)
    ball, looks = guide.auxiliary["ball"][::4], scores.positions[::4, 0]
    assert np.median(np.abs(looks - ball[:, 1:])) < 1e-6


def test_a_segment_scores_as_the_whole_video_does(spotter, scores, video):
    part = spotter.scores(video, 3.4, 3.8)
    assert scores.probabilities.std(0).min() > 0.005
    np.testing.assert_allclose(part.probabilities, scores.probabilities[85:95], atol=1e-4)


def test_pytorch_scores_as_openvino_does(weights, scores, video):
    pytest.importorskip("openvino")
    other = Spotter(weights, "cpu", runtime="torch", **QUICK).scores(video)
    np.testing.assert_allclose(other.probabilities, scores.probabilities, atol=2e-3)


def test_an_ensemble_runs_the_guide_once_and_is_the_blend_of_its_members(
    weights, scores, guide, video, tmp_path
):
    files = [weights, random_model(tmp_path / "other.safetensors", 1, side=32, steps=8), shipped_file("b0")]
    shares = [0.5, 0.2, 0.3]
    members = tuple(EnsembleMember.of([file], share) for file, share in zip(files, shares, strict=True))
    Ensemble(members).save(tmp_path / "blend.json")
    spotter = Spotter(tmp_path / "blend.json", "cpu", **QUICK)
    assert len(spotter.scorers) == 1
    expected = blend([scores, Spotter(files[1], "cpu", **QUICK).scores(video), guide], shares)
    np.testing.assert_allclose(spotter.scores(video).probabilities, expected.probabilities, atol=1e-4)


def test_weights_that_do_not_fit_are_refused(tmp_path):
    model = WindowNet(WindowConfig(classes=("goal", "play")))
    save_model(model, path := tmp_path / "odd.safetensors")
    with pytest.raises(WeightsError, match=r"odd\.safetensors: its classes and rate must be those of"):
        Spotter(path, "cpu")
    model.config, model.moves = replace(model.config, classes=WindowConfig.classes), torch.nn.Linear(3, 3)
    save_model(model, path)
    with pytest.raises(WeightsError, match=r"odd\.safetensors: .* not fit the model"):
        Spotter(path, "cpu")
