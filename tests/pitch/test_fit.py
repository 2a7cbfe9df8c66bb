import numpy as np
import pytest
from pitch.cameras import camera, shown, view_of

from pitchspot.pitch.fit import Sighting, fit_pitch
from pitchspot.pitch.markings import marked_points, project
from pitchspot.pitch.view import as_homography, locate, suits_players

SIZE = 512, 320
GRASS = np.mgrid[2:105:7.0, 2:68:7.0].reshape(2, -1).T
CAMERAS = {
    "wide": (camera(focal=1.0), 0),
    "the centre circle alone": (camera((50, 34), focal=2.6), 0),
    "a penalty area": (camera((92, 32), focal=2.2), 0),
    "behind a goal": (camera((40, 34), (-25, 34, 35), 1.0), 0),
    "fisheye": (camera((35, 34), (45, 75, 9), 0.45), 0.9),
}


def in_view(from_pitch, places, bend=0.0):
    points = shown(from_pitch, places, bend)
    inside = ((points > 0) & (points < 1)).all(1)
    return points[inside], places[inside]


def sighting(rng, from_pitch, bend=0.0, marks=None):
    """Points on lines to within a pixel, and places that are all a metre or two off."""
    lines = in_view(from_pitch, marked_points(0.8) if marks is None else marks, bend)
    points, places = map(np.concatenate, zip(lines, in_view(from_pitch, GRASS, bend), strict=True))
    points += rng.normal(0, 0.6, points.shape) / SIZE
    places += rng.uniform(-1, 1, 2) + rng.normal(0, 1, places.shape)
    on_line = np.arange(len(points)) < len(lines[0])
    return Sighting(points, places, np.full(places.shape, 2.0), on_line, SIZE, 0, 16 / 9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", CAMERAS)
def test_the_lines_put_rough_places_right(name, seed):
    from_pitch, bend = CAMERAS[name]
    view = fit_pitch(sighting(np.random.default_rng(seed), from_pitch, bend))
    points, places = in_view(from_pitch, GRASS, bend)
    assert np.median(np.linalg.norm(locate(view, points) - places, axis=1)) < 0.5
    if bend:
        assert as_homography(view) is None
    else:
        assert np.median(np.linalg.norm(project(as_homography(view), points) - places, axis=1)) < 0.5


def test_one_straight_line_gives_no_fit():
    touchline = np.linspace((0, 0), (105, 0), 300)
    assert fit_pitch(sighting(np.random.default_rng(0), camera((30, 5), focal=4), marks=touchline)) is None


def test_lines_that_are_not_a_pitch_give_no_fit():
    marks = np.concatenate([np.linspace((x, 0), (x, 68), 60) for x in range(5, 105, 9)])
    assert fit_pitch(sighting(np.random.default_rng(0), camera(), marks=marks)) is None


@pytest.mark.parametrize("seed", range(20))
def test_any_points_at_all_give_no_fit_and_no_error(seed):
    rng = np.random.default_rng(seed)
    count = rng.choice([0, 25, 400])
    points, places = rng.random((2, count, 2)) * rng.integers(2, size=(2, 1, 2))
    noise = Sighting(points, 100 * places, np.ones((count, 2)), rng.random(count) < 0.9, SIZE, 0, 16 / 9)
    assert fit_pitch(noise) is None


@pytest.mark.parametrize(("metres", "suits"), [(1.8, True), (5.5, False), (0.5, False)])
def test_players_must_be_as_tall_as_people(metres, suits):
    feet, places = in_view(camera(), GRASS)
    heights = (project(camera(), places + np.array([metres, 0])) - feet)[:, 0] * 16 / 9
    players = np.column_stack([np.ones(len(feet)), feet[:, 0], feet[:, 1] - heights / 2, heights])
    assert suits_players(view_of(camera()), players, 16 / 9) == suits
