import av
import cv2
import numpy as np
import pytest
from videos import damage, encode, number_of, numbered, numbered_video

from pitchspot.video import VideoReader, stretch_levels


def stacks(reader, indices=None):
    return [
        [number_of(one.grey()) for one in frame.stack] for frame in reader.frames(indices, neighbours=True)
    ]


def test_at_25_fps_a_stack_is_the_frames_on_either_side(tmp_path):
    reader = VideoReader(numbered_video(tmp_path / "a.mkv", 30))
    assert stacks(reader) == [[max(n - 1, 0), n, min(n + 1, 29)] for n in range(30)]
    first, second = reader.frames([4, 5], neighbours=True)
    assert (first.index, second.time) == (4, 0.2)
    assert first.stack[2].source is second.source


@pytest.mark.parametrize(
    ("rate", "file_rate", "apart"),
    [
        (12, 12, 1),
        (15, 15, 1),
        (20, 20, 1),
        (30, 30, 1),
        (50, 50, 2),
        (60, 60, 2),
        (12.5, 30, 1),
        (15, 30, 1),
        (25, 30, 1),
        (25, 50, 1),
        (12, 60, 1),
    ],
)
def test_a_stack_holds_three_different_pictures_at_any_cadence(tmp_path, rate, file_rate, apart):
    pictures = [numbered(int(n * rate / file_rate + 1e-6)) for n in range(2 * file_rate)]
    reader = VideoReader(encode(tmp_path / "a.mp4", pictures, file_rate), threads=1)
    whole = stacks(reader)
    assert [centre for _, centre, _ in whole] == [number_of(picture) for picture in reader]
    assert {(b - a, c - b) for a, b, c in whole[3:-3]} == {(apart, apart)}
    assert stacks(reader, range(17, 50, 4)) == whole[17::4]


def test_a_stack_does_not_reach_into_damage_or_over_a_gap(tmp_path):
    times = [n / 25 + 2 * (n >= 36) for n in range(48)]
    reader = VideoReader(damage(numbered_video(tmp_path / "a.mp4", 48, times=times)))
    assert stacks(reader, [11, 24, 35, 50, 86]) == [
        [10, 11, 11],
        [24, 24, 25],
        [34, 35, 35],
        [35] * 3,
        [36, 36, 37],
    ]
    assert [frame.lost for frame in reader.frames([11, 12, 50], neighbours=True)] == [False, True, False]


def pitch(shift=0):
    """Grass with a line, players and stands."""
    rng = np.random.default_rng(0)
    picture = rng.normal(115, 5, (180, 320))
    picture[:30] = rng.uniform(20, 200, (10, 80)).repeat(3, 0).repeat(4, 1)
    cv2.line(picture, (100, 30), (160, 180), 230, 2)
    for n, (x, y) in enumerate(rng.integers(40, 160, (12, 2))):
        picture[y : y + 14, 2 * x - 40 : 2 * x - 35] = (30, 235)[n % 2]
    return np.roll(picture, shift, axis=1)


def test_ordinary_pictures_keep_their_levels_even_between_black_bars():
    for picture in (pitch(), np.pad(pitch(), ((0, 0), (400, 400))), np.zeros((9, 9))):
        np.testing.assert_array_equal(stretch_levels(picture.astype(np.uint8)), picture.astype(np.uint8))


@pytest.mark.parametrize(("gain", "lift"), [(0.25, 0), (0.45, 0), (0.35, 120)], ids=["night", "dusk", "fog"])
def test_dark_or_flat_video_is_stretched_steadily_wherever_reading_starts(tmp_path, gain, lift):
    path = encode(tmp_path / "a.mp4", [(pitch(3 * n) * gain + lift).astype(np.uint8) for n in range(16)])
    reader = VideoReader(path, mend=True)
    mended = np.array(list(reader))
    assert mended.std(axis=(1, 2)) == pytest.approx(pitch().std(), rel=0.25)
    assert mended.mean() == pytest.approx(pitch().mean(), abs=30)
    assert np.abs(np.diff(mended.mean(axis=(1, 2)))).max() < 1.5
    np.testing.assert_array_equal(reader.read([13], box=(8, 90, 40, 30))[0], mended[13, 90:120, 8:48])
    plain = VideoReader(path).read([0])[0]
    assert plain.std() < 0.5 * pitch().std()
    assert np.abs(stretch_levels(plain).astype(int) - mended[0]).mean() < 2


def test_levels_have_no_step_as_the_light_fades():
    means = [stretch_levels((pitch() * light).astype(np.uint8)).mean() for light in np.arange(1, 0.2, -0.005)]
    assert np.abs(np.diff(means)).max() < 3
    assert min(means) > 75


@pytest.mark.parametrize(("shake", "rotation", "copies"), [(0, 0, 1), (0, 0, 2), (3, 0, 1), (3, 90, 1)])
def test_a_shaking_cameras_stacks_are_steadied_and_a_panning_ones_are_left(tmp_path, shake, rotation, copies):
    ground = cv2.resize(pitch().astype(np.uint8), (640, 360))
    places = [
        (40 + 2 * n + round(shake * np.sin(2.3 * n)), 20 + round(shake * np.sin(1.3 * n))) for n in range(20)
    ]
    places = np.repeat(places, copies, axis=0)
    path = encode(
        tmp_path / "a.mp4", [ground[y : y + 288, x : x + 512] for x, y in places], rotation=rotation
    )
    size = (256, 256)
    plain, mended, later = (
        np.array(
            [
                [one.grey(size) for one in frame.stack]
                for frame in VideoReader(path, mend=mend).frames(at, True)
            ],
            int,
        )
        for mend, at in [(False, [4, 15]), (True, [4, 15]), (True, [15])]
    )
    np.testing.assert_array_equal(later[0], mended[1])
    np.testing.assert_array_equal(mended[:, 1], plain[:, 1])
    if shake:
        moving, steady = (np.abs(np.diff(one[..., 8:-8, 8:-8], axis=1)).mean() for one in (plain, mended))
        assert steady < moving / 3
    else:
        np.testing.assert_array_equal(mended, plain)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"bf": "1"}),
        ("a.ts", "libx264", {"bf": "1"}),
        ("a.mkv", "libx264", {"bf": "3", "b-pyramid": "normal"}),
        ("a.mp4", "libx265", {"x265-params": "bframes=3:b-adapt=0:scenecut=0:log-level=none"}),
    ],
)
def test_lean_stacks_are_made_of_the_pictures_that_others_lean_on(tmp_path, name, codec, options):
    path = numbered_video(tmp_path / name, 41, codec=codec, gop=99, options=options)
    with av.open(path) as container:
        container.streams.video[0].codec_context.skip_frame = "NONREF"
        leant_on = {number_of(one.to_ndarray(format="gray")) for one in container.decode(video=0)}
    assert len(leant_on) == 21

    wanted = np.arange(3, 39)
    for index, frame in zip(wanted, VideoReader(path).frames_at(wanted / 25, True, wanted < 30), strict=True):
        shown = np.array([number_of(one.grey()) for one in frame.stack])
        assert set(shown) <= leant_on if index < 30 else shown.tolist() == [index - 1, index, index + 1]
        assert abs(shown[1] - index) <= 1 and frame.late == pytest.approx((shown[1] - index) / 25)
        assert [one.strength for one in frame.stack[::2]] == pytest.approx(1 / np.diff(shown))


@pytest.mark.parametrize("b_frames", [0, 5])
def test_a_lean_stack_is_never_far_off(tmp_path, b_frames):
    path = numbered_video(tmp_path / "a.mp4", 41, gop=99, options={"bf": str(b_frames), "b-pyramid": "none"})
    wanted = np.arange(3, 39)
    frames = VideoReader(path).frames_at(wanted / 25, True, wanted > 0)
    shown = np.array([[number_of(one.grey()) for one in frame.stack] for frame in frames])
    assert np.abs(shown[:, 1] - wanted).max() == bool(b_frames)
    assert set(np.diff(shown).ravel()) == ({1, 2} if b_frames else {1})
