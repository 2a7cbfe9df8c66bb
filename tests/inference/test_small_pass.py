"""The efforts below `exact`: small pictures, and one frame in four."""

import gc
import json
import shutil
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stack_weights import flash_video, flash_weights, random_weights, scorer_of
from videos import encode

from pitchspot import Spotter, spot
from pitchspot.families.stack.heads import GROUND, USUAL_HEIGHT
from pitchspot.families.stack.inference import framing, scoring
from pitchspot.families.stack.inference.curves import Curve, frames_to_score, sigmoid
from pitchspot.families.stack.inference.framing import Framer, Framing
from pitchspot.formats.ensemble import Ensemble
from pitchspot.inference.scorer import Request, what_ran
from pitchspot.inference.sources import ArrayFrame
from pitchspot.postprocess.events import events_of
from pitchspot.scores import Scores, join
from pitchspot.spans import WHOLE
from pitchspot.video import as_recording
from pitchspot.video.source import Source

# At both ends, in corners, and at every phase of the step.
FLASHES = [(0, 0.5, 0.5), (17, 0.1, 0.15), (34, 0.9, 0.85), (51, 0.35, 0.6), (68, 0.6, 0.3)]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    return [flash_weights(folder / f"{name}.safetensors", architecture=name) for name in ("b0", "b1")]


@pytest.fixture(scope="module")
def spotter(pair):
    return Spotter(pair[0].parent, "cpu")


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


def test_no_clamp_makes_real_events_tie(shared):
    scores = spot(shared / "footage" / "videos" / "tv_celtic_barca.mp4", min_score=0.001, device="cpu")[
        "score"
    ]
    assert (scores > 0.8).sum() > 1 and scores.is_unique


def ran(weights, video, effort="standard"):
    spotter = Spotter(weights, "cpu", effort=effort)
    spotter.scores(video, end=0.04)
    return what_ran([scorer_of(spotter)])


@pytest.mark.parametrize(
    ("effort", "said"), [("thorough", "b0 at 320x256; b1 at 320x256"), ("standard", "b0 at 320x256")]
)
def test_one_of_a_pair_can_stand_for_both(pair, video, effort, said):
    assert ran(pair[0].parent, video, effort) == said


def test_each_size_that_ran_is_named(video):
    assert ran(None, video, "exact") == "b0 at 384x256, 512x320, 1024x1024; b1 at 1024x1024"


def test_a_model_that_is_named_by_itself_is_never_left_out(pair, video, tmp_path):
    own = shutil.copy(pair[1], tmp_path / "own.safetensors")
    assert ran([pair[0].parent, own], video) == "b0 at 320x256; own at 320x256"
    assert ran(pair, video) == "b0 at 320x256; b1 at 320x256"


@pytest.mark.parametrize(("version", "models"), [(3, 2), (2, 1)])
def test_an_ensemble_says_what_is_a_pair_and_in_older_ones_the_folder_does(pair, tmp_path, version, models):
    Ensemble.of(pair[:1], pair[1:]).save(path := tmp_path / "both.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": version}))
    assert len(scorer_of(Spotter(path, "cpu")).parts["standard"]) == models


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("effort", ["exact", "standard"])
def test_no_decoded_picture_waits_for_the_garbage_collector(spotter, video, monkeypatch, effort, stopped):
    alive, made, init = weakref.WeakSet(), [], Source.__init__
    monkeypatch.setattr(Source, "__init__", lambda *args: made.append(alive.add(args[0])) or init(*args))
    gc.disable()
    try:
        scores = spotter.score_segment(as_recording(video), WHOLE, effort)
        next(scores) if stopped else list(scores)
        scores.close()
        assert len(made) > 10
        assert not alive
    finally:
        gc.enable()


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
    (event,) = events_of(
        Scores("a", ("play",), 1, curve.rows(range(80))[..., 0]), radii=10
    ).table.itertuples()
    assert event.time == pytest.approx(centre, abs=0.4)
    assert event.score == pytest.approx(sigmoid(height), abs=0.06)


def drawn(player=0, horizon=0.0, shade=100):
    """Its first pixels say what `read_out` is to see: the players' height, and where the pitch begins."""
    picture = np.full((144, 256), shade, np.uint8)
    picture[:16, :16], picture[:16, 16:32] = 16 + 4 * player, 250 if horizon is None else 16 + 200 * horizon
    return picture


def read_out(frame, size):
    player, horizon = (frame.rgb((256, 144))[8, [8, 24], 0] - 16.0) / (4, 200)
    players, pitch = np.full((2, 4, size[1] // 8, size[0] // 8), -9, np.float32)
    if player > 1:
        players[:, -3, ::8] = np.c_[[5, 0, 0, np.log(player / USUAL_HEIGHT)]]
    pitch[GROUND, round(horizon * size[1] / 8) :] = 1
    return {"players": players, "pitch": pitch}


def framings(pictures, head_maps=read_out):
    framer = Framer((1024, 1024), 16 / 9, head_maps)
    return [framer.look(12 * number, ArrayFrame(picture)) for number, picture in enumerate(pictures)]


def widths(pictures, head_maps=read_out):
    return [framing.size[0] for framing in framings(pictures, head_maps)]


@pytest.mark.parametrize(
    ("player", "horizon", "size"),
    [
        (12, 0.4, (768, 448)),
        (22, 0, (512, 320)),
        (40, 0, (384, 256)),
        (0, 0, (512, 320)),
        (0, None, (384, 256)),
    ],
)
def test_a_view_gets_the_pixels_that_its_players_need(player, horizon, size):
    assert framings([drawn(player, horizon)]) == [Framing(size)]


def test_a_wide_view_gets_most_pixels_and_loses_its_sky_while_its_camera_stands_still():
    pictures = [drawn(12, 0.45)] * 5 + [drawn(12, 0.45, shade=105)]
    assert widths(pictures) == [768, 768, 768, 1024, 1024, 768]
    assert 0.3 < framings(pictures)[3].top / 576 <= 0.45 - 1.5 * 12 / 320
    assert set(widths([drawn(40)] * 5)) == {384}


def test_weights_without_heads_tell_only_a_fixed_camera():
    assert widths([drawn(12)] * 4, None) == [512, 512, 512, 1024]


def test_the_view_is_measured_at_once_after_a_cut_and_otherwise_seldom():
    moving = [drawn(player, shade=shade) for player, shade in ((40, 100), (12, 104), (12, 108), (12, 200))]
    assert widths(moving) == [384, 384, 384, 768]


def test_the_shipped_heads_frame_real_views(shared):
    for name, width in (("tv_chelsea_city", 384), ("tac_mancity", 768), ("tv_japan_tajikistan_cuts", 768)):
        spotter = Spotter(device="cpu")
        spotter.scores(shared / "footage" / "videos" / f"{name}.mp4", end=0.2)
        assert [size[0] for _, size in scorer_of(spotter).ran] == [width]


def test_every_frame_is_scored_and_the_same_wherever_scoring_began(tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "VIEW_SIZES", ((64, 32), (96, 64), (128, 96), (160, 96)))
    monkeypatch.setattr(scoring, "head_maps", lambda backend, network, *args: read_out(*args))
    scenes = [(22, 0, 60, 40), (12, 0.6, 160, 110), (0, None, 90, 30), (40, 0, 200, 20), (12, 0, 120, 21)]
    video = encode(tmp_path / "cuts.mp4", [drawn(*view) for *view, count in scenes for _ in range(count)])
    weights = random_weights(tmp_path / "b0.safetensors", width=256, height=256, heads=True)
    spotter = Spotter(weights, "cpu", precision="float32")

    whole = spotter.scores(video)
    assert {size for _, size in scorer_of(spotter).ran} == set(framing.VIEW_SIZES)
    assert (whole.probabilities > 1e-3).all()
    for start in (2.3, 5.3, 6.7, 7.9):
        part = spotter.scores(video, start, start + 0.9)
        np.testing.assert_allclose(
            part.probabilities, whole.between(start, start + 0.9).probabilities, atol=1e-5
        )
