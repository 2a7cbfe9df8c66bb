import cv2
import numpy as np
import pytest

from pitchspot.video import VideoReader, cuts


def panned(seed, frames, speed=1):
    world = np.random.default_rng(seed).integers(0, 256, (5, 200, 3), np.uint8)
    world = cv2.resize(world, (2800, 72), interpolation=cv2.INTER_CUBIC)
    return [world[:, speed * n : speed * n + 128].copy() for n in range(frames)]


def cuts_in(pictures, step=1):
    small = np.array([cuts.tiny(picture) for picture in pictures][::step])
    return ((np.flatnonzero(cuts.is_cut(cuts.change(small[:-1], small[1:]), 25 / step)) + 1) * step).tolist()


@pytest.mark.parametrize("step", [1, 4])
def test_a_cut_is_found_at_any_rate_and_a_pan_or_a_caption_is_none(step):
    pictures = [*panned(0, 48), *panned(1, 48, speed=0)]
    for picture in pictures[72:]:
        picture[-12:] = 255
    assert cuts_in(pictures, step) == [48]


def test_the_repeated_frames_of_slow_motion_are_no_cuts():
    assert cuts_in(np.repeat(panned(0, 20, speed=4), 4, axis=0)) == []


def test_the_latest_change_is_judged_without_waiting():
    assert [cuts.is_cut(changes, 2).tolist() for changes in ([], [30], [3, 30], [25, 30])] == [
        [],
        [False],
        [False, True],
        [False, False],
    ]


@pytest.mark.parametrize(
    ("name", "frames"), [("tv_japan_tajikistan_cuts", [400, 488]), ("tv_river_boca", [])]
)
def test_real_cuts_are_found_and_real_captions_are_not(shared, name, frames):
    reader = VideoReader(shared / "footage/videos" / f"{name}.mp4")
    assert cuts_in(frame.thumbnail() for frame in reader.frames()) == frames
