import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from videos import encode, noise_video, numbered_video

from pitchspot.errors import VideoError
from pitchspot.video import VideoReader, fit_size, probe, scale, write_video


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuvj420p", "yuv420p10le", "yuv444p"])
def test_grey_spans_the_same_levels_in_every_pixel_format(tmp_path, pix_fmt):
    picture = np.repeat(np.array([[0, 100, 255]], np.uint8), 32, axis=1).repeat(32, axis=0)
    (grey,) = VideoReader(encode(tmp_path / "a.mkv", [picture], pix_fmt=pix_fmt))
    np.testing.assert_allclose(grey[16, 16::32], [0, 100, 255], atol=2)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_crop_is_that_part_of_the_whole_picture(tmp_path, rotation, colour):
    reader = VideoReader(noise_video(tmp_path / "a.mp4", 3, rotation=rotation), (56, 40), colour=colour)
    whole, part = reader.read([2, 0]), reader.read([2, 0], box=(8, 4, 30, 20))
    np.testing.assert_allclose(part, whole[:, 4:24, 8:38].astype(int), atol=6)


@given(st.integers(16, 300), st.integers(16, 300), st.integers(-20, 300), st.integers(-20, 300))
def test_any_box_at_any_size_matches_the_whole_with_its_edge_repeated(width, height, left, top):
    picture = cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 50), np.uint8), (201, 120))
    rows, columns = np.clip(top + np.arange(12), 0, height - 1), np.clip(left + np.arange(9), 0, width - 1)
    inside = (rows == top + np.arange(12))[:, None] & (columns == left + np.arange(9))
    part, whole = scale(picture, (width, height), (left, top, 9, 12)), scale(picture, (width, height))
    assert part.shape == (12, 9)
    np.testing.assert_allclose(part[inside], whole[rows][:, columns][inside].astype(int), atol=5)


@pytest.mark.parametrize("width", [1024, 640, 512, 398])
def test_a_thin_line_keeps_its_weight_wherever_it_falls(width):
    lines = np.zeros((60, 1920), np.uint8)
    lines[np.arange(60), 500 + np.arange(60)] = 255
    weights = scale(lines, (width, 60)).sum(axis=1) * (1920 / width) / 255
    assert np.abs(weights - 1).max() < 0.25


def test_an_interlaced_frame_shows_one_moment(tmp_path):
    picture = np.zeros((64, 64), np.uint8)
    picture[0::2, :32] = picture[1::2, 32:] = 255
    (grey,) = VideoReader(encode(tmp_path / "a.ts", [picture], options={"flags": "+ildct"}))
    assert grey[:, :28].min() > 240
    assert grey[:, 36:].max() < 15


def test_the_displayed_size_allows_for_pixel_shape_and_rotation(tmp_path):
    info = probe(numbered_video(tmp_path / "a.mp4", 3, size=(96, 120), aspect="4/3", rotation=90))
    assert (info.width, info.height) == (96, 160)


@given(st.floats(0.4, 6), st.sampled_from([(1024, 1024), (640, 352), (512, 512)]))
def test_any_shape_is_squeezed_like_widescreen_at_the_same_cost(aspect, size):
    width, height = fit_size(size, aspect)
    assert width * height == pytest.approx(size[0] * size[1], rel=0.13)
    assert width / height / aspect == pytest.approx(size[0] / size[1] / (16 / 9), rel=0.13)
    assert width % 32 == height % 32 == 0
    assert fit_size(size, 854 / 480) == size


@pytest.mark.parametrize("shape", [(48, 64), (48, 64, 3), (47, 63, 3)])
def test_written_frames_read_back(tmp_path, shape):
    frames = [np.full(shape, (200, 40, 90) if len(shape) == 3 else 60, np.uint8)] * 30
    write_video(tmp_path / "a.mp4", frames, 30000 / 1001)
    reader = VideoReader(tmp_path / "a.mp4", fps=None, colour=len(shape) == 3)
    np.testing.assert_allclose(np.array(list(reader), int), frames, atol=4)
    assert reader.duration == pytest.approx(1.001)


def test_writing_nothing_leaves_nothing(tmp_path):
    with pytest.raises(VideoError, match="no frames"):
        write_video(tmp_path / "a.mp4", [])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("shape", [(1080, 1920), (2160, 3840), (575, 1280), (224, 398)])
def test_a_range_of_rows_is_those_rows_of_the_whole(shape):
    picture = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    whole = scale(picture, (512, 320)).astype(int)
    for top, height in [(0, 64), (97, 100), (256, 64)]:
        rows = scale(picture, (512, 320), (0, top, 512, height))
        np.testing.assert_allclose(
            rows, whole[top : top + height], atol=8 if cv2.getVersionMajor() < 5 else 1
        )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rotation": 90},
        {"rotation": 180},
        {"aspect": "2"},
        {"pix_fmt": "yuvj422p"},
        {"pix_fmt": "yuv420p10le"},
        {"options": {"colorspace": "bt709"}},
        {"codec": "libx264rgb", "pix_fmt": "rgb24"},
    ],
    ids=str,
)
def test_thumbnails_and_patches_have_the_whole_pictures_colours(tmp_path, options):
    blocks = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8).repeat(32, 0).repeat(32, 1)
    (frame,) = VideoReader(encode(tmp_path / "a.mp4", [blocks], **options)).frames()
    whole = frame.rgb().astype(int)
    wide = 64 if "aspect" in options else 32
    centres = whole[16::32, wide // 2 :: wide]  # of the blocks, since their edges are smoothed differently
    np.testing.assert_allclose(frame.thumbnail(centres.shape[1::-1]), centres, atol=6)
    patch = frame.patch((wide, 64, 3 * wide, 128))
    np.testing.assert_allclose(patch[16::32, wide // 2 :: wide], centres[2:6, 1:4], atol=6)
    assert (frame.patch((-5, -5, 6, 6)) == frame.patch((0, 0, 1, 1))).all()
