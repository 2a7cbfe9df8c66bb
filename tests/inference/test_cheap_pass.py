import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import flash_video, flash_weights

from pitchspot.families.stack.inference.look import SURE, Candidate, Look, crop_span, look_reach
from pitchspot.inference import Spotter, decoding
from pitchspot.inference.effort import CHEAP, EFFORTS, EXACT
from pitchspot.scores import join
from pitchspot.video import VideoReader

# At both ends, in corners, and at every phase of the glance.
FLASHES = [(0, 0.5, 0.5), (17, 0.1, 0.15), (34, 0.9, 0.85), (51, 0.35, 0.6), (69, 0.6, 0.3)]


@pytest.fixture(scope="module")
def spotter(tmp_path_factory):
    return Spotter([flash_weights(tmp_path_factory.mktemp("weights") / "b0.safetensors")] * 2, "cpu")


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return flash_video(tmp_path_factory.mktemp("video") / "flashes.mp4", FLASHES, 70)


@pytest.fixture(scope="module")
def cheap(spotter, video):
    return spotter.scores(video)


def test_the_cheap_pass_finds_the_exact_pass_s_events(spotter, video, cheap):
    assert spotter.effort == CHEAP
    found, exact = (spotter.events(one).table for one in (cheap, spotter.scores(video, effort=EXACT)))
    frames, x, y = np.transpose(FLASHES)
    np.testing.assert_allclose(exact["time"], frames / 25, atol=0.07)
    np.testing.assert_allclose(exact[["x", "y"]], np.c_[x, y], atol=0.1)
    columns = ["time", "score", "x", "y"]
    np.testing.assert_allclose(found[columns], exact[columns], atol=0.01)


def test_the_sparsest_effort_still_finds_them(spotter, video):
    found = spotter.events(spotter.scores(video, effort=EFFORTS["sparse"]), 0.05).table
    np.testing.assert_allclose(found["time"], [frame / 25 for frame, _, _ in FLASHES], atol=0.12)


def test_cheap_segments_join_to_the_whole(spotter, video, cheap):
    parts = [spotter.scores(video, *span) for span in ((0, 1.25), (1.25, 2.05), (2.05, None))]
    np.testing.assert_allclose(join(parts).probabilities, cheap.probabilities, atol=2e-3)


def test_large_frames_are_shrunk_at_once_to_the_same_effect(spotter, video, cheap, monkeypatch):
    monkeypatch.setattr(decoding, "HELD_PIXELS", 0)
    found = spotter.scores(video, 0.5, 0.9).probabilities
    np.testing.assert_allclose(found, cheap.probabilities[13:23], atol=0.01)


def test_an_empty_pitch_gets_no_second_look(spotter, tmp_path, monkeypatch):
    second = spotter.stations[0].members[0].models[1].network
    monkeypatch.setattr(second, "features", lambda stacks: pytest.fail("the second model ran"))
    assert spotter.spot(flash_video(tmp_path / "black.mp4", [], 30), min_score=0.01).empty


@pytest.mark.parametrize(
    ("score", "frame", "looked"), [(SURE / 2, 34, True), (SURE / 2, 16, False), (SURE, 16, True)]
)
def test_a_doubtful_candidate_is_looked_at_only_if_it_is_seconded(spotter, video, score, frame, looked):
    station = spotter.stations[0]
    pictures = [one.grey for one in VideoReader(video).frames()]
    look = Look(Candidate(frame, 0.9, 0.85, 0, score, 0, np.full(3, score)), pictures, 0, (320, 256), 224)
    rows = look.run(station.members[0].models, station.runtime, range(frame - 4, frame + 5))
    assert (rows is not None) == looked
    if looked:
        assert (rows[0].max() > 0.5) == (frame == 34)


@pytest.mark.parametrize(("glance", "again"), [("agrees", False), ("doubts", True), ("sees more", True)])
def test_the_glancer_looks_again_unless_it_agrees_on_every_class(spotter, video, monkeypatch, glance, again):
    station, wanted = spotter.stations[0], range(30, 39)
    models, pictures = station.members[0].models, [one.grey for one in VideoReader(video).frames()]
    exact = spotter.scores(video, 30 / 25, 39 / 25, EXACT).probabilities
    by_class = {"agrees": exact.max(0), "doubts": exact.max(0) / 2, "sees more": np.ones(3)}[glance]
    passes, features = [], models[0].network.features
    monkeypatch.setattr(models[0].network, "features", lambda stacks: passes.append(1) or features(stacks))
    look = Look(Candidate(34, 0.9, 0.85, 0, by_class.max(), 0, by_class), pictures, 0, (320, 256), 224)
    np.testing.assert_allclose(look.run(models, station.runtime, wanted)[0].max(0), exact.max(0), atol=0.01)
    assert bool(passes) == again


def test_a_look_reaches_further_towards_a_strong_neighbour():
    assert Candidate(40, 0.5, 0.5, 0.01, 0.5, 0.01, None).frames(4) == range(36, 45)
    assert Candidate(40, 0.5, 0.5, 0.01, 0.5, 0.3, None).frames(4) == range(36, 41 + look_reach(4))
    assert Candidate(40, 0.5, 0.5, 0.3, 0.5, 0.01, None).frames(4) == range(34, 45)


@pytest.mark.parametrize("settings", [{"multiscale": False}, {"step": 8}])
def test_weights_that_it_cannot_serve_run_exactly(tmp_path, settings):
    spotter = Spotter(flash_weights(tmp_path / "own.safetensors", **settings), "cpu")
    assert spotter.effort == EXACT
    assert not any(effort.scout for effort in spotter.efforts)


def test_efforts_are_listed_dearest_first(spotter):
    costs = [spotter.cost(effort) for effort in spotter.efforts]
    assert costs == sorted(set(costs), reverse=True)
    assert spotter.cost(EXACT) == pytest.approx(1)


@given(st.floats(0, 1), st.integers(32, 2000))
def test_a_crop_lies_in_the_picture_and_reads_its_point(at, pixels):
    (start, stop), (low, high) = crop_span(at, pixels, 224)
    assert 0 <= start <= low < high <= stop <= -(-pixels // 32)
    assert low * 32 <= at * pixels <= high * 32
