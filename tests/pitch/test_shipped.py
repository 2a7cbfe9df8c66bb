"""The shipped heads, on simulated video with a known camera and on real pictures."""

import numpy as np
import pytest

from pitchspot import Spotter
from pitchspot.errors import VideoError
from pitchspot.families.stack.head_training.real_pitches import read_keypoints
from pitchspot.pitch.markings import project
from pitchspot.simulation.dataset import film_match
from pitchspot.simulation.stills import read_picture

SIZE = 640, 360


@pytest.fixture(scope="module")
def spotter():
    return Spotter(device="cpu")


@pytest.mark.parametrize("colour", [True, False])
def test_a_simulated_picture_puts_its_players_in_their_places(spotter, colour):
    film = film_match(3, 2, SIZE, "wide")
    matrix = spotter.pitch(film.render(np.array([1.0]), colour)[0].squeeze())
    places = film.match.people[film.match.tick(1), :22, :2]
    points = film.locate(1, np.column_stack([places, np.zeros(22)])) / SIZE
    side, seen = -np.sign(film.camera.position[1]), ((points > 0) & (points < 1)).all(1)
    errors = np.linalg.norm(project(matrix, points) - places * (side, -side) - (52.5, 34), axis=1)
    assert np.median(errors[seen]) < 1


@pytest.mark.parametrize("shape", [(360, 640), (4, 4), (8, 2000, 3)])
def test_a_picture_without_a_pitch_gives_none(spotter, shape):
    assert spotter.pitch(np.zeros(shape, np.uint8)) is None
    assert spotter.pitch(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)) is None


def test_a_picture_of_another_kind_is_refused(spotter):
    with pytest.raises(VideoError, match="uint8"):
        spotter.pitch(np.zeros((360, 640)))


def test_real_pictures_of_an_unseen_match_are_fitted(spotter, shared):
    folder = shared / "pitch-stills/scoring-only"
    for path in sorted(folder.glob("images/*"))[::6]:
        points, places = read_keypoints(folder / "labels" / f"{path.stem}.txt")
        matrix = spotter.pitch(read_picture(path)[..., ::-1])
        assert np.linalg.norm(project(matrix, points) - places, axis=1).mean() < 2


def test_real_events_are_placed_from_the_halfway_line_to_the_penalty_area(spotter, shared):
    events = spotter.spot(shared / "footage/videos/tv_angers_psg_a.mp4")
    first, shot = events.iloc[0], events[events["event"] == "shot"].iloc[0]
    np.testing.assert_allclose(first[["pitch_x", "pitch_y"]].to_numpy(float), (48.5, 22.5), atol=4)
    np.testing.assert_allclose(shot[["pitch_x", "pitch_y"]].to_numpy(float), (85, 30.5), atol=4)


def test_futsal_is_not_taken_for_a_full_pitch(spotter, shared):
    ball = spotter.ball(shared / "footage/videos/am_futsal_worldcup_vertical.mp4")
    assert ball["x"].notna().any() and ball["pitch_x"].isna().all()
