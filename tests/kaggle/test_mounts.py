import os

import pytest

from pitchspot.errors import PitchspotError
from pitchspot.kaggle.mounts import choose_folder


def tree(root, *videos):
    for video in videos:
        (root / video).parent.mkdir(parents=True, exist_ok=True)
        (root / video).touch()
    return root


@pytest.mark.parametrize("mount", ["cup", "competitions/cup", "datasets/test-user/cup", "other/unzipped"])
@pytest.mark.parametrize("test", ["test", "Test_Videos"])
def test_the_test_folder_is_found_under_every_kind_of_mount(tmp_path, mount, test):
    tree(tmp_path, *(f"{mount}/{name}/a.mp4" for name in ("clips", test, "train")), "notes/test/a.csv")
    assert choose_folder(tmp_path, "cup", mounted=True) == (tmp_path / mount / test, [])


@pytest.mark.parametrize(
    ("chosen", "other"),
    [
        ("cup", "competitions/league"),
        ("competitions/cup", "cup"),
        ("competitions/league", "datasets/me/mine"),
    ],
)
def test_the_bundles_competition_wins_and_the_other_is_named(tmp_path, chosen, other):
    tree(tmp_path, f"{chosen}/test/a.mp4", f"{other}/test/a.mp4")
    assert choose_folder(tmp_path, "cup", True) == (tmp_path / chosen / "test", [tmp_path / other / "test"])


def test_a_tie_is_refused_with_both_names(tmp_path):
    tree(tmp_path, "one/test/a.mp4", "two/test/a.mp4")
    with pytest.raises(PitchspotError, match=r"more than one .*one.test and .*two.test"):
        choose_folder(tmp_path, "cup", mounted=True)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_one_folder_mounted_twice_is_one_candidate(tmp_path):
    tree(tmp_path, "competitions/league/test/a.mp4")
    (tmp_path / "league").symlink_to(tmp_path / "competitions/league")
    assert choose_folder(tmp_path, "cup", mounted=True) == (tmp_path / "competitions/league/test", [])


def test_a_dataset_of_plain_videos_will_do(tmp_path):
    tree(tmp_path, "datasets/me/match/a.mp4", "cup/train/b.mp4")
    assert choose_folder(tmp_path, "cup", mounted=True) == (tmp_path / "datasets/me/match", [])


def test_training_videos_are_never_submitted(tmp_path):
    tree(tmp_path, "cup/train/a.mp4", "cup/clips/b.mp4")
    with pytest.raises(PitchspotError, match="no test videos"):
        choose_folder(tmp_path, "cup", mounted=True)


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
    assert choose_folder(tree(tmp_path, *videos), "cup", mounted=False) == (tmp_path / chosen, [])
