"""Tuning is checked on labels that it did not learn from."""

import copy
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stack_weights import flash_video, flash_weights

import pitchspot
from pitchspot.models.checkpoint import load_model
from pitchspot.spans import merge_spans, within
from pitchspot.training.dataset import LabelledSet, LabelledVideo
from pitchspot.training.loading import load_labelled
from pitchspot.training.run import Run
from pitchspot.training.safeguard import hold_back, keep_no_worse
from pitchspot.training.schedule import LoopOptions


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 200), st.floats(1, 400))
def test_every_label_is_on_one_side_and_no_learned_time_holds_a_held_event(seed, count, seconds):
    rng = np.random.default_rng(seed)
    times, kinds = np.sort(rng.uniform(0, seconds, count)), (rng.random(count) < 0.1).astype(int)
    video = LabelledVideo(
        "m", Path("m"), seconds, 1.0, times, kinds, np.zeros((count, 2)), np.array([[0, seconds]])
    )
    sides = [side.videos[0] for side in hold_back(LabelledSet(("play", "throwin"), (video,))) if side]
    assert sorted(np.concatenate([side.times for side in sides])) == sorted(times)
    assert merge_spans(np.concatenate([side.spans for side in sides])) == [(0, seconds)]
    assert not any(within(sides[0].spans, side.times).any() for side in sides[1:])
    assert len(sides) == 2 or count < 60 or seconds < 40


@pytest.fixture(scope="module")
def flashes(tmp_path_factory):
    """32 s with a labelled flash in each second, and weights that find them all."""
    folder, frames = tmp_path_factory.mktemp("flashes"), np.arange(12, 800, 25)
    flash_video(folder / "m.mp4", [(frame, 0.5, 0.5) for frame in frames], 800, (160, 90))
    labels = pd.DataFrame({"video_id": "m", "time": frames / 25, "event": "play", "x": 0.5, "y": 0.5})
    labels.to_csv(folder / "labels.csv", index=False)
    return folder, flash_weights(tmp_path_factory.mktemp("start") / "b0.safetensors", width=160, height=128)


@pytest.mark.parametrize(("factor", "shift", "kept"), [(1.2, 0, 1.0), (0, 0, 0.4), (1.2, -500, 0.0)])
def test_only_as_much_of_the_tuning_is_kept_as_leaves_no_class_worse(flashes, tmp_path, factor, shift, kept):
    start = load_model(flashes[1])
    tuned = copy.deepcopy(start).requires_grad_(False)
    tuned.classifier.weight *= factor
    tuned.classifier.bias += shift
    wanted = start.classifier.weight.lerp(tuned.classifier.weight, kept)
    held_out = hold_back(load_labelled(flashes[0]))[1]
    keep_no_worse(start, held_out, Run(tmp_path, LoopOptions(steps=1, device="cpu")), "b0", tuned)
    torch.testing.assert_close(tuned.classifier.weight, wanted)


def test_a_ruinous_tuning_run_hands_back_weights_that_still_find_the_events(flashes, tmp_path, caplog):
    caplog.set_level(logging.INFO, "pitchspot")
    folder, start = flashes
    pitchspot.train(folder, tmp_path, init=start, steps=2, batch=1, simulated=0, lr=1.0)
    assert "holding back 1 video(s)" in caplog.text and "kept 100%" not in caplog.text
    found = pitchspot.spot(folder / "m.mp4", tmp_path, min_score=0.01)
    assert pitchspot.evaluate(folder / "labels.csv", found).per_class["play"] > 0.95
