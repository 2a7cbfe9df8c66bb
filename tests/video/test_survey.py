"""What the reader settles before it reads: black bars, and a turned camera."""

import logging

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from videos import encode

from pitchspot import Spotter
from pitchspot.crop import UNCROPPED, Crop
from pitchspot.postprocess.ball import find_ball
from pitchspot.scores import Scores
from pitchspot.simulation.dataset import film_match
from pitchspot.video import Recording, VideoReader, decoder, doubt_about, find_recordings
from pitchspot.video.turned import TURNS, Turn, needed_turn

GRASS = 70, 120, 50


def view():
    """Stands over a pitch."""
    picture = np.full((360, 640, 3), GRASS, np.uint8)
    picture[:80] = 150, 140, 170
    for n in range(16):
        x, y = 30 + 37 * n, 100 + 83 * n % 200
        picture[y : y + y // 8, x : x + 2 + y // 30] = 230, 40, 40
    return picture


def barred(picture, top=0, bottom=0, left=0, right=0):
    return np.pad(picture, ((top, bottom), (left, right), (0, 0)))


def crop_of(tmp_path, pictures, **options):
    return VideoReader(encode(tmp_path / "a.mp4", pictures, **options), mend=True).crop


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    "bars", [(60, 60, 0, 0), (0, 0, 106, 106), (512, 514, 0, 0), (20, 44, 90, 0)], ids=str
)
def test_frames_between_bars_are_those_of_the_bare_picture(tmp_path, bars, rotation):
    stored = np.rot90(barred(view(), *bars), -rotation // 90)
    path = encode(tmp_path / "a.mp4", [stored], rotation=rotation)
    (frame,), (bare,) = (
        VideoReader(path, mend=True).frames(),
        VideoReader(encode(tmp_path / "b.mp4", [view()])).frames(),
    )
    assert frame.aspect == pytest.approx(16 / 9, abs=0.02)
    for read in (lambda f: f.grey((320, 192)), lambda f: f.rgb((160, 90)), lambda f: f.thumbnail((32, 18))):
        assert np.abs(read(frame).astype(int) - read(bare)).mean() < 2
    assert VideoReader(path).read([0])[0].shape == barred(view(), *bars).shape[:2]


def test_a_caption_in_a_bar_and_grey_noise_do_not_hide_it(tmp_path):
    picture = barred(view(), 240, 200) + np.random.default_rng(0).integers(0, 9, (800, 640, 1), np.uint8)
    cv2.putText(picture, "WHAT A GOAL", (60, 120), 0, 2, (255, 255, 255), 6)
    assert crop_of(tmp_path, [picture]) == pytest.approx((0, 0.3, 1, 0.45), abs=0.004)


@pytest.mark.parametrize("opening", [0, 200], ids=["fade from black", "title card"])
def test_an_opening_does_not_hide_bars_or_make_them(tmp_path, opening):
    for picture, top in ((barred(view(), 60, 60), 0.125), (view(), 0)):
        pictures = [np.full_like(picture, opening), *[picture] * 9]
        crop = crop_of(tmp_path, pictures, fps=2, gop=1 if opening else 99)
        assert crop == pytest.approx((0, top, 1, 1 - 2 * top), abs=0.004)


def test_darkness_is_no_bar(tmp_path):
    night, rng = view(), np.random.default_rng(0)
    night[:80] = 0
    for x in range(0, 640, 16):  # trees and stands against a black sky
        night[rng.integers(20, 80) : 80, x : x + 16] = 60
    assert crop_of(tmp_path, [night]) == crop_of(tmp_path, [view() // 7]) == UNCROPPED
    assert crop_of(tmp_path, [view() * 0]) == UNCROPPED
    sometimes = [barred(view()[:, 80:-80], left=80, right=80)] * 8 + [view()] * 4
    assert crop_of(tmp_path, sometimes, fps=1, gop=1) == UNCROPPED


@given(st.integers(0, 3), st.floats(0, 0.4), st.floats(0, 0.4))
def test_a_crop_maps_places_both_ways_and_turns_with_its_picture(turns, left, top):
    crop = Crop(left, top, 0.5, 0.3)
    assert crop.outward([[0, 0], [1, 1]]).ravel() == pytest.approx([left, top, left + 0.5, top + 0.3])
    assert crop.inward(crop.outward([0.2, 0.7])) == pytest.approx([0.2, 0.7])
    upright, stored = np.zeros((2, 200, 200), bool)
    upright[crop.slices(upright.shape)] = stored[crop.before_turns(turns).slices(stored.shape)] = True
    assert (np.rot90(stored, turns) != upright).mean() < 0.02


def test_an_ordinary_video_is_not_decoded_for_either(tmp_path, monkeypatch):
    monkeypatch.delattr(decoder.Decoder, "pictures")
    assert crop_of(tmp_path, [view()] * 30, fps=1) == UNCROPPED


@pytest.fixture(scope="module")
def grass_alone():
    """Simulated play with no stands in view."""
    return film_match(0, 2, (960, 540), "endzone").render(np.array([1.0]))[0][140:460]


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_picture_is_set_upright_unless_told_otherwise(tmp_path, grass_alone, turn):
    path = encode(tmp_path / "a.mp4", [np.rot90(barred(grass_alone, 20, 60), turn // 90)])
    reader = VideoReader(find_recordings(path)["a"], colour=True, mend=True)
    assert reader.recording.rotate == turn
    assert np.abs(reader.read([0])[0].astype(int) - grass_alone).mean() < 3
    assert VideoReader(find_recordings(path, rotate=0)["a"], mend=True).recording.rotate == 0
    assert find_recordings(path, rotate=0)["a"].stamp != find_recordings(path)["a"].stamp


def test_grass_at_the_top_is_not_enough_and_doubt_fails_the_run(tmp_path, grass_alone, cli):
    over_a_roof = grass_alone.copy()
    over_a_roof[:40], over_a_roof[-40:] = GRASS, 150
    upright = Recording((encode(tmp_path / "a.mp4", [over_a_roof]),))
    assert (VideoReader(upright).recording.rotate, doubt_about(upright)) == (0, "")
    over_a_roof[:-40] = GRASS
    path = encode(tmp_path / "b.mp4", [over_a_roof])
    done = cli("predict", path, "-o", tmp_path / "events.csv")
    assert (done.returncode, (tmp_path / "events.csv").exists()) == (1, True)
    assert "looks upside down, which gives false events; use --rotate 180 if it is" in done.stderr
    assert doubt_about(Recording((path,), told=True)) == ""


def test_a_kit_that_misleads_in_every_picture_turns_nothing():
    green_shirts = film_match(1, 2, (960, 540), "wide").render(np.array([1.0]))[0][140:460]
    assert needed_turn([green_shirts] * 7) == Turn()


@pytest.mark.parametrize("name", ["dfl_08fd33_4_540p", "tac_endzone_b", "tv_celtic_barca"])
def test_real_views_without_stands_are_set_upright_by_their_players(shared, name):
    (picture,) = VideoReader(shared / f"footage/videos/{name}.mp4", colour=True).read([0])
    assert [needed_turn([np.rot90(picture, turn // 90)]) for turn in TURNS] == [Turn(turn) for turn in TURNS]


def test_no_real_clip_looks_turned_or_barred(shared, caplog):
    caplog.set_level(logging.INFO, "pitchspot")
    assert {VideoReader(path, mend=True).crop for path in (shared / "footage").glob("*/*.mp4")} == {UNCROPPED}
    assert not any(doubt_about(Recording((path,))) for path in (shared / "footage").glob("*/*.mp4"))
    assert caplog.messages == []
    VideoReader(Recording((shared / "footage/videos/tv_athletic_barca.mp4",), 180), mend=True)
    assert "upside down" in caplog.text


def test_real_play_between_bars_gives_the_bare_pictures_results_at_its_places(shared, tmp_path):
    clip = list(VideoReader(shared / "footage/videos/tv_chelsea_city.mp4", (640, 360), colour=True, end=4.4))
    spotter, crop, results = Spotter(device="cpu"), Crop(0, 0.4, 1, 0.3), []
    for name, bars in (("bare", ()), ("barred", (480, 360))):
        path = encode(tmp_path / f"{name}.mkv", [barred(one, *bars) for one in clip], codec="ffv1")
        spotter.scores(path).save(tmp_path / "saved.npz")
        scores = Scores.load(tmp_path / "saved.npz")
        results.append((spotter.spot(path), find_ball(scores), scores.positions))
    (events, ball, places), (barred_events, barred_ball, barred_places) = results
    assert len(events) and ball["x"].notna().any()
    np.testing.assert_allclose(barred_places, crop.outward(places), atol=1e-5)
    for bare, found in ((events, barred_events), (ball, barred_ball)):
        expected = crop.table_outward(bare).assign(video_id=found["video_id"])
        pd.testing.assert_frame_equal(found, expected, atol=2e-3)
