"""Resizing in PyTorch against `Frame.grey`. Frames in NVDEC's formats stand in for a GPU's, on the CPU."""

from dataclasses import replace
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import random_weights
from videos import noise_video

from pitchspot import Spotter
from pitchspot.crop import UNCROPPED, Crop
from pitchspot.inference import gpu_pictures
from pitchspot.inference.gpu_pictures import grey_on_gpu, may_stay_on_gpu
from pitchspot.video import VideoReader, reader, scale
from pitchspot.video.scaling import taps
from pitchspot.video.source import Source


def on_gpu(raw, crop=UNCROPPED, pixel_format="nv12", interlaced=False):
    raw = raw.reformat(format=pixel_format)
    shown = {
        name: getattr(raw, name)
        for name in (
            "planes",
            "width",
            "height",
            "color_range",
            "colorspace",
            "reformat",
            "color_trc",
            "color_primaries",
        )
    }
    return Source(
        SimpleNamespace(
            format=av.VideoFormat("cuda"), sw_format=raw.format, interlaced_frame=interlaced, **shown
        ),
        crop,
    )


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return noise_video(tmp_path_factory.mktemp("video") / "noise.mp4", 6, size=(240, 136))


@given(*[st.integers(8, 200)] * 4, *[st.sampled_from([0.0, 0.013, -0.07])] * 2)
def test_the_taps_give_what_scale_gives(width, height, new_width, new_height, across, down):
    picture = np.random.default_rng(0).integers(100, 160, (height, width), np.uint8)
    (rows, of_rows), (columns, of_columns) = taps(height, new_height, down), taps(width, new_width, across)
    found = ((picture[rows] * of_rows[..., None]).sum(1)[:, columns] * of_columns).sum(-1)
    expected = scale(picture, (new_width, new_height), shift=(across, down))
    np.testing.assert_allclose(found, expected, atol=2.5)  # OpenCV rounds after each of its steps


@pytest.mark.parametrize("size", [(128, 128), (64, 40), (320, 160)])
@pytest.mark.parametrize(
    "case",
    [
        {},
        {"format": "p010le"},
        {"interlaced": True},
        {"dark": True},
        {"turns": 2},
        {"crop": Crop(0.1, 0.25, 0.8, 0.5)},
    ]
    + [{"turns": turns, "shift": (0.02, -0.05)} for turns in (0, 1, 3)],
    ids=str,
)
def test_a_picture_is_the_processor_s(video, size, case):
    (frame,) = VideoReader(video).frames([0])
    raw = av.VideoFrame.from_ndarray(frame.rgb() // 4, format="rgb24") if "dark" in case else frame.raw
    source = on_gpu(
        raw, case.get("crop", UNCROPPED), case.get("format", "nv12"), "interlaced" in case
    ).shifted(case.get("shift", (0, 0)))
    frame = replace(frame, source=source, header=replace(frame.header, turns=case.get("turns", 0)), mend=True)
    found = grey_on_gpu(frame, size).numpy()
    assert source._planes is None, "the frame was fetched"
    gaps, gain = np.abs(found.astype(int) - frame.grey(size)), source.stretched_levels().gain
    assert (gain > 2) == ("dark" in case)
    # OpenCV 4 rounds a shifted place to 1/32 of a pixel, which shows at sharp edges.
    assert gaps.max() <= (2.5 + 255 / 64 * ("shift" in case and cv2.getVersionMajor() < 5)) * gain
    assert gaps.mean() <= 0.5 * gain


@pytest.fixture
def nvdec(monkeypatch):
    """Every frame is decoded in software, and then passes for one on a GPU."""
    monkeypatch.setattr(reader, "Source", on_gpu)
    monkeypatch.setattr(reader, "Nvdec", lambda *_: None)
    monkeypatch.setattr(gpu_pictures, "_proved", {})
    monkeypatch.setattr(gpu_pictures, "TRIAL_SIZE", (128, 128))


def test_a_pass_over_frames_on_the_gpu_fetches_none_and_scores_the_same(
    video, tmp_path, request, monkeypatch
):
    weights = random_weights(tmp_path / "b0.safetensors", width=64, height=32)
    spotter = Spotter(weights, "cpu", runtime="torch", precision="float32")
    expected = spotter.scores(video).probabilities
    request.getfixturevalue("nvdec")
    monkeypatch.delattr(Source, "_whole_planes")
    np.testing.assert_allclose(spotter.scores(video).probabilities, expected, atol=0.03)


@pytest.mark.parametrize(
    ("convert", "tick", "said"),
    [
        (grey_on_gpu, 0.5, "resizing on GPU 1"),
        (grey_on_gpu, 2, "saves it no time"),
        (lambda *args: grey_on_gpu(*args).roll(1, 1), 0.5, "pictures differ"),
        (lambda *args: None, 0.5, "do not stay on the GPU"),
        (lambda *args: 1 / 0, 0.5, "failed (division by zero)"),
    ],
)
def test_resizing_on_the_gpu_must_prove_itself(video, nvdec, monkeypatch, caplog, convert, tick, said):
    clock = iter([*range(6), *(tick * n for n in range(6))])
    monkeypatch.setattr(gpu_pictures, "time", SimpleNamespace(thread_time=clock.__next__))
    monkeypatch.setattr(gpu_pictures, "grey_on_gpu", convert)
    caplog.set_level("INFO")
    assert [may_stay_on_gpu(video, 1) for _ in range(2)] == [said == "resizing on GPU 1"] * 2
    assert caplog.text.count(said) == 1
