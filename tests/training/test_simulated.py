from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from stack_weights import random_weights

from pitchspot.errors import FormatError
from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training import pool
from pitchspot.families.stack.training.pretrained import grow
from pitchspot.families.stack.training.simulated import TILE, SimulatedTask, disguise, mosaic
from pitchspot.models.checkpoint import read_checkpoint
from pitchspot.simulation.crops import Crop
from pitchspot.simulation.dataset import stage_shot
from pitchspot.simulation.look import PHOTO_WHOLE
from pitchspot.simulation.stills import load_stills


def test_a_batch_depends_only_on_its_seed_and_step():
    task = SimulatedTask(StackConfig(), 6, seed=1)
    first, other, again = task.batch(3), task.batch(4), SimulatedTask(StackConfig(), 6, seed=1).batch(3)
    assert first["stacks"].shape == (6, 5, 3, TILE[1], TILE[0])
    assert all(torch.equal(first[key], again[key]) for key in first)
    assert not torch.equal(first["stacks"], other["stacks"])


def test_events_are_marked_where_the_ball_is():
    batch = {key: mosaic(tiles) for key, tiles in SimulatedTask(StackConfig(), 96, seed=0).batch(0).items()}
    events, ball = batch["events"][0], batch["ball"][0, 2]
    near_ball = torch.nn.functional.max_pool2d(ball[None], 3, 1, 1)[0]
    assert events.sum((1, 2)).min() >= 1
    assert (events * near_ball).sum() / events.sum() > 0.85
    assert batch["places"][1:].abs().max() < 0.8


def test_a_mosaic_keeps_each_tile_whole():
    tiles = torch.arange(6 * 2 * 4 * 5).reshape(6, 2, 4, 5)
    assert mosaic(tiles).shape == (2, 8, 15)
    assert torch.equal(mosaic(tiles)[:, 4:, 5:10], tiles[4])


def test_a_mirrored_crop_has_the_targets_of_the_mirrored_truth():
    task, frames = SimulatedTask(StackConfig(), 2, 0), np.zeros((15, *TILE[::-1]), np.uint8)

    def tile(x, speed):
        crop = Crop(
            frames,
            [("play", 0.0, np.array([x, 70]))],
            np.tile([x, 70], (15, 1)),
            np.tile([speed, 9], (15, 1)),
        )
        return {key: torch.from_numpy(value) for key, value in task._targets(crop).items()}

    plain, mirrored = tile(41.0, 80.0), tile(TILE[0] - 41.0, -80.0)
    disguised = disguise({key: torch.stack([value, value]) for key, value in plain.items()})
    for key in plain.keys() - {"stacks"}:
        torch.testing.assert_close(disguised[key], torch.stack([mirrored[key], plain[key]]))


def test_a_pool_gives_whole_recent_samples(monkeypatch):
    monkeypatch.setattr(pool, "CPU_BYTES", 10 * 16)
    kept, seen = pool.Pool(50), []
    for step in range(8):
        new = torch.arange(3 * step, 3 * step + 3)
        seen.append(kept.exchange({"number": new, "double": 2 * new}))
    assert set(seen[0]["number"].tolist()) == {0, 1, 2}
    assert set(seen[-1]["number"].tolist()) <= set(range(14, 24))
    assert all(torch.equal(one["double"], 2 * one["number"]) for one in seen)


def test_boxed_people_are_cut_out_and_play(tmp_path):
    picture = np.full((360, 640, 3), (60, 140, 70), np.uint8)
    picture[100:172, 300:320] = 0
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    cv2.imwrite(str(tmp_path / "images/a.png"), picture)
    (tmp_path / "labels/a.txt").write_text(
        f"2 {310 / 640} {136 / 360} {24 / 640} 0.2\n\n2 0.1 0.5 0.04 0.2\n"
    )
    people = load_stills(tmp_path).people
    assert len(people) == 1  # the second box holds only grass
    assert people[0, 36, 24].tolist() == [0, 255]
    assert people[0, 36, 4, 1] == 0

    shot = stage_shot(0, 2, (320, 180), "close")
    darkness = [
        (replace(shot, look=look).render(np.array([1.0]), colour=False) == 0).sum()
        for look in (shot.look, shot.look.with_photos(np.random.default_rng(0), people, PHOTO_WHOLE))
    ]
    assert darkness[1] > darkness[0] + 50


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


def test_a_run_keeps_its_activation_when_its_starting_weights_are_replaced(cli, tmp_path):
    start, run = random_weights(tmp_path / "start.safetensors"), tmp_path / "run"
    command = "train", "sim", "-o", run, "--init", start, "--batch", 2, "--reuse", 2
    assert cli(*command, "--steps", 1, "--activation", "hardswish").returncode == 0
    result = cli(*command, "--steps", 2)
    assert "from step 1" in result.stderr
    assert read_checkpoint(run / "b0.safetensors").config.activation == "hardswish"
