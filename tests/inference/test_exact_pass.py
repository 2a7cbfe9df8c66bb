"""The exact pass against the training forward pass, on both runtimes."""

from concurrent.futures import Future
from functools import cache, partial
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import random_weights, scorer_of
from videos import noise_video

from pitchspot import Spotter
from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.inference.curves import frames_to_score
from pitchspot.families.stack.inference.framing import Framing
from pitchspot.families.stack.inference.stream import Model, StackStream
from pitchspot.inference.hardware import Device
from pitchspot.inference.torch_device import cpu_streams
from pitchspot.models.checkpoint import Checkpoint, load_model
from pitchspot.scores import SCORED, join
from pitchspot.threads import in_background
from pitchspot.video import VideoReader

SIZE = 96, 64
RUNTIMES = ["torch", "openvino"]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")

    @cache
    def make(architecture="b0", step=4):
        return random_weights(
            folder / f"{architecture}-{step}.safetensors", architecture=architecture, step=step
        )

    return make


def video_of(folder, frames):
    return noise_video(folder / f"{frames}.mp4", frames, size=(128, 72))


def float32_spotter(files, runtime="torch"):
    if runtime == "openvino":
        pytest.importorskip("pitchspot.families.stack.inference.openvino_graph", exc_type=ImportError)
    return Spotter(files, "cpu", exact=True, runtime=runtime, precision="float32", threads=2)


def uncached(file, video, frames):
    """(N, K) probabilities from the model's own forward pass, with the end frames repeated."""
    model, pictures = load_model(file), np.stack(list(VideoReader(video, SIZE, mend=True)))
    numbers = np.clip(np.add.outer(frames, model.config.offsets), 0, len(pictures) - 1)
    stacks = torch.from_numpy(pictures[numbers])
    with torch.inference_mode():
        return model(stacks)[:, 0, :-2].amax((2, 3)).sigmoid().numpy()


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize(("step", "lengths"), [(4, (1, 7, 22)), (3, (2, 16))])
def test_streaming_equals_the_uncached_pass(tmp_path, weights, runtime, step, lengths):
    spotter = float32_spotter(weights(step=step), runtime)
    for frames in lengths:
        video = video_of(tmp_path, frames)
        expected = uncached(weights(step=step), video, np.arange(frames))
        assert frames < 7 or expected.std(0).min() > 0.01
        for batch in (1, 5, 32) if runtime == "torch" else (1,):
            scorer_of(spotter).backend.batch_pixels = batch * SIZE[0] * SIZE[1]
            scores = spotter.scores(video)
            np.testing.assert_allclose(scores.probabilities, expected, atol=1e-4, rtol=0)
            assert (scores.state == SCORED).all()


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_runtime_uses_the_activation_and_reach_that_the_weights_name(tmp_path, weights, runtime):
    video, file = (
        video_of(tmp_path, 3),
        random_weights(tmp_path / "hard.safetensors", activation="hardswish", reach_cells=2),
    )
    expected = uncached(file, video, np.arange(3))
    assert np.abs(expected - uncached(weights(), video, np.arange(3))).max() > 0.005
    np.testing.assert_allclose(
        float32_spotter(file, runtime).scores(video).probabilities, expected, atol=1e-4
    )


def test_a_pair_takes_turns_and_is_interpolated_before_it_is_blended(tmp_path, weights):
    video, files = video_of(tmp_path, 12), [weights("b0"), weights("b1")]
    curves = []
    for file, frames in zip(files, (np.arange(0, 13, 2), np.arange(-1, 12, 2)), strict=True):
        curves.append([np.interp(np.arange(12), frames, curve) for curve in uncached(file, video, frames).T])
    found = float32_spotter(files).scores(video).probabilities
    np.testing.assert_allclose(found, np.mean(curves, 0).T, atol=1e-4, rtol=0)


def test_a_pair_costs_one_backbone_pass_a_frame(tmp_path, weights):
    spotter, passes = float32_spotter([weights("b0"), weights("b1")]), []
    for model in scorer_of(spotter).models:
        features = model.network.features
        model.network.features = lambda stacks, run=features: passes.extend(stacks) or run(stacks)
    for frames in (20, 45):
        passes.clear()
        spotter.scores(video_of(tmp_path, frames))
        assert len(passes) == frames + 4  # each model also sees a still of the first frame and of the last


def test_segments_join_to_the_whole(tmp_path, weights):
    spotter, video = float32_spotter([weights("b0"), weights("b1")]), video_of(tmp_path, 70)
    whole = spotter.scores(video)
    parts = [spotter.scores(video, *span) for span in ((0, 0.05), (0.05, 1.3), (1.3, 9))]
    assert [len(part) for part in parts] == [2, 31, 37]
    np.testing.assert_allclose(join(parts).probabilities, whole.probabilities, atol=1e-4)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_default_precision_stays_close_to_float32(tmp_path, weights, runtime):
    video = video_of(tmp_path, 12)
    expected = float32_spotter(weights(), runtime).scores(video).probabilities
    found = Spotter(weights(), "cpu", runtime=runtime).scores(video).probabilities
    assert np.abs(found - expected).max() < 0.05


class Tracing:
    """A network whose map for a frame lists the pictures that went into it."""

    def features(self, stacks):
        return [[list(stack)] for stack in stacks]

    def mix(self, triples):
        return list(triples)

    def head(self, triples):
        return lambda: np.array([[*before, *after[1:]] for before, _, after in triples])


def run_now(function, *args):
    (future := Future()).set_result(function(*args))
    return future


@given(
    step=st.integers(1, 6),
    stride=st.sampled_from([1, 2, 6]),
    phase=st.integers(0, 1),
    batch=st.integers(1, 9),
    ahead=st.integers(0, 3),
    first=st.integers(0, 9),
    length=st.integers(1, 40),
)
def test_every_prediction_gets_its_own_fifteen_frames(step, stride, phase, batch, ahead, first, length):
    config, fed = StackConfig(step=step), range(first, first + length)
    frames = frames_to_score(fed, stride if step % stride == 0 else step, phase)
    device, maps = SimpleNamespace(streams=ahead, is_cpu=phase), []
    backend = SimpleNamespace(device=device, workers=SimpleNamespace(submit=run_now), batch_pixels=batch)
    model = Model(Checkpoint(None, "stack", config, {}), lambda _: Tracing())
    stream = StackStream(model, backend, Framing((1, 1)), frames, None, None, live=False)
    stacks = {n: np.clip([n - 1, n, n + 1], 0, fed[-1]).tolist() for n in range(fed.stop) if stream.wants(n)}
    with mock.patch.object(stream, "_read", lambda head, frame, cells: maps.append(cells)):
        for index, stack in stacks.items():
            stream.add(index, stack)
        stream.finish()
    assert frames[0] <= fed[0]
    assert frames[-1] >= fed[-1]
    np.testing.assert_array_equal(
        maps, np.clip(np.add.outer(frames, config.offsets), 0, max(stacks.values())[2])
    )


def test_pytorch_shares_a_processor_between_streams_and_leaves_other_threads_alone(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(12)
    workers = cpu_streams(Device("cpu", "torch", "auto", 12))
    assert {workers.submit(torch.get_num_threads).result() for _ in range(20)} == {3}
    assert torch.get_num_threads() == in_background(torch.get_num_threads).result() == 12
