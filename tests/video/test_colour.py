from fractions import Fraction

import av
import numpy as np
import pytest
from videos import encode

from pitchspot.video import VideoReader
from pitchspot.video.clips import Cut, write_cuts

# Grass, a red and a blue shirt, a shadow and a line.
COLOURS = np.array([(70, 125, 50), (190, 30, 40), (30, 50, 170), (40, 40, 40), (215, 215, 215)], np.uint8)
PICTURE = COLOURS[None].repeat(32, 0).repeat(32, 1)
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    scene = (nits / 1000) ** (1 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def hdr_video(path, curve, tag, pix_fmt):
    signal = curve(203 * (PICTURE / 255) ** 2.4 @ TO_2020.T)
    frame = av.VideoFrame.from_ndarray(np.rint(65535 * signal).astype(np.uint16), format="rgb48le")
    frame = frame.reformat(format=pix_fmt, dst_colorspace=9, dst_color_range=1)
    tags = {"color_trc": tag, "color_primaries": "bt2020", "colorspace": "bt2020nc", "crf": "5"}
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 25, width=160, height=32, pix_fmt=pix_fmt, options=tags)
        frame.pts, frame.time_base = 0, Fraction(1, 25)
        output.mux([*stream.encode(frame), *stream.encode()])
    return path


def centres(picture):
    return picture[16, 16::32].astype(int)


def test_the_curves_put_white_where_the_standard_does():
    assert (float(hlg(203.0)), pq(203)) == pytest.approx((0.75, 0.58), abs=0.002)


@pytest.mark.parametrize("pix_fmt", ["yuv420p10le", "yuv420p"])
@pytest.mark.parametrize(("curve", "tag"), [(hlg, "arib-std-b67"), (pq, "smpte2084")])
def test_hdr_is_read_and_cut_in_ordinary_colours(tmp_path, curve, tag, pix_fmt):
    reader = VideoReader(hdr_video(tmp_path / "a.mp4", curve, tag, pix_fmt), fps=None)
    write_cuts(reader, [Cut(0, 0.04)], tmp_path / "clip.mp4")
    (frame,), (copy,) = reader.frames(), VideoReader(tmp_path / "clip.mp4").frames()
    for picture in (frame.rgb(), frame.patch((0, 0, 160, 32)), copy.rgb()):
        np.testing.assert_allclose(centres(picture)[[0, 3, 4]], COLOURS[[0, 3, 4]], atol=8)
        np.testing.assert_allclose(centres(picture), COLOURS, atol=22)  # a shirt's weak channels are touchy
    np.testing.assert_allclose(centres(frame.grey())[[0, 3, 4]], [108, 40, 215], atol=6)


@pytest.mark.parametrize(("codec", "pix_fmt"), [("libx264", "yuv420p"), ("ffv1", "yuv420p12le")])
@pytest.mark.parametrize(
    "tags",
    [
        {"colorspace": "ycgco"},
        {"colorspace": "bt2020c"},
        {"colorspace": "ictcp"},
        {"colorspace": "3", "color_primaries": "3", "color_trc": "3"},
        {"color_trc": "log100"},
    ],
    ids=str,
)
def test_a_wrong_tag_is_read_past(tmp_path, tags, codec, pix_fmt):
    path = encode(tmp_path / "a.mkv", [PICTURE], codec=codec, pix_fmt=pix_fmt, options=tags)
    (frame,) = VideoReader(path).frames()
    np.testing.assert_allclose(centres(frame.rgb()), COLOURS, atol=5)
    np.testing.assert_allclose(centres(frame.grey())[3:], [40, 215], atol=2)


def test_an_hdr_tag_on_an_ordinary_picture_is_read_past(tmp_path):
    (frame,) = VideoReader(encode(tmp_path / "a.mp4", [PICTURE], options={"color_trc": "smpte2084"})).frames()
    np.testing.assert_allclose(centres(frame.rgb()), COLOURS, atol=5)
