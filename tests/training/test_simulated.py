import cv2
import numpy as np
import pytest
import torch

from pitchspot.errors import FormatError
from pitchspot.models.stack import StackNet
from pitchspot.models.stack_config import StackConfig
from pitchspot.training.pretrained import grow
from pitchspot.training.simulated import TILE, SimulatedTask


def test_a_batch_depends_only_on_its_seed_and_step():
    task = SimulatedTask(StackConfig(), 6, seed=1)
    first, other, again = task.batch(3), task.batch(4), SimulatedTask(StackConfig(), 6, seed=1).batch(3)
    assert first["stacks"].shape == (5, 3, 2 * TILE[1], 3 * TILE[0])
    assert all(torch.equal(first[key], again[key]) for key in first)
    assert not torch.equal(first["stacks"], other["stacks"])


def test_events_are_marked_where_the_ball_is():
    batch = SimulatedTask(StackConfig(), 64, seed=0).batch(0)
    events, ball = batch["events"][0], batch["ball"][0, 2]
    near_ball = torch.nn.functional.max_pool2d(ball[None], 3, 1, 1)[0]
    assert events.sum((1, 2)).min() >= 1
    assert (events * near_ball).sum() / events.sum() > 0.85
    assert batch["places"][1:].abs().max() < 0.8


def test_stills_become_backdrops(tmp_path):
    cv2.imwrite(str(tmp_path / "black.PNG"), np.zeros((90, 160), np.uint8))
    plain, backed = (SimulatedTask(StackConfig(), 64, 0, stills).batch(0) for stills in (None, tmp_path))
    assert (backed["stacks"] < 40).float().mean() > (plain["stacks"] < 40).float().mean() + 0.1


def test_bad_stills_are_named(tmp_path):
    with pytest.raises(FormatError, match=r"holds no \.jpg"):
        SimulatedTask(StackConfig(), 1, 0, tmp_path)
    (tmp_path / "notes.jpg").write_text("no picture")
    with pytest.raises(FormatError, match=r"notes\.jpg: not a picture"):
        SimulatedTask(StackConfig(), 1, 0, tmp_path)


def test_a_grown_model_starts_as_the_same_function():
    torch.manual_seed(0)
    small, stacks = StackNet(StackConfig("b0")), torch.randint(256, (2, 5, 3, 64, 64))
    for _ in range(30):
        small(stacks)  # fill the norms' statistics, without which every output is the bias
    large = grow(small.eval(), "b1").eval()
    assert sum(p.numel() for p in large.parameters()) > sum(p.numel() for p in small.parameters())
    assert small(stacks)[:, :, 1].std() > 0.01
    torch.testing.assert_close(large(stacks), small(stacks))
