"""The efforts below `exact`: small pictures, and one frame in four."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import flash_video, flash_weights, scorer_of

from pitchspot import Spotter
from pitchspot.families.stack.inference.curves import Curve, frames_to_score, sigmoid
from pitchspot.inference.peaks import find_events
from pitchspot.inference.scorer import Request
from pitchspot.scores import Scores, join

# At both ends, in corners, and at every phase of the step.
FLASHES = [(0, 0.5, 0.5), (17, 0.1, 0.15), (34, 0.9, 0.85), (51, 0.35, 0.6), (68, 0.6, 0.3)]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    return [flash_weights(folder / f"{name}.safetensors", architecture=name) for name in ("b0", "b1")]


@pytest.fixture(scope="module")
def spotter(pair):
    return Spotter(pair, "cpu")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return flash_video(tmp_path_factory.mktemp("video") / "flashes.mp4", FLASHES, 69)


@pytest.fixture(scope="module")
def whole(spotter, video):
    return spotter.scores(video)


def test_the_default_finds_events_between_its_frames(spotter, whole):
    assert spotter.effort == "standard"
    found, (frames, x, y) = spotter.events(whole, 0.3).table, np.transpose(FLASHES)
    np.testing.assert_allclose(found["time"], frames / 25, atol=0.03)
    np.testing.assert_allclose(found[["x", "y"]], np.c_[x, y], atol=0.1)


def test_segments_join_to_the_whole(spotter, video, whole):
    parts = [spotter.scores(video, *span) for span in ((0, 1.25), (1.25, 2.05), (2.05, 2.7), (2.7, None))]
    np.testing.assert_array_equal(join(parts).probabilities, whole.probabilities)


def models_used(spotter, video, effort, monkeypatch):
    used = set()
    for model in scorer_of(spotter).models:
        run, path = model.network.features, model.checkpoint.path
        monkeypatch.setattr(
            model.network, "features", lambda stacks, run=run, path=path: used.add(path) or run(stacks)
        )
    spotter.scores(video, end=0.04, effort=effort)
    return used


@pytest.mark.parametrize(("effort", "which"), [("thorough", [0, 1]), ("standard", [1]), ("quick", [0])])
def test_one_of_a_pair_can_stand_for_both(spotter, pair, video, monkeypatch, effort, which):
    assert models_used(spotter, video, effort, monkeypatch) == {pair[number] for number in which}


def test_a_model_from_elsewhere_is_never_left_out(pair, video, tmp_path, monkeypatch):
    own = flash_weights(tmp_path / "b0.safetensors")
    assert models_used(Spotter([*pair, own], "cpu"), video, "standard", monkeypatch) == {pair[1], own}


def test_only_one_stack_in_four_is_asked_for(spotter):
    scoring = scorer_of(spotter).begin(Request(range(400, 800), 16 / 9, "standard"))
    assert [index for index in range(400, 409) if scoring.wants(index)] == [400, 404, 408]


@pytest.mark.parametrize("settings", [{"multiscale": False}, {"step": 8}])
def test_weights_that_it_cannot_serve_run_exactly(tmp_path, settings):
    spotter = Spotter(flash_weights(tmp_path / "own.safetensors", **settings), "cpu", effort="quick")
    assert [spotter.effort, *spotter.costs] == ["exact", "exact"]


@pytest.mark.parametrize(
    ("options", "efforts"),
    [
        ({}, ["exact", "thorough", "standard", "quick"]),
        ({"effort": "standard"}, ["standard", "quick"]),
        ({"exact": True}, ["exact"]),
    ],
)
def test_a_budget_may_not_go_above_an_effort_that_was_asked_for_nor_below_exact(options, efforts):
    costs = Spotter(device="cpu", **options).costs
    assert list(costs) == efforts
    assert list(costs.values()) == sorted(set(costs.values()), reverse=True)


@given(st.floats(40, 44), st.floats(0, 6))
def test_an_event_s_time_and_score_depend_little_on_where_it_falls_in_the_step(centre, height):
    curve = Curve(frames_to_score(range(80), 4))
    for frame in curve.frames:
        curve.put(frame, np.array([[max(height - 0.2 * (frame - centre) ** 2, -9), 0, 0]], np.float32))
    (event,) = find_events(
        Scores("a", ("play",), 1, curve.rows(range(80))[..., 0]), radii=10
    ).table.itertuples()
    assert event.time == pytest.approx(centre, abs=0.4)
    assert event.score == pytest.approx(sigmoid(height), abs=0.06)
