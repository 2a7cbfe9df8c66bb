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
from pitchspot.families.stack.inference import framing, parts
from pitchspot.families.stack.inference.curves import Curve, frames_to_score, sigmoid
from pitchspot.families.stack.inference.framing import Framer, Framing
from pitchspot.formats.ensemble import Ensemble
from pitchspot.inference.presets import BY_VIEW, Term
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
    assert len(scores) > 5 and scores.is_unique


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


def pitch(player, at, crowd=0.0):
    """A green picture of 256x144 with walking figures, `player` pixels tall, below any rows of crowd."""
    rng = np.random.default_rng(0)
    picture = np.full((144, 256, 3), (60, 130, 50), np.uint8)
    picture[: int(144 * crowd)] = (
        rng.integers(0, 200, (72, 128, 1)).repeat(2, 0).repeat(2, 1)[: int(144 * crowd)]
    )
    for number in range(8):
        x, y = 10 + 28 * number + at // 8, rng.integers(int(144 * crowd) + 6, 140 - player)
        picture[y : y + player, x : x + max(player // 3, 2)] = 10 if number % 2 else 220
    return picture


def framings(pictures):
    framer = Framer((1024, 1024), 16 / 9)
    return [framer.look(frame) for frame in map(ArrayFrame, pictures)]


FACE = np.full((144, 256, 3), (200, 140, 120), np.uint8)


@pytest.mark.parametrize(("player", "width"), [(5, 768), (9, 512), (22, 384)])
def test_a_view_gets_the_pixels_that_its_players_need(player, width):
    picture = pitch(player, 0)
    for kind in (picture, picture[..., 1], picture[..., [0, 2, 1]]):  # on grass, in grey and on a blue floor
        assert framings([np.ascontiguousarray(kind)]) == [
            Framing((width, {768: 448, 512: 320, 384: 256}[width]))
        ]


def test_the_crowd_is_left_out_but_for_some_headroom():
    ((size, top),) = framings([pitch(9, 0, crowd=0.45)])
    assert size == (512, 320) and 64 <= top <= (0.45 - 11 / 144) * 320


def test_green_in_the_crowd_is_not_the_pitch():
    picture = pitch(9, 0, crowd=0.45)
    for column in range(0, 256, 24):
        picture[:24, column : column + 8] = 60, 130, 50
    assert framings([picture])[0].top >= 64


def test_a_wide_view_gets_most_pixels_while_its_camera_stands_still():
    def widths(player, pans):
        pictures = [np.roll(pitch(player, 0, crowd=0.3), pan, 1) for pan in pans]
        return [one.size[0] for one in framings(pictures)]

    assert widths(5, [0, 0, 0, 0, 0, 20]) == [768, 768, 768, 1024, 1024, 768]
    assert set(widths(5, range(0, 100, 20))) == {768}
    assert set(widths(22, [0] * 5)) == {384}


def test_a_close_up_is_left_out_only_after_a_pitch_of_grass():
    assert framings([FACE, pitch(9, 0), FACE, pitch(5, 0)]) == [
        Framing((512, 320)),
        Framing((512, 320)),
        None,
        Framing((768, 448)),
    ]


def test_one_odd_look_does_not_change_the_size():
    assert len(set(framings([pitch(player, 0) for player in (9, 9, 5, 9)]))) == 1


def test_changes_of_view_do_not_depend_on_where_scoring_began(tmp_path, monkeypatch):
    monkeypatch.setitem(parts.PRESETS, "standard", (Term("both", BY_VIEW),))
    for view, size in {"CLOSE": (64, 32), "WIDE": (128, 96), "FIXED": (160, 96)}.items():
        monkeypatch.setattr(framing, f"{view}_SIZE", size)
    views = [(9, 0.0, 40), (5, 0.0, 60), (0, 0.0, 30), (22, 0.0, 20), (5, 0.8, 21)]
    pictures = [
        pitch(size, at, crowd) if size else FACE for size, crowd, count in views for at in range(count)
    ]
    video = encode(tmp_path / "cuts.mp4", pictures)
    spotter = Spotter(
        random_weights(tmp_path / "b0.safetensors", width=256, height=256), "cpu", precision="float32"
    )
    network, shapes = scorer_of(spotter).models[0].network, set()
    monkeypatch.setattr(
        network,
        "features",
        lambda stacks, run=network.features: shapes.add(stacks[0][0].shape) or run(stacks),
    )

    whole = spotter.scores(video)
    assert {(256, 256), (96, 160), (32, 64)} < shapes
    assert (whole.probabilities[110:122] < 1e-4).all() and (whole.probabilities[:96] > 0.01).all()
    for start in (2.3, 4.1, 5.3, 6.7):
        part = spotter.scores(video, start, start + 0.9)
        np.testing.assert_allclose(
            part.probabilities, whole.between(start, start + 0.9).probabilities, atol=1e-5
        )
