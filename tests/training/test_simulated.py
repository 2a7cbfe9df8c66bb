from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from stack_weights import random_weights

import pitchspot
from pitchspot.errors import FormatError
from pitchspot.families.stack.config import CELL, StackConfig
from pitchspot.families.stack.network import StackNet
from pitchspot.families.stack.training import pool
from pitchspot.families.stack.training.pretrained import grow
from pitchspot.families.stack.training.settling import SETTLED_STEPS, measure_norms, settle
from pitchspot.families.stack.training.simulated import (
    AUXILIARY,
    CLASSES,
    OUTPUTS,
    PANEL,
    SimulatedTask,
    disguise,
    mosaic,
)
from pitchspot.families.stack.training.start import with_outputs
from pitchspot.families.stack.training.targets import LATE_S, RANGE, crop_targets
from pitchspot.models.checkpoint import load_model, read_checkpoint
from pitchspot.possession.maps import BALL, GOAL, HOLDER
from pitchspot.simulation.aims import fixtures
from pitchspot.simulation.crops import SCENE, SMALL, Crop, draw_crop, draw_real_crop
from pitchspot.simulation.dataset import film_match
from pitchspot.simulation.lens import cadence
from pitchspot.simulation.look import PHOTO_WHOLE
from pitchspot.simulation.stills import load_stills


def test_a_batch_depends_only_on_its_seed_and_step():
    task = SimulatedTask(StackConfig(), 6, seed=1)
    first, other, again = task.batch(3), task.batch(4), SimulatedTask(StackConfig(), 6, seed=1).batch(3)
    assert first["stacks"].shape == (6, 5, 3, PANEL[1], PANEL[0])
    assert all(torch.equal(first[key], again[key]) for key in first)
    assert not torch.equal(first["stacks"], other["stacks"])


def test_contacts_are_marked_where_the_ball_is():
    config = StackConfig(classes=OUTPUTS[:4], auxiliary=OUTPUTS[4:])
    batch = {key: mosaic(tiles) for key, tiles in SimulatedTask(config, 42, seed=0).batch(0).items()}
    contacts, ball = batch["events"][0, : OUTPUTS.index(RANGE)] > 0.8, batch["events"][0, OUTPUTS.index(BALL)]
    near_ball = torch.nn.functional.max_pool2d(ball[None], 3, 1, 1)[0]
    assert contacts[:6].sum((1, 2)).min() >= 1
    assert (contacts * near_ball).sum() / contacts.sum() > 0.85
    assert torch.equal(ball, batch["ball"][0, 2])
    assert batch["places"][1:].abs().max() < 0.9


@pytest.mark.parametrize("lag", np.linspace(-0.08, 0.08, 9))
def test_targets_four_frames_apart_give_a_contacts_time(lag):
    frames, nowhere = np.zeros((15, 64, 64), np.uint8), np.full((15, 2), -99.0)
    times = np.array([-0.16, 0, 0.16])
    crops = (
        Crop(frames, nowhere, nowhere, (("play", lag - time - LATE_S, np.array([40, 9])),)) for time in times
    )
    levels = np.array([crop_targets(crop, ["play"])["events"][0, 0, 0, 1] for crop in crops])
    assert levels.max() > 0.89
    assert levels @ times / levels.sum() == pytest.approx(lag, abs=0.01)


def test_a_scenes_shots_are_taken_from_within_range():
    rng, offsets, levels = np.random.default_rng(0), np.ravel(StackConfig().offsets) / 25, {}
    for aim in ("shot", "throwin") * 8:
        crop = draw_crop(rng, fixtures(0), offsets, replace(SCENE, aims={aim: 1.0}, close_ups=0), None)
        events = crop_targets(crop, [aim, RANGE])["events"][0]
        levels.setdefault(aim, []).extend(events[1][events[0] > 0])
    assert np.median(levels["shot"]) > 0.7
    assert np.median(levels["throwin"]) < 0.3


def test_a_goal_is_marked_at_the_middle_of_its_mouth_and_excused_round_it():
    frames, nowhere = np.zeros((15, 96, 256), np.uint8), np.full((15, 2), -99.0)
    goals = np.array([[(110.0, 40), (190, 20)], [(-1e6, -1e6), (-1e6, -1e6)]])
    tile = crop_targets(Crop(frames, nowhere, nowhere, goals=goals), [GOAL])
    targets, weights = tile["events"][:, 0]
    assert np.argwhere(targets).tolist() == [[1, 3]]
    assert (np.array([3.5, 1.5]) + tile["places"][1:, 1, 3]) * 32 == pytest.approx([110, 40])
    assert weights[1].tolist() == [1, 0, 0, 1, 0, 0, 1, 1]
    assert not crop_targets(Crop(frames, nowhere, nowhere), [GOAL])["events"][1].any()


@pytest.mark.parametrize(("aim", "held"), [("touch", True), ("reception", True), ("bounce", False)])
def test_the_holders_map_points_from_the_ball_to_a_chest_above_it(aim, held):
    rng, offsets, levels, lifts = np.random.default_rng(0), np.ravel(StackConfig().offsets) / 25, [], []
    for _ in range(15):
        crop = draw_crop(rng, fixtures(0), offsets, replace(SMALL, aims={aim: 1.0}), None)
        tile = crop_targets(crop, [HOLDER])
        levels.append(tile["events"][0].max())
        for row, column in np.argwhere(tile["chests"][0]):
            chest = (np.array([column, row]) + 0.5 + tile["chests"][1:, row, column]) * CELL
            np.testing.assert_allclose(chest, crop.chest, atol=0.01)
            lifts.append(crop.ball[7, 1] - chest[1])
    assert np.median(levels) == held
    assert not held or 5 < np.median(lifts) < 35


def test_a_stack_nearly_always_shows_three_pictures_at_any_frame_rate():
    rng, offsets = np.random.default_rng(0), np.ravel(StackConfig().offsets) / 25
    gaps = np.diff([cadence(rng, offsets).reshape(5, 3) for _ in range(300)])
    assert (gaps > 0).mean() > 0.98
    assert 0.03 < (gaps > 0.075).mean() < 0.2


def test_a_mosaic_keeps_each_tile_whole():
    tiles = torch.arange(6 * 2 * 4 * 5).reshape(6, 2, 4, 5)
    assert mosaic(tiles).shape == (2, 8, 15)
    assert torch.equal(mosaic(tiles)[:, 4:, 5:10], tiles[4])


def test_a_mirrored_crop_has_the_targets_of_the_mirrored_truth():
    frames = np.zeros((15, *PANEL[::-1]), np.uint8)

    def tile(x, speed):
        ball, velocity = np.tile([x, 70], (15, 1)), np.tile([speed, 9], (15, 1))
        crop = Crop(frames, ball, velocity, (("play", 0.0, np.array([x, 70])),))
        crop = replace(crop, held=1.0, chest=np.array([x + speed / 10, 50]))
        return {key: torch.from_numpy(value) for key, value in crop_targets(crop, OUTPUTS).items()}

    plain, mirrored = tile(41.0, 80.0), tile(PANEL[0] - 41.0, -80.0)
    disguised = disguise({key: torch.stack([value, value]) for key, value in plain.items()})
    for key in plain.keys() - {"stacks"}:
        torch.testing.assert_close(disguised[key], torch.stack([mirrored[key], plain[key]]))


def test_a_pool_uses_each_sample_as_often_as_asked():
    kept, seen = pool.Pool(3), []
    for step in range(200):
        new = torch.arange(2 * step, 2 * step + 2)
        seen.append(kept.exchange({"number": new, "double": 2 * new}))
    uses = torch.cat([one["number"] for one in seen]).bincount()
    assert set(uses[4 * pool.STEPS_APART : -4 * pool.STEPS_APART].tolist()) == {3}
    assert uses.max() < 30
    assert all(torch.equal(one["double"], 2 * one["number"]) for one in seen)


def test_a_real_balls_label_follows_it_as_it_is_moved(tmp_path):
    picture = np.full((720, 1280, 3), (60, 140, 70), np.uint8)
    cv2.circle(picture, (500, 400), 5, (255, 255, 255), -1)
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    cv2.imwrite(str(tmp_path / "images/a.png"), picture)
    (tmp_path / "labels/a.txt").write_text(f"0 {500.5 / 1280} {400.5 / 720} {11 / 1280} {11 / 720}")
    rng, misses, speeds = np.random.default_rng(0), [], []
    for _ in range(40):
        crop = draw_real_crop(rng, load_stills(tmp_path), np.array([-0.04, 0, 0.04]), SMALL)
        if ((crop.ball > 5) & (crop.ball < np.subtract(SMALL.size, 5))).all():
            found = [cv2.minMaxLoc(cv2.blur(frame, (3, 3)))[3] for frame in crop.frames]
            misses.append(np.abs(found - crop.ball).max())
            speeds.append(np.abs(crop.ball_velocity).max())
    assert len(misses) > 8
    assert np.median(misses) < 1.5
    assert max(misses) < 4
    assert max(speeds) > 100


def test_a_settled_model_trains_as_it_predicts_and_its_norms_can_be_measured_again():
    torch.manual_seed(0)
    model, stacks = StackNet(StackConfig()), torch.randint(256, (2, 5, 3, 64, 64))
    for _ in range(30):
        model(stacks)
    assert not settle(model)
    model.stem.norm.num_batches_tracked += SETTLED_STEPS
    assert settle(model)
    darker = stacks // 2
    before = model.train()(darker)
    before.sum().backward()
    assert model.stem.conv.weight.grad is None
    assert model.stages[2][0].layers[0].conv.weight.grad.abs().max() > 0
    torch.testing.assert_close(model.eval()(darker), before)

    measure_norms(model, [darker])
    torch.testing.assert_close(model(darker), before, atol=1e-3, rtol=1e-3)
    model.stem.act = False
    torch.testing.assert_close(model.stem(darker[0]).mean((0, 2, 3)), model.stem.norm.bias, atol=0.03, rtol=0)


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

    film = film_match(0, 2, (320, 180), "close")
    darkness = [
        (replace(film, look=look).render(np.array([1.0]), colour=False) == 0).sum()
        for look in (film.look, film.look.with_photos(np.random.default_rng(0), people, PHOTO_WHOLE))
    ]
    assert darkness[1] > darkness[0] + 50


def test_stills_become_backdrops(tmp_path):
    cv2.imwrite(str(tmp_path / "black.PNG"), np.zeros((90, 160), np.uint8))
    plain, backed = (SimulatedTask(StackConfig(), 24, 0, stills).batch(0) for stills in (None, tmp_path))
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


def test_a_model_gains_a_reach_that_starts_as_nothing_and_learns(tmp_path):
    start = random_weights(tmp_path / "start.safetensors", classes=CLASSES, auxiliary=AUXILIARY)
    before, stacks = load_model(start), torch.randint(256, (1, 5, 3, 64, 160))
    reaching = with_outputs(before, CLASSES, AUXILIARY, reach_cells=3).eval()
    torch.testing.assert_close(reaching(stacks), before(stacks))

    options = {"steps": 3, "batch": 2, "workers": 0, "lr": 0.05}
    after = load_model(*pitchspot.train("sim", tmp_path / "run", init=start, **options))
    for model, follows in ((before, False), (after, True)):
        features = torch.randn(1, 5, 192, 1, 6, requires_grad=True)
        model.maps(features)[0, 0, 1, 0, 0].backward()
        assert features.grad[0, 0, :, 0, 5].any() == follows  # five cells away, two stacks earlier
