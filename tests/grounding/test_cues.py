import cv2
import numpy as np
import pytest

from pitchspot.families.faster_tad import cues


def panned(right, down):
    """Two views of one texture, from a camera that moves so many pixels between them."""
    texture = cv2.GaussianBlur(
        np.random.default_rng(0).integers(256, size=(260, 400), dtype=np.uint8), (0, 0), 2
    )
    return np.stack([texture[40 + y : 220 + y, 40 + x : 360 + x] for x, y in ((0, 0), (right, down))])


@pytest.mark.parametrize("right", [4, -4])
def test_motion_gives_the_cameras_speed_whichever_way_it_pans(right):
    pixels = np.sinh(cues.motion(panned(right, 3))[:5]) * cues.STILL * cues.GAP_S * cues.SIZE[0]
    assert pixels == pytest.approx([5, 4, 3, -3, 0], abs=0.1)


def test_motion_tells_a_runner_from_the_camera():
    pair = panned(4, 0)
    alone = cues.motion(pair)
    pair[1, 80:100, 150:160] = 255
    speed, *_, centre, _, whole = cues.motion(pair)
    assert speed == pytest.approx(alone[0], abs=0.05)
    assert centre > whole > alone[-1]


def test_grass_gives_each_bands_share_and_ignores_mirroring():
    picture = np.full((90, 160, 3), (60, 130, 50), np.uint8)
    picture[:30] = picture[:, :53] = 120
    picture[50:56, 79:81] = 255  # a player
    found = cues.grass(picture[None])
    assert found[:18] == pytest.approx([0, 0, 1, 1, 1, 1, *[0] * 6, 0, 0, 1, 1, 1, 1], abs=0.02)
    assert found[18] > found[19] > found[20]
    assert cues.grass(picture[None, :, ::-1].copy()) == pytest.approx(found, abs=1e-6)


@pytest.mark.parametrize("name", cues.CUES)
def test_a_black_picture_gives_finite_features_of_the_stated_width(name):
    cue = cues.CUES[name]
    found = cue.measure(np.zeros((len(cue.offsets), *cue.size[::-1], *[3] * cue.colour), np.uint8))
    assert len(found) == cue.width
    assert np.isfinite(found).all()
