import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import flash_video, flash_weights
from videos import damage, number_of, numbered_video

from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.training import whole_frames as frames
from pitchspot.families.stack.training.reading import StackReader
from pitchspot.families.stack.training.whole_frames import FrameTask, Sampler, known_bce
from pitchspot.models.checkpoint import load_model
from pitchspot.training.augment import augment, mix_up
from pitchspot.training.loading import load_labelled

CONFIG = StackConfig(width=160, height=96)
LABELS = "video_id,time,event\nm,0,start\nm,0.4,play\nm,0.8,end\nm,3,start\nm,3.2,throwin\nm,4,end\n"


def labelled(folder, **options):
    (folder / "labels.csv").write_text(LABELS)
    fps = options.pop("fps", 25)
    numbered_video(folder / f"m.{options.pop('suffix', 'mp4')}", 4 * fps, fps, (160, 90), **options)
    return load_labelled(folder).videos


@pytest.fixture
def plain(monkeypatch):
    """No augmentation, so that frames can be told by their numbers."""
    monkeypatch.setattr(frames, "augment", lambda pictures, *_: pictures)


@pytest.mark.parametrize(
    "video", [{}, {"fps": 50, "gop": 70}, {"suffix": "ts"}, {"suffix": "mkv", "rotation": 90}]
)
def test_samples_hold_exactly_the_frames_that_their_targets_describe(tmp_path, plain, video):
    batch = FrameTask(labelled(tmp_path, **video), CONFIG, 24, seed=1, mixup=0).batch(5)
    for stacks, targets in zip(batch["stacks"].numpy(), batch["targets"].tolist(), strict=True):
        numbers = np.array([[*map(number_of, stack)] for stack in stacks]) / (video.get("fps", 25) / 25)
        centre = numbers[2, 1]
        expected = (centre + np.arange(-8, 9, 4)).clip(0, 99)[:, None] + [-1, 0, 1]
        assert numbers.tolist() == expected.clip(0, 100 - 25 / video.get("fps", 25)).tolist()
        assert targets == [0, abs(centre - 10) <= 2, abs(centre - 80) <= 2]
    assert 0 < batch["targets"].sum() < 24


def test_a_stack_has_three_different_pictures_at_a_low_frame_rate(tmp_path):
    (video,) = labelled(tmp_path, fps=12)
    (pictures,), rows, whole = StackReader(video, 25).read(np.arange(10, 20), ((160, 96), None))
    assert whole and (np.diff([[*map(number_of, stack)] for stack in pictures[rows]]) == 1).all()


def test_every_labelled_frame_is_drawn_and_no_other(tmp_path):
    sampler, rng = Sampler(labelled(tmp_path), 25, 2), np.random.default_rng(0)
    drawn = np.array([sampler.draw(rng)[1] for _ in range(2000)])
    assert set(drawn) == {*range(21), *range(75, 100)}
    assert 0.5 < np.mean((abs(drawn - 10) <= 2) | (abs(drawn - 80) <= 2)) < 0.7


def test_a_batch_depends_on_the_seed_and_step_alone(tmp_path):
    videos = labelled(tmp_path)
    task = FrameTask(videos, CONFIG, 2, seed=1)
    first, second = task.batch(0), task.batch(1)
    torch.testing.assert_close(pickle.loads(pickle.dumps(task)).batch(0), first)
    assert not torch.equal(first["stacks"], second["stacks"])
    assert not torch.equal(first["stacks"], FrameTask(videos, CONFIG, 2, seed=2).batch(0)["stacks"])


def test_videos_of_other_shapes_get_batches_of_their_own(tmp_path):
    labelled(tmp_path)
    numbered_video(tmp_path / "tall.mp4", 40, size=(90, 160))
    (tmp_path / "labels.csv").write_text(LABELS + "tall,1,play\n")
    task = FrameTask(load_labelled(tmp_path).videos, CONFIG, 2, seed=0)
    assert len({task.batch(step)["stacks"].shape for step in range(8)}) == 2


def test_damaged_frames_are_reported_and_teach_nothing(tmp_path, plain, caplog):
    labelled(tmp_path)
    damage(tmp_path / "m.mp4", keyframe=7)
    batch = FrameTask(load_labelled(tmp_path).videos, CONFIG, 24, seed=0, mixup=0).batch(0)
    known = ~batch["targets"].isnan().any(1)
    assert 0 < known.sum() < 24
    centres = np.array([number_of(stacks[2, 1].numpy()) for stacks in batch["stacks"]])
    assert known.tolist() == (centres + 8 < 84).tolist()  # the first damaged frame
    assert "m.mp4: damaged at 0:03." in caplog.text


@given(st.integers(0, 10**6))
def test_augmentation_adds_no_motion_and_keeps_the_centre(seed):
    rng = np.random.default_rng(seed)
    picture = rng.integers(0, 100, (48, 64), np.uint8)
    picture[18:23, 28:33] = 255
    result = augment([picture] * 15, rng, (41, 31), (30, 20), (0.9, 0.7))
    assert result.shape == (15, 31, 41) and (result == result[0]).all()
    assert np.argwhere(result[0] > 190).mean(0) == pytest.approx([15, 20], abs=0.5)


@given(st.integers(0, 10**6))
def test_mixup_blends_every_frame_as_it_blends_the_targets(seed):
    pictures = np.broadcast_to(np.uint8([0, 100, 200]).reshape(3, 1, 1, 1, 1), (3, 5, 3, 4, 4)).copy()
    mixed, targets = mix_up(pictures, np.eye(3, dtype=np.float32), np.random.default_rng(seed), 1.0)
    assert np.abs(mixed.reshape(3, -1) - targets @ [[0], [100], [200]]).max() <= 0.51
    assert targets.sum(1) == pytest.approx(1) and (np.roll(targets, -1, 1).diagonal() > 0).all()


def test_a_model_that_sees_the_event_has_a_lower_loss_than_one_that_is_late(tmp_path):
    model = load_model(flash_weights(tmp_path / "b0.safetensors", width=160, height=128))
    flash_video(tmp_path / "m.mp4", [(15, 0.4, 0.5)], 50)

    def loss(time):
        (tmp_path / "labels.csv").write_text(f"video_id,time,event\nm,{time},play\n")
        task = FrameTask(load_labelled(tmp_path).videos, model.config, 4, seed=0, mixup=0)
        with torch.no_grad():
            return task.loss(model, task.batch(0))

    right, wrong = loss(0.6), loss(1.4)
    assert right["peak"] < wrong["peak"] / 2 and right["spread"] < 0.75 * wrong["spread"]


def test_the_peak_is_the_strongest_cell_and_the_spread_counts_them_all(tmp_path):
    maps = torch.zeros(1, 1, 5, 2, 2)
    maps[0, 0, :3, 0, 0] = np.log(5)
    batch = {"stacks": None, "targets": torch.tensor([[0.0, 1.0, 0.0]])}
    terms = FrameTask(labelled(tmp_path), CONFIG, 1, seed=0).loss(lambda stacks: maps, batch)
    for name, odds in (("peak", 5), ("spread", 8)):
        assert terms[name].item() == pytest.approx(2 * np.log1p(odds) + np.log1p(1 / odds))


def test_the_loss_is_binary_cross_entropy_on_known_targets():
    logits = torch.tensor([[0.0, 2.0, 9.0]], requires_grad=True)
    loss = known_bce(logits, torch.tensor([[1.0, 0.0, float("nan")]]))
    loss.backward()
    assert loss.item() == pytest.approx(np.log(2) + np.log1p(np.exp(2)))
    assert logits.grad[0, 2] == 0
