"""Scores with a known camera -> events and the ball in metres."""

import numpy as np
import pandas as pd
import pytest
from pitch.cameras import camera, view_of

from pitchspot.pitch.markings import project
from pitchspot.pitch.track import CAMERA, PITCH
from pitchspot.postprocess.events import events_of
from pitchspot.postprocess.places import with_ball_places
from pitchspot.scores import Scores

ROWS, CLASSES = 100, ("play", "shot", "throwin")
EYE = np.array([52.5, 100, 18])
FROM_PITCH = camera(place=EYE, focal=1.0)


def seen(x, y, height=0.11):
    """A ball in the air hides the point of the grass that is behind it."""
    return project(FROM_PITCH, EYE[:2] + ((x, y) - EYE[:2]) * EYE[2] / (EYE[2] - height))


def scores_with(event="play", point=(0.5, 0.5)):
    probabilities, views = np.zeros((ROWS, 3)), np.zeros((ROWS, 3, 5), np.float32)
    probabilities[48:53, CLASSES.index(event)], views[::12] = (0.3, 0.6, 0.9, 0.6, 0.3), view_of(FROM_PITCH)
    auxiliary = {PITCH: views, CAMERA: np.tile(np.eye(3, dtype=np.float32), (ROWS, 1, 1))}
    return Scores("a", CLASSES, 25, probabilities, np.tile(point, (ROWS, 3, 1)), auxiliary=auxiliary)


def places_of(scores):
    return events_of(scores, 0.5).table[["pitch_x", "pitch_y"]].to_numpy()


def test_saved_scores_give_the_same_place(tmp_path):
    scores_with("play", seen(40, 20)).save(tmp_path / "a.npz")
    np.testing.assert_allclose(places_of(Scores.load(tmp_path / "a.npz")), [(40, 20)], atol=0.05)


@pytest.mark.parametrize("y", [0, 68])
def test_a_throw_in_is_placed_on_the_touchline_below_the_ball(y):
    np.testing.assert_allclose(places_of(scores_with("throwin", seen(60, y, 2.2))), [(60, y)], atol=0.5)


@pytest.mark.parametrize(
    ("event", "place"), [("play", (50, -25)), ("play", (50, 74)), ("throwin", (50, 25)), ("shot", (102, 64))]
)
def test_an_event_where_it_cannot_happen_is_dropped_unless_the_pitch_is_unknown(event, place):
    scores = scores_with(event, seen(*place))
    assert not len(places_of(scores))
    scores.auxiliary[PITCH][:] = 0
    assert np.isnan(places_of(scores)).tolist() == [[True, True]]


@pytest.mark.parametrize(
    ("height", "came_from", "place"), [(0.11, 70, (70, 30)), (2.0, 62, (70, 30)), (2.0, 70, (np.nan, np.nan))]
)
def test_a_header_is_placed_at_its_players_feet_and_a_ball_at_rest_is_no_header(height, came_from, place):
    scores = scores_with("shot", seen(70, 30, height))
    scores.auxiliary["holder"] = np.tile((0.9, *seen(70, 30, 1.4)), (ROWS, 1))
    scores.auxiliary["ball"] = np.tile((0.9, *seen(came_from, 30, height)), (ROWS, 1))
    np.testing.assert_allclose(places_of(scores), [place], atol=0.6)


def test_a_header_by_the_far_line_is_kept_and_has_no_place():
    assert np.isnan(places_of(scores_with("play", seen(50, 1, 2.3)))).tolist() == [[True, True]]


@pytest.mark.parametrize(("apex", "placed"), [(0, 1), (8, 0.04)])
def test_the_ball_has_no_place_while_it_is_high(apex, placed):
    share = np.linspace(0, 1, 51)
    truth = np.column_stack([35 + 30 * share, np.full(51, 40)])
    x, y = np.array(
        [seen(*at, 0.11 + 4 * apex * one * (1 - one)) for at, one in zip(truth, share, strict=True)]
    ).T
    ball = pd.DataFrame({"time": 1 + 2 * share, "x": x, "y": y})
    found = with_ball_places(ball, scores_with(), np.array([1.0, 3.0]))[["pitch_x", "pitch_y"]].to_numpy()
    assert np.isfinite(found[:, 0]).mean() == pytest.approx(placed, abs=0.03)
    assert np.nanmax(np.linalg.norm(found - truth, axis=1)) < 2.5
