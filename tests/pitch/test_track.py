import cv2
import numpy as np
import pytest
from pitch.cameras import camera, view_of

from pitchspot.pitch.markings import project
from pitchspot.pitch.motion import SIZE, camera_motion
from pitchspot.pitch.track import CAMERA, PITCH, PitchTrack
from pitchspot.scores import Scores

ROWS, STEP = 300, 12
PLACE = np.array([50.0, 40.0])


def panning(row):
    return camera((35 + row / 10, 30))


def scores_of(view=panning):
    fits, motions = np.zeros((ROWS, 3, 5), np.float32), np.zeros((ROWS, 3, 3), np.float32)
    for row in range(0, ROWS, STEP):
        motion = view(row - STEP) @ np.linalg.inv(view(row))
        fits[row], motions[row] = view_of(view(row)), motion / motion[2, 2]
    return Scores("a", ("play",), 25, np.zeros((ROWS, 1)), auxiliary={PITCH: fits, CAMERA: motions})


def errors(scores, view=panning):
    """In metres, for every row."""
    points = np.array([project(view(row), PLACE) for row in range(ROWS)])
    return np.linalg.norm(PitchTrack(scores).places(np.arange(ROWS) / 25, points) - PLACE, axis=1)


def test_every_row_has_its_place_between_and_after_the_looks():
    assert errors(scores_of()).max() < 0.1


def test_a_part_of_the_scores_gives_the_same_places_and_none_beyond_it():
    found = errors(scores_of().between(4.1, 8))
    assert found[103:200].max() < 0.1
    assert np.isnan(found[:90]).all() and np.isnan(found[215:]).all()


def test_the_motion_carries_a_fit_for_a_few_seconds_only():
    scores = scores_of()
    scores.auxiliary[PITCH][100:] = 0
    found = errors(scores)
    assert found[:150].max() < 0.1
    assert np.isnan(found[180:]).all()


def test_a_camera_that_stands_still_keeps_its_fits_if_it_has_two():
    scores = scores_of(lambda _: camera())
    scores.auxiliary[PITCH][13:] = 0
    assert errors(scores, lambda _: camera()).max() < 0.1
    scores.auxiliary[PITCH][12] = 0
    assert np.isnan(errors(scores, lambda _: camera())).all()


def test_a_wrong_fit_is_outvoted_and_a_lone_one_is_not_trusted():
    scores = scores_of()
    scores.auxiliary[PITCH][120] = view_of(camera((80, 30)))
    assert errors(scores).max() < 0.1
    scores.auxiliary[PITCH][np.arange(ROWS) != 120] = 0
    assert np.isnan(errors(scores)).all()


def test_nothing_is_carried_over_a_cut():
    scores = scores_of()
    scores.auxiliary[PITCH][120:], scores.auxiliary[CAMERA][120] = 0, 0
    found = errors(scores)
    assert found[:109].max() < 0.1
    assert np.isnan(found[109:]).all()


def test_fits_stand_in_for_motion_that_was_lost():
    scores = scores_of()
    scores.auxiliary[CAMERA][:] = 0
    assert errors(scores).max() < 0.1


def test_a_broadcasts_camera_behind_the_goal_gives_no_place():
    def view(row):
        return panning(row) if row < 200 else camera((40, 34), (-25, 34, 35), 1.0)

    scores = scores_of(view)
    scores.auxiliary[CAMERA][204] = 0
    found = errors(scores, view)
    assert found[:192].max() < 0.1
    assert np.isnan(found[200:]).all()


@pytest.mark.parametrize("pan", [0, 0.05, -0.25])
def test_the_camera_is_followed_past_a_logo_that_stays(pan):
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(60, 160, (36, 128), np.uint8), (2 * SIZE[0], SIZE[1]))
    shift = round(pan * SIZE[0])
    before, after = (scene[:, left : left + SIZE[0]].copy() for left in (100, 100 + shift))
    before[8:24, 8:80] = after[8:24, 8:80] = rng.integers(0, 255, (16, 72))
    moved = project(camera_motion(before, after), np.array([0.5, 0.5]))
    np.testing.assert_allclose(moved, (0.5 + shift / SIZE[0], 0.5), atol=0.002)


def test_a_cut_or_a_blank_picture_has_no_motion():
    rng = np.random.default_rng(0)
    one, other = (cv2.resize(rng.integers(60, 160, (36, 64), np.uint8), SIZE) for _ in range(2))
    assert camera_motion(one, other) is None
    assert camera_motion(0 * one, 0 * one) is None
