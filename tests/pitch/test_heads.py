"""The heads' targets, their fitting, and keeping them through training."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from pitch.cameras import camera
from stack_weights import random_weights

from pitchspot import Spotter
from pitchspot.errors import FormatError, WeightsError
from pitchspot.families.stack import heads
from pitchspot.families.stack.head_training import examples
from pitchspot.families.stack.head_training.carrying import carry_heads
from pitchspot.families.stack.head_training.real_pitches import KEYPOINTS, load_pitches
from pitchspot.families.stack.head_training.targets import pitch_targets, player_targets
from pitchspot.models.checkpoint import load_model, read_checkpoint
from pitchspot.pitch.fit import fit_pitch
from pitchspot.pitch.markings import project
from pitchspot.pitch.view import locate

SIZE, CELLS = (512, 320), (40, 64)


def test_the_players_targets_read_back_as_the_players_even_where_two_overlap():
    people = np.array([(100, 200, 30, 1), (107, 202, 30, 1), (400, 60, 12, 1), (300, 150, 120, 1.0)])
    bystander = (20, 20, 20, 0)
    there, _, *rest = player_targets(np.vstack([people, bystander]), CELLS).permute(2, 0, 1).float().numpy()
    found = heads.read_players(np.stack([10 * there - 5, *rest]), SIZE)
    np.testing.assert_allclose(
        found[np.argsort(found[:, 1]), 1:] * (*SIZE, SIZE[1]), people[[0, 1, 3, 2], :3], atol=0.2
    )


def test_the_pitchs_targets_read_back_as_the_camera():
    from_pitch = camera((80, 30))
    targets = pitch_targets(np.diag([*SIZE, 1]) @ from_pitch, None, CELLS).permute(2, 0, 1).float().numpy()
    odds = [
        np.clip(1 - np.abs(knots[:, None, None] - metres) / heads.KNOT_M, 1e-9, 1)
        for knots, metres in zip((heads.ALONG, heads.ACROSS), targets[4:], strict=True)
    ]
    cells = np.concatenate([targets[:2] - 0.5, targets[2:4], *map(np.log, odds)])[:, 4:]
    view, places = fit_pitch(heads.read_pitch(cells, SIZE, top=32)), np.array([(70.0, 10), (90, 50)])
    np.testing.assert_allclose(locate(view, project(from_pitch, places)), places, atol=0.1)


@pytest.fixture
def pitch_stills(tmp_path):
    """One picture with a bright blob at the left penalty spot."""
    for name in ("images", "labels"):
        (tmp_path / name).mkdir()
    points, picture = project(camera((20, 30)), KEYPOINTS), np.full((540, 960), 90, np.uint8)
    cv2.circle(picture, np.rint(points[8] * (960, 540)).astype(int).tolist(), 9, 255, -1)
    cv2.imwrite(str(tmp_path / "images/a.png"), picture)
    keypoints = np.column_stack([points, 2 * ((points > 0) & (points < 1)).all(1)])
    (tmp_path / "labels/a.txt").write_text("0 0.5 0.5 1 1 " + " ".join(map(str, keypoints.ravel())))
    return tmp_path


def test_a_real_picture_keeps_its_truth_when_zoomed_and_mirrored(pitch_stills, monkeypatch):
    monkeypatch.setattr(examples, "overlay", lambda *_: None)
    (still,), ends = load_pitches(pitch_stills), set()
    for seed in range(12):
        example = examples.real(np.random.default_rng(seed), still, examples.Format(SIZE, 32))
        picture = example.frames[1].astype(float)
        if np.ptp(picture) < 40:  # the zoom has left it out
            continue
        blob = np.argwhere(picture > (np.median(picture) + picture.max()) / 2)[:, ::-1].mean(0) + 0.5
        x, y = project(np.linalg.inv(example.from_pitch), blob)
        assert min(abs(x - 11), abs(x - 94)) < 0.5 and abs(y - 34) < 0.5
        ends.add(x > 50)
    assert len(ends) == 2


def test_a_label_that_is_not_keypoints_is_named(pitch_stills):
    (pitch_stills / "labels/a.txt").write_text("0 0.5 0.5 1 1")
    with pytest.raises(FormatError, match=r"a\.txt: needs .* 32 keypoints"):
        load_pitches(pitch_stills)


def test_fit_heads_adds_heads_and_leaves_the_rest_alone(command, tmp_path, pitch_stills):
    plain, out = random_weights(tmp_path / "plain.safetensors"), tmp_path / "new.safetensors"
    asked = "fit-heads", plain, "-o", out, "--pitch-stills", pitch_stills, "--pictures", 8, "--steps", 2
    assert command(*asked).returncode == 0
    old, new = read_checkpoint(plain), read_checkpoint(out)
    assert new.config == replace(old.config, heads=True)
    assert all(np.array_equal(new.arrays[name], array) for name, array in old.arrays.items())
    assert "give a new file" in command(*asked).stderr


def test_heads_see_the_same_after_the_backbones_channels_change(tmp_path):
    old, new = (load_model(random_weights(tmp_path / f"{n}.safetensors", heads=True)) for n in range(2))
    with torch.no_grad():
        norm = new.stages[-1][-1].layers[-1].norm
        norm.bias += 3 * torch.randn_like(norm.bias)
        stack = torch.from_numpy(next(examples.simulated_examples(1, None)).frames)[None]
        wanted = old.heads["pitch"](old.taps(stack))
        stale = (new.heads["pitch"](new.taps(stack)) - wanted).abs().mean()
        carry_heads(old, new)
        assert (new.heads["pitch"](new.taps(stack)) - wanted).abs().mean() < stale / 10


def test_weights_without_heads_say_how_to_get_them(tmp_path):
    with pytest.raises(WeightsError, match="fit-heads"):
        Spotter(random_weights(tmp_path / "b0.safetensors"), "cpu").pitch(np.zeros((90, 160), np.uint8))
