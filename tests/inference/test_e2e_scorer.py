from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from videos import noise_video

from pitchspot.api.spotter import Spotter
from pitchspot.families.e2e.config import E2EConfig
from pitchspot.families.e2e.network import E2ENet
from pitchspot.families.e2e.scorer import ClipScoring
from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.formats.ensemble import Ensemble, EnsembleMember
from pitchspot.inference.sources import ArrayFrame
from pitchspot.models.checkpoint import load_model, save_model
from pitchspot.scores import blend
from pitchspot.video import VideoReader

configs = st.builds(
    E2EConfig,
    classes=st.just(("PASS",)),
    steps=st.integers(4, 24),
    stride=st.integers(1, 3),
    overlap=st.sampled_from([0, 0.5, 0.75, 0.99]),
)


def run(config, wanted, length, score):
    """Pictures are one pixel, whose level is the frame's number plus one."""
    clips = ClipScoring(config, wanted, (1, 1), lambda clip: score(clip[:, 0, 0, :1].astype(float)))
    shown = [index for index in clips.frames[: length - clips.frames.start] if clips.wants(index)]
    rows = [clips.feed(index, ArrayFrame(np.full((1, 1, 3), index + 1, np.uint8))) for index in shown]
    return np.concatenate([*rows, clips.finish(length)])[:, 0, 0]


@given(configs, st.integers(0, 40), st.integers(1, 90))
def test_every_frame_gets_its_own_score(config, first, count):
    first *= config.stride
    frames = range(first, first + count)
    last_step = frames[-1] - frames[-1] % config.stride
    assert run(config, frames, frames.stop, lambda levels: levels) == pytest.approx(
        np.minimum(frames, last_step) + 1
    )


@given(configs, st.integers(0, 150), st.integers(1, 50))
def test_a_segment_with_context_scores_as_the_whole_video_does(config, start, count):
    def score(levels):  # depends on the whole clip, and on the place in it
        return np.cumsum(levels, 0) + levels.sum()

    whole = run(config, range(10**9), 200, score)
    assert run(config, range(start, start + count), 200, score) == pytest.approx(whole[start : start + count])


def test_clips_overlap_by_half_and_overhang_by_five_steps():
    seen = []
    run(E2EConfig(classes=("PASS",)), range(220), 220, lambda levels: seen.append(levels[:, 0]) or levels)
    assert [clip[50] - 51 for clip in seen] == [-5, 45, 95, 125]
    assert [(clip == 0).sum() for clip in seen] == [5, 0, 0, 5]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    torch.manual_seed(0)
    model = E2ENet(E2EConfig("regnet-gsm", width=64, height=36, steps=8, stride=2))
    with torch.no_grad():
        model.classifier.weight *= 20
    video = noise_video(folder / "match.mp4", frames=8, size=(128, 72))
    frames = VideoReader(video, (64, 36), colour=True).read(range(8))
    frames[:3] = 0
    torch.optim.swa_utils.update_bn([torch.from_numpy(frames)[None]], model)
    save_model(model, folder / "clip.safetensors")
    return folder


def test_the_spotter_runs_a_clip_model_from_its_checkpoint_alone(folder):
    spotter = Spotter(folder / "clip.safetensors", "cpu")
    scores = spotter.scores(folder / "match.mp4")
    clip = np.zeros((1, 8, 36, 64, 3), np.uint8)
    clip[0, 2:6] = VideoReader(folder / "match.mp4", (64, 36), colour=True).read(range(0, 8, 2))
    with torch.no_grad():
        expected = load_model(folder / "clip.safetensors")(torch.from_numpy(clip)).softmax(-1)[0, 2:6, 1:]
    assert str(spotter).startswith("torch ")
    assert (scores.classes, len(scores)) == (("PASS", "DRIVE"), 8)
    assert np.ptp(expected.numpy()[:, 0]) > 0.15
    assert scores.probabilities[::2] == pytest.approx(expected.numpy(), abs=0.04)


def test_a_model_with_a_focus_sees_only_that_square(folder, tmp_path):
    model = load_model(folder / "clip.safetensors")
    model.config = replace(model.config, focus=32)
    save_model(model, tmp_path / "focus.safetensors")
    scores = Spotter(tmp_path / "focus.safetensors", "cpu", precision="float32").scores(folder / "match.mp4")
    clip = np.zeros((1, 8, 32, 32, 3), np.uint8)
    clip[0, 2:6] = VideoReader(folder / "match.mp4", (64, 36), colour=True).read(range(0, 8, 2))[
        :, 2:34, 16:48
    ]
    with torch.no_grad():
        expected = model(torch.from_numpy(clip)).softmax(-1)[0, 2:6, 1:].numpy()
    assert np.ptp(expected[:, 0]) > 0.15
    assert scores.probabilities[::2] == pytest.approx(expected, abs=0.04)


def test_an_ensemble_of_two_families_is_their_blend_from_one_decoding_pass(folder, monkeypatch):
    stack = StackNet(StackConfig(classes=("DRIVE", "PASS"), width=64, height=64))
    save_model(stack, folder / "stack.safetensors")
    files, weights = [folder / "clip.safetensors", folder / "stack.safetensors"], [0.3, 0.7]
    members = tuple(EnsembleMember.of([file], weight) for file, weight in zip(files, weights, strict=True))
    Ensemble(members).save(folder / "both.json")

    def scores_of(weights):
        return Spotter(weights, "cpu", exact=True, runtime="torch").scores(folder / "match.mp4")

    expected = blend([scores_of(file) for file in files], weights)
    passes, frames = [], VideoReader.frames_at
    monkeypatch.setattr(VideoReader, "frames_at", lambda *args: passes.append(1) or frames(*args))
    assert scores_of(folder / "both.json").probabilities == pytest.approx(expected.probabilities, abs=1e-6)
    assert len(passes) == 1
