import math

import numpy as np
import pytest
import torch
from stack_weights import flash_video, flash_weights, random_weights
from videos import number_of, numbered_video

from pitchspot.families.stack.config import StackConfig
from pitchspot.families.stack.training.heads import matching_rows, swap_head
from pitchspot.families.stack.training.survey import AROUND, Site, Survey, locate, survey
from pitchspot.families.stack.training.tuning import TuningTask, cut_patches
from pitchspot.models.checkpoint import load_model
from pitchspot.training.dataset import load_labelled

CPU = torch.device("cpu")
UNKNOWN = np.full(2, np.nan)


@pytest.fixture(scope="module")
def flashes(tmp_path_factory):
    """Two labelled flashes and, at frame 65, one that is no event."""
    folder = tmp_path_factory.mktemp("flashes")
    flash_video(folder / "m.mp4", [(15, 0.2, 0.3), (40, 0.8, 0.7), (65, 0.5, 0.3)], 80)
    (folder / "labels.csv").write_text("video_id,time,event\nm,0.6,kick\nm,1.6,kick\n")
    return load_model(flash_weights(folder / "b0.safetensors")), load_labelled(folder, classes=["kick"])


def test_the_maps_find_events_false_alarms_and_the_likest_class(flashes, tmp_path):
    model, data = flashes
    found = survey(model, data, 2, CPU, math.inf, 0)
    for event, place in enumerate([(0.2, 0.3), (0.8, 0.7)]):
        (site,) = (site for site in found.sites if site.event == event)
        assert (site.x, site.y) == pytest.approx(place, abs=0.2)
    worst = max((site for site in found.sites if site.event < 0), key=lambda site: site.logit)
    assert abs(worst.frame - 65) <= 2 and (worst.x, worst.y) == pytest.approx((0.5, 0.3), abs=0.2)
    assert found.rows == {"kick": model.config.classes.index("play")}
    found.save(tmp_path / "survey.json", data.digest)
    assert Survey.load(tmp_path / "survey.json", data.digest) == found
    assert Survey.load(tmp_path / "survey.json", "other labels") is None


def test_a_survey_with_no_time_still_finds_one_event(flashes):
    assert sum(site.event >= 0 for site in survey(*flashes, 2, CPU, 0.0, 0).sites) == 1


def test_doubt_keeps_several_places_scenery_is_passed_over_and_a_given_position_wins():
    maps = np.full((2 * AROUND + 1, 3, 10, 10), -8, np.float32)
    maps[:, 1], maps[:, 2] = 0.5, 0.0
    maps[:, 0, 0, 0] = 2.0
    maps[AROUND, 0, 5, 8], maps[AROUND, 0, 9, 2] = 1.0, 0.5
    assert [place[1:] for place in locate(maps, 0, UNKNOWN)] == [(0.9, 0.55), (0.3, 0.95)]
    assert [place[1:] for place in locate(maps, 0, np.array([0.4, 0.1]))] == [(0.4, 0.1)]


def test_patches_hold_the_exact_frames_and_only_their_own_event(tmp_path):
    numbered_video(tmp_path / "m.mp4", 60, size=(160, 90))
    (tmp_path / "labels.csv").write_text("video_id,time,event\nm,0.2,play\nm,0.6,throwin\n")
    sites = [Site(0, 5, 0.5, 0.5, 0.0, 0), Site(0, 50, 0.1, 0.1, 0.0)]
    event, other = cut_patches(load_labelled(tmp_path), sites, StackConfig(width=160, height=96), 2)
    assert [*map(number_of, event.pictures)] == np.arange(-10, 21).clip(0).tolist()
    assert [*map(number_of, other.pictures)] == np.arange(35, 66).clip(max=59).tolist()
    assert np.argwhere(event.targets == 1).tolist() == [[row, 1] for row in range(13, 18)]
    assert np.isnan(event.targets[22:29, 2]).all() and (other.targets[:25] == 0).all()


def test_only_the_best_crop_of_a_bag_has_to_show_the_event(flashes):
    model, data = flashes
    tuned = swap_head(model, data.classes, {"kick": 1})

    def loss(*places):
        sites = [Site(0, 15, x, y, 0.0, 0) for x, y in places]
        task = TuningTask(sites, cut_patches(data, sites, model.config, 2), model, 1, seed=0)
        batch = task.batch(3)
        torch.testing.assert_close(task.batch(3), batch, equal_nan=True)
        assert batch["targets"][0, 1, 0] == 1
        batch["targets"][batch["targets"] == 0] = math.nan
        return task.loss(tuned, batch)["labelled"].item()

    right, wrong = (0.2, 0.3), (0.95, 0.9)
    assert max(loss(right), loss(wrong, right)) < loss(wrong) / 3


def test_replay_goes_through_the_old_head_and_teaches_the_shared_layers(flashes, tmp_path):
    class Replay:
        def batch(self, step):
            return {"stacks": torch.full((1, 5, 3, 32, 32), 99)}

        def loss(self, model, batch):
            return {"total": model(batch["stacks"]).sum()}

    original, sites = load_model(random_weights(tmp_path / "b0.safetensors")), [Site(0, 15, 0.2, 0.3, 0.0, 0)]
    task = TuningTask(sites, cut_patches(flashes[1], sites, original.config, 2), original, 1, 0, Replay())
    tuned = swap_head(original, ["kick"], {}).train()
    replayed = task.loss(tuned, task.batch(0))["replay"]
    assert replayed.item() == pytest.approx(Replay().loss(original, Replay().batch(0))["total"].item())
    replayed.backward()
    assert tuned.conv3d.conv.weight.grad.any() and tuned.classifier.weight.grad is None


def test_a_head_swap_keeps_the_backbone_and_the_classes_that_both_datasets_have(tmp_path):
    old = load_model(random_weights(tmp_path / "b0.safetensors", classes=("PASS", "DRIVE", "THROW IN")))
    classes = ("throwin", "shot", "play", "drive")
    new = swap_head(old, classes, matching_rows(old.config.classes, classes)).eval()
    stacks = torch.randint(256, (1, 5, 3, 32, 32))
    torch.testing.assert_close(new(stacks)[:, :, [0, 2, 3]], old(stacks)[:, :, [2, 0, 1]])
    assert new.config.classes == classes and new.classifier.bias[1] == -5
