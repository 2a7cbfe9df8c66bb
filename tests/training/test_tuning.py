import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from stack_weights import flash_video, flash_weights, random_weights
from videos import damage, number_of, numbered_video

from pitchspot.families.stack.config import CELL, StackConfig
from pitchspot.families.stack.training import survey as surveys
from pitchspot.families.stack.training.patches import Patches
from pitchspot.families.stack.training.start import with_outputs
from pitchspot.families.stack.training.survey import AROUND, Site, Survey, Surveyor, locate
from pitchspot.families.stack.training.tuning_task import Rehearsal, TuningTask, regrade
from pitchspot.models.checkpoint import load_model
from pitchspot.training.loading import load_labelled

UNKNOWN = np.full(2, np.nan)


def survey(model, data, most_events=99, allowance_s=math.inf, earlier=None):
    return Surveyor(model, data, 2).extend(earlier or Survey([], {}), most_events, allowance_s, 0)


@pytest.fixture(scope="module")
def flashes(tmp_path_factory):
    """Two labelled flashes and, at frame 65, one that is no event."""
    folder = tmp_path_factory.mktemp("flashes")
    flash_video(folder / "m.mp4", [(15, 0.2, 0.3), (40, 0.8, 0.7), (65, 0.5, 0.3)], 80)
    (folder / "labels.csv").write_text("video_id,time,event\nm,0.6,kick\nm,1.6,kick\n")
    return load_model(flash_weights(folder / "b0.safetensors")), load_labelled(folder, classes=["kick"])


def test_the_maps_find_events_false_alarms_and_the_likest_class(flashes, tmp_path, monkeypatch):
    model, data = flashes
    monkeypatch.setattr(surveys, "LOCATING_ZOOM", (1, 1))
    found = survey(model, data)
    worst = max((site for site in found.sites if site.event < 0), key=lambda site: site.logit)
    events = sorted((site for site in found.sites if site.event >= 0), key=lambda site: site.event)
    for site, (x, y) in zip([*events, worst], [(0.2, 0.3), (0.8, 0.7), (0.5, 0.3)], strict=True):
        assert abs(site.x - x) * model.config.width <= CELL / 2 + 1e-3
        assert abs(site.y - y) * model.config.height <= CELL / 2 + 1e-3
    assert abs(worst.frame - 65) <= 2
    assert found.rows == {"kick": model.config.classes.index("play")}
    found.save(tmp_path / "survey.json", data.digest)
    assert Survey.load(tmp_path / "survey.json", data.digest) == found
    assert Survey.load(tmp_path / "survey.json", "other labels") is None


def test_a_survey_with_no_time_still_finds_one_event_and_a_later_one_adds_the_rest(flashes):
    first = survey(*flashes, allowance_s=0.0)
    second = survey(*flashes, earlier=first)
    assert (first.events, second.events) == (1, 2) and first.sites[0] in second.sites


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
    patches = Patches(load_labelled(tmp_path), StackConfig(width=160, height=96), 2, tmp_path)
    sites = [Site(0, 5, 0.5, 0.5, 0.0, 0), Site(0, 50, 0.1, 0.1, 0.0)]
    event, other = (patches.get(site, small=False) for site in sites)
    for patch, centres in ((event, np.arange(-9, 20)), (other, np.arange(36, 65))):
        frames = (centres.clip(0, 59)[:, None] + [-1, 0, 1]).clip(0, 59)
        assert [[*map(number_of, stack)] for stack in patch.stacks] == frames.tolist()
    assert np.argwhere(event.targets == 1).tolist() == [[row, 1] for row in range(12, 17)]
    assert np.isnan(event.targets[21:28, 2]).all() and (other.targets[:24, 1:] == 0).all()
    assert (
        np.isnan(event.targets[:, 0]).all() and np.isnan(other.targets[:, 0]).all()
    )  # no challenge is labelled

    spoilt, _ = sorted(tmp_path.glob("patches/*.npz"), key=lambda path: "-50-" in path.name)
    spoilt.write_bytes(b"damaged")
    np.testing.assert_equal(patches.get(sites[0], small=False), event)
    (tmp_path / "m.mp4").unlink()
    np.testing.assert_equal([patches.get(site, small=False) for site in sites], [event, other])


def test_a_site_is_cut_at_the_default_passs_size_and_at_the_full_size(flashes, tmp_path):
    patches = Patches(flashes[1], StackConfig(), 2, tmp_path)
    for small, (width, height) in ((True, (512, 320)), (False, (1024, 1024))):
        stacks, centre, _ = patches.get(Site(0, 40, 0.8, 0.7, 0.0, 1), small)
        rows, columns = np.nonzero(stacks[14, 1] > 128)
        assert (columns.mean(), rows.mean()) == pytest.approx(centre, abs=3)
        assert (np.ptp(columns), np.ptp(rows)) == pytest.approx((0.2 * width, min(0.24 * height, 208)), abs=5)


def test_a_damaged_patch_teaches_nothing(tmp_path):
    damage(numbered_video(tmp_path / "m.mp4", 60))
    (tmp_path / "labels.csv").write_text("video_id,time,event\nm,0.6,play\n")
    patches = Patches(load_labelled(tmp_path), StackConfig(width=160, height=96), 2, tmp_path)
    assert all(np.isnan(patches.get(Site(0, 15, 0.5, 0.5, 0.0, 0), small).targets).all() for small in (0, 1))


def test_only_the_best_crop_of_a_bag_has_to_show_the_event(flashes, tmp_path):
    model, data = flashes
    tuned = with_outputs(model, data.classes, rows={"kick": 1})

    def loss(*places):
        sites = [Site(0, 15, x, y, 0.0, 0) for x, y in places]
        task = TuningTask(sites, Patches(data, tuned.config, 2, tmp_path), 1, seed=0)
        batch = task.batch(3)
        torch.testing.assert_close(task.batch(3), batch, equal_nan=True)
        assert batch["targets"][0, 1, 0] == 1
        batch["targets"][batch["targets"] == 0] = math.nan
        return task.loss(tuned, batch)["labelled"].item()

    right, wrong = (0.2, 0.3), (0.95, 0.9)
    assert max(loss(right), loss(wrong, right)) < loss(wrong) / 3


def test_outputs_that_the_labels_lack_learn_from_the_simulator_alone(flashes, tmp_path):
    class Simulator:
        def batch(self, step):
            return {"stacks": torch.full((1, 5, 3, 32, 32), 99.0)}

        def loss(self, model, batch):
            return {"total": model(batch["stacks"])[:, :, :-2].sum()}

    start = load_model(
        random_weights(tmp_path / "b0.safetensors", classes=("play", "shot"), auxiliary=("ball",))
    )
    labels = pd.DataFrame({"video_id": "m", "time": [0.6], "event": "kick"})
    data = load_labelled(labels, flashes[1].videos[0].path, ["kick", "shot"])
    tuned = with_outputs(start, data.classes, ["play", "ball"], {"kick": 0})
    patches = Patches(data, tuned.config, 2, tmp_path)
    task = TuningTask(
        [Site(0, 15, 0.2, 0.3, 0.0, 0)], patches, 1, 0, Rehearsal(Simulator(), start.config, [2, 1, 3])
    )
    terms = task.loss(tuned, task.batch(0))
    assert terms["simulated"].item() == pytest.approx(
        Simulator().loss(start, Simulator().batch(0))["total"].item()
    )
    for name, taught in (("labelled", [1, 0, 0, 0]), ("simulated", [0, 1, 1, 1])):
        head, stem = torch.autograd.grad(terms[name], [tuned.classifier.bias, tuned.stem.conv.weight])
        assert (head != 0).tolist() == taught and stem.any()


@pytest.mark.parametrize(("ground", "ball"), [(50, range(100, 120)), (130, [255]), (210, range(30, 110))])
def test_a_regraded_crop_has_the_videos_ground_and_a_ball_that_shows_on_it(ground, ball):
    crop = np.full((5, 3, 32, 32), 100, np.uint8)
    crop[..., 3, 3] = 220
    graded = regrade(crop, ground, np.random.default_rng(0))
    assert (graded[..., 0, 0] == ground).all() and graded[0, 0, 3, 3] in ball


def test_a_head_swap_keeps_the_backbone_and_the_outputs_that_both_lists_have(tmp_path):
    old = load_model(
        random_weights(tmp_path / "b0.safetensors", classes=("PASS", "THROW IN"), auxiliary=("DRIVE",))
    )
    new = with_outputs(old, ("throwin", "shot", "reception"), ("play",)).eval()
    stacks = torch.randint(256, (1, 5, 3, 32, 32))
    torch.testing.assert_close(new(stacks)[:, :, [0, 2, 3]], old(stacks)[:, :, [1, 2, 0]])
    assert new.config == replace(old.config, classes=("throwin", "shot", "reception"), auxiliary=("play",))
    assert (new(stacks)[:, :, 1] == -5).all()
