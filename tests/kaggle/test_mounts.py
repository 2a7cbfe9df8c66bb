import os

import pytest

from pitchspot.errors import PitchspotError
from pitchspot.kaggle.mounts import competition_samples, mounted_folders, named_folder, samples_near


def tree(root, *videos):
    for video in videos:
        (root / video).parent.mkdir(parents=True, exist_ok=True)
        (root / video).touch()
    return root


@pytest.mark.parametrize("mount", ["cup", "competitions/cup", "datasets/test-user/cup", "other/unzipped"])
@pytest.mark.parametrize("test", ["test", "Test_Videos"])
def test_the_test_folder_is_found_under_every_kind_of_mount(tmp_path, mount, test):
    tree(tmp_path, *(f"{mount}/{name}/a.mp4" for name in ("clips", test, "train")), "notes/test/a.csv")
    assert mounted_folders(tmp_path, "cup") == [tmp_path / mount / test]


@pytest.mark.parametrize(
    ("chosen", "other"),
    [
        ("cup", "competitions/league"),
        ("competitions/cup", "cup"),
        ("competitions/league", "datasets/me/mine"),
    ],
)
def test_the_bundles_competition_wins_and_the_other_is_named(tmp_path, chosen, other, said):
    tree(tmp_path, f"{chosen}/test/a.mp4", f"{other}/test/a.mp4")
    assert mounted_folders(tmp_path, "cup") == [tmp_path / chosen / "test"]
    assert f"Passing over {tmp_path / other / 'test'}," in said()


def test_a_tie_is_refused_with_both_names(tmp_path):
    tree(tmp_path, "one/test/a.mp4", "two/test/a.mp4")
    with pytest.raises(PitchspotError, match=r"more than one .*one.test and .*two.test"):
        mounted_folders(tmp_path, "cup")


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_one_folder_mounted_twice_is_one_candidate(tmp_path, said):
    tree(tmp_path, "competitions/league/test/a.mp4")
    (tmp_path / "league").symlink_to(tmp_path / "competitions/league")
    assert mounted_folders(tmp_path, "cup") == [tmp_path / "competitions/league/test"]
    assert not said()


def test_a_dataset_of_plain_videos_will_do(tmp_path):
    tree(tmp_path, "datasets/me/match/a.mp4", "cup/train/b.mp4")
    assert mounted_folders(tmp_path, "cup") == [tmp_path / "datasets/me/match"]


def test_training_videos_are_never_submitted(tmp_path):
    tree(tmp_path, "cup/train/a.mp4", "cup/clips/b.mp4")
    with pytest.raises(PitchspotError, match=r"no test videos.*--dataset"):
        mounted_folders(tmp_path, "cup")


@pytest.mark.parametrize(
    ("videos", "chosen"),
    [
        (["train/a.mp4", "test/b.mp4", "test/deeper/c.mp4"], "test"),
        (["a.mp4", "test/b.mp4"], "."),
        (["march/a.mp4", "april/b.mp4"], "."),
        ([], "."),
    ],
)
def test_a_named_folder_is_read_whole_unless_it_is_a_competition(tmp_path, videos, chosen):
    assert named_folder(tree(tmp_path, *videos)) == tmp_path / chosen


def test_attached_datasets_are_read_whole_unless_the_competition_has_test_videos(tmp_path):
    tree(tmp_path, "datasets/me/one/march/a.mp4", "datasets/me/one/april/b.mp4", "notes/a.txt")
    tree(tmp_path, "two/train/c.mp4", "two/test/d.mp4", "stray/test/e.mp4", "competitions/cup/train/f.mp4")
    attached = ["me/one", "you/two", "me/notes"]
    for competition in ("cup", None):
        found = mounted_folders(tmp_path, competition, attached)
        assert found == [tmp_path / "datasets/me/one", tmp_path / "two/test"]
    tree(tmp_path, "competitions/cup/test/g.mp4")
    assert mounted_folders(tmp_path, "cup", attached) == [tmp_path / "competitions/cup/test"]


@pytest.mark.parametrize("name", ["sample_submission.csv", "SampleSubmission.CSV", "submission_example.csv"])
def test_a_sample_is_found_in_its_competition_and_beside_its_test_folder_only(tmp_path, name):
    tree(tmp_path, f"cup/{name}", "cup/submission.csv", "cup/test/a.mp4", "cup/mine/b.mp4")
    cup = tmp_path / "cup"
    assert competition_samples(tmp_path, "cup") == [cup / name]
    assert samples_near(cup / "test", tmp_path) == samples_near(cup / "test", cup / "test") == [cup / name]
    assert samples_near(cup / "mine", cup / "mine") == competition_samples(tmp_path, None) == []
